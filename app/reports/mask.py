"""Hiding names and addresses in text that is shared."""

import os
import re
from collections.abc import Callable, Iterable
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

from msgspec import Struct, structs

from nictune.app.files.disk import file_name_for
from nictune.app.files.snapshots import Saved, host_name
from nictune.backends.target import LocalTarget, SshTarget, parse_target
from nictune.core.counters.frame import Frame
from nictune.core.display.addresses import ADDRESS, NAMED_BY_MAC, is_address
from nictune.core.display.text import printable
from nictune.core.errors import InputError
from nictune.core.host.host import Host
from nictune.core.measure.incident import Incident
from nictune.core.measure.load_spec import LoadSpec
from nictune.core.measure.snapshot import Snapshot

from .ordinary_words import is_ordinary, stands_as_name
from .serials import serials_in, serials_in_text

Subject = TypeVar("Subject", bound=Saved)

# Any user@host, even an unknown one in a load file's error. A demo's @SEED and a key's @boot are no logins.
_LOGIN = r"(?<![\w.:-])[a-z_][\w.-]{0,63}@(?!boot(?![\w-]|\.\w))\w(?:[\w.-]{0,253}\w)?"
# A kernel's setting and a file's name have dots too.
_DOTTED_NAME = re.compile(
    r"(?<![\w./-])(?!(?:net|kernel|vm|fs)\.)(?:[a-z0-9][a-z0-9-]{0,62}\.){1,8}"
    r"(?!(?:json|html|md|csv|ya?ml|log|txt|conf|sh|py|service|pcap|gz)\b)[a-z]{2,24}(?![\w-]|\.\w)",
    re.IGNORECASE,
)

_KINDS = ("host-", "client-", "user-", "address-", "serial-")
_STAND_IN = re.compile(rf"(?:{'|'.join(_KINDS)})[0-9]+")


class _Patterns(NamedTuple):
    anywhere: re.Pattern[str]
    ordinary: re.Pattern[str]
    typed: re.Pattern[str]
    serials: re.Pattern[str]


