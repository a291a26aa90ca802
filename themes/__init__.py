"""Colour themes as YAML, and the console's stylesheets."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from msgspec import Struct
from textual.theme import Theme

from nictune.core.display.colour import luminance, rgb
from nictune.core.yaml.text import Field, parse_yaml

VERSION = 1
BUILT_IN = ("dark", "light", "colour-blind", "monochrome")
_TEXTUAL_COLOURS = "background surface panel foreground primary secondary accent success warning error"
COLOURS = (*_TEXTUAL_COLOURS.split(), "muted", "faint")
RAMPS = ("heat", "load")
_MOST_STOPS = 48
_FOLDER = Path(__file__).parent
_FIRST_SHEET = _FOLDER / "console.tcss"


class Scheme(Struct, frozen=True):
    colours: Mapping[str, str]
    ramps: Mapping[str, tuple[str, ...]]  # from cold to hot

    def theme(self, name: str) -> Theme:
        colours = self.colours
        variables = {
            "muted": colours["muted"],
            "faint": colours["faint"],
            "footer-key-foreground": colours["primary"],
            "footer-description-foreground": colours["muted"],
            "footer-background": colours["surface"],
            "block-cursor-foreground": colours["background"],
            "input-selection-foreground": colours["background"],
            "input-selection-background": colours["primary"],
            **{ramp: " ".join(stops) for ramp, stops in self.ramps.items()},
        }
        dark = luminance(rgb(colours["background"])) < luminance(rgb(colours["foreground"]))
        theme = Theme(name, colours["primary"], dark=dark, variables=variables)
        for role in _TEXTUAL_COLOURS.split():
            setattr(theme, role, colours[role])
        return theme


@cache
def built_in(name: str) -> Scheme:
    return read_scheme(parse_yaml((_FOLDER / f"{name}.yaml").read_bytes(), name, "theme"))


def read_scheme(root: Field) -> Scheme:
    """What a theme leaves out comes from the one it is based on, or else from the dark one."""
    root.check_version(VERSION)
    fields = root.fields(["version", "based-on", "colours", "colors", "ramps"])
    given = fields.get("colours") or fields.get("colors")
    colours = {name: _colour(field) for name, field in (given.fields(COLOURS) if given else {}).items()}
    listed = fields["ramps"].fields(RAMPS) if "ramps" in fields else {}
    ramps = {name: _ramp(field) for name, field in listed.items()}
    base = fields["based-on"].one_of(BUILT_IN, "theme") if "based-on" in fields else BUILT_IN[0]
    if (len(colours), len(ramps)) == (len(COLOURS), len(RAMPS)):
        return Scheme(colours, ramps)
    return Scheme({**built_in(base).colours, **colours}, {**built_in(base).ramps, **ramps})


def _colour(field: Field) -> str:
    digits = field.text().lower().removeprefix("#")
    if not re.fullmatch("([0-9a-f]{3}){1,2}", digits):
        raise field.error(f"{field.name}: {field.text()!r} is not a colour.", 'Write it as "#5cb3ff".')
    return "#" + (digits if len(digits) == 6 else "".join(digit * 2 for digit in digits))


def _ramp(field: Field) -> tuple[str, ...]:
    if not 2 <= len(stops := field.items()) <= _MOST_STOPS:
        raise field.error(f"{field.name} needs 2 to {_MOST_STOPS} colours.")
    return tuple(map(_colour, stops))


def first_stylesheet() -> str:
    return _FIRST_SHEET.read_text(encoding="utf-8")


def other_stylesheets() -> str:
    sheets = sorted(sheet for sheet in _FOLDER.glob("*.tcss") if sheet != _FIRST_SHEET)
    return "\n".join(sheet.read_text(encoding="utf-8") for sheet in sheets)
