"""What to measure next. The answer follows from the runs so far, and from nothing else.

The search starts from the findings, and then changes one factor of the leader at a time. Runs are
repeated only where noise could decide between two candidates.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec import Struct

from nictune.core.measure.figures import Measure

from .result import Probe, Why
from .space import Candidate, Space
from .standings import Standing, Standings, identity

_MOST_RUNS = 6  # of one candidate
_EARLY_RUNS = 2  # while an option that was never tried may hold far more
_ATTEMPTS = 2  # at a candidate whose runs are invalid
_CONTEXTS = 2  # in which one option is tried
_TIE_BREAK_RUNS = 6  # runs that are kept for telling the best few apart
_CLEAR = 2.0  # standard errors
_NEGLIGIBLE = 0.005  # a difference that is not worth a run


class Move(Struct, frozen=True):
    why: Why
    candidate: Candidate


def next_move(space: Space, probes: Sequence[Probe], goal: Measure, runs_left: int) -> Move | None:
    """None means that no run could still change the winner."""
    failed = Counter(identity(probe.settings) for probe in probes if probe.invalid)
    failed.update({identity(probe.settings): _ATTEMPTS for probe in probes if probe.refused or probe.stopped})
    moves = _Search(space, probes, goal).moves(runs_to_spare=runs_left > _TIE_BREAK_RUNS)
    return next((move for move in moves if failed[identity(move.candidate.settings)] < _ATTEMPTS), None)


def _repeat(*rivals: Standing, most: int = _MOST_RUNS) -> Iterator[Move]:
    less_known = min(rivals, key=lambda standing: standing.runs)
    if less_known.runs < most:
        yield Move(Why.REPEAT, Candidate(less_known.first.choice, less_known.first.settings))


class _Search:
    def __init__(self, space: Space, probes: Sequence[Probe], goal: Measure) -> None:
        self._space, self._standings = space, Standings(probes, goal)
        self._all = self._standings.ranked()
        self._ranked = [standing for standing in self._all if not standing.costs]
        self._tried = Counter(step for standing in self._all for step in standing.first.choice.items())
        barred = (probe for probe in probes if probe.refused or probe.stopped)
        self._refused = {step for probe in barred for step in probe.choice.items()} - self._tried.keys()

    def moves(self, runs_to_spare: bool) -> Iterator[Move]:
        """The most urgent comes first."""
        if not self._ranked:
            yield Move(Why.START, Candidate({}, {}))
            return
        yield from self._if_new(Why.ADVICE, self._space.candidate(self._space.advice))
        yield from self._challengers(_EARLY_RUNS)
        yield from self._cost_rechecks()
        yield from self._steps(contexts=0)
        yield from self._challengers(_MOST_RUNS)
        yield from self._simplifications()
        for contexts in range(1, _CONTEXTS if runs_to_spare else 0):
            yield from self._steps(contexts)
        yield from self._tie_break()

    def _if_new(self, why: Why, candidate: Candidate) -> Iterator[Move]:
        if self._standings.of(candidate.settings) is None:
            yield Move(why, candidate)

    def _challengers(self, most: int) -> Iterator[Move]:
        """These would lead, if more runs bore them out."""
        leader, *others = self._ranked
        for other in (other for other in others if other.worth > leader.worth):
            yield from _repeat(other, leader, most=most)

    def _cost_rechecks(self) -> Iterator[Move]:
        """These would lead but for a cost, which may be one run's noise."""
        start = self._standings.of({})
        for other in self._all:
            if start and other.costs and other.worth > self._ranked[0].worth:
                yield from _repeat(other, start, most=_EARLY_RUNS)

    def _steps(self, contexts: int) -> Iterator[Move]:
        choice = self._ranked[0].first.choice
        for factor, option in self._space.steps_from(choice, self._refused):
            if self._tried[factor, option] == contexts:
                yield from self._if_new(Why.EXPLORE, self._space.candidate(choice | {factor: option}))

    def _simplifications(self) -> Iterator[Move]:
        """A change stays only if the leader does worse without it."""
        choice = self._ranked[0].first.choice
        for factor in choice:
            without = {name: option for name, option in choice.items() if name != factor}
            yield from self._if_new(Why.SIMPLIFY, self._space.candidate(without))

    def _tie_break(self) -> Iterator[Move]:
        leader, *others = self._ranked

        def best_case(other: Standing) -> float:
            return other.worth - leader.worth + _CLEAR * self._standings.error(leader, other)

        for other in sorted(others, key=best_case, reverse=True):
            if best_case(other) > _NEGLIGIBLE:
                yield from _repeat(leader, other)
