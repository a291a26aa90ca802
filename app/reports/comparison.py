"""The differences between two snapshots."""

from typing import Any

from nictune.core.display.text import natural, printable
from nictune.core.measure.comparison import Comparison, Difference
from nictune.core.measure.snapshot import Snapshot

from .numbers import figure
from .table import table


def figure_row(difference: Difference) -> tuple[str, str, str, str]:
    before, after = (figure(value, difference.unit) for value in (difference.before, difference.after))
    return difference.name, before, after, difference.change


def setting_rows(comparison: Comparison) -> list[tuple[str, str, str]]:
    changes = sorted(comparison.settings, key=lambda change: natural(change.key))
    return [(change.key, change.old or "absent", change.new or "absent") for change in changes]


def describe(snapshot: Snapshot) -> str:
    taken = snapshot.taken[:19].replace("T", " ")
    return printable(f"{snapshot.label} ({snapshot.host.name}, {taken}, {snapshot.seconds:.0f} s)")


def comparison_text(comparison: Comparison) -> str:
    figures = [("", "before", "after", "change"), *map(figure_row, comparison.figures)]
    settings = setting_rows(comparison)
    return "\n".join(
        [
            f"before  {describe(comparison.before)}",
            f"after   {describe(comparison.after)}",
            f"NICs    {printable(', '.join(comparison.nics))}",
            "",
            *table(figures, "<>>>"),
            "",
            *(
                table([("setting", "before", "after"), *settings], "<<<")
                if settings
                else ["No setting changed."]
            ),
            "",
            *map(printable, comparison.caveats),
        ]
    )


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
        "settings": {
            change.key: {"before": change.old, "after": change.new} for change in comparison.settings
        },
        "caveats": comparison.caveats,
    }
