"""Hand-written YAML. Every scalar stays text, so `on`, `no` and `010` mean what they say."""

import json
import re
from collections.abc import Callable, Collection, Sequence
from typing import TypeVar

import yaml
from msgspec import Struct
from msgspec.structs import replace

from nictune.core.errors import InputError, check_version, did_you_mean

Value = TypeVar("Value")

MAX_BYTES = 1 << 20
MAX_DEPTH = 20
MAX_ALIASES = 200
MAX_VALUES = 50_000  # with every alias written out

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


class Field(Struct, frozen=True):
    """A field is a part of a file that knows its line."""

    source: str
    name: str
    node: yaml.Node
    lines: Sequence[str] = ()  # of the file

    def error(self, cause: str, remedy: str = "") -> InputError:
        return InputError(self.place + cause, remedy)

    @property
    def place(self) -> str:
        """An error begins so."""
        return f"{self.source}, line {self.node.start_mark.line + 1}: " if self.source else ""

    @property
    def empty(self) -> bool:
        return isinstance(self.node, yaml.ScalarNode) and not self.node.value.strip()

    @property
    def is_list(self) -> bool:
        return isinstance(self.node, yaml.SequenceNode)

    @property
    def quoted(self) -> bool:
        return isinstance(self.node, yaml.ScalarNode) and bool(self.node.style)

    @property
    def is_folded(self) -> bool:
        """YAML has joined several lines into one."""
        is_block = isinstance(self.node, yaml.ScalarNode) and self.node.style == "|"
        return bool(self.lines) and not is_block and self.node.end_mark.line > self.node.start_mark.line

    @property
    def comment(self) -> str:
        """A comment that follows a value without quotes may have been meant as a part of it."""
        if self.quoted or not self.lines:
            return ""
        rest = self.lines[self.node.end_mark.line][self.node.end_mark.column :]
        return rest if rest.lstrip().startswith("#") else ""

    def text(self) -> str:
        if self.empty:
            raise self.error(f"{self.name} needs a single value.", "One that starts with # goes in quotes.")
        if not isinstance(self.node, yaml.ScalarNode):
            raise self.error(f"{self.name} needs a single value.")
        return str(self.node.value).strip()

    def parsed(self, parse: Callable[[str], Value]) -> Value:
        """An error of `parse` gains the field's name and line."""
        text = self.text()
        try:
            return parse(text)
        except InputError as error:
            raise self.error(f"{self.name}: {error.cause}", error.remedy) from None

    def items(self) -> list["Field"]:
        if not isinstance(self.node, yaml.SequenceNode):
            raise self.error(f"{self.name} must be a list.", "Begin each entry with a dash.")
        return [replace(self, name=f"an entry of {self.name}", node=node) for node in self.node.value]

    def fields(
        self, known: Collection[str] | None = None, needed: Collection[str] = ()
    ) -> dict[str, "Field"]:
        """Known keys may be written in any letter case, and with a dash or an underscore."""
        if not isinstance(self.node, yaml.MappingNode):
            raise self.error(f"{self.name} must be made of `key: value` pairs.", "A space follows the colon.")
        own: dict[str, Field] = {}
        merged: dict[str, Field] = {}
        for key_node, node in self.node.value:
            key = Field(self.source, "a key", key_node)
            if key.text() == "<<":
                for base in node.value if isinstance(node, yaml.SequenceNode) else [node]:
                    merged = replace(self, name="what << merges", node=base).fields(known) | merged
                continue
            name = key.text() if known is None else key.one_of(known, "key")
            if name in own:
                raise key.error(f"{name} is given twice.", "Remove one.")
            own[name] = replace(self, name=name, node=node)
        found = merged | own
        if missing := [name for name in needed if name not in found]:
            raise self.error(f"{self.name} lacks `{missing[0]}`.", "Add it.")
        return found

    def one_of(self, known: Collection[str], what: str) -> str:
        if self.text() in known:
            return self.text()
        spellings = {_plain(name): name for name in known}
        if (typed := _plain(self.text())) in spellings:
            return spellings[typed]
        remedy = did_you_mean(self.text().lower(), known) or f"Give one of: {', '.join(known)}."
        raise self.error(f"{self.text()!r} is not a known {what}.", remedy)

    def check_version(self, newest: int) -> None:
        """Call this first: a newer file may have unknown keys. No version means 1."""
        for version in (field for name, field in self.fields().items() if name.lower() == "version"):
            if not re.fullmatch(r"[0-9]{1,6}", version.text()):
                raise version.error("version must be a whole number.")
            check_version(self.source, int(version.text()), newest)


