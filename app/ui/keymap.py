"""The console's keys by name, and the user's remapping of them."""

import re
import string
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from textual.binding import Binding
from textual.dom import DOMNode
from textual.keys import format_key
from textual.screen import Screen
from textual.widget import Widget

from nictune.core.errors import did_you_mean
from nictune.core.yaml.text import Field
from nictune.widgets.keyhints import user_key

_ARROWS = ("up", "down", "left", "right")
_NAMED = ("enter", "escape", "space", "backspace", "delete", "insert", "home", "end", "pageup", "pagedown")
# Every terminal can send these, and tmux passes them on. It keeps ctrl+b for itself; ctrl+c and ctrl+q quit;
# ctrl+h, i, j and m cannot be told from backspace, tab and enter.
PORTABLE = (
    *string.ascii_letters,
    *string.digits,
    *string.punctuation,
    *_NAMED,
    *(f"{modifier}{arrow}" for modifier in ("", "shift+", "ctrl+") for arrow in _ARROWS),
    *(f"f{number}" for number in range(1, 13)),
    *(f"ctrl+{letter}" for letter in string.ascii_lowercase if letter not in "bchijmq"),
)
UNBOUND = "unbound"  # no terminal sends this key, so its action is left to the palette
_SYNONYMS = {"esc": "escape", "return": "enter", "del": "delete", "pgup": "pageup", "pgdn": "pagedown"}
_SYNONYMS |= dict(zip("↑↓←→", _ARROWS, strict=True))

KeyScope = Sequence[type[DOMNode]]  # classes whose keys can be in force together


def named_bindings(owner: type[DOMNode]) -> Iterator[Binding]:
    """Inherited bindings count too."""
    for base in reversed(owner.__mro__):
        yield from _own_bindings(base)


def _own_bindings(owner: type) -> Iterator[Binding]:
    return (b for b in vars(owner).get("BINDINGS", ()) if isinstance(b, Binding) and b.id)


def key_groups(owners: Sequence[type[DOMNode]]) -> dict[str, list[Binding]]:
    """Each key is listed once, under the title of the class that defines it."""
    groups: dict[str, dict[str | None, Binding]] = {}
    for base in (base for owner in owners for base in reversed(owner.__mro__)):
        for binding in _own_bindings(base):
            groups.setdefault(getattr(base, "BINDING_GROUP_TITLE", None) or "", {})[binding.id] = binding
    return {title: list(bindings.values()) for title, bindings in groups.items()}


def keys_in_force(screen: Screen[Any]) -> dict[str, tuple[DOMNode, Binding]]:
    """The named keys of all that is on show, whatever has the focus, and who runs each."""
    shown = (w for w in screen.walk_children(Widget) if all(node.display for node in w.ancestors_with_self))
    owners = (screen, *shown) if screen.is_modal else (screen, screen.app, *shown)
    return {b.id or "": (owner, b) for owner in owners for b in named_bindings(type(owner))}


@cache
def key_hint(name: str, words: str, *owners: type[DOMNode]) -> str:
    """The template of a hint. A `name` such as `=enter` is a key that has no name."""
    if name.startswith("="):
        return f"{{{name}}} {words}"
    binding = next(b for owner in owners for b in named_bindings(owner) if b.id == name)
    return f"{{{name}={shown_key(binding.key)}}} {words}"


def textual_keys(keys: str) -> list[str]:
    """Textual spells `?` as question_mark."""
    return [binding.key for binding in Binding.make_bindings([Binding("comma" if keys == "," else keys, "")])]


def read_keymap(field: Field, scopes: Sequence[KeyScope]) -> dict[str, str]:
    """Binding ids map to keys. A key that would not arrive, or would do two things, is refused.

    The user's key wins over a default one, or a new default would break a key map that used to work.
    """
    defaults = {b.id or "": b.key for scope in scopes for owner in scope for b in named_bindings(owner)}
    given = field.fields(defaults)
    keymap = {name: ",".join(map(_key, _listed(value))) for name, value in given.items()}
    for scope in scopes:
        names = [binding.id or "" for owner in scope for binding in named_bindings(owner)]
        chosen = {name: textual_keys(keymap[name]) for name in names if name in given}
        _refuse_clashes(chosen, given)
        taken = {key for keys in chosen.values() for key in keys}
        for name in (name for name in names if name not in given):
            keys = textual_keys((defaults | keymap)[name])
            if taken.intersection(keys):
                keymap[name] = ",".join(key for key in keys if key not in taken) or UNBOUND
    return keymap


def _listed(field: Field) -> list[Field]:
    return field.items() if field.is_list and field.items() else [field]


def _key(field: Field) -> str:
    key = field.text()
    if len(key) > 1:
        key = re.sub(r"^(\^|c-|ctrl[- ]|control[-+ ])", "ctrl+", key.lower())
        key = key[-1].upper() if re.fullmatch(r"shift[-+][a-z]", key) else _SYNONYMS.get(key, key)
    if key not in PORTABLE:
        remedy = did_you_mean(key, _NAMED) or "Give a character, f1 to f12, ctrl+letter, or a list of keys."
        raise field.error(f"{field.text()!r} is not a key that works in every terminal and in tmux.", remedy)
    return textual_keys(key)[0]


def _refuse_clashes(keys: Mapping[str, Sequence[str]], given: Mapping[str, Field]) -> None:
    for name in keys.keys() & given.keys():
        if other := next((n for n in keys if n != name and set(keys[n]) & set(keys[name])), None):
            raise given[name].error(f"{name} and {other} would share a key.", f"Give {other} another.")


def shown_key(keys: str) -> str:
    if (key := textual_keys(keys)[0]) == UNBOUND:
        return "(no key)"
    if key in _NAMED and key != "escape":
        return key
    *modifiers, last = key.split("+")
    return "+".join([*modifiers, format_key(last)])


def typed_key(shown: str) -> str:
    """The key that a hint shows so, as Textual names it."""
    return textual_keys(_SYNONYMS.get(shown, shown))[0]


def key_of(binding: Binding) -> str:
    return user_key(binding.id or "", shown_key(binding.key))
