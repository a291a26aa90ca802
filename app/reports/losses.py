"""What results say of the path: loss that has moved, and a recording's counts at each stage."""

from collections.abc import Iterable

from nictune.backends.connection import offline
from nictune.core.counters.frame import Frame
from nictune.core.display.text import listed, percent
from nictune.core.host.host import Host
from nictune.core.measure.losses import Run, Shift, moved_loss
from nictune.core.path import words
from nictune.core.path.folding import folded

from .document import Block, Notes, Prose, Section, Table
from .numbers import figure


def moved_text(old: Run, new: Run) -> list[str]:
    """There is one sentence, or none."""

    def told(shift: Shift) -> str:
        return f"{shift.stage} from {figure(shift.old, '/s')} to {figure(shift.new, '/s')}"

    moved = moved_loss(old, new)
    return [f"Loss fell at {told(moved[0])}, but rose at {told(moved[1])}."] if moved else []


def path_section(host: Host, mean: Frame, unread: Iterable[str]) -> Section:
    path = offline(host.platform).platform.path(host, mean)
    stages = [folded(report, host) for report in path.stages]
    rows = [
        (
            report.name,
            each.count.kind.value,
            f"{each.nic and f'{each.nic}: '}{each.count.words}",
            f"{each.amount * mean.seconds:,.0f}",
            figure(each.amount, "/s"),
            "" if each.share is None else percent(each.share),
        )
        for report in stages
        for each in report.amounts
    ]
    owners = [
        f"At {report.name}: {f'{owner.nic} {owner.words}'.strip()}"
        for report in stages
        for owner in report.owners
    ]
    gaps = [f"{each.name} on {listed(each.lacking)}" for each in path.stages if each.lacking]
    gaps += unread
    scope = f"This covers the whole host: {words.scope(path, mean.seconds)}."
    blocks: list[Block] = []
    if rows:
        blocks.append(
            Table([("stage", "kind", "what was counted", "in all", "mean", "share"), *rows], left=3)
        )
    elif path.checked:
        blocks.append(Prose("No stage that was checked counted any loss."))
    blocks += [Notes(owners)] if owners else []
    blocks.append(Prose(f"{scope} Not counted either: {'; '.join(gaps)}." if gaps else scope))
    return Section("The path", blocks)
