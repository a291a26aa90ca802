"""The map's rows. A large host has a thousand in every tick, of which the screen shows a few."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, overload

from msgspec import Struct
from msgspec.structs import astuple

from nictune.core.counters.interrupts import ByCpu, flat
from nictune.core.placement.stuck import Stuck

FULL, DRIFTED, STUCK = "CPU full", "drifted", "not moved"
SHARED_CORE = "shared core"
GRAVE = frozenset({FULL, DRIFTED, STUCK})


class Row(Struct, frozen=True, gc=False):
    key: str  # the setting that a drag changes
    label: str
    tag: str  # the IRQ number
    cells: ByCpu | None  # None is unknown; a missing CPU is zero
    allowed: frozenset[int]
    staged: frozenset[int] | None
    packets: float | None
    warnings: tuple[str, ...]
    estimated: bool = False  # the row's sum was counted, but not its cells
    nic: str = ""
    members: "Rows | None" = None  # the queues of a folded NIC
    stuck: Stuck | None = None
    cpu: int | None = None  # where its work is done, if that is known
    left: frozenset[int] = frozenset()  # the CPUs that the last change took it from

    @property
    def total(self) -> float:
        return sum(self.cells.values()) if self.cells else 0.0

    @property
    def queues(self) -> "Rows | tuple[Row]":
        return self.members or (self,)

    @property
    def keys(self) -> frozenset[str]:
        return frozenset(self.members.key if self.members else [self.key])

    @property
    def banded(self) -> bool:
        """Nothing is known of its single cells, so it is drawn as one band."""
        return all(self.members.estimated) if self.members else self.estimated

    def stranded(self, full: frozenset[int]) -> frozenset[int]:
        """These full CPUs do its work, even if they poll it and so take none of its interrupts."""
        if members := self.members:
            cpus = set(members.cpu)
            unplaced = [n for n, cpu in enumerate(members.cpu) if cpu is None] if None in cpus else ()
            return full.intersection(cpus).union(*[members[number].stranded(full) for number in unplaced])
        if self.cpu is not None or self.estimated:
            return full.intersection([self.cpu])
        return full.intersection([cpu for cpu, rate in (self.cells or {}).items() if rate])

    @property
    def arrivals(self) -> frozenset[int]:
        """A staged CPU is left out if the queue visibly runs there already."""
        if self.staged is None:
            return frozenset()
        if self.members:
            return frozenset().union(*(row.arrivals for row in self.members))
        if self.estimated and self.staged != self.allowed:
            return self.staged
        return self.staged - {cpu for cpu, rate in (self.cells or {}).items() if rate and cpu in self.allowed}


class Rows(Struct, frozen=True, dict=True):
    """It is a sequence that has each field of `Row` as a list. A row is made only when it is looked at."""

    key: Sequence[str] = []
    label: Sequence[str] = []
    tag: Sequence[str] = []
    cells: Sequence[ByCpu | None] = []
    allowed: Sequence[frozenset[int]] = []
    staged: Sequence[frozenset[int] | None] = []
    packets: Sequence[float | None] = []
    warnings: Sequence[tuple[str, ...]] = []
    estimated: Sequence[bool] = []
    nic: Sequence[str] = []
    members: Sequence["Rows | None"] = []
    stuck: Sequence[Stuck | None] = []
    cpu: Sequence[int | None] = []
    left: Sequence[frozenset[int]] = []

    @classmethod
    def of(cls, rows: Iterable[Row]) -> "Rows":
        return cls(*map(list, zip(*map(astuple, rows), strict=True)))

    @cached_property
    def _made(self) -> dict[int, Row]:
        return {}

    @overload
    def __getitem__(self, which: int) -> Row: ...
    @overload
    def __getitem__(self, which: slice) -> "Rows": ...
    def __getitem__(self, which: int | slice) -> "Row | Rows":
        if isinstance(which, slice):
            return Rows(*[field[which] for field in astuple(self)])
        if which not in self._made:
            self._made[which] = Row(*[field[which] for field in astuple(self)])
        return self._made[which]

    def __iter__(self) -> Iterator[Row]:
        return map(Row, *astuple(self))

    def __len__(self) -> int:
        return len(self.key)

    @cached_property
    def counted_warnings(self) -> dict[str, int]:
        """The grave ones come first."""
        counts: dict[str, int] = {}
        for warnings, count in Counter(filter(None, self.warnings)).items():
            for warning in warnings:
                counts[warning] = counts.get(warning, 0) + count
        return dict(sorted(counts.items(), key=lambda pair: (pair[0] not in GRAVE, pair[0])))

    @property
    def summed_cells(self) -> ByCpu | None:
        """They are unknown only if every row's are."""
        if isinstance(cells := self.cells, QueueCells):
            return cells.summed()
        known = {str(number): row for number, row in enumerate(cells) if row is not None}
        return flat(known).summed() if known else None


class QueueCells(Sequence[ByCpu | None]):
    """These are the queues' rows of a frame, which are looked up only when they are needed."""

    def __init__(self, interrupts: Mapping[str, ByCpu], queues: Sequence[str]) -> None:
        self._interrupts, self._queues = interrupts, queues

    def summed(self) -> ByCpu | None:
        is_known = any(queue in self._interrupts for queue in self._queues)
        return flat(self._interrupts).summed(self._queues) if is_known else None

    def __getitem__(self, which: Any) -> Any:
        if isinstance(which, slice):
            return QueueCells(self._interrupts, self._queues[which])
        return self._interrupts.get(self._queues[which])

    def __iter__(self) -> Iterator[ByCpu | None]:
        return map(self._interrupts.get, self._queues)

    def __len__(self) -> int:
        return len(self._queues)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)
