"""Hiding the names and addresses in a report that leaves the house."""

import re
from collections.abc import Iterable, Iterator

from ...backends.target import SshTarget, parse_target
from ...core.addresses import ADDRESS, is_address
from ...core.errors import InputError
from ...core.load import LoadSpec
from ...core.snapshot import Snapshot
from ...core.sweep import Sweep
from ...core.text import printable
from ...core.trial import Trial
from ...core.tuning import Tuning


class Mask:
    """The same name always gets the same stand-in, so that the report still makes sense."""

    def __init__(self, subjects: Iterable[Snapshot | Trial | Sweep | Tuning]) -> None:
        self._stand_ins: dict[str, str] = {}
        self._counts: dict[str, int] = {}
        for subject in subjects:
            for kind, spellings in _names(subject):
                if known := [printable(name).lower() for name in spellings if name]:
                    stand_in = self._stand_in(kind, known[0])
                    self._stand_ins = dict.fromkeys(known, stand_in) | self._stand_ins
        names = map(re.escape, sorted(self._stand_ins, key=len, reverse=True))
        self._pattern = re.compile(
            rf"(?<![a-z0-9])(?:{'|'.join([*names, ADDRESS])})(?![a-z0-9])", re.IGNORECASE
        )

    def _stand_in(self, kind: str, name: str) -> str:
        if name not in self._stand_ins:
            self._counts[kind] = self._counts.get(kind, 0) + 1
            self._stand_ins[name] = f"{kind}-{self._counts[kind]}"
        return self._stand_ins[name]

    def __call__(self, text: str) -> str:
        return self._pattern.sub(self._replacement, text)

    def _replacement(self, found: re.Match[str]) -> str:
        text = found[0]
        for name in (text.lower(), text.lower().removesuffix(":")):  # that colon may be the sentence's
            if name in self._stand_ins or is_address(name):
                return self._stand_in("address", name) + text[len(name) :]
        return text


def _names(subject: Snapshot | Trial | Sweep | Tuning) -> Iterator[tuple[str, list[str]]]:
    """The kind of each thing that has a name, and the ways to spell that."""
    if isinstance(subject, Snapshot):
        host, load = subject.host.name, subject.load.spec if subject.load else LoadSpec()
    else:
        host, load = subject.host, subject.load
    yield "host", [host, host.partition(".")[0]]
    for client in load.clients:
        yield from _client_names(client.host)
    for address in (load.address, *(client.address or "" for client in load.clients)):
        yield "address", [address]


def _client_names(name: str) -> Iterator[tuple[str, list[str]]]:
    try:
        target = parse_target(name)
    except InputError:
        target = None
    if not isinstance(target, SshTarget):
        yield "client", [name]
        return
    short = "" if is_address(target.host) else target.host.partition(".")[0]
    yield "client", [name, target.host, short]
    yield "user", [target.user or ""]
