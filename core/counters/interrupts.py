"""Interrupts by row and CPU. A large host has thousands of rows, so they are kept as a few flat lists."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate, chain, compress, count, repeat
from operator import is_not, lt, sub

from msgspec import Struct

from nictune.core.remembering import while_same

from .columns import as_rates, picker, places_of
from .wrapping import PLAUSIBLE_PER_SECOND, wrapping_step

Counts = tuple[int, ...]  # by column
ByCpu = dict[int, float]


class Patched(Struct, frozen=True):
    """Each row is as in an earlier reading, but for one column: an IRQ fires on one CPU at a time.

    Readings share the lists of `bases` and `columns` for as long as those hold.
    """

    bases: Sequence[Counts] = ()  # a row whose base is the same object as before has moved nowhere else
    columns: Sequence[int] = ()
    counts: Sequence[int] = ()  # in that column
    whole: Mapping[int, Counts] = {}  # these rows move in several columns, and go by none of the above

    def row(self, number: int) -> Counts:
        base, column = self.bases[number], self.columns[number]
        return self.whole.get(number) or (*base[:column], self.counts[number], *base[column + 1 :])


class CountRows(Mapping[str, Counts]):
    def __init__(self, names: list[str], places: Mapping[str, int], rows: Patched) -> None:
        self.names, self.places, self.rows = names, places, rows

    def __getitem__(self, name: str) -> Counts:
        return self.rows.row(self.places[name])

    def __contains__(self, name: object) -> bool:
        return name in self.places

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)


class RowChoice:
    """It takes the same rows out of one reading after another. They are given by name and number."""

    def __init__(self, numbers: Mapping[str, int]) -> None:
        self._names, self._places = list(numbers), places_of(tuple(numbers))
        self._pick = picker(list(numbers.values()))
        self._bases, self._columns = while_same(self._pick), while_same(self._pick)
        self._places_of_rows: dict[int, list[int]] = {}  # queues can share an IRQ
        for place, number in enumerate(numbers.values()):
            self._places_of_rows.setdefault(number, []).append(place)

    def of(self, table: Patched) -> CountRows:
        bases, columns = self._bases(table.bases), self._columns(table.columns)
        whole = {
            at: row for number, row in table.whole.items() for at in self._places_of_rows.get(number, ())
        }
        return CountRows(self._names, self._places, Patched(bases, columns, self._pick(table.counts), whole))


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
        return _places_in(self.names)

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
        sums: ByCpu = {}
        for run in [slice(None)] if names is None else self._runs(names):
            for cpu, number in zip(self.cpus[run], self.numbers[run], strict=True):
                sums[cpu] = sums[cpu] + number if cpu in sums else number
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
def _places_in(names: list[str]) -> Mapping[str, int]:
    return places_of(tuple(names))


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
    names, rows = new.names if isinstance(new, CountRows) else list(new), RateRows([], [], [], [], seconds)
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
    if len(rows.names) == len(names):
        rows.names = names  # the same list is quicker to compare with that of the last frame
    return rows


def _patches_between(
    old: Mapping[str, Counts], new: Mapping[str, Counts]
) -> tuple[Sequence[int], list[int], Sequence[int]]:
    """Each row's column and step come with the numbers of those rows for which they do not tell all."""
    if not (isinstance(old, CountRows) and isinstance(new, CountRows) and old.places is new.places):
        return [], [], range(len(new))
    then, now = old.rows, new.rows
    steps = list(map(sub, now.counts, then.counts))
    rebased = () if now.bases is then.bases else compress(count(), map(is_not, now.bases, then.bases))
    whole = [row for row in now.whole.keys() | then.whole if now.whole.get(row) is not then.whole.get(row)]
    went_back = compress(count(), map(lt, now.counts, then.counts)) if min(steps, default=0) < 0 else ()
    return now.columns, steps, sorted({*rebased, *whole, *went_back})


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