def typed_in(name: str, texts: object) -> Field:
    """Text from a form or the command line, alone or in lists and dicts, is read as if a file quoted it."""
    return Field("", name, yaml.representer.SafeRepresenter(default_style='"').represent_data(texts))


def _plain(name: str) -> str:
    return re.sub("[- ]", "_", name.lower())


def parse_yaml(data: bytes, source: str, what: str, may_be_empty: bool = False) -> Field:
    try:
        text = _decoded(data)
        _check_limits(text, source)
        node = yaml.compose(text, Loader=_LOADER)
    except yaml.MarkedYAMLError as error:
        lines = text.splitlines()
        index = min(error.problem_mark.line if error.problem_mark else 0, len(lines) - 1)
        if "nesting depth" in str(error.problem):  # libyaml's own limit
            raise _beyond_limits(source, index) from None
        remedy = _syntax_remedy(lines[index])
        raise InputError(f"{source}, line {index + 1}: not valid YAML ({error.problem}).", remedy) from None
    except (yaml.YAMLError, UnicodeDecodeError):
        cause = f"{source} is not a {what} in UTF-8 or UTF-16."
        raise InputError(cause, "If it is YAML, save it as UTF-8.") from None
    if node is None and may_be_empty:
        node = yaml.compose("{}", Loader=_LOADER)
    if node is None:
        raise InputError(f"{source} is empty.", f"docs/files.md shows what a {what} holds.")
    return Field(source, f"the {what}", node, re.split("\r\n|[\n\r\x85\u2028\u2029]", text))


def _decoded(data: bytes) -> str:
    """Pasted text has no-break spaces and curly quotes, which YAML takes for letters."""
    text = data.decode(json.detect_encoding(data))  # YAML tells its encodings apart as JSON does
    return re.sub(r'(?m)([:,\[{-] *)“([^"“”\n]*)”(?= *(?:$|[,\]}#\r]))', r'\1"\2"', text.replace("\xa0", " "))


def _check_limits(text: str, source: str) -> None:
    """This runs before anything is built, because a small file can stand for a vast one."""
    opened: list[tuple[str | None, int]] = []  # each open collection's anchor, and the count before it
    sizes: dict[str | None, int] = {}
    values = aliases = 0
    for event in yaml.parse(text, Loader=_LOADER):
        if isinstance(event, yaml.AliasEvent):
            circular = any(anchor == event.anchor for anchor, _ in opened)
            values, aliases = values + (MAX_VALUES if circular else sizes.get(event.anchor, 1)), aliases + 1
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values))
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = values - before
        elif isinstance(event, yaml.ScalarEvent):
            values += 1
        if len(opened) > MAX_DEPTH or aliases > MAX_ALIASES or values > MAX_VALUES:
            raise _beyond_limits(source, event.start_mark.line if event.start_mark else 0)


def _beyond_limits(source: str, index: int) -> InputError:
    limits = f"{MAX_DEPTH} levels, {MAX_ALIASES} aliases and {MAX_VALUES:,} values"
    return InputError(f"{source}, line {index + 1}: too large or too deep.", f"The limits are {limits}.")


def _syntax_remedy(line: str) -> str:
    if "\t" in line:
        return "Use spaces, not tabs."
    if line.startswith("```"):
        return "Remove the Markdown fence."
    if re.search(r": *>=? *[0-9]", line):
        return "Put a value that starts with > in quotes."
    if line.lstrip().startswith("*"):
        return "Put a key that starts with * in quotes."
    if re.search(r"\\|\b(?:command|match|failure) *:", line, re.IGNORECASE):
        return "Put a command or a pattern in single quotes, and write each ' in it twice."
    return "Mend that line."
