"""What a gain may not be bought with. Trials, sweeps and searches all judge by this one table."""

import math
from collections.abc import Iterable, Sequence
from statistics import fmean, stdev

from msgspec import Struct

from .effect import paired_effect
from .figures import Figures
from .load_spec import LoadSpec
from .losses import LOST, beyond_drops, evened

_CLEAR = 2.0  # standard errors
_MOVED = 0.5  # of a fall in drops. If this much is lost at other stages instead, the loss has only moved.


class CostLimit(Struct, frozen=True):
    """The figure must not get worse. Its levels are compared as ratios."""

    key: str
    margin: float  # percent by which it may get worse beyond noise
    noise: float  # of the log of one run's level, until repeats tell better
    floor: float = 0.0  # added to the level, so that a rise from next to nothing to next to nothing is none
    per_packet: bool = False  # more traffic brings more of it, which is no cost
    uncounted: str = ""  # the figure of the packets that `pps` lacks, if it is not this one
    more_is_better: bool = False

    def level(self, figures: Figures) -> float | None:
        """More is worse."""
        if (value := figures.get(self.key)) is None:
            return None
        if self.per_packet:
            value = 100 * value / max(1.0, figures.get("pps", 0) + figures.get(self.uncounted, value))
        level = max(value + self.floor, 1e-9)
        return 1 / level if self.more_is_better else level

    def levels(self, runs: Iterable[Figures]) -> list[float]:
        """The list is empty unless every run has the figure."""
        levels = [self.level(figures) for figures in runs]
        known = [level for level in levels if level is not None]
        return known if len(known) == len(levels) else []

    def logs(self, runs: Iterable[Figures]) -> list[float]:
        return list(map(math.log, self.levels(runs)))


WORK = CostLimit("throughput", margin=1, noise=0.02, more_is_better=True)
_LOST = CostLimit(LOST, margin=10, noise=0.1, floor=0.01, per_packet=True, uncounted="drops")
LOSSES = (
    CostLimit("drops", margin=10, noise=0.1, floor=0.01, per_packet=True),
    _LOST,
    CostLimit("loss", margin=10, noise=0.1, floor=0.01),
    CostLimit("retransmits", margin=10, noise=0.1, floor=0.1, per_packet=True),
    CostLimit("client-retransmits", margin=10, noise=0.1, floor=0.1, per_packet=True),
)
COST_LIMITS = (*LOSSES, CostLimit("p99", margin=1, noise=0.03), WORK)


def own_limits(load: LoadSpec | None) -> tuple[CostLimit, ...]:
    """Each further figure of a command is guarded as the throughput or the p99 is."""
    known = {limit.key for limit in COST_LIMITS}
    others = (figure for figure in (load.figures if load else ()) if figure.name not in known)
    return tuple(CostLimit(each.name, 1, 0.03, more_is_better=each.better == "higher") for each in others)


def _evened(old: Sequence[Figures], new: Sequence[Figures]) -> tuple[list[Figures], list[Figures]]:
    runs = evened([*old, *new])
    return runs[: len(old)], runs[len(old) :]


def _only_moves_drops(old: Sequence[Figures], new: Sequence[Figures], goal: str) -> bool:
    """Fewer drops are no gain if the packets are lost elsewhere instead, although the total does not rise."""
    if goal != "drops" or not (old and new and all(LOST in run and goal in run for run in (*old, *new))):
        return False
    fall = fmean(run[goal] for run in old) - fmean(run[goal] for run in new)
    before = list(map(beyond_drops, old))
    rise = fmean(map(beyond_drops, new)) - fmean(before)
    noise = stdev(before) if len(before) > 1 else _LOST.noise * before[0]
    return 0 < _MOVED * fall <= rise and rise > _CLEAR * noise * math.sqrt(1 / len(old) + 1 / len(new))


def paired_costs(
    old: Sequence[Figures], new: Sequence[Figures], goal: str, more: Sequence[CostLimit] = ()
) -> tuple[str, ...]:
    """A figure is a cost if its whole interval lies beyond its margin."""
    old, new = _evened(old, new)

    def is_cost(limit: CostLimit) -> bool:
        if limit is _LOST and _only_moves_drops(old, new, goal):
            return True
        effect = paired_effect(limit.levels(old), limit.levels(new))
        return effect is not None and effect.low > limit.margin

    return tuple(limit.key for limit in (*COST_LIMITS, *more) if limit.key != goal and is_cost(limit))


def pooled_noise(groups: Iterable[list[float]], assumed: float) -> float:
    """Repeated logs give the noise of one run. `assumed` weighs as much as one repeat."""
    repeated = [(logs, fmean(logs)) for logs in groups if len(logs) > 1]
    squares = sum((log - mean) ** 2 for logs, mean in repeated for log in logs)
    return math.sqrt((assumed**2 + squares) / (1 + sum(len(logs) - 1 for logs, _ in repeated)))


class CostCheck:
    """Unpaired runs are judged against those of the starting state."""

    def __init__(
        self,
        start: Sequence[Figures],
        groups: Sequence[Sequence[Figures]],
        goal: str,
        guards: Sequence[CostLimit] = COST_LIMITS,
    ) -> None:
        """Each of `groups` holds the runs of one state. Their spread tells the noise."""
        self._start, self._goal = start, goal
        self._noises = {
            limit: pooled_noise(map(limit.logs, groups), limit.noise) for limit in guards if limit.key != goal
        }

    def costs(self, runs: Sequence[Figures]) -> tuple[str, ...]:
        old, new = _evened(self._start, runs)

        def is_cost(limit: CostLimit) -> bool:
            if limit is _LOST and _only_moves_drops(old, new, self._goal):
                return True
            if not ((start := limit.logs(old)) and (own := limit.logs(new))):
                return False
            doubt = _CLEAR * self._noises[limit] * math.sqrt(1 / len(own) + 1 / len(start))
            return fmean(own) - fmean(start) - doubt > math.log1p(limit.margin / 100)

        return tuple(limit.key for limit in self._noises if is_cost(limit))
