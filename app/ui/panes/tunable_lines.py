"""The lines of the Tunables tab."""

from nictune.core.display.text import UNKNOWN, counted
from nictune.core.host.keys import boot_key
from nictune.core.host.settings import Integers, Setting
from nictune.widgets.sections import Spans, cell, fold_mark

from .tunable_list import CONTAINERS, Group, Notes, Only

MARKS = {Only.OFF_DEFAULT: ("◆", "secondary"), Only.CHANGED: ("●", "warning")}
_GUTTER = 4
_ROOMY, _WIDE = 108, 134  # columns from which the risk is shown, and then the legal values

Widths = dict[str, int]  # by the column's title


def column_widths(notes: Notes, room: int) -> Widths:
    """They depend on no value, so nothing shifts when one changes."""
    longest = max(map(len, notes.catalog.traits), default=0)
    spans = {
        "setting": (min(longest, 24), min(longest, 41)),
        "now": (12, 25),
        **({"next boot": (9, 9)} if notes.host.keeps_boot_values else {}),
        "default": (7, 7),
        "change": (11, 24),
        **({"legal": (14, 28)} if room >= _WIDE else {}),
        **({"risk": (18, 18)} if room >= _ROOMY else {}),
    }
    spare = room - _GUTTER + 2 - sum(least + 2 for least, _ in spans.values())
    share = max(0.0, min(1.0, spare / sum(most - least for least, most in spans.values())))
    widths = {title: least + int(share * (most - least)) for title, (least, most) in spans.items()}
    *others, last = widths
    return widths | {last: max(1, room - _GUTTER - sum(widths[title] + 2 for title in others))}


def titles(widths: Widths) -> Spans:
    return [
        (" " * _GUTTER, "muted"),
        *(s for t, width in widths.items() for s in cell([(t, "muted")], width)),
    ]


def heading_line(group: Group, is_open: bool, notes: Notes) -> Spans:
    """A folded group says what it hides."""
    spans = [fold_mark(is_open), *_title(group, notes)]
    if is_open:
        return spans
    if group.keys and group.nic != CONTAINERS:  # a container's are read when it is unfolded
        spans.append((f"  {counted(len(group.keys), 'setting')}", "muted"))
    for only, (mark, ink) in MARKS.items():
        if count := len(notes.marked[only].intersection(group.keys)):
            spans.append((f"  {mark} {count} {only.value}", ink))
    if count := sum(key in notes.staged or boot_key(key) in notes.staged for key in group.keys):
        spans.append((f"  → {count} staged", "accent"))
    return spans


def _title(group: Group, notes: Notes) -> Spans:
    if group.nic == CONTAINERS:
        return [(group.heading, "primary")]
    nic = notes.host.find_nic(group.nic)
    what = (group.heading, "foreground") if group.heading else ((nic and nic.driver) or "", "muted")
    return [(group.nic or "host", "primary"), ("  ", "muted"), what]


def setting_line(setting: Setting, notes: Notes, widths: Widths) -> Spans:
    key, traits, staged = setting.key, notes.catalog.traits[setting.key], _staged(setting.key, notes)
    plain = "foreground" if setting.editable else "muted"
    off_default = key in notes.marked[Only.OFF_DEFAULT]
    cells = {
        "setting": _name(key, "accent" if staged else plain, widths["setting"]),
        "now": _now(setting, notes, plain, widths["now"]),
        "next boot": _at_boot(key, notes),
        "default": [(traits.default or "", MARKS[Only.OFF_DEFAULT][1] if off_default else "muted")],
        "change": [(staged, "accent")] if staged else _change(key, notes),
        "legal": [(setting.legal.describe(), "muted")],
        "risk": [(", ".join(setting.risks), "muted")],
    }
    marks = [(mark if key in notes.marked[only] else " ", ink) for only, (mark, ink) in MARKS.items()]
    columns: Spans = []
    spare = 0
    for title, width in reversed(widths.items()):  # a long text runs on over the empty cells to its right
        if title == "setting" or any(text for text, _ in cells[title]):
            columns, spare = [*cell(cells[title], width + spare), *columns], 0
        else:
            spare += width + 2
    return [(" ", "muted"), *marks, (" ", "muted"), *columns]


def _name(key: str, ink: str, width: int) -> Spans:
    """The end of a key tells it from its neighbours, so that stands out, and is never cut."""
    key = key if len(key) <= width else f"…{key[len(key) - width + 1 :]}"
    start = key.rfind(".") + 1 if "." in key.rpartition("/")[2] else key.find("/") + 1
    return [(key[:start], "muted"), (key[start:], ink)]


def _now(setting: Setting, notes: Notes, ink: str, width: int) -> Spans:
    key, value = setting.key, setting.value or UNKNOWN
    if key in notes.drifted:
        return [(f"{value} !", "error")]
    unit = notes.catalog.traits[key].unit
    is_word = not setting.value or (isinstance(setting.legal, Integers) and value in setting.legal.words)
    has_unit = unit and not is_word and len(value) + len(unit) < width
    return [(value, "warning" if key in notes.at_opening else ink), (f" {unit}" if has_unit else "", "muted")]


def _at_boot(key: str, notes: Notes) -> Spans:
    host, twin = notes.host, boot_key(key)
    value = (host.value(twin) or UNKNOWN) if twin in host.settings else ""
    if twin in notes.drifted:
        return [(f"{value} !", "error")]
    return [(value, "muted" if value == host.value(key) else "warning")]


def _staged(key: str, notes: Notes) -> str:
    """Where a setting has two values, it says which of them is meant."""
    now, at_boot = notes.staged.get(key, ""), notes.staged.get(boot_key(key), "")
    if not at_boot:
        return now and f"→ {now}"
    return f"→ both {now}" if now == at_boot else f"→ {now}, boot {at_boot}" if now else f"→ boot {at_boot}"


def _change(key: str, notes: Notes) -> Spans:
    if key in notes.drifted:
        return [(f"we set {notes.drifted[key]}", "error")]
    for each, words in ((key, "was"), (boot_key(key), "boot was")):
        if each in notes.at_opening:
            outside = ", outside" if each in notes.outside else ""
            return [(f"{words} {notes.at_opening[each]}", "warning"), (outside, "muted")]
    return []
