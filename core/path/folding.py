"""A stage's counts on many container interfaces, made short enough to read."""

from collections import defaultdict

from msgspec.structs import replace

from nictune.core.host.host import Host

from .report import Amount, StageReport, total_of
from .stages import CountKind

_NAMED = 3  # for each count, the container interfaces with the most


def folded(report: StageReport, host: Host) -> StageReport:
    """The others share one amount, which has their number in place of a name."""
    by_count: dict[str, list[Amount]] = defaultdict(list)
    for amount in report.amounts:
        if host.is_container(amount.nic):
            by_count[amount.count.key].append(amount)
    rests = [amounts[_NAMED:] for amounts in by_count.values() if len(amounts) > _NAMED + 1]
    hidden = {(each.count.key, each.nic) for rest in rests for each in rest}
    kept = [each for each in report.amounts if (each.count.key, each.nic) not in hidden]
    unnamed = {nic for _, nic in hidden} - {each.nic for each in kept}
    amounts = sorted((*kept, *map(_together, rests)), key=lambda each: list(CountKind).index(each.count.kind))
    owners = tuple(owner for owner in report.owners if owner.nic not in unnamed)
    return replace(report, amounts=tuple(amounts), owners=owners)


def _together(amounts: list[Amount]) -> Amount:
    passed = [each.passed for each in amounts if each.passed is not None]
    name = f"{len(amounts):,} more container interfaces"
    return Amount(
        amounts[0].count, name, total_of(amounts), sum(passed) if len(passed) == len(amounts) else None
    )
