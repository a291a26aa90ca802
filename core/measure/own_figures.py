"""The figures that a benchmark prints, and how they are read from its output."""

import json
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from statistics import fmean
from typing import Literal

from msgspec import Struct

from nictune.core.display.text import printable

Better = Literal["higher", "lower"]
Combine = Literal["sum", "worst", "mean"]

_MICROSECONDS = {"ns": 1e-3, "us": 1, "µs": 1, "μs": 1, "ms": 1e3, "s": 1e6, "m": 6e7, "min": 6e7, "h": 3.6e9}
_MICROSECONDS |= {
    f"{short[:-1]}sec{s}": _MICROSECONDS[short] for short in ("ns", "us", "ms", "s") for s in ("", "s")
}
_MICROSECONDS["seconds"] = 1e6
_MULTIPLES = {"k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9}
_NUMBER = r"[-+]?(?:(?:[1-9][0-9]{0,2}(?:,[0-9]{3})+|[0-9]+)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_WORD = r"[ \t]?([A-Za-zµμ]+)"
_DATA_UNIT = r"([kKMGT]?i?)(B(?:ytes?)?|b(?:its?|ps)?)(?![A-Za-z])"
_JSON_START = r'(?m)^(?:\{\s*"|\[\s*[\[{0-9])'
_MOST_DOCUMENTS = 200
_SHOWN = 70  # characters of the line that a figure was read from

_RATES = r"throughput|rate|[a-z]ps|ops|iops"
_DELAYS = r"p[0-9]+|.*latency.*|round-trip"
_FAULTS = r".*(err|fail|drop|loss|lost|timeout|retr|miss).*"


class Figure(Struct, frozen=True, omit_defaults=True):
    """Either `match` or `json` finds it."""

    name: str
    better: Better
    combine: Combine  # how the clients' values become one
    unit: str = ""
    match: str = ""
    json: str = ""

    @property
    def finder(self) -> str:
        return f"the pattern {self.match}" if self.match else f"the JSON path {self.json}"

    def combined(self, values: Sequence[float]) -> float:
        worst = min if self.better == "higher" else max
        return (
            worst(values)
            if self.combine == "worst"
            else fmean(values)
            if self.combine == "mean"
            else sum(values)
        )


def _is_rate(name: str, unit: str) -> bool:
    return bool(re.fullmatch(_RATES, name) or re.search(r"(/s|/sec|/min|ps)$", unit))


def usual_direction(name: str, unit: str) -> Better | None:
    """None means that neither the name nor the unit tells."""
    if name != "throughput" and (
        re.fullmatch(_FAULTS, name) or re.fullmatch(_DELAYS, name) or unit in _MICROSECONDS
    ):
        return "lower"
    return "higher" if _is_rate(name, unit) else None


def usual_combination(name: str, unit: str) -> Combine:
    adds_up = _is_rate(name, unit) or re.fullmatch(_FAULTS, name)
    return "sum" if adds_up and unit != "%" and unit not in _MICROSECONDS else "worst"


class Unread(Exception):
    """The text says why a figure could not be read."""


class Found(Struct, frozen=True):
    value: float
    source: str  # the text that it was read from


def read_figure(figure: Figure, output: str) -> Found:
    """The last one counts, as a benchmark's summary follows its progress."""
    found = _by_pattern(figure, output) if figure.match else _by_path(figure, output)
    if not math.isfinite(found.value):
        raise Unread(f"finds {found.source}, which is not a finite number")
    return found


def _by_pattern(figure: Figure, output: str) -> Found:
    last = None
    for each in re.finditer(figure.match, output, re.MULTILINE):
        last = each if each[1] else last
    if last is None:
        raise Unread("matches nothing")
    before, after = output[max(0, last.start(1) - 2) : last.start(1)], output[last.end(1) :][:20]
    line = output[output.rfind("\n", 0, last.start(1)) + 1 :].partition("\n")[0]
    source = printable(" ".join(line.split()))[:_SHOWN]
    # A comma that the pattern itself names parts two fields.
    cut_after = r"\.?[0-9]|[eE][-+]?[0-9]" + (r"|,[0-9]{3}(?![0-9])" if last.end(1) == last.end() else "")
    cut_before = last[1][0].isdigit() and re.search(r"[0-9]\.?$", before)
    if last.start(1) == last.start() and re.match(r"[0-9]{3}(?![0-9])", last[1]):
        cut_before = cut_before or re.search(r"[0-9],$", before)
    if cut_before or (last[1][-1].isdigit() and re.match(cut_after, after)):
        raise Unread(f"takes only the part {last[1][:20]} of a number in `{source}`")
    return Found(_value(last[1].strip(), after, figure.unit), source)


def _value(text: str, after: str, unit: str) -> float:
    """Tools change a number's unit with its size, so the word that follows it counts too."""
    number = re.match(_NUMBER, text)
    if not number or not re.fullmatch(r" ?[A-Za-zµμ/%]*", rest := text[number.end() :]):
        raise Unread(f"finds `{printable(text[:_SHOWN])}`, which is not a number")
    value, follows = float(number[0].replace(",", "")), re.match(_WORD, rest + after)
    word = follows[1] if follows else ""
    if unit in _MICROSECONDS and word in _MICROSECONDS:
        return value * _MICROSECONDS[word] / _MICROSECONDS[unit]
    printed, declared = re.match(_DATA_UNIT, word), re.match(_DATA_UNIT, unit)
    if printed and declared and (printed[1].lower(), printed[2][0]) != (declared[1].lower(), declared[2][0]):
        raise Unread(f"finds a number in {word}, but the figure's unit is {unit}")
    if follows and follows[0] in _MULTIPLES and not unit.lower().startswith(word.lower()):
        return value * _MULTIPLES[word]
    return value


def _by_path(figure: Figure, output: str) -> Found:
    """Other lines may surround the JSON, and there may be a document on each line."""
    starts, has_json = [found.start() for found in re.finditer(_JSON_START, output)], False
    for start in islice(reversed(starts), _MOST_DOCUMENTS):
        with suppress(ValueError, RecursionError, LookupError):
            document, has_json = json.JSONDecoder(parse_int=float).raw_decode(output, start)[0], True
            value = _at(document, re.sub(r"\[(-?[0-9]+)\]", r".\1", figure.json).lstrip("$").lstrip("."))
            source = printable(f"{figure.json} = {json.dumps(value)}")[:_SHOWN]
            if not isinstance(value, float | str):
                raise Unread(f"finds `{source}`, which is not a number")
            return Found(
                value if isinstance(value, float) else _value(value.strip(), "", figure.unit), source
            )
    raise Unread("leads nowhere in the output's JSON" if has_json else "has no JSON to look in")


def _at(part: object, path: str) -> object:
    """A key may hold dots itself, as fio's `99.000000` does."""
    if not path:
        return part
    first, _, rest = path.partition(".")
    if isinstance(part, list) and re.fullmatch(r"-?[0-9]{1,9}", first):
        return _at(part[int(first)], rest)
    if isinstance(part, dict) and (keys := [key for key in part if f"{path}.".startswith(f"{key}.")]):
        key = max(keys, key=len)
        return _at(part[key], path[len(key) + 1 :])
    raise LookupError
