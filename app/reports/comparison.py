"""The differences between two snapshots."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from nictune.core.display.text import listed, natural, printable, si
from nictune.core.errors import InputError
from nictune.core.host.cpulist import format_list, parse_list
from nictune.core.host.keys import names_cpus
from nictune.core.host.settings import Change
from nictune.core.measure.comparison import Comparison, Difference
from nictune.core.measure.snapshot import Snapshot

from .losses import moved_text
from .numbers import figure
from .table import Rows, paragraphs, table

_NUMBERED = re.compile(r"(?:(?<=/q)|(?<=/rx)|(?<=/tx)|(?<=^cpu/))[0-9]+(?=/)")  # a queue or a CPU in a key
_CPU_LIST = re.compile(r"[0-9]{1,4}([-,][0-9]{1,4})*")
_BUSIER = 10  # points of the hottest CPU


def figure_row(difference: Difference) -> tuple[str, str, str, str]:
    before, after = (figure(value, difference.unit) for value in (difference.before, difference.after))
    return difference.name, before, after, difference.change


def brief_change(difference: Difference) -> str:
    """A large rise is easier to read as a factor."""
    before, after, percent = difference.before, difference.after, difference.percent
    if before is None or after is None:
        return ""
    if figure(before, difference.unit) == figure(after, difference.unit):
        return "same"
    if difference.unit == "%" or percent is None:
        return difference.change
    if not after:
        return "to 0"
    if percent >= 100:
        return f"×{after / before:.1f}" if percent < 895 else f"×{si(after / before)}"
    return f"{percent:+.0f}%" if 10 <= abs(percent) < 99.5 else f"{max(percent, -99.9):+.1f}%"


def figure_notes(comparison: Comparison) -> list[str]:
    """These sentences go with the table of figures."""
    zeros = [f"Zero in both: {listed(comparison.zeros)}."] if comparison.zeros else []
    return [*moved_text(*comparison.runs), *zeros]


def busier_text(comparison: Comparison) -> list[str]:
    """A gain can fill CPUs, which on a map looks like harm. There is one sentence, or none."""
    figures = {each.key: each for each in comparison.figures}
    work, hottest = figures["pps"], figures["hottest-cpu"]
    if not comparison.is_clean_gain or hottest.before is None or hottest.after is None:
        return []
    told = f"The hottest CPU is busier, while the host handles more packets ({brief_change(work)})."
    return [told] if hottest.after - hottest.before >= _BUSIER else []


def difference_rows(comparison: Comparison) -> Rows:
    return [("", *comparison.labels, "change"), *map(figure_row, comparison.shown)]


def setting_rows(changes: Iterable[Change]) -> Rows:
    ordered = sorted(changes, key=lambda change: natural(change.key))
    return [(change.key, change.old or "absent", change.new or "absent") for change in ordered]


def folded_rows(changes: Iterable[Change]) -> Rows:
    """A setting that changed on several queues or CPUs takes one row."""
    groups = defaultdict[str, Rows](list)
    for row in setting_rows(changes):
        groups[_NUMBERED.sub("*", row[0])].append(row)
    folded: Rows = []
    for pattern, rows in groups.items():
        _, old, new = zip(*rows, strict=True)
        together = f"{pattern} ({len(rows)})", values_together(pattern, old), values_together(pattern, new)
        if together[1] == together[2]:
            together = *together[:2], "rearranged"
        folded.append(together if len(rows) > 1 else rows[0])
    return folded


def values_together(pattern: str, values: Sequence[str]) -> str:
    """Pins are summed up as the CPUs that they use."""
    lists = [value for value in values if names_cpus(pattern) and _CPU_LIST.fullmatch(value)]
    with suppress(InputError):  # a saved file may hold anything
        if lists:
            cpus = format_list(cpu for value in set(lists) for cpu in parse_list(value))
            values = [cpus, *(value for value in values if value not in lists)]
    return listed(list(dict.fromkeys(values)), 3)


def settings_json(changes: Iterable[Change]) -> dict[str, Any]:
    return {change.key: {"before": change.old, "after": change.new} for change in changes}


def describe(snapshot: Snapshot) -> str:
    taken = snapshot.taken[:19].replace("T", " ")
    return printable(f"{snapshot.label} ({snapshot.host.name}, {taken}, {snapshot.seconds:.0f} s)")


def comparison_text(comparison: Comparison) -> str:
    settings = [("setting", *comparison.labels), *setting_rows(comparison.settings)]
    lines = [
        f"before  {describe(comparison.before)}",
        f"after   {describe(comparison.after)}",
        f"NICs    {', '.join(comparison.nics)}",
    ]
    changed = table(settings, "<<<") if comparison.settings else ["No setting changed."]
    figures = [*table(difference_rows(comparison)), *figure_notes(comparison)]
    return paragraphs(lines, figures, changed, comparison.caveats)


def comparison_json(comparison: Comparison) -> dict[str, Any]:
    def side(snapshot: Snapshot) -> dict[str, Any]:
        host = {"host": snapshot.host.name, "simulated": snapshot.host.simulated}
        return {"label": snapshot.label, "taken": snapshot.taken, "seconds": snapshot.seconds, **host}

    return {
        "before": side(comparison.before),
        "after": side(comparison.after),
        "nics": comparison.nics,
        "figures": [
            {"name": d.name, "unit": d.unit, "before": d.before, "after": d.after, "percent": d.percent}
            for d in comparison.figures
        ],
        "settings": settings_json(comparison.settings),
        "caveats": comparison.caveats,
    }