class Mask:
    """The same name always gets the same stand-in, so that the text still makes sense.

    A name is replaced wherever it occurs. One that is an ordinary word is replaced only where it is a name.
    """

    def __init__(self, subjects: Iterable[Saved] = ()) -> None:
        self._stand_ins: dict[str, str] = {}  # for the names it was given
        self._found: dict[str, str] = {}  # for names matched by pattern
        self._serials: dict[str, str] = {}  # each gets its stand-in when it is first met
        self._numbers: dict[str, count[int]] = {}
        self._taken: set[str] = set()  # stand-ins
        self._spelled: set[str] = set()  # in their own letter case
        self._typed: set[str] = set()
        self._patterns: _Patterns | None = None
        for subject in subjects:
            self.learn(subject)

    def learn(self, subject: Saved) -> None:
        self.hide("host", host_name(subject))
        self.learn_load((subject.load_spec or LoadSpec()) if isinstance(subject, Snapshot) else subject.load)
        if isinstance(subject, Snapshot) and (incident := subject.incident):
            self._learn_incident(incident)

    def _learn_incident(self, incident: Incident) -> None:
        """A serial number is known by its label, and another machine in the note by the dots in its name."""
        serials = (
            *(serials_in(incident.evidence) if incident.evidence else ()),
            *serials_in_text(incident.note),
        )
        for serial in dict.fromkeys(serials):
            self._serials.setdefault(printable(serial).lower(), "")
        for name in _DOTTED_NAME.findall(incident.note):
            if name.lower() not in self._stand_ins:
                self._stand_ins[name.lower()] = self._stand_ins.get(
                    name.lower().partition(".")[0]
                ) or self._next("host")
        self._patterns = None

    def learn_load(self, load: LoadSpec) -> None:
        self._taken |= {client.host for client in load.clients if _STAND_IN.fullmatch(client.host)}
        for client in load.clients:
            self.hide_target("client", client.host)
        for address in (load.address, *(client.address or "" for client in load.clients)):
            self.hide("address", address)

    def learn_typed(self, text: str) -> None:
        """In a typed label or path, even an ordinary word is taken for the name."""
        self._typed.add(printable(text))
        self._patterns = None

    def hide_target(self, kind: str, text: str) -> None:
        try:
            target = parse_target(text)
        except InputError:
            target = None
        if isinstance(target, SshTarget):
            self.hide(kind, text, target.host)
            self.hide("user", target.user or "")
        elif not isinstance(target, LocalTarget):
            self.hide(kind, text)

    def hide(self, kind: str, *names: str) -> None:
        """The names all mean one thing. If the first is known, the others share its stand-in."""
        self._spelled |= {spelling for name in names for spelling in (name, name.partition(".")[0])}
        known = [printable(name).lower() for name in names if name]
        for name in [name for name in known if "@" not in name and not is_address(name)]:
            known += filter(None, [name.partition(".")[0], file_name_for(name) if "." in name else ""])
        # One that looks like a stand-in tells nothing. It stays, so that masking twice changes nothing more.
        self._taken |= set(filter(_STAND_IN.fullmatch, known))
        if not (known := [name for name in known if name not in self._taken]):
            return
        stand_in = self._stand_ins.get(known[0]) or self._found.get(known[0]) or self._next(kind)
        self._stand_ins = dict.fromkeys(known, stand_in) | self._stand_ins
        self._patterns = None

    def _next(self, kind: str) -> str:
        candidates = (f"{kind}-{number}" for number in self._numbers.setdefault(kind, count(1)))
        stand_in = next(name for name in candidates if name not in self._taken)
        self._taken.add(stand_in)
        return stand_in

    def __call__(self, text: str) -> str:
        text = self._compiled().typed.sub(lambda typed: self._words_in(typed[0], _stands_in_label), text)
        return self._words_in(
            self.outright(text), lambda word: word[0] in self._spelled and stands_as_name(word)
        )

    def outright(self, text: str) -> str:
        """Ordinary words are left alone."""
        text = self._compiled().serials.sub(self._serial, NAMED_BY_MAC.sub(self._nic, text))
        return self._compiled().anywhere.sub(self._replacement, text)

    def _serial(self, found: re.Match[str]) -> str:
        serial = found[0].lower()
        self._serials[serial] = self._serials.get(serial) or self._next("serial")
        return self._serials[serial]

    def name(self, text: str) -> str:
        """The text must be known to be a name."""
        return self._stand_ins.get(printable(text).lower()) or self(text)

    def label(self, text: str) -> str:
        """A label holds a user's own words. A setting among them stays whole."""
        return self._words_in(self.name(text), _stands_in_label)

    def subject(self, saved: Subject) -> Subject:
        """Only fields that hold names are masked. Other text must still be masked afterwards."""
        return cast(Subject, structs.replace(self._renamed(saved), label=self.label(saved.label)))

    def _renamed(self, part: Any) -> Any:
        if isinstance(part, Host):
            return structs.replace(part, name=self.name(part.name))
        if isinstance(part, Incident):
            self._learn_incident(part)  # a note may have been added since the file was read
            return structs.replace(part, note="\n".join(map(self.label, part.note.splitlines())))
        if isinstance(part, tuple):
            return tuple(map(self._renamed, part))
        if not isinstance(part, Struct) or isinstance(part, Frame):
            return part
        fields = {name: self._renamed(value) for name, value in structs.asdict(part).items()}
        if isinstance(fields.get("host"), str):
            fields["host"] = self.name(fields["host"])
        return structs.replace(part, **fields)

    def json(self, value: Any, field: str = "") -> Any:
        """The fields keep their names, unless they are a setting's key."""
        if isinstance(value, dict):
            return {self._key(key): self.json(each, key) for key, each in value.items()}
        if isinstance(value, list):
            return [self.json(each, field) for each in value]
        if isinstance(value, str):
            return {"host": self.name, "label": self.label}.get(field, self.__call__)(value)
        return value

    def _key(self, key: str) -> str:
        return NAMED_BY_MAC.sub(self._nic, key) if re.fullmatch(r"[\w-]+", key) else self(key)

    def _compiled(self) -> _Patterns:
        if self._patterns is None:
            names = _any_of(name for name in self._stand_ins if not is_ordinary(name))
            # A home folder that is named after a user becomes ~, so that a path in it stays true.
            home = os.path.expanduser("~")  # noqa: PTH111 (it never raises)
            homes = _any_of([f"{home}/"] if Path(home).name.lower() in self._stand_ins else [])
            self._patterns = _Patterns(
                re.compile(rf"(?<![\w/])(?P<home>{homes})|{_whole(names, _LOGIN, ADDRESS)}", re.IGNORECASE),
                re.compile(_whole(_any_of(filter(is_ordinary, self._stand_ins))), re.IGNORECASE),
                re.compile(_whole(_any_of(t for t in self._typed if t.lower() not in self._stand_ins))),
                re.compile(_whole(_any_of(self._serials)), re.IGNORECASE),
            )
        return self._patterns

    def _replacement(self, found: re.Match[str]) -> str:
        text = found[0]
        if found["home"]:
            return "~/"
        for name in (text.lower(), text.lower().removesuffix(":")):  # that colon may be the sentence's
            if name in self._stand_ins or is_address(name):
                return self._stand_in_for("address", name) + text[len(name) :]
        user, at, host = text.lower().partition("@")
        return f"{self._stand_in_for('user', user)}@{self._stand_in_for('host', host)}" if at else text

    def _stand_in_for(self, kind: str, name: str) -> str:
        if name in self._stand_ins:
            return self._stand_ins[name]
        if name in self._taken:
            return name
        if name not in self._found:
            self._found[name] = self._next(kind)
        return self._found[name]

    def _nic(self, mac: re.Match[str]) -> str:
        if mac[0] not in self._found:
            number = f"{next(self._numbers.setdefault('nic', count(1))):012x}"
            self._found |= {mac[0]: number, number: number}
        return self._found[mac[0]]

    def _words_in(self, text: str, is_name: Callable[[re.Match[str]], bool]) -> str:
        def replacement(word: re.Match[str]) -> str:
            masked = _STAND_IN.match(text, word.start()) or text.endswith(_KINDS, 0, word.start())
            return self._stand_ins.get(word[0].lower(), word[0]) if not masked and is_name(word) else word[0]

        return self._compiled().ordinary.sub(replacement, text)


def _any_of(texts: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(filter(None, texts), key=len, reverse=True))) or "(?!)"


def _whole(*patterns: str) -> str:
    return rf"(?<![A-Za-z0-9])(?:{'|'.join(patterns)})(?![A-Za-z0-9])"


def _stands_in_label(word: re.Match[str]) -> bool:
    """A number is no name, nor is a part of a setting such as `eth2/ring/rx=512`."""
    start, end = word.span()
    whole = word.string[:start].rpartition(" ")[2] + word.string[end:].partition(" ")[0]
    return word[0].isalpha() and not ("=" in whole or ("/" in whole and "." not in whole))
