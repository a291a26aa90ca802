"""The effect of a change, from pairs of runs whose order was drawn at random."""

import math
from collections.abc import Sequence
from enum import StrEnum
from functools import cache
from itertools import accumulate, combinations_with_replacement
from random import Random
from statistics import fmean, stdev

from msgspec import Struct

CONFIDENCE = 0.95
DEFAULT_PAIRS = 6


class Arm(StrEnum):
    OLD = "old"
    NEW = "new"


class Verdict(StrEnum):
    BETTER = "better"
    MIXED = "mixed"
    WORSE = "worse"
    INCONCLUSIVE = "inconclusive"
    INVALID = "invalid"


class Effect(Struct, frozen=True):
    """New is set against old: in percent if `relative`, or else in the figure's own unit."""

    estimate: float
    low: float
    high: float
    relative: bool

    def verdict(self, more_is_better: bool) -> Verdict:
        if self.low <= 0 <= self.high:
            return Verdict.INCONCLUSIVE
        return Verdict.BETTER if (self.estimate > 0) == more_is_better else Verdict.WORSE


def draw_order(pairs: int, rng: Random) -> tuple[Arm, ...]:
    """Neighbours make a pair, and a coin decides which goes first, so that no rhythm of the traffic fits.

    The two orders in which the same arm always leads are drawn again: a drift would pass for an effect.
    """
    ways = ((Arm.OLD, Arm.NEW), (Arm.NEW, Arm.OLD))
    while True:
        drawn = [ways[rng.random() < 0.5] for _ in range(pairs)]
        if pairs < 2 or len(set(drawn)) > 1:
            return tuple(arm for pair in drawn for arm in pair)


def paired_effect(old: Sequence[float], new: Sequence[float]) -> Effect | None:
    """Noise grows with a rate, so pairs are compared as ratios, unless a zero forbids that."""
    pairs = list(zip(old, new, strict=False))
    if len(pairs) < 2:
        return None
    if min(map(min, pairs)) <= 0:
        return Effect(*_mean_and_interval([b - a for a, b in pairs]), relative=False)
    logs = _mean_and_interval([math.log(b / a) for a, b in pairs])
    estimate, low, high = (100 * math.expm1(log) for log in logs)
    return Effect(estimate, low, high, relative=True)


def _mean_and_interval(values: Sequence[float]) -> tuple[float, float, float]:
    """Student's interval needs normal noise, which a swing is not. Wilcoxon's needs only the coin, but it
    cannot reach CONFIDENCE with under six pairs. So the interval spans both."""
    mean, margin = fmean(values), t_critical(len(values) - 1) * stdev(values) / math.sqrt(len(values))
    middles = sorted((a + b) / 2 for a, b in combinations_with_replacement(values, 2))
    outside = _ranks_outside(len(values))
    return mean, min(mean - margin, middles[outside]), max(mean + margin, middles[-1 - outside])


@cache
def _ranks_outside(pairs: int) -> int:
    """Among the orders that can be drawn, chance seldom enough reaches a signed-rank sum this low."""
    ways = [1]  # by the sum of the ranks of one sign
    for rank in range(1, pairs + 1):
        ways = [a + b for a, b in zip([*ways, *[0] * rank], [*[0] * rank, *ways], strict=True)]
    allowed = (1 - CONFIDENCE) / 2 * (2**pairs - 2)
    return max(0, sum(total <= allowed for total in accumulate(ways)) - 1)


@cache
def t_critical(freedom: int) -> float:
    """CONFIDENCE of the distribution lies between -t and t."""
    low, high = 0.0, math.pi / 2
    for _ in range(60):
        angle = (low + high) / 2
        low, high = (angle, high) if _central_share(angle, freedom) < CONFIDENCE else (low, angle)
    return math.sqrt(freedom) * math.tan(low)


def _central_share(angle: float, freedom: int) -> float:
    """P(|T| < t), where tan(angle) = t / sqrt(freedom), is a finite series in cos(angle)."""
    odd = freedom % 2
    term, series = math.cos(angle) ** odd, 0.0
    for power in range(odd, freedom - 1, 2):
        series += term
        term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
    return 2 / math.pi * (angle + math.sin(angle) * series) if odd else math.sin(angle) * series
