"""The path as `nictune path` prints it."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from msgspec import Struct, to_builtins

from nictune.core.counters.frame import Frame
from nictune.core.display.text import percent, printable, si
from nictune.core.host.host import Host
from nictune.core.path import words
from nictune.core.path.folding import folded
from nictune.core.path.reasons import DropReasons
from nictune.core.path.report import Amount, PathReport, StageReport, share_of, total_of
from nictune.core.path.stages import CountKind


class HostPath(Struct, frozen=True):
    host: Host
    frame: Frame
    path: PathReport
    caveats: Sequence[str]
    reasons: DropReasons | None = None

    @property
    def seconds(self) -> float | None:
        return None if self.frame.since_boot else round(self.frame.seconds, 3)

    def events(self, amounts: Sequence[Amount]) -> int:
        return round(total_of(amounts) * self.frame.seconds)


def _rows(report: StageReport) -> Iterator[tuple[CountKind, str, list[Amount]]]:
    """A stage has a row for each kind of count on each NIC, the gravest first."""
    for kind, of_kind in groupby(report.amounts, lambda each: each.count.kind):
        by_nic: dict[str, list[Amount]] = {}
        for each in of_kind:
            by_nic.setdefault(each.nic, []).append(each)
        yield from ((kind, nic, amounts) for nic, amounts in by_nic.items())


def path_json(seen: HostPath) -> dict[str, object]:
    def row(report: StageReport, kind: CountKind, nic: str, amounts: list[Amount]) -> dict[str, object]:
        share = share_of(amounts)
        owners = [owner for owner in report.owners if owner.nic in ("", nic) and kind in words.DROPPED]
        return {
            "stage": report.name,
            "subject": nic or None,
            "kind": kind,
            "count": seen.events(amounts),
            "share": None if share is None else round(share, 8),
            "counters": {each.count.name: seen.events([each]) for each in amounts},
            "owners": to_builtins(owners),
        }

    def rows(report: StageReport) -> list[dict[str, object]]:
        """A stage that was checked always has a row of its own kind, so that zero is told from unknown."""
        found = [row(report, *each) for each in _rows(report)]
        return (
            found if report.gap or report.of_kind(report.kind) else [row(report, report.kind, "", []), *found]
        )

    levels = ((report.name, level) for report in seen.path.stages for level in report.levels)
    return {
        "host": seen.host.name,
        "platform": seen.host.platform,
        "simulated": seen.host.simulated,
        "seconds": seen.seconds,
        "stages": [each for report in seen.path.stages for each in rows(report)],
        "levels": [{"stage": stage, "level": each.amount, "limit": each.passed} for stage, each in levels],
        "unchecked": seen.path.unchecked,
        "reasons": to_builtins(seen.reasons),
        "caveats": list(seen.caveats),
    }


def path_text(seen: HostPath, unfolded: bool = False) -> str:
    name = f"{seen.host.name} (simulated)" if seen.host.simulated else seen.host.name
    lines = [f"{name}: {_verdict(seen)} ({words.scope(seen.path, seen.seconds)}).", *seen.caveats]
    for sends, stages in groupby(seen.path.stages, lambda report: report.stage.sends):
        lines += ["", f"{'send' if sends else 'receive':<14}{'kind':<9}{'count':>14}{'share':>9}"]
        shown = (report if unfolded else folded(report, seen.host) for report in stages)
        lines += (line for report in shown for line in _lines(seen, report))
    lines += ["", *reason_lines(seen.reasons)] if seen.reasons else []
    return "\n".join(printable(line).rstrip() for line in lines)


def reason_lines(found: DropReasons) -> list[str]:
    """The first line is the heading."""
    lines = [f"{'stage':<14}{'kind':<9}{f'in {found.seconds:.1f} s':>14}  the kernel's reason"]
    for each in found.reasons:
        place = " in ".join(filter(None, (each.name, each.where)))
        meaning = "" if each.words in (each.name, each.where) else f"{each.words}  "
        lines.append(f"  {each.stage or '':<12}{each.kind:<9}{each.count:>14,}  {meaning}[{place}]")
    return [*lines, *([] if found.reasons else ["  The kernel dropped nothing."]), *found.caveats]


def _verdict(seen: HostPath) -> str:
    if worst := seen.path.worst(CountKind.LOSS):
        lost = seen.path.lost * seen.frame.seconds
        part = "all" if total_of(worst.gravest) == seen.path.lost else "most"
        return f"{si(lost)} lost, {part} at {worst.name}"
    return "no loss was counted" if seen.path.checked else "nothing could be counted"


def _lines(seen: HostPath, report: StageReport) -> Iterator[str]:
    if not report.amounts:
        yield f"  {report.name:<12}{words.state(report)}{report.gap and f': {report.gap}'}"
    for number, (kind, nic, amounts) in enumerate(_rows(report)):
        share = "" if (part := share_of(amounts)) is None else percent(part)
        start = f"  {'' if number else report.name:<12}{kind:<9}{seen.events(amounts):>14,}{share:>9}  "
        for line, each in enumerate(amounts):
            own = f"{seen.events([each]):,} " if len(amounts) > 1 else ""
            yield f"{' ' * len(start) if line else start}{nic and f'{nic}: '}{own}{each.count.words}"
    for owner in report.owners:
        yield f"{'':<14}{'logged:' if owner.logged else 'at'} {f'{owner.nic} {owner.words}'.strip()}"
