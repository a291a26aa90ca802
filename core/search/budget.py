"""Dividing a tuning's time between the search and the trial, by what runs and changes have taken so far."""

from statistics import fmean

from ..load import LoadSpec
from ..settings import Values
from ..statistics import DEFAULT_PAIRS
from .standings import Identity, identity

FEWEST_PAIRS = 3
_TRIAL_SHARE = 0.4
_FEWEST_PROBES = 3  # the starting state and two candidates
_CHANGE_SECONDS = 1.0  # until one has been timed


def least_seconds(load: LoadSpec) -> float:
    """Even on a host that answers at once, less leaves no room for a search and its trial."""
    runs = _FEWEST_PROBES + 2 * FEWEST_PAIRS
    return runs * (load.seconds + load.warmup + 2 * _CHANGE_SECONDS)


class Budget:
    def __init__(self, seconds: float, load: LoadSpec) -> None:
        self._seconds, self._nominal = seconds, load.seconds + load.warmup
        self._runs: list[float] = []
        self._changes: dict[Identity, float] = {}

    def ran(self, seconds: float) -> None:
        self._runs.append(seconds)

    def changed(self, settings: Values, seconds: float) -> None:
        """To these settings from the starting state. The way back is taken to be as long."""
        self._changes[identity(settings)] = seconds

    @property
    def _run(self) -> float:
        return max(self._nominal, fmean(self._runs or [0]))

    @property
    def _slowest_change(self) -> float:
        return max(self._changes.values(), default=_CHANGE_SECONDS)

    def _pair(self, leader: Values) -> float:
        """In ABBA order, each pair takes one change."""
        return 2 * self._run + self._changes.get(identity(leader), self._slowest_change)

    @property
    def last_moment(self) -> float:
        """From then on, the time is needed for ending a load and restoring the host."""
        return self._seconds - 2 * self._slowest_change - max(1.0, self._run - self._nominal)

    def probes_left(self, spent: float, leader: Values) -> int:
        pair = self._pair(leader)
        reserved = pair * max(FEWEST_PAIRS, min(DEFAULT_PAIRS, int(_TRIAL_SHARE * self._seconds / pair)))
        change = fmean(self._changes.values() or [_CHANGE_SECONDS])
        return max(0, int((self.last_moment - spent - reserved) / (self._run + 2 * change)))

    def pairs_left(self, spent: float, winner: Values) -> int:
        return max(0, int((self.last_moment - spent) / self._pair(winner)))
