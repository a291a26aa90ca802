"""A trial: runs with the old and the new settings, and what they prove."""

from itertools import pairwise

from msgspec import Struct

from nictune.core.host.settings import Change

from .costs import own_limits, paired_costs
from .effect import Arm, Effect, Verdict, paired_effect
from .figures import Figures
from .losses import LOST, evened, total_cautions
from .snapshot import Commands, ExperimentResult, Snapshot

MAX_PAIRS = 100


class TrialRun(Struct, frozen=True):
    arm: Arm
    figures: Figures
    snapshot: Snapshot


class Trial(ExperimentResult, frozen=True):
    pairs: int
    changes: tuple[Change, ...]  # with the values read back, once they have been applied
    commands: Commands
    runs: tuple[TrialRun, ...] = ()  # in the order in which they ran
    failure: str = ""  # what ended it early
    order: tuple[Arm, ...] = ()  # drawn before the first run; a file of version 1 has only its runs
    stopped: bool = False  # for the harm that `failure` names
    tolerate_loss: bool = False

    @property
    def arms(self) -> tuple[Arm, ...]:
        return self.order or tuple(run.arm for run in self.runs)

    @property
    def switches(self) -> int:
        """Changes there and back both count."""
        return sum(a is not b for a, b in pairwise((Arm.OLD, *self.arms, Arm.OLD)))

    def of(self, arm: Arm) -> list[TrialRun]:
        return [run for run in self.runs if run.arm is arm]

    @property
    def valid_figures(self) -> list[Figures]:
        return [run.figures for run in self.runs if not run.snapshot.invalid]

    def values(self, arm: Arm, key: str) -> list[float]:
        """Only valid runs count, and each of them must have the figure."""
        arms, figures = [run.arm for run in self.runs if not run.snapshot.invalid], self.valid_figures
        own = [
            run
            for its, run in zip(arms, evened(figures) if key == LOST else figures, strict=True)
            if its is arm
        ]
        return [run[key] for run in own] if all(key in run for run in own) else []

    def effect(self, key: str) -> Effect | None:
        """Stopping when the figures look good would bias them, so only a whole, valid trial has one."""
        if self.invalid or self.stopped:
            return None
        return paired_effect(self.values(Arm.OLD, key), self.values(Arm.NEW, key))

    @property
    def costs(self) -> tuple[str, ...]:
        """These figures, other than the goal, got worse beyond noise."""
        if self.invalid or self.stopped:
            return ()
        old, new = ([run.figures for run in self.of(arm)] for arm in Arm)
        return paired_costs(old, new, self.goal, own_limits(self.load))

    @property
    def flaws(self) -> tuple[str, ...]:
        found = []
        for number, run in enumerate(self.runs, 1):
            unknown = [] if self.goal in run.figures else [f"It did not measure {self.measure.name}."]
            found += [f"Run {number} ({run.arm}): {reason}" for reason in run.snapshot.invalid or unknown]
        return (*found, *filter(None, [self.failure]))

    @property
    def invalid(self) -> tuple[str, ...]:
        if self.stopped:
            return ()
        ended = f"It ended after {len(self.runs)} of {2 * self.pairs} runs."
        return self.flaws or ((ended,) if len(self.runs) < 2 * self.pairs else ())

    @property
    def cautions(self) -> tuple[str, ...]:
        own = {caution: None for run in self.runs for caution in run.snapshot.cautions}
        return (*own, *total_cautions(self.valid_figures))

    @property
    def verdict(self) -> Verdict:
        if self.stopped:
            return Verdict.WORSE
        if (effect := self.effect(self.goal)) is None:
            return Verdict.INVALID
        verdict = effect.verdict(self.measure.more_is_better)
        return Verdict.MIXED if verdict is Verdict.BETTER and self.costs else verdict
