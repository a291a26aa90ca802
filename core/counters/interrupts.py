"""Interrupts by row and CPU. A large host has thousands of rows, so they are kept as a few flat lists."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate, chain, compress, count, repeat
from operator import is_not, lt, sub

from msgspec import Struct
from msgspec.structs import astuple

from nictune.core.remembering import while_same

from .columns import as_rates, picker, places_of
from .wrapping import PLAUSIBLE_PER_SECOND, wrapping_step

Counts = tuple[int, ...]  # by column
ByCpu = dict[int, float]


class Patched(Struct, frozen=True):
    """Each row is as in an earlier reading, but for one column: an IRQ fires on one CPU at a time."""

    bases: list[Counts] = []  # a row whose base is the same object as before has moved nowhere else
    columns: list[int] = []
    counts: list[int] = []  # in that column

    def row(self, number: int) -> Counts:
        base, column = self.bases[number], self.columns[number]
        return *base[:column], self.counts[number], *base[column + 1 :]


class CountRows(Mapping[str, Counts]):
    def __init__(self, places: Mapping[str, int], rows: Patched) -> None:
        self.places, self.rows = places, rows

    def __getitem__(self, name: str) -> Counts:
        return self.rows.row(self.places[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self.places)

    def __len__(self) -> int:
        return len(self.places)


class RowChoice:
    """It takes the same rows out of one reading after another. They are given by name and number."""

    def __init__(self, numbers: Mapping[str, int]) -> None:
        self._places, self._pick = places_of(tuple(numbers)), picker(list(numbers.values()))

    def of(self, table: Patched) -> CountRows:
        return CountRows(self._places, Patched(*map(list, map(self._pick, astuple(table)))))


class RateRows(Mapping[str, ByCpu]):
    """Each name takes so many of the `cpus` and of the `numbers`.

    The numbers were counted in `seconds`. Where that is 0, they are rates already.
    """

    def __init__(
        self, names: list[str], sizes: list[int], cpus: list[int], numbers: list[float], seconds: float
    ) -> None:
        self.names, self.sizes, self.cpus, self.numbers, self.seconds = names, sizes, cpus, numbers, seconds

    @property
    def landing(self) -> object:
        """It stays equal for as long as each row reaches the same CPUs."""
        return self.names, self.sizes, self.cpus

    @cached_property
    def cells(self) -> list[tuple[str, int]]:
        """Each name is paired with each of its CPUs."""
        return list(zip(chain.from_iterable(map(repeat, self.names, self.sizes)), self.cpus, strict=True))

    @cached_property
    def _places(self) -> Mapping[str, int]:
        return places_of(tuple(self.names))

    @cached_property
    def _starts(self) -> list[int]:
        return list(accumulate(self.sizes, initial=0))

    @property
    def rates(self) -> list[float]:
        """There is one for each of `cells`."""
        return as_rates(self.numbers, self.seconds) if self.seconds else self.numbers

    def _as_rates(self, cpus: Iterable[int], numbers: Iterable[float]) -> ByCpu:
        return dict(zip(cpus, as_rates(numbers, self.seconds) if self.seconds else numbers, strict=True))

    def summed(self, names: Sequence[str] | None = None) -> ByCpu:
        """A name without a row is passed over. By default, all count."""
        sums = defaultdict[int, float](int)
        for run in [slice(None)] if names is None else self._runs(names):
            for cpu, number in zip(self.cpus[run], self.numbers[run], strict=True):
                sums[cpu] += number
        return self._as_rates(sums, sums.values())

    def _runs(self, names: Sequence[str]) -> list[slice]:
        """The rows of one NIC follow each other, and so make one run of cells."""
        starts, first = self._starts, self._places.get(names[0], 0) if names else 0
        if self.names[first : first + len(names)] == names:
            return [slice(starts[first], starts[first + len(names)])]
        return [slice(*starts[row : row + 2]) for row in map(self._places.get, names) if row is not None]

    def __getitem__(self, name: str) -> ByCpu:
        row = self._places[name]
        start, stop = self._starts[row : row + 2]
        return self._as_rates(self.cpus[start:stop], self.numbers[start:stop]) if start < stop else {}

    def __contains__(self, name: object) -> bool:
        return name in self._places

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        return repr(dict(self))


@while_same
def flat(rows: Mapping[str, ByCpu]) -> RateRows:
    if isinstance(rows, RateRows):
        return rows
    each = rows.values()
    rates = [rate for row in each for rate in row.values()]
    return RateRows(list(rows), list(map(len, each)), list(chain.from_iterable(each)), rates, 0)


def rows_between(
    old: Mapping[str, Counts], new: Mapping[str, Counts], cpus: tuple[int, ...], seconds: float
) -> RateRows:
    """A row that was reset, or that is new, is left out."""
    names, rows = list(new), RateRows([], [], [], [], seconds)
    columns, steps, odd = _patches_between(old, new)
    start = 0
    for stop in (*odd, len(names)):
        plain = steps[start:stop]
        rows.names += names[start:stop]
        rows.sizes += [1 if step else 0 for step in plain]
        rows.cpus += [cpus[column] for column in compress(columns[start:stop], plain)]
        rows.numbers += filter(None, plain)
        for name in filter(old.__contains__, names[stop : stop + 1]):
            if (row := _steps_by_cpu(old[name], new[name], cpus, seconds)) is not None:
                rows.names.append(name)
                rows.sizes.append(len(row))
                rows.cpus += row
                rows.numbers += row.values()
        start = stop + 1
    return rows


def _patches_between(
    old: Mapping[str, Counts], new: Mapping[str, Counts]
) -> tuple[list[int], list[int], Sequence[int]]:
    """Each row's column and step come with the numbers of those rows for which they do not tell all."""
    if not (isinstance(old, CountRows) and isinstance(new, CountRows) and old.places is new.places):
        return [], [], range(len(new))
    then, now = old.rows, new.rows
    steps = list(map(sub, now.counts, then.counts))
    rebased = compress(count(), map(is_not, now.bases, then.bases))
    went_back = compress(count(), map(lt, now.counts, then.counts)) if min(steps, default=0) < 0 else ()
    return now.columns, steps, sorted({*rebased, *went_back})


def _steps_by_cpu(old: Counts, new: Counts, cpus: tuple[int, ...], seconds: float) -> dict[int, int] | None:
    row = {}
    for cpu, before, after in zip(cpus, old, new, strict=False):
        if before < after:
            row[cpu] = after - before
        elif before > after:
            if (step := wrapping_step(before, after, PLAUSIBLE_PER_SECOND * seconds)) is None:
                return None
            row[cpu] = step
    return row
