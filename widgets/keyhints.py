"""Keys by name, which the user may remap, and hints: text that names a key and can be clicked instead.

In a template, `{undo=u}` is the key of the binding `undo`, by default `u`, and `{=esc}` is a key that has no
name. A host's text must never be part of a template.
"""

import re
from functools import cache
from typing import NamedTuple

from rich.style import Style
from rich.text import Text
from textual._context import active_app
from textual.binding import Binding

from .palette import Palette

KEY = re.compile(r"\{([\w.]*)=(\S+?)\}")
# What a key does follows it, up to two spaces, a stop or the next key.
_HINT = re.compile(KEY.pattern + r"((?: [\w'’-]+)*)")


class Press(NamedTuple):
    """What a click on a hint asks for: the binding `name`, or else the `key` itself."""

    name: str
    key: str = ""


class Hint(str):
    """Plain text that remembers its template, so that a message made of it can still be clicked."""

    template: str


def user_key(name: str, default: str) -> str:
    remapped: dict[str, str] = getattr(active_app.get(None), "remapped_keys", {})
    return remapped.get(name) or default


def hint(template: str) -> Hint:
    """This is for `tell` and an error's remedy. A widget draws `hint_text`."""
    text = Hint(KEY.sub(lambda found: user_key(found[1], found[2]), template))
    text.template = template
    return text


def hint_text(template: str, palette: Palette, ink: str = "muted") -> Text:
    """Each key stands out. A click on it, or on the words after it, does what it does, in any widget."""
    text, plain, done = Text(), palette.ink(ink), 0
    for found in _HINT.finditer(template):
        name, default, words = found.groups()
        click = clickable(name, "" if name else default)
        text.append(template[done : found.start()], plain)
        text.append(user_key(name, default), palette.ink("accent", bold=True) + click)
        text.append(words, plain + click)
        done = found.end()
    return text.append(template[done:], plain)


@cache
def clickable(name: str, key: str = "") -> Style:
    """Add this to any style, and a click on its text runs the binding `name`, or presses `key`."""
    return Style.from_meta({"press": (name, key)})


def press_of(style: Style) -> Press | None:
    return Press(*found) if (found := style.meta.get("press")) else None


def named_key(keys: str, name: str, about: str, action: str = "") -> Binding:
    """Help, hints, the palette and remapping go by `name`, whose last part is the action by default."""
    return Binding(keys, action or name.rpartition(".")[2], about, show=False, tooltip=about, id=name)
