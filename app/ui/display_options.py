"""Which themes there are, which one to begin with, and what the terminal can show."""

import os
import sys

from msgspec import Struct, field
from textual.theme import Theme

from nictune.app.files.disk import read_yaml
from nictune.app.files.preferences import Preferences
from nictune.app.files.recent import read_recent
from nictune.core.errors import InputError, NictuneError, did_you_mean
from nictune.themes import BUILT_IN, built_in, read_scheme

_SPELLINGS = {"color-blind": "colour-blind", "mono": "monochrome"}


class DisplayOptions(Struct, frozen=True):
    preferences: Preferences = field(default_factory=Preferences)
    asked_theme: str | None = None  # on the command line
    ascii: bool = False
    no_colour: bool = False
    on_terminal: bool = False  # or else it draws a picture, which can have every colour

    @property
    def theme_names(self) -> list[str]:
        return list(dict.fromkeys([*BUILT_IN, *self.preferences.theme_files]))

    def theme(self, name: str) -> Theme:
        path = self.preferences.theme_files.get(name)
        return (read_scheme(read_yaml(path, "theme")) if path else built_in(name)).theme(f"nictune-{name}")

    def first_theme(self) -> Theme:
        names = self.theme_names
        if asked := self.asked_theme:
            if (
                name := asked if asked in names else _SPELLINGS.get(asked.lower(), asked.lower())
            ) not in names:
                remedy = did_you_mean(name, names) or f"The themes are: {', '.join(names)}."
                raise InputError(f"There is no theme named {asked!r}.", remedy)
            return self.theme(name)
        if self.no_colour:
            return self.theme("monochrome")
        if self.preferences.theme:
            name = self.preferences.theme.one_of([*names, *_SPELLINGS], "theme")
            return self.theme(name if name in names else _SPELLINGS[name])
        try:
            return self.theme(next(name for name in (read_recent().theme, "dark") if name in names))
        except NictuneError:  # a theme that was only tried once must not keep the console shut
            return built_in("dark").theme("nictune-dark")


def display_options_for(preferences: Preferences, theme: str | None, ascii_only: bool) -> DisplayOptions:
    by_choice = True if ascii_only else preferences.ascii
    plain = lacks_unicode() if by_choice is None else by_choice
    return DisplayOptions(preferences, theme, plain, bool(os.environ.get("NO_COLOR")), on_terminal=True)


def lacks_unicode() -> bool:
    """With no locale at all, as in many containers, the terminal is taken for a modern one."""
    typed = "" if sys.flags.utf8_mode else os.environ.get("LC_CTYPE")  # Python replaces a C locale's
    locale = os.environ.get("LC_ALL") or typed or os.environ.get("LANG") or "UTF-8"
    return "utf" not in locale.lower() or os.environ.get("TERM", "").startswith("vt")
