"""The part of a load file that is about a command: its text, its patterns and its figures."""

import re
import warnings
from collections.abc import Sequence
from typing import Any

import yaml

from nictune.core.measure.figures import RESERVED
from nictune.core.measure.own_figures import Figure, usual_combination, usual_direction
from nictune.core.yaml.text import Field
from nictune.core.yaml.typed import convert_fields

MAX_FIGURES = 20
MAX_COMMAND = 16_384  # characters
_MAX_PATTERN, _MAX_UNIT = 1000, 16
_NAME = re.compile(r"[a-z][a-z0-9_.-]{0,31}")
_AS_BLOCK = "Write `command: |`, and the command indented below it."
_QUOTE = "Put it in single quotes, and write each ' in it twice."


def command_in(field: Field) -> str:
    text = _as_typed(field, MAX_COMMAND).strip()
    if field.is_folded and "\\ " in text:
        raise field.error("command: YAML joins these lines, which spoils a \\ at the end of one.", _AS_BLOCK)
    if field.comment and (text.count("'") % 2 or text.count('"') % 2):
        raise field.error("command: YAML takes all from # on for a comment.", _AS_BLOCK)
    return text


def pattern_in(field: Field, groups: int | None = None) -> str:
    """A space at either end belongs to it."""
    text = _as_typed(field, _MAX_PATTERN).rstrip("\n")
    if re.match(r" #|\s+#\S", field.comment):
        raise field.error(f"{field.name}: YAML takes all from # on for a comment.", _QUOTE)
    try:
        with warnings.catch_warnings(
            action="error"
        ):  # such as of [[:digit:]], which would mean something else
            found = re.compile(text).groups
    except (re.error, Warning, OverflowError, RecursionError) as error:
        raise field.error(f"{field.name}: not a regular expression of Python's ({error}).") from None
    if groups is not None and found != groups:
        remedy = "Put only the number in brackets, as in `rate: ([0-9.]+)`. Write other groups as (?:...)."
        raise field.error(f"{field.name}: the pattern needs one group, and has {found}.", remedy)
    return text


def _as_typed(field: Field, most: int) -> str:
    field.text()
    text = str(field.node.value)
    if len(text) > most:
        raise field.error(f"{field.name} is longer than {most:,} characters.")
    if re.search(r"[\x00-\x08\x0b-\x1f\x7f-\xa0\u2028-\u202e\u2066-\u2069]", text):
        cause = (
            f"{field.name} holds a control character. In double quotes, YAML makes one of \\b and the like."
        )
        raise field.error(cause, _QUOTE)
    return text


def figures_in(field: Field) -> tuple[Figure, ...]:
    given = field.fields()
    if len(given) > MAX_FIGURES:
        raise field.error(f"A load has at most {MAX_FIGURES} figures.")
    if len({name.lower() for name in given}) < len(given):
        raise field.error("Two figures have the same name.", "Letter case does not tell them apart.")
    return tuple(_figure(name.lower(), entry) for name, entry in given.items())


def _figure(name: str, entry: Field) -> Figure:
    if not _NAME.fullmatch(name):
        raise entry.error(f"{name!r} cannot name a figure.", "Use up to 32 letters, digits, dots and dashes.")
    if name in RESERVED:
        raise entry.error(f"{name} is one of nictune's own figures.", "Give yours another name.")
    given = entry.fields(["match", "json", "unit", "better", "combine"])
    if ("match" in given) == ("json" in given):
        raise entry.error(f"{name} needs either `match` or `json`.")
    pattern = given.pop("match", None)
    values: dict[str, Any] = convert_fields(given, Figure) | (
        {"match": pattern_in(pattern, groups=1)} if pattern else {}
    )
    if len(unit := values.get("unit", "")) > _MAX_UNIT or not unit.isprintable():
        raise entry.error(f"The unit of {name} is not a word of up to {_MAX_UNIT} characters.")
    if not values.setdefault("better", usual := usual_direction(name, unit)):
        raise entry.error(f"Is more {name} better or worse?", "Add `better: higher` or `better: lower`.")
    if name in ("throughput", "p50", "p90", "p99") and values["better"] != usual:
        raise entry.error(f"A {usual} {name} is always better.", "Give your figure another name.")
    values.setdefault("combine", usual_combination(name, unit))
    return Figure(name, **values)


def figure_entries(figures: Sequence[Figure]) -> dict[str, Any]:
    """What goes without saying is left out."""

    def entry(each: Figure) -> dict[str, str]:
        usual = {
            "better": usual_direction(each.name, each.unit),
            "combine": usual_combination(each.name, each.unit),
        }
        parts = {name: getattr(each, name) for name in ("match", "json", "unit", "better", "combine")}
        return {name: text for name, text in parts.items() if text and text != usual.get(name)}

    return {each.name: entry(each) for each in figures}


def figures_text(figures: Sequence[Figure]) -> str:
    """The form has a line for each."""
    entries = figure_entries(figures)
    options: dict[str, Any] = {"sort_keys": False, "default_flow_style": None, "allow_unicode": True}
    return yaml.safe_dump(entries, width=10 * _MAX_PATTERN, **options).strip() if entries else ""
