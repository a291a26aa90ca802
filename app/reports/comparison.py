"""The differences between two snapshots."""

from collections.abc import Iterable
from typing import Any

from nictune.core.display.text import natural, printable
from nictune.core.host.settings import Change
from nictune.core.measure.comparison import Comparison, Difference
from nictune.core.measure.snapshot import Snapshot

from .losses import moved_text
from .numbers import figure
from .table import Rows, paragraphs, table


def figure_row(difference: Difference) -> tuple[str, str, str, str]:
    before, after = (figure(value, difference.unit) for value in (difference.before, difference.after))
    return difference.name, before, after, difference.change


def difference_rows(comparison: Comparison) -> Rows:
    return [("", "before", "after", "change"), *map(figure_row, comparison.shown)]


def setting_rows(changes: Iterable[Change]) -> Rows:
    ordered = sorted(changes, key=lambda change: natural(change.key))
    return [(change.key, change.old or "absent", change.new or "absent") for change in ordered]


def settings_json(changes: Iterable[Change]) -> dict[str, Any]:
    return {change.key: {"before": change.old, "after": change.new} for change in changes}


def describe(snapshot: Snapshot) -> str:
    taken = snapshot.taken[:19].replace("T", " ")
    return printable(f"{snapshot.label} ({snapshot.host.name}, {taken}, {snapshot.seconds:.0f} s)")


def comparison_text(comparison: Comparison) -> str:
    settings = [("setting", "before", "after"), *setting_rows(comparison.settings)]
    lines = [
        f"before  {describe(comparison.before)}",
        f"after   {describe(comparison.after)}",
        f"NICs    {', '.join(comparison.nics)}",
    ]
    changed = table(settings, "<<<") if comparison.settings else ["No setting changed."]
    figures = [*table(difference_rows(comparison)), *moved_text(*comparison.runs)]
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
