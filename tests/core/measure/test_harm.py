"""What counts as harm, in made-up frames."""

from random import Random

import pytest

from nictune.core.counters import keys
from nictune.core.counters.frame import CpuLoad, Flow, Frame, NicRates
from nictune.core.measure.harm import BACKLOG, Baseline, confirmed


def frame(rx, tx=None, drops=0, backlog=0):
    tx = rx if tx is None else tx
    rates = NicRates(Flow(rx, rx * 100, drops), Flow(tx, tx * 100, 0))
    return Frame(
        0.0, 1.0, {}, None, {}, {"eth0": rates}, {0: CpuLoad(0, 0)}, events={keys.BACKLOG: {"cpu/0": backlog}}
    )


def alarm(quiet, later, loaded=()):
    """The number of the first frame that raises one, and what it is about."""
    baseline, recent = Baseline.of(quiet, ["eth0"], loaded), []
    for number, each in enumerate(later, 1):
        recent.append(baseline.harms(each))
        if harm := confirmed(recent):
            return number, harm.subject, "silence" if harm.silence else "loss"
    return None


STEADY = [frame(10_000)] * 5


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        ([frame(9_800, drops=200)] * 3, (2, "eth0", "loss")),
        ([frame(9_800, 900_000, drops=200)] * 3, (2, "eth0", "loss")),
        ([frame(9_000, drops=1_000), frame(10_000)] * 2, (3, "eth0", "loss")),
        ([frame(10_000, backlog=500)] * 3, (2, BACKLOG, "loss")),
        ([frame(3)] * 3, (2, "eth0", "silence")),
        ([frame(10_000, 3)] * 3, (2, "eth0", "silence")),
        ([frame(500)] * 3, (2, "eth0", "silence")),
        ([frame(5_000, drops=5_000), frame(10_000), frame(10_000)] * 3, None),
        ([frame(9_950, drops=50), frame(4_000)] * 3, None),
    ],
)
def test_steady_traffic(later, expected):
    assert alarm(STEADY, later) == expected


def test_loss_is_judged_against_the_loss_that_was_there():
    lossy = [frame(8_000, drops=2_000)] * 5
    assert alarm(lossy, [frame(8_000, drops=3_000)] * 3) is None, "more arrived, and as much was handled"
    assert alarm(lossy, [frame(7_500, drops=2_500)] * 3) == (2, "eth0", "loss")


def test_the_same_drops_beside_less_of_our_load_are_no_harm():
    lossy, thinner = [frame(19_000, drops=1_000)] * 5, [frame(9_000, drops=1_000)] * 3
    assert alarm(lossy, thinner, loaded=["eth0"]) is None and alarm(lossy, thinner)
    assert alarm(lossy, [frame(8_500, drops=1_500)] * 3, loaded=["eth0"])


def test_one_burst_in_the_baseline_does_not_hide_later_loss():
    assert alarm([frame(5_000, drops=5_000), *STEADY], [frame(9_000, drops=1_000)] * 3)


def test_a_port_that_carries_only_our_load_is_not_watched():
    lossy = [frame(5_000, drops=5_000, backlog=500)] * 3
    assert alarm([frame(4)] * 5, lossy, loaded=["eth0"]) is None
    assert alarm([frame(4)] * 5, lossy) and alarm(STEADY, lossy, loaded=["eth0"])


@pytest.mark.parametrize("seed", range(20))
def test_idle_and_bursty_ports_raise_no_alarm(seed):
    dice = Random(seed)
    idle = [frame(dice.randrange(25), drops=dice.randrange(4)) for _ in range(200)]
    bursty = [frame(8_000), frame(2), *(frame(dice.choice((0, 3, 8_000))) for _ in range(200))]
    assert alarm(idle[:5], idle[5:]) is None and alarm(bursty[:5], bursty[5:]) is None
