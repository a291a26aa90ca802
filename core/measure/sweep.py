"""A sweep: a run at each value of one thing, or at each pair of values of two."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice, product
from statistics import fmean

from msgspec import Struct
from msgspec.structs import replace

from nictune.core.errors import InputError
from nictune.core.host.settings import Values

from .costs import COST_LIMITS, LOSSES, CostCheck, own_limits
from .figures import Figures, Measure, all_measures
from .losses import evened, total_cautions
from .snapshot import Commands, ExperimentResult

MAX_POINTS = 1000
MAX_REPEATS = 100
LOAD_KEYS = ("size", "streams")

Place = tuple[str, ...]  # a value for each axis


class Axis(Struct, frozen=True):
    key: str  # `size`, `streams`, a setting, or `CLIENT:` and a setting
    values: tuple[str, ...]


def parse_axis(text: str) -> Axis:
    """The form is `KEY=1,5,10`. Semicolons set apart values that hold commas, as CPU lists can."""
    key, equals, listing = (part.strip() for part in text.partition("="))
    values = tuple(filter(None, (value.strip() for value in listing.split(";" if ";" in listing else ","))))
    if not (key and equals and values):
        example = "For example: eth2/coalesce/rx-usecs=1,10,50"
        raise InputError(f"{text!r} is not KEY=VALUE,VALUE,...", example)
    if len(set(values)) < len(values):
        raise InputError(f"{key} is given a value twice.", "To measure each point again, ask for repeats.")
    return Axis(key, values)


class Point(Struct, frozen=True, omit_defaults=True):
    asked: Place
    read: Place = ()  # what the hosts said afterwards: the point's label
    runs: tuple[Figures, ...] = ()
    commands: Commands = Commands()  # between the starting state and this point
    refused: str = ""  # why it was skipped
    invalid: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()
    stopped: bool = False  # for the harm that `invalid` names

    def value(self, key: str) -> float | None:
        """The runs are averaged, if they count."""
        if self.invalid or not self.runs or any(key not in run for run in self.runs):
            return None
        return fmean(run[key] for run in self.runs)


class Sweep(ExperimentResult, frozen=True):
    axes: tuple[Axis, ...]  # with two, the first makes the rows
    held: Values = {}  # set for the whole sweep  # noqa: RUF012
    repeats: int = 1
    points: tuple[Point, ...] = ()
    failure: str = ""  # what ended it early
    start: Figures = {}  # of a run with nothing changed  # noqa: RUF012
    tolerate_loss: bool = False

    @property
    def size(self) -> int:
        return math.prod(len(axis.values) for axis in self.axes)

    @property
    def run_count(self) -> int:
        """The first run is of the starting state."""
        return 1 + self.size * self.repeats

    def places(self) -> Iterator[Place]:
        return product(*(axis.values for axis in self.axes))

    def at(self, place: Place) -> Point | None:
        return next((point for point in self.points if point.asked == place), None)

    def labels(self, position: int) -> dict[str, str]:
        """Each value asked maps to what was read back. One that was only ever refused is left out."""
        labels = {}
        for asked in self.axes[position].values:
            tried = [point for point in self.points if point.asked[position] == asked]
            read = dict.fromkeys(point.read[position] for point in tried if point.read)
            if read or not tried:
                labels[asked] = " or ".join(read) or asked
        return labels

    def name_of(self, place: Place) -> str:
        return ", ".join(f"{axis.key}={value}" for axis, value in zip(self.axes, place, strict=True))

    def ranked(self) -> list[tuple[Point, tuple[str, ...]]]:
        """The best goal comes first. Each point has the figures that are worse than at the start.

        Another load has another latency and throughput by nature, so then only losses count.
        """
        sign = 1 if self.measure.more_is_better else -1
        known = [(sign * value, p) for p in self.points if (value := p.value(self.goal)) is not None]
        same_load = not {*self.held, *(axis.key for axis in self.axes)}.intersection(LOAD_KEYS)
        groups = [point.runs for _, point in known]
        check = CostCheck(
            [self.start], groups, self.goal, (*COST_LIMITS, *own_limits(self.load)) if same_load else LOSSES
        )
        return [(point, check.costs(point.runs)) for _, point in sorted(known, key=lambda pair: -pair[0])]

    @property
    def best(self) -> Point | None:
        """A point with a cost is the best only where every point has one."""
        ranked = self.ranked()
        return min(ranked, key=lambda pair: bool(pair[1]))[0] if ranked else None

    @property
    def cautions(self) -> tuple[str, ...]:
        own = {caution: None for point in self.points for caution in point.cautions}
        return (*own, *total_cautions(self.valid_figures))

    @property
    def valid_figures(self) -> list[Figures]:
        return [self.start, *(run for point in self.points if not point.invalid for run in point.runs)]

    def evened(self, others: Sequence[Figures] = ()) -> "Sweep":
        """Its totals of loss are taken over the stages that all of its runs and the others know."""
        runs = iter(evened([*self.valid_figures, *others]))
        start = next(runs)
        points = (p if p.invalid else replace(p, runs=tuple(islice(runs, len(p.runs)))) for p in self.points)
        return replace(self, start=start, points=tuple(points))


class ScalingFactor(Struct, frozen=True):
    measure: Measure
    ratios: dict[Place, float]  # after over before, by the values read back

    @property
    def mean(self) -> float:
        return fmean(self.ratios.values())


def scaling(before: Sweep, after: Sweep) -> tuple[ScalingFactor, ...]:
    """Only the points that both sweeps measured are compared."""
    if [axis.key for axis in before.axes] != [axis.key for axis in after.axes]:
        raise InputError("The two sweeps vary different things.", "Scaling factors need the same axes.")
    before, after = before.evened(after.valid_figures), after.evened(before.valid_figures)
    later = {point.read: point for point in after.points if point.read}
    pairs = [(point, later[point.read]) for point in before.points if point.read in later]
    factors = []
    for key, measure in all_measures(before.load).items():
        values = ((a.read, a.value(key), b.value(key)) for a, b in pairs)
        ratios = {place: new / old for place, old, new in values if old and new is not None}
        if ratios and measure == all_measures(after.load).get(key):
            factors.append(ScalingFactor(measure, ratios))
    if not factors:
        raise InputError("The two sweeps have no valid point in common.", "Sweep the same values in both.")
    return tuple(factors)
