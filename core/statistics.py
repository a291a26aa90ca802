"""The effect of a change, from paired runs: Student's t on the pairs."""

import math
from collections.abc import Sequence
from enum import StrEnum
from functools import cache
from statistics import fmean, stdev

from msgspec import Struct

CONFIDENCE = 0.95
DEFAULT_PAIRS = 6


class Arm(StrEnum):
    OLD = "old"
    NEW = "new"


class Verdict(StrEnum):
    BETTER = "better"
    WORSE = "worse"
    INCONCLUSIVE = "inconclusive"
    INVALID = "invalid"


class Effect(Struct, frozen=True):
    """New against old, with its interval: in percent, or else in the figure's own unit."""

    estimate: float
    low: float
    high: float
    relative: bool

    def verdict(self, more_is_better: bool) -> Verdict:
        if self.low <= 0 <= self.high:
            return Verdict.INCONCLUSIVE
        return Verdict.BETTER if (self.estimate > 0) == more_is_better else Verdict.WORSE


def abba(pairs: int) -> tuple[Arm, ...]:
    """Neighbours make a pair, and each pair reverses the one before, so that a steady drift cancels."""
    return tuple((Arm.OLD, Arm.NEW, Arm.NEW, Arm.OLD)[run % 4] for run in range(2 * pairs))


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
    mean, margin = fmean(values), t_critical(len(values) - 1) * stdev(values) / math.sqrt(len(values))
    return mean, mean - margin, mean + margin


@cache
def t_critical(freedom: int) -> float:
    """The t within which, either way, CONFIDENCE of the distribution lies."""
    low, high = 0.0, math.pi / 2
    for _ in range(60):
        angle = (low + high) / 2
        low, high = (angle, high) if _central_share(angle, freedom) < CONFIDENCE else (low, angle)
    return math.sqrt(freedom) * math.tan(low)


def _central_share(angle: float, freedom: int) -> float:
    """P(|T| < t), where tan(angle) = t / sqrt(freedom). It is a finite series in cos(angle)."""
    odd = freedom % 2
    term, series = math.cos(angle) ** odd, 0.0
    for power in range(odd, freedom - 1, 2):
        series += term
        term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
    return 2 / math.pi * (angle + math.sin(angle) * series) if odd else math.sin(angle) * series
