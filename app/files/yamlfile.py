"""Hand-written YAML. Every scalar stays text, so `on`, `no` and `010` mean what they say."""

import codecs
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import yaml

from ...core.errors import InputError, did_you_mean
from .disk import check_version, read_limited

MAX_BYTES = 1 << 20


@dataclass(frozen=True)
class Field:
    """A part of a file that can say where it stands."""

    path: Path
    name: str
    node: yaml.Node

    def error(self, cause: str, remedy: str = "") -> InputError:
        return InputError(f"{self.path}, line {self.node.start_mark.line + 1}: {cause}", remedy)

    def text(self) -> str:
        if not isinstance(self.node, yaml.ScalarNode) or not self.node.value.strip():
            raise self.error(f"{self.name} needs a single value.")
        return str(self.node.value).strip()

    def items(self) -> list["Field"]:
        if not isinstance(self.node, yaml.SequenceNode):
            raise self.error(f"{self.name} must be a list.", "Begin each entry with a dash.")
        return [Field(self.path, f"an entry of {self.name}", node) for node in self.node.value]

    def fields(
        self, known: Collection[str] | None = None, needed: Collection[str] = ()
    ) -> dict[str, "Field"]:
        if not isinstance(self.node, yaml.MappingNode):
            raise self.error(f"{self.name} must be made of `key: value` pairs.")
        found: dict[str, Field] = {}
        for key_node, node in self.node.value:
            key = Field(self.path, "a key", key_node)
            name = key.text() if known is None else key.text().lower()
            if known is not None and name not in known:
                remedy = did_you_mean(name, known) or f"The keys are: {', '.join(known)}."
                raise key.error(f"{name!r} is not a known key.", remedy)
            if name in found:
                raise key.error(f"{name} is given twice.", "Remove one.")
            found[name] = Field(self.path, name, node)
        if missing := [name for name in needed if name not in found]:
            raise self.error(f"{self.name} lacks `{missing[0]}`.", "Add it.")
        return found


def _decoded(data: bytes) -> str:
    """Text pasted from a web page has no-break spaces, which YAML would take for letters."""
    utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if utf16 else "utf-8-sig").replace("\xa0", " ")


def _syntax_remedy(line: str) -> str:
    if "\t" in line:
        return "Use spaces, not tabs."
    if line.startswith("```"):
        return "Remove the Markdown fence."
    if line.lstrip().startswith("*"):
        return "Put a key that starts with * in quotes."
    return "Mend that line."


def read_yaml(path: Path, what: str) -> Field:
    data = read_limited(path, MAX_BYTES, what)
    try:
        text = _decoded(data)
        node = yaml.compose(text, Loader=yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        index = error.problem_mark.line if error.problem_mark else 0
        remedy = _syntax_remedy("".join(text.splitlines()[index : index + 1]))
        raise InputError(f"{path}, line {index + 1}: not valid YAML ({error.problem}).", remedy) from None
    except (yaml.YAMLError, UnicodeDecodeError, RecursionError):
        raise InputError(f"{path} is not a {what}.", "It must be YAML text, in UTF-8 or UTF-16.") from None
    if node is None:
        raise InputError(f"{path} is empty.", f"docs/files.md shows what a {what} holds.")
    return Field(path, f"the {what}", node)


def check_yaml_version(root: Field, newest: int) -> None:
    """Before the other keys: a newer file may have some that we do not know. No version means 1."""
    if version := root.fields().get("version"):
        if not re.fullmatch(r"[0-9]{1,6}", version.text()):
            raise version.error("version must be a whole number.")
        check_version(root.path, int(version.text()), newest)
