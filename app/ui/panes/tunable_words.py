"""What the Tunables tab says around its list: the filters, what enter will do, and the pointed setting."""

from collections.abc import Sequence

from rich.style import Style
from rich.text import Text

from nictune.app.workflows.change.proposals import checked
from nictune.backends.platform import Platform
from nictune.core.display.text import counted, printable
from nictune.core.errors import InputError
from nictune.core.host.host import Host
from nictune.core.host.keys import is_boot_key, key_matches
from nictune.core.host.settings import Integers, Setting
from nictune.widgets.keyhints import hint_text
from nictune.widgets.palette import Palette

from .tunable_lines import MARKS
from .tunable_list import Notes, Only

ONLY, STAGE = "only", "stage"  # in a style's meta: what a click on its text chooses


def filters(notes: Notes, chosen: Only, palette: Palette) -> Text:
    text = Text()
    for only in Only:
        mark, ink = MARKS.get(only, ("", "foreground"))
        count = len(notes.marked.get(only, ()))
        look = palette.ink(ink if count else "muted")
        look = palette.ink(ink, bold=True) + Style(reverse=True) if only is chosen else look
        words = f"{mark} {count} {only.value}" if mark else only.value
        text.append(f" {words} ", look + Style.from_meta({ONLY: only.value}))
    return text


def intent(platform: Platform, host: Host, typed: str, matches: int) -> str:
    """The words say what enter does with the search box's text. A value to be refused raises InputError."""
    key, equals, value = (part.strip() for part in typed.partition("="))
    unread = platform.key_to_look_up(key)
    pattern = unread or key
    if not equals:
        if unread and pattern not in host.settings and not (matches and "*" not in key):
            return "looks it up on the host"
        return f"goes to the {counted(matches, 'setting')} found" if matches else "finds nothing"
    if not (key and value):
        raise InputError("Give KEY=VALUE." if not key else "Give a value.")
    named = [s for k, s in host.settings.items() if key_matches(pattern, k)]
    named = [setting for setting in named if is_boot_key(setting.key) == is_boot_key(pattern)]
    found = [setting for setting in named if setting.editable] or named
    if not found:
        return f"looks it up, and sets it to {value}"
    # The host may have more of these than were read, and some are spared.
    if unread and "*" in key and not platform.tunables.keys_on_request(host).isdisjoint(s.key for s in found):
        return f"looks up every match, and sets it to {value}"
    values = {_checked(host, setting, value) for setting in found}
    return f"sets {counted(len(found), 'value')} to {values.pop() if len(values) == 1 else value}"


def _checked(host: Host, setting: Setting, value: str) -> str:
    try:
        return checked(host, setting, value, typed=True)
    except InputError as error:
        raise InputError(error.cause.removeprefix(f"{setting.key}: "), error.remedy) from None


def choices(
    offered: Sequence[str], chosen: str, steps: Sequence[str | None], is_staged: bool, palette: Palette
) -> list[Text]:
    """A click on one stages its value. The one in force or staged is marked, also without colour."""
    marked = palette.ink("accent" if is_staged else "primary", bold=True) + Style(reverse=True)

    def button(label: str, value: str | None) -> Text:
        look = palette.style("foreground" if value is not None else "faint", "panel")
        look = marked if label == chosen else look
        return Text.assemble((f" {printable(label)} ", look + Style.from_meta({STAGE: value})))

    parts = [Text.assemble(("set to", palette.ink("muted"))), *(button(value, value) for value in offered)]
    if any(step is not None for step in steps):
        parts.append(Text(" ").join(map(button, "−+", steps)))
    return [*parts, hint_text("{tunables.unstage=backspace} unstages", palette)] if is_staged else parts


def flowed(parts: Sequence[Text], width: int) -> Text:
    """A line breaks only between two parts."""
    text, used = Text(), 0
    for part in parts:
        if used:
            fits = used + 1 + part.cell_len <= width
            text.append(" " if fits else "\n")
            used = used + 1 if fits else 0
        text.append(part)
        used += part.cell_len
    return text


def facts(setting: Setting, notes: Notes, palette: Palette) -> list[Text]:
    key, traits, muted = setting.key, notes.catalog.traits[setting.key], palette.ink("muted")
    unit, legal = traits.unit, setting.legal
    told = [
        (f"{legal.describe()} ({unit})" if unit and isinstance(legal, Integers) else legal.describe(), muted)
    ]
    if setting.editable:
        ink = MARKS[Only.OFF_DEFAULT][1] if key in notes.marked[Only.OFF_DEFAULT] else "muted"
        told.append((f"default {traits.default or 'unknown'}", palette.ink(ink)))
    if key in notes.at_opening:
        outside = ", changed from outside" if key in notes.outside else ""
        told.append((f"{notes.at_opening[key]} at opening{outside}", palette.ink("warning")))
    if setting.risks:
        told.append((", ".join(setting.risks), palette.ink("warning")))
    return [Text(printable(words), look) for words, look in told]
