import math
from collections import Counter
from itertools import product
from random import Random

import pytest
from scipy import stats

from nictune.core.measure.effect import DEFAULT_PAIRS, Arm, Verdict, draw_order, paired_effect, t_critical
from nictune.core.measure.load_spec import LoadSpec
from nictune.core.measure.snapshot import Commands, Snapshot
from nictune.core.measure.trial import Trial, TrialRun
from tests.support.values import host_of

pytestmark = pytest.mark.slow

TRIALS = 10_000
VALID = Snapshot("", "", host_of(), ())


ORDER = draw_order(DEFAULT_PAIRS, Random(0))
ORDERS = sorted({draw_order(DEFAULT_PAIRS, Random(seed)) for seed in range(1000)})


def trial_of(figures, goal="throughput", order=ORDER):
    runs = tuple(TrialRun(arm, found, VALID) for arm, found in zip(order, figures, strict=False))
    return Trial("", "", "host", False, LoadSpec(), goal, len(order) // 2, (), Commands(), runs, order=order)


def verdicts(effect=0, drift=0, swing=0, period=60, spacing=15, noise=0.03):
    """The share of each verdict over seeded trials with the default design."""
    found, chance = Counter(), Random(f"{effect} {drift} {swing} {period} {spacing}")
    for _ in range(TRIALS):
        phase, values = chance.random(), {Arm.OLD: [], Arm.NEW: []}
        for number, arm in enumerate(draw_order(DEFAULT_PAIRS, chance)):
            wave = 1 + swing * math.sin(math.tau * (phase + number * spacing / period))
            level = (1 + drift) ** number * wave * (1 + effect * (arm is Arm.NEW))
            values[arm].append(level * chance.gauss(1, noise))
        found[paired_effect(*values.values()).verdict(more_is_better=True)] += 1
    return Counter({verdict: count / TRIALS for verdict, count in found.items()})


def claims(**traffic):
    return 1 - verdicts(**traffic)[Verdict.INCONCLUSIVE]


@pytest.mark.parametrize(
    "traffic",
    [
        {},
        {"drift": 0.01},
        {"drift": -0.01, "noise": 0.003},
        *({"swing": 0.1, "period": p} for p in (20, 60, 90)),
    ],
)
def test_no_effect_is_rarely_called_one(traffic):
    print(traffic, share := claims(**traffic))
    assert share < 0.06


def test_no_period_can_fool_more_than_two_of_the_orders():
    """Every order is tried on the same traffic, so this bounds the share of claims exactly."""
    assert len(ORDERS) == 2**DEFAULT_PAIRS - 2
    chance = Random(1)
    for period, spacing in product(range(20, 121), (12, 13.5, 15, 22)):
        phase, swing, drift = chance.random(), chance.choice((0.03, 0.1, 0.5)), chance.choice((0, 0, 0.02))
        waves = (math.sin(math.tau * (phase + run * spacing / period)) for run in range(2 * DEFAULT_PAIRS))
        traffic = [(1 + swing * wave) * (1 + drift) ** run for run, wave in enumerate(waves)]
        sides = (([x for x, own in zip(traffic, order) if own is arm] for arm in Arm) for order in ORDERS)  # noqa: B905
        assert sum(paired_effect(*side).verdict(True) is not Verdict.INCONCLUSIVE for side in sides) <= 2


@pytest.mark.scan
@pytest.mark.timeout(1200)
@pytest.mark.parametrize(("swing", "spacing", "noise"), [(0.1, 15, 0.03), (0.3, 13, 0.003)])
def test_every_period_over_all_the_trials(swing, spacing, noise):
    shares = [claims(swing=swing, period=period, spacing=spacing, noise=noise) for period in range(20, 121)]
    print(f"{min(shares):.1%} to {max(shares):.1%}")
    assert max(shares) < 0.06


@pytest.mark.parametrize(("effect", "drift"), [(0.1, 0), (-0.1, 0), (0.1, 0.01)])
def test_a_tenth_is_found_under_noise(effect, drift):
    print(effect, drift, found := verdicts(effect, drift))
    assert found[Verdict.BETTER if effect > 0 else Verdict.WORSE] >= 0.9


def test_critical_values_agree_with_scipy():
    for freedom in range(1, 100):
        assert t_critical(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=1e-9)


@pytest.mark.parametrize("pairs", [2, 3, 6, 7, 12, 40])
def test_intervals_span_scipy_s_two_and_no_more(pairs):
    for seed in range(5):
        chance = Random(seed)
        old, new = ([chance.uniform(50, 150) for _ in range(pairs)] for _ in range(2))
        effect, logs = paired_effect(old, new), [math.log(b / a) for a, b in zip(old, new, strict=True)]
        student = stats.ttest_1samp(logs, 0).confidence_interval()

        def rejected(shift, logs=logs, student=student):
            shifted = [log - shift for log in logs]
            beyond = min(shifted) > 0 or max(shifted) < 0
            ranks = beyond or stats.wilcoxon(shifted, method="exact").pvalue <= 0.05 * (1 - 2 / 2**pairs)
            return ranks and not student.low <= shift <= student.high

        for end, outward in ((effect.low, -1e-9), (effect.high, 1e-9)):
            assert rejected(math.log1p(end / 100) + outward) and not rejected(math.log1p(end / 100) - outward)


def test_a_zero_makes_the_effect_a_difference():
    effect = paired_effect([0, 2, 4], [3, 4, 8])
    assert not effect.relative and effect.estimate == 3
    assert (effect.low, effect.high) == pytest.approx(stats.ttest_1samp([3, 2, 4], 0).confidence_interval())


def test_every_pair_has_both_arms_and_no_arm_always_leads():
    for pairs, seed in product((2, 3, 7), range(50)):
        order = draw_order(pairs, Random(seed))
        assert len(order) == 2 * pairs and set(order[::2]) == set(Arm)
        assert all(first is not second for first, second in zip(order[::2], order[1::2], strict=True))


def test_less_is_better_for_a_cost():
    falling = [100 if arm is Arm.OLD else 50 + number for number, arm in enumerate(ORDER)]
    assert trial_of([{"p99": value} for value in falling], "p99").verdict is Verdict.BETTER
    assert trial_of([{"pps": value} for value in falling], "pps").verdict is Verdict.WORSE
    assert trial_of([{"drops": 0}] * 12, "drops").verdict is Verdict.INCONCLUSIVE


def test_a_trial_cut_short_has_no_verdict_however_clear():
    trial = trial_of([{"throughput": 9 if arm is Arm.NEW else 1} for arm in ORDER[:8]])
    assert (trial.verdict, trial.invalid) == (Verdict.INVALID, ("It ended after 8 of 12 runs.",))


PLAIN = {
    "cpu-per-packet": 5,
    "throughput": 1e5,
    "pps": 2e5,
    "p99": 300,
    "drops": 0,
    "loss": 0,
    "retransmits": 4,
}


def cheaper(chance, **changed):
    def run(arm):
        true = PLAIN | ({"cpu-per-packet": 3, **changed} if arm is Arm.NEW else {})
        return {key: value * chance.gauss(1, 0.03) for key, value in true.items()}

    order = draw_order(DEFAULT_PAIRS, chance)
    return trial_of(list(map(run, order)), "cpu-per-packet", order)


@pytest.mark.parametrize(
    ("key", "value"), [("throughput", 8e4), ("p99", 380), ("drops", 100), ("loss", 0.1), ("retransmits", 500)]
)
def test_a_gain_at_a_cost_is_mixed(key, value):
    trial = cheaper(Random(1), **{key: value})
    assert (trial.verdict, trial.costs) == (Verdict.MIXED, (key,))


def test_a_gain_without_a_cost_is_seldom_mixed():
    found = Counter(cheaper(Random(seed), drops=0.3).verdict for seed in range(1000))
    print(found)
    assert found[Verdict.BETTER] >= 985
