"""How the candidates have done so far. Gains are log ratios to the starting state, and more is better."""

import math
from collections.abc import Iterable, Sequence
from itertools import takewhile
from statistics import fmean

from msgspec import Struct

from nictune.core.host.settings import Values
from nictune.core.measure.costs import WORK, CostCheck, pooled_noise
from nictune.core.measure.figures import Measure

from .result import LEAST_GAIN, Probe

Identity = frozenset[tuple[str, str]]

_ASSUMED_NOISE = 0.02  # of one run
_PENALTY = 0.007  # what each changed factor must bring
_EARNED = 1.25  # standard errors by which a further change must win
_WORK_WEIGHT = 0.05  # where two come close, the one that does more work wins: empty ACKs are packets too


def identity(settings: Values) -> Identity:
    """Two choices that come to the same settings are one candidate."""
    return frozenset(settings.items())


class Standing(Struct, frozen=True):
    first: Probe
    runs: int
    value: float  # the goal's geometric mean
    gain: float
    worth: float  # the gain, with a little for the work done and less a penalty for each factor changed
    costs: tuple[str, ...]  # the figures that are worse than in the starting state; with any it cannot win


def _logs(probes: Iterable[Probe], key: str) -> list[float]:
    return [math.log(value) for probe in probes if (value := probe.figures.get(key, 0)) > 0]


class Standings:
    def __init__(self, probes: Sequence[Probe], goal: Measure) -> None:
        self._goal = goal
        self._valid: dict[Identity, list[Probe]] = {}
        barred = {identity(probe.settings) for probe in probes if probe.stopped}
        for probe in probes:
            if not probe.invalid and _logs([probe], goal.key) and identity(probe.settings) not in barred:
                self._valid.setdefault(identity(probe.settings), []).append(probe)
        self.noise = pooled_noise((_logs(runs, goal.key) for runs in self._valid.values()), _ASSUMED_NOISE)
        self._at_start = self._valid.get(identity({}), [])
        groups = [[probe.figures for probe in runs] for runs in self._valid.values()]
        self._cost_check = CostCheck([probe.figures for probe in self._at_start], groups, goal.key)
        self._table = {key: self._standing(runs) for key, runs in self._valid.items() if self._at_start}

    def _standing(self, runs: list[Probe]) -> Standing:
        own, start = (fmean(_logs(each, self._goal.key)) for each in (runs, self._at_start))
        gain = own - start if self._goal.more_is_better else start - own
        penalty = _PENALTY * len(runs[0].choice)
        worth = gain + _WORK_WEIGHT * self._work(runs) - penalty
        costs = self._cost_check.costs([probe.figures for probe in runs])
        return Standing(runs[0], len(runs), math.exp(own), gain, worth, costs)

    def _work(self, runs: list[Probe]) -> float:
        own, start = _logs(runs, WORK.key), _logs(self._at_start, WORK.key)
        return fmean(own) - fmean(start) if own and start and self._goal.key != WORK.key else 0

    def of(self, settings: Values) -> Standing | None:
        return self._table.get(identity(settings))

    def ranked(self) -> list[Standing]:
        """The least that each is worth decides, so that one lucky run does not lead."""
        standings = self._table.values()
        return sorted(standings, key=lambda s: (bool(s.costs), -self._lower_bound(s), len(s.first.choice)))

    def _lower_bound(self, standing: Standing) -> float:
        """It ranks no higher than a part of itself that it does not clearly beat."""
        steps = standing.first.choice.items()
        parts = (p for p in self._table.values() if p.first.choice.items() < steps and not p.costs)
        as_good = (p for p in parts if standing.worth - p.worth < _EARNED * self.error(standing, p))
        return min(each.worth - self.error(each) for each in (standing, *as_good))

    def error(self, *standings: Standing) -> float:
        """This standard error is of one mean, or of the difference between two."""
        return self.noise * math.sqrt(sum(1 / standing.runs for standing in standings))

    def percent(self, standing: Standing) -> float:
        """The change is in the goal's own figure."""
        return 100 * math.expm1(standing.gain if self._goal.more_is_better else -standing.gain)

    @property
    def leader(self) -> Standing | None:
        return next(iter(self.ranked()), None)

    @property
    def winner(self) -> Standing | None:
        """It must rank above the starting state, and gain enough to be worth a trial."""
        ahead = takewhile(lambda standing: standing.first.settings, self.ranked())
        return next((each for each in ahead if each.gain > 0 and abs(self.percent(each)) >= LEAST_GAIN), None)
