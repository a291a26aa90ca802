"""Dividing a tuning's time between the search and the trial, by what runs and changes have taken so far."""

import sys
from statistics import fmean

from nictune.core.host.settings import Values
from nictune.core.measure.effect import DEFAULT_PAIRS
from nictune.core.measure.load_spec import LoadSpec

from .standings import Identity, identity

FEWEST_PAIRS = 3
_TRIAL_SHARE = 0.4
FEWEST_RUNS = 3 + 2 * FEWEST_PAIRS  # the starting state, two candidates and a trial
_LEAST_SLACK = 2.0  # seconds around a run
_AROUND_A_CHANGE = 2  # reading the host before and after takes about as long as this many keys


def least_seconds(load: LoadSpec) -> float:
    """Even on a host that answers at once, less leaves no room for a search and its trial."""
    return FEWEST_RUNS * (load.seconds + load.warmup + _LEAST_SLACK)


def most_changes(seconds: float, load: LoadSpec, most_runs: int | None) -> int:
    """Every run that could fit takes one change there and one back."""
    return 2 * min(int(seconds / (load.seconds + load.warmup)), most_runs or sys.maxsize)


def _reserved_pairs(pairs_in_all: float) -> int:
    return max(FEWEST_PAIRS, min(DEFAULT_PAIRS, int(_TRIAL_SHARE * pairs_in_all)))


class Budget:
    def __init__(self, seconds: float, load: LoadSpec, most_runs: int | None = None) -> None:
        self._most_runs = most_runs or sys.maxsize
        self._seconds, self._nominal = seconds, load.seconds + load.warmup
        self._runs: list[float] = []
        self._changes: dict[Identity, float] = {}

    def ran(self, seconds: float) -> None:
        self._runs.append(seconds)

    def changed(self, settings: Values, seconds: float) -> None:
        """`seconds` is the time from the starting state. The way back is taken to be as long."""
        self._changes[identity(settings)] = seconds

    @property
    def _run(self) -> float:
        return max(self._nominal, fmean(self._runs or [0]))

    @property
    def _overhead(self) -> float:
        return self._run - self._nominal

    def _change(self, settings: Values) -> float:
        """Until a change has been timed, what a run takes beyond its length tells how slow the host is."""
        if not settings or identity(settings) in self._changes:
            return self._changes.get(identity(settings), 0)
        by_key = [seconds / (len(keys) + _AROUND_A_CHANGE) for keys, seconds in self._changes.items()]
        return fmean(by_key or [self._overhead / 8]) * (len(settings) + _AROUND_A_CHANGE)

    def last_moment(self, settings: Values) -> float:
        """From then on, the time is needed for ending a load, and a change to `settings` and back."""
        return self._seconds - 2 * self._change(settings) - max(1.0, self._overhead)

    def _pair(self, winner: Values) -> float:
        """A pair takes a change within it, and half the time another before it."""
        return 2 * self._run + 1.5 * self._change(winner)

    def pairs_left(self, spent: float, winner: Values) -> int:
        in_time = int((self.last_moment(winner) - spent) / self._pair(winner))
        return max(0, min(in_time, (self._most_runs - len(self._runs)) // 2))

    def probes_left(self, spent: float, leader: Values, like: Values) -> int:
        """Runs with settings like `like` must leave time for a trial, whichever of the two wins."""
        slower = max(leader, like, key=self._change)
        pair = self._pair(slower)
        spare = self.last_moment(slower) - spent - pair * _reserved_pairs(self._seconds / pair)
        runs = self._most_runs - len(self._runs) - 2 * _reserved_pairs(self._most_runs / 2)
        return max(0, min(runs, int(spare / (self._run + 2 * self._change(like)))))

    def fits(self, spent: float, settings: Values) -> bool:
        """No time is kept for a trial."""
        return spent + self._run <= self.last_moment(settings) and len(self._runs) < self._most_runs
