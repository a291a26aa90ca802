"""Counters that a driver brings up to date only now and then.

Between two readings, such a counter moves by a whole number of its periods, which need not be the time that
passed: a second can hold no refresh, or two. Its rates are therefore taken from one refresh to another.
"""

import math
from collections import deque
from typing import Generic, TypeVar

from msgspec import Struct

Value = TypeVar("Value")

_SILENT = 2  # periods without a change, after which nothing is taken to be happening
_SLACK = 0.05  # of a period: neither the driver's timer nor our reading is exact
_REMEMBERED = 8  # steps
_JUMP = 2.5  # a rate that changes by this factor has nothing to do with the steps before it


class Refresh(Struct, Generic[Value], frozen=True):
    at: float  # on a clock of the counter's own, which moves by whole periods
    value: Value
    earlier: "Refresh[Value] | None" = None


def span(old: Refresh[Value], new: Refresh[Value]) -> tuple[Value, Value, float] | None:
    """Two values come with the seconds between them. Without a new refresh, the last two stand."""
    start = old if new.at > old.at else new.earlier
    return (start.value, new.value, new.at - start.at) if start else None


class _Step(Struct, frozen=True):
    count: int
    waited: float  # seconds on the host's clock
    seconds: float  # on the counter's


class RefreshTracker(Generic[Value]):
    def __init__(self, period: float, at: float, count: int, value: Value) -> None:
        """`count` is the part of `value` that shows a refresh, such as its packets."""
        self.period, self.latest = period, Refresh(at, value)
        self._count = count
        self._read_at = self._changed_at = at
        self._steps: deque[_Step] = deque(maxlen=_REMEMBERED)

    def see(self, at: float, count: int, value: Value) -> None:
        gap, self._read_at = max(0.0, at - self._read_at), at
        if count != self._count:
            seconds = self._seconds_in(count - self._count, gap, at - self._changed_at)
            self._changed_at = at
        elif gap and at - self._changed_at >= _SILENT * self.period:
            seconds = gap
            self._steps.clear()
        else:
            return
        last, self._count = self.latest, count
        self.latest = Refresh(last.at + seconds, value, Refresh(last.at, last.value))

    def _seconds_in(self, count: int, gap: float, unchanged: float) -> float:
        """The time between two readings leaves a choice of periods, which the recent mean rate settles."""
        period, steps = self.period, self._steps
        was_silent = unchanged - gap >= _SILENT * period
        waited = max(period * _SLACK, gap if was_silent else unchanged)
        fewest, most = max(1, math.floor(gap / period - _SLACK)), math.ceil(gap / period + _SLACK)
        usual = period * sum(step.count for step in steps) / (sum(step.waited for step in steps) or 1)
        if was_silent or count < 0 or (steps and not usual * fewest / _JUMP < count < usual * most * _JUMP):
            steps.clear()  # this step is left out too, as it holds some of both rates
            return max(fewest, min(most, round(waited / period))) * period
        counts, waits = count + sum(s.count for s in steps), waited + sum(s.waited for s in steps)
        unclaimed = waits - sum(step.seconds for step in steps)
        # The counter's clock cannot gain more than a period on the host's.
        most = min(most, math.ceil(unclaimed / period + _SLACK))
        seconds = max(fewest, min(most, round(count / counts * waits / period))) * period
        steps.append(_Step(count, waited, seconds))
        return seconds
