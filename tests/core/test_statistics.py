import math
from collections import Counter
from random import Random

import pytest
from scipy import stats

from nictune.core.load import LoadSpec
from nictune.core.snapshot import Commands, Snapshot
from nictune.core.statistics import DEFAULT_PAIRS, Arm, Verdict, abba, paired_effect, t_critical
from nictune.core.trial import Run, Trial
from tests.core.builders import host_of

TRIALS = 10_000
VALID = Snapshot("", "", host_of(), ())


def trial_of(values, goal="throughput", pairs=DEFAULT_PAIRS):
    runs = tuple(Run(arm, {goal: value}, VALID) for arm, value in zip(abba(pairs), values, strict=False))
    return Trial("", "", "host", False, LoadSpec(), goal, pairs, (), Commands(), runs)


def verdicts(effect, drift, noise=0.03):
    """The share of each verdict over seeded trials with the default design."""
    found = Counter()
    for seed in range(TRIALS):
        chance, arms = Random(seed), enumerate(abba(DEFAULT_PAIRS))
        true = ((1 + drift) ** number * (1 + effect * (arm is Arm.NEW)) for number, arm in arms)
        found[trial_of([1e5 * value * chance.gauss(1, noise) for value in true]).verdict] += 1
    return Counter({verdict: count / TRIALS for verdict, count in found.items()})


@pytest.mark.parametrize(("drift", "noise"), [(0, 0.03), (0.01, 0.03), (-0.01, 0.03), (0.01, 0.003)])
def test_no_effect_is_rarely_called_one(drift, noise):
    found = verdicts(0, drift, noise)
    assert found[Verdict.BETTER] + found[Verdict.WORSE] <= 0.06
    assert found[Verdict.INVALID] == 0


@pytest.mark.parametrize(("effect", "drift"), [(0.1, 0), (-0.1, 0), (0.1, 0.01)])
def test_a_tenth_is_found_under_noise(effect, drift):
    assert verdicts(effect, drift)[Verdict.BETTER if effect > 0 else Verdict.WORSE] >= 0.9


def test_critical_values_agree_with_scipy():
    for freedom in range(1, 100):
        assert t_critical(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=1e-9)


@pytest.mark.parametrize("pairs", [2, 3, 6, 7, 40])
def test_intervals_agree_with_scipy(pairs):
    chance = Random(pairs)
    old, new = ([chance.uniform(50, 150) for _ in range(pairs)] for _ in range(2))
    logs = stats.ttest_rel(list(map(math.log, new)), list(map(math.log, old))).confidence_interval()
    effect = paired_effect(old, new)
    assert [effect.low, effect.high] == pytest.approx([100 * math.expm1(end) for end in logs], rel=1e-9)
    new[0] = 0
    effect = paired_effect(old, new)
    assert not effect.relative
    assert (effect.low, effect.high) == pytest.approx(stats.ttest_rel(new, old).confidence_interval())


def test_the_order_is_abba():
    assert "".join(arm[0] for arm in abba(6)) == "onno" * 3


def test_less_is_better_for_a_cost():
    falling = [100 if arm is Arm.OLD else 50 + number for number, arm in enumerate(abba(6))]
    assert trial_of(falling, "p99").verdict is Verdict.BETTER
    assert trial_of(falling, "pps").verdict is Verdict.WORSE
    assert trial_of([0] * 12, "drops").verdict is Verdict.INCONCLUSIVE


def test_a_trial_cut_short_has_no_verdict_however_clear():
    trial = trial_of([1, 9, 9.1, 1, 1.1, 9, 9, 1])
    assert (trial.verdict, trial.invalid) == (Verdict.INVALID, ("It ended after 8 of 12 runs.",))
