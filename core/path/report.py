"""What a frame shows at each stage of the path. The tab, the findings and `nictune path` all go by this."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec import Struct

from nictune.core.counters.frame import Frame
from nictune.core.counters.keys import HOST, by_nic
from nictune.core.host.host import Host, Nic, NicKind

from .counts import Count
from .owners import Owner
from .stages import STAGES, CountKind, Stage

UNREAD, NOT_READ_HERE = "its counters could not be read", "nictune does not read it on this platform"


class Amount(Struct, frozen=True):
    """It is one count of one subject: a rate, or a total where the frame holds totals."""

    count: Count
    nic: str  # empty for the whole host
    amount: float
    passed: float | None  # the packets that got through, or the limit of a level

    @property
    def share(self) -> float | None:
        if self.count.level:
            return self.amount / self.passed if self.passed else None
        return share_of([self])


def total_of(amounts: Sequence[Amount]) -> float:
    return sum(each.amount for each in amounts)


def share_of(amounts: Sequence[Amount]) -> float | None:
    """Amounts that are shares of the same packets have those counted once."""
    passed = {(each.count.of, each.nic): each.passed for each in amounts}
    if not amounts or None in passed.values():
        return None
    whole = total_of(amounts) + sum(filter(None, passed.values()))
    return total_of(amounts) / whole if whole else 0.0


class StageReport(Struct, frozen=True):
    stage: Stage
    amounts: tuple[Amount, ...] = ()  # those above zero, the gravest kind first, and then the largest
    levels: tuple[Amount, ...] = ()
    owners: tuple[Owner, ...] = ()
    gap: str = ""  # why it is unchecked
    kind: CountKind = CountKind.LOSS  # of its first count
    lacking: tuple[str, ...] = ()  # the ports that are up and have no such count, although others have

    @property
    def name(self) -> str:
        return self.stage.name

    @property
    def gravest(self) -> tuple[Amount, ...]:
        return self.of_kind(self.amounts[0].count.kind) if self.amounts else ()

    def of_kind(self, *kinds: CountKind) -> tuple[Amount, ...]:
        return tuple(each for each in self.amounts if each.count.kind in kinds)


class PathReport(Struct, frozen=True):
    stages: tuple[StageReport, ...]

    def at(self, stage: str) -> StageReport:
        return next((each for each in self.stages if each.name == stage), StageReport(STAGES[stage]))

    @property
    def checked(self) -> list[str]:
        return [each.name for each in self.stages if not each.gap]

    @property
    def unchecked(self) -> list[str]:
        return [each.name for each in self.stages if each.gap]

    @property
    def unread(self) -> list[str]:
        """These stages are unchecked although any host of this platform counts them."""
        return [each.name for each in self.stages if each.gap == UNREAD]

    @property
    def lost(self) -> float:
        return sum(total_of(each.of_kind(CountKind.LOSS)) for each in self.stages)

    def worst(self, *kinds: CountKind) -> StageReport | None:
        """The stage with the highest counts of these kinds is the worst."""
        counting = (each for each in self.stages if each.of_kind(*kinds))
        return max(counting, key=lambda each: total_of(each.of_kind(*kinds)), default=None)


def path_report(table: Sequence[Count], host: Host, frame: Frame) -> PathReport:
    """`table` holds only the counts that this host can have."""
    by_stage: dict[str, list[Count]] = defaultdict(list)
    basis = CountKind.BASIS
    for count in table:
        if count.kind is not basis:
            by_stage[count.stage].append(count)
    reports = (
        _report(stage, by_stage[name], host, frame)
        if name in by_stage
        else StageReport(stage, gap=NOT_READ_HERE)
        for name, stage in STAGES.items()
        if name in by_stage or stage.everywhere
    )
    return PathReport(tuple(reports))


def _report(stage: Stage, counts: Sequence[Count], host: Host, frame: Frame) -> StageReport:
    moving = [c for c in counts if any((frame.levels if c.level else frame.events).get(c.key, {}).values())]
    found = [amount for count in moving for amount in _amounts(count, host, frame)]
    amounts = [each for each in found if not each.count.level]
    first = counts[0]
    # What is only inferred can show that packets are dropped, but not that none are.
    known = any(each.count is first for each in found) if first.inferred else first.key in frame.events
    return StageReport(
        stage,
        tuple(sorted(amounts, key=lambda each: (list(CountKind).index(each.count.kind), -each.amount))),
        tuple([each for each in found if each.count.level]),
        tuple([owner for owner in frame.owners if owner.stage == stage.name]),
        "" if known else first.gap or UNREAD,
        first.kind,
        _lacking(first, host, frame),
    )


def _lacking(count: Count, host: Host, frame: Frame) -> tuple[str, ...]:
    subjects = frame.events.get(count.key, {})
    if subjects.keys() <= {HOST}:
        return ()
    ports = [nic.name for nic in host.own_nics if nic.up and _has(nic, count)]
    lacking = [port for port in ports if port not in subjects]
    return tuple(lacking) if len(lacking) < len(ports) else ()


def _has(nic: Nic, count: Count) -> bool:
    return nic.driver in count.drivers if count.drivers else nic.kind is NicKind.PORT


def _amounts(count: Count, host: Host, frame: Frame) -> Iterator[Amount]:
    table = frame.levels if count.level else frame.events
    for nic, amount in by_nic(table[count.key]).items():
        if amount:
            passed = (
                by_nic(table.get(count.of, {})).get(nic) if count.of else _packets(count, nic, host, frame)
            )
            yield Amount(count, nic, amount, max(0, passed - amount) if passed and count.received else passed)


def _packets(count: Count, nic: str, host: Host, frame: Frame) -> float | None:
    """Only what is dropped is a share of the packets."""
    if count.kind is CountKind.PRESSURE:
        return None
    ports = (port.name for port in host.nics if port.kind is NicKind.PORT and port.name in frame.nics)
    traffic = frame.traffic(ports if nic == HOST else [nic])
    return (traffic.tx if STAGES[count.stage].sends else traffic.rx).packets if traffic else None
