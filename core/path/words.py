"""How the tab, the map's line and `nictune path` speak of the stages."""

from collections.abc import Sequence

from nictune.core.display.text import counted, listed, percent, si

from .report import Amount, PathReport, StageReport
from .stages import CountKind

DROPPED = (CountKind.LOSS, CountKind.POLICY)


def where(report: StageReport, amounts: Sequence[Amount]) -> str:
    """The text names the interfaces and the first owner, or else says what was counted."""
    nics = listed(list(dict.fromkeys(each.nic for each in amounts if each.nic)), 3)
    owner = next((owner.words for owner in report.owners if not owner.logged), "")
    plain = amounts[0].count.words
    return f"{nics} {owner}".strip() if owner else f"{nics}: {plain}" if nics else plain


def state(report: StageReport) -> str:
    if report.amounts:
        return where(report, report.gravest)
    fills = [f"{percent(each.share)} full" for each in report.levels if each.share and each.share >= 0.01]
    lacking = [f"not counted on {listed(report.lacking, 3)}"] if report.lacking else []
    return ", ".join(("not checked" if report.gap else "clean", *fills, *lacking))


def details(report: StageReport, since_boot: bool) -> list[str]:
    """Each sentence gives one count, level or owner, or says why there are none."""

    def told(each: Amount) -> str:
        share = "" if each.share is None else f", {percent(each.share)}"
        if each.count.level:
            return f"{si(each.amount)} {each.count.words}{share and f'{share} of the limit'}."
        nic = each.nic and f"{each.nic}: "
        return f"{nic}{each.count.told(each.amount, since_boot)}{share} ({each.count.kind})."

    owners = (
        f"{'Logged' if owner.logged else 'Where'}: {owner.nic} {owner.words}" for owner in report.owners
    )
    gap = [f"Not checked: {report.gap}."] if report.gap else []
    return [
        *map(told, report.amounts),
        *(" ".join(text.split()) for text in owners),
        *map(told, report.levels),
        *gap,
    ]


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.0f} h"


def scope(path: PathReport, seconds: float | None) -> str:
    """An all-clear holds only for this. None stands for the time since boot."""
    time = "since boot" if seconds is None else f"for {duration(seconds)}"
    unchecked = f"; not {listed(path.unchecked, len(path.unchecked), last='or')}" if path.unchecked else ""
    return f"{counted(len(path.checked), 'stage')} checked {time}{unchecked}"
