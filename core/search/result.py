"""A tuning: the runs of a search, the trial of its winner, and what they prove."""

from enum import StrEnum

from msgspec import Struct

from nictune.core.host.settings import Risk, Values
from nictune.core.measure.effect import Verdict
from nictune.core.measure.figures import Figures, Measure, goals
from nictune.core.measure.load_spec import LoadSpec
from nictune.core.measure.snapshot import ExperimentResult
from nictune.core.measure.trial import Trial

from .factors import Kind

GOALS = ("throughput", "pps", "p99", "cpu-per-packet")


def search_goals(load: LoadSpec) -> dict[str, Measure]:
    """Loss is no goal of a search, as it is so often zero."""
    own = [figure.name for figure in load.figures]
    return {key: measure for key, measure in goals(load).items() if key in (*GOALS, *own)}


LEAST_GAIN = 1.0  # percent; less is not worth a change

Choice = dict[str, str]  # an option's name by its factor's; a factor that is left as it was is missing


class Why(StrEnum):
    START = "baseline"
    ADVICE = "findings"
    EXPLORE = "explore"
    SIMPLIFY = "simplify"
    REPEAT = "repeat"


_PLACES = {"queues": "/channels/", "ring": "/ring/"}  # in the keys of the factors not named after theirs


class Probe(Struct, frozen=True, omit_defaults=True):
    """A probe is one run of one candidate."""

    why: Why
    choice: Choice
    settings: Values  # none for the starting state
    figures: Figures = {}
    invalid: str = ""  # why the run does not count
    refused: str = ""  # why there was no run
    stopped: bool = False  # for the harm that `invalid` names
    adjusted: Values = {}  # those of `settings` that read back otherwise, as they read

    @property
    def name(self) -> str:
        """A number is given as the host read it back. Where ports differ, each value is given once."""

        def as_read(factor: str, option: str) -> str:
            place = _PLACES.get(factor, f"/{factor}")
            keys = [key for key, value in self.settings.items() if value == option and place in f"/{key}"]
            return " ".join(dict.fromkeys(self.adjusted.get(key, option) for key in keys)) or option

        return describe({factor: as_read(factor, option) for factor, option in self.choice.items()})


def describe(choice: Choice) -> str:
    return ", ".join(f"{factor} {option}" for factor, option in choice.items()) or "as it was"


class SearchScope(Struct, frozen=True):
    ports: tuple[str, ...]
    kinds: tuple[Kind, ...] = tuple(Kind)
    resets: bool = False  # the user has agreed to link resets
    restricted: bool = False  # and to AIX's restricted tunables


class Tuning(ExperimentResult, frozen=True):
    budget: float  # seconds
    scope: SearchScope
    probes: tuple[Probe, ...] = ()  # in the order in which they ran
    untried: tuple[str, ...] = ()  # what was left out, and why
    cautions: tuple[str, ...] = ()
    winner: Probe | None = None  # of the search; only the trial can say that it is better
    trial: Trial | None = None
    spent: float = 0.0  # seconds
    hurried: bool = False  # the budget ended the search, with candidates still to try
    finished: bool = False
    failure: str = ""  # what ended it early
    most_runs: int | None = None  # a second budget, for the search and the trial together
    tolerate_loss: bool = False

    @property
    def invalid(self) -> tuple[str, ...]:
        if self.failure:
            return (self.failure,)
        if not self.finished:
            return ("It was stopped before it could confirm anything.",)
        return self.trial.invalid if self.trial else ()

    @property
    def objection(self) -> str:
        """The text says why a valid trial does not bear the winner out."""
        if self.trial and self.trial.stopped:
            return "was stopped for loss"
        if self.trial is None or (effect := self.trial.effect(self.goal)) is None:
            return ""
        if self.trial.verdict is Verdict.MIXED:
            return "had a cost"
        if self.trial.verdict is not Verdict.BETTER:
            return "did not hold up"
        if effect.relative and abs(effect.estimate) < LEAST_GAIN:
            return f"gained less than {LEAST_GAIN:.0f}%"
        return ""

    @property
    def verdict(self) -> Verdict:
        """It is never worse: the host is left as it was."""
        if self.invalid:
            return Verdict.INVALID
        return Verdict.BETTER if self.trial and not self.objection else Verdict.INCONCLUSIVE

    @property
    def settings(self) -> Values:
        """The trial must have confirmed them."""
        return self.winner.settings if self.winner and self.verdict is Verdict.BETTER else {}

    @property
    def restricted(self) -> tuple[str, ...]:
        """IBM wants these changed only on its advice."""
        known = self.trial.runs[0].snapshot.host.settings if self.trial and self.trial.runs else {}
        return tuple(key for key in self.settings if key in known and Risk.RESTRICTED in known[key].risks)
