"""What to measure next. The answer follows from the runs so far, and from nothing else.

The search starts from the findings, and then changes one factor of the leader at a time. Runs are
repeated only where noise could decide between two candidates.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec import Struct

from ..figures import Measure
from ..tuning import Probe, Why
from .space import Candidate, Space
from .standings import Standing, Standings, identity

_MOST_RUNS = 6  # of one candidate
_EARLY_RUNS = 2  # while an option that was never tried may hold far more
_ATTEMPTS = 2  # at a candidate whose runs are invalid
_CONTEXTS = 2  # in which one option is tried
_RUN_OFF = 6  # runs that are kept for telling the best few apart
_CLEAR = 2.0  # standard errors
_NO_MATTER = 0.005  # a difference that is not worth a run


class Move(Struct, frozen=True):
    why: Why
    candidate: Candidate


def next_move(space: Space, probes: Sequence[Probe], goal: Measure, runs_left: int) -> Move | None:
    """None when no run could still change the winner."""
    failed = Counter(identity(probe.settings) for probe in probes if probe.invalid)
    failed.update({identity(probe.settings): _ATTEMPTS for probe in probes if probe.refused or probe.stopped})
    moves = _Search(space, probes, goal).moves(roomy=runs_left > _RUN_OFF)
    return next((move for move in moves if failed[identity(move.candidate.settings)] < _ATTEMPTS), None)


def _closer_look(*rivals: Standing, most: int = _MOST_RUNS) -> Iterator[Move]:
    less_known = min(rivals, key=lambda standing: standing.runs)
    if less_known.runs < most:
        yield Move(Why.REPEAT, Candidate(less_known.first.choice, less_known.first.settings))


class _Search:
    def __init__(self, space: Space, probes: Sequence[Probe], goal: Measure) -> None:
        self._space, self._standings = space, Standings(probes, goal)
        self._ranked = [standing for standing in self._standings.ranked() if not standing.costs]
        self._tried = Counter(
            step for standing in self._standings.ranked() for step in standing.first.choice.items()
        )
        barred = (probe for probe in probes if probe.refused or probe.stopped)
        self._refused = {step for probe in barred for step in probe.choice.items()} - self._tried.keys()

    def moves(self, roomy: bool) -> Iterator[Move]:
        """In order of urgency."""
        if not self._ranked:
            yield Move(Why.START, Candidate({}, {}))
            return
        yield from self._if_new(Why.ADVICE, self._space.candidate(self._space.advice))
        yield from self._challengers(_EARLY_RUNS)
        yield from self._appeals()
        yield from self._steps(contexts=0)
        yield from self._challengers(_MOST_RUNS)
        yield from self._simplifications()
        for contexts in range(1, _CONTEXTS if roomy else 0):
            yield from self._steps(contexts)
        yield from self._run_off()

    def _if_new(self, why: Why, candidate: Candidate) -> Iterator[Move]:
        if self._standings.of(candidate.settings) is None:
            yield Move(why, candidate)

    def _challengers(self, most: int) -> Iterator[Move]:
        """Those that would lead, if more runs bore them out."""
        leader, *others = self._ranked
        for other in (other for other in others if other.worth > leader.worth):
            yield from _closer_look(other, leader, most=most)

    def _appeals(self) -> Iterator[Move]:
        """Those that would lead but for a cost, which one noisy run may have feigned."""
        start = self._standings.of({})
        for other in self._standings.ranked():
            if start and other.costs and other.worth > self._ranked[0].worth:
                yield from _closer_look(other, start, most=_EARLY_RUNS)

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

    def _run_off(self) -> Iterator[Move]:
        leader, *others = self._ranked

        def hope(other: Standing) -> float:
            return other.worth - leader.worth + _CLEAR * self._standings.error(leader, other)

        for other in sorted(others, key=hope, reverse=True):
            if hope(other) > _NO_MATTER:
                yield from _closer_look(leader, other)
