"""Loss by stage as figures, as costs, and in comparisons."""

from collections import Counter
from random import Random

import pytest
from msgspec.structs import replace

from nictune.core.host.host import Nic, NicKind
from nictune.core.measure.comparison import compare, renamed_frame
from nictune.core.measure.costs import CostCheck, paired_costs
from nictune.core.measure.load_spec import LoadSpec
from nictune.core.measure.losses import loss_figures, moved_loss
from nictune.core.measure.snapshot import Snapshot
from nictune.core.measure.sweep import Axis, Point, Sweep, scaling
from nictune.core.path.owners import Owner
from tests.support.values import frame, host_of, port

RING, SOCKET = "ring/loss/full", "udp-buffer/loss/full"
HOST = host_of(
    port("eth0", 1),
    port("eth1", 1),
    Nic("bond1", NicKind.BOND, members=("eth1",)),
    Nic("tap0", NicKind.VIRTUAL),
)


def framed(events):
    return replace(frame(1, {"eth0": 1000, "eth1": 1000}), events=events)


def run(ring, socket):
    """100,000 packets a second arrive. A socket of None was not counted."""
    stages = {"lost-ring": ring} | ({} if socket is None else {"lost-udp-buffer": socket})
    return {"pps": 1e5 - ring, "drops": ring, "lost": sum(stages.values()), **stages}


def both_ways(old, new, goal):
    """Paired and unpaired runs must be judged alike."""
    costs = paired_costs([old] * 6, [new] * 6, goal)
    assert CostCheck([old], [[new, new]], goal).costs([new, new]) == costs
    return costs


def test_other_ports_are_left_out_but_taps_and_sockets_count():
    events = {
        RING: {"eth0": 1, "eth1": 2},
        "port/loss/buffer": {"eth1": 4},
        "qdisc/loss/dropped": {"eth0": 0, "bond1": 8},
        "tx-ring/loss/dropped": {"tap0": 16},
        SOCKET: {"": 32, "ip/6": 64, "namespace/others": 128},
        "firewall/policy/inbound": {"": 256},
    }
    expected = {"lost": 241, "lost-ring": 1, "lost-qdisc": 0, "lost-tx-ring": 16, "lost-udp-buffer": 224}
    assert loss_figures(framed(events), HOST, ["eth0"]) == expected
    assert loss_figures(framed(events), HOST, ["eth1"])["lost-qdisc"] == 8
    assert loss_figures(framed({}), HOST, ["eth0"]) == {}


def test_a_stage_that_one_side_lacks_is_unknown_and_in_neither_total():
    older = {RING: {"eth0": 5}}
    newer = older | {SOCKET: {"": 900}, "listen/loss/overflows": {"": 0}}
    comparison = compare(*(Snapshot("", "", HOST, (framed(events),)) for events in (older, newer)))
    rows = {each.name: (each.before, each.after) for each in comparison.shown if "lost" in each.name}
    assert rows == {"lost on the path": (5, 5), "lost at ring": (5, 5), "lost at udp-buffer": (None, 900)}
    assert "only that at ring" in comparison.caveats[0]
    assert moved_loss(run(900, None), run(0, 900)) is None


def test_sweeps_are_scaled_over_the_stages_that_both_know():
    def sweep(figures):
        points = (Point(("1",), ("1",), (figures,)),)
        return Sweep("", "", "", False, LoadSpec(), "lost", (Axis("size", ("1",)),), points=points)

    factors = {each.measure.key: each.mean for each in scaling(sweep(run(10, None)), sweep(run(20, 900)))}
    assert factors["lost"] == 2


def test_an_owner_follows_its_renamed_nic():
    renamed = renamed_frame(replace(frame(), owners=(Owner("qdisc", nic="a"), Owner("listen"))), {"a": "b"})
    assert [owner.nic for owner in renamed.owners] == ["b", ""]


@pytest.mark.parametrize(
    ("old", "new", "goal", "costs"),
    [
        (run(0, 0), run(0, 500), "cpu-per-packet", ("lost",)),
        (run(30_000, 0), run(0, 45_000), "pps", ("lost",)),
        (run(30_000, 0), run(0, 30_000), "pps", ()),
        (run(0, None), run(0, 500), "pps", ()),
        (run(5000, 0), run(0, 5000), "drops", ("lost",)),
        (run(5000, 0), run(0, 4000), "drops", ("lost",)),
        (run(5000, 1000), run(0, 1050), "drops", ()),
    ],
)
def test_costs(old, new, goal, costs):
    assert both_ways(old, new, goal) == costs


def test_a_noisy_socket_seldom_spoils_a_true_cure_of_drops():
    def costs(dice):
        old, new = ([run(ring, 20_000 * dice.gauss(1, 0.03)) for _ in range(6)] for ring in (5000, 0))
        return paired_costs(old, new, "drops")

    assert Counter(costs(Random(seed)) for seed in range(300)) == {(): 300}


def test_only_loss_that_matters_is_said_to_have_moved():
    fell, rose = moved_loss(run(5000, 0), run(0, 4000))
    assert (fell.stage, rose.stage) == ("ring", "udp-buffer")
    for new in (run(0, 0), run(0, 3), run(4900, 100), run(6000, 4000)):
        assert moved_loss(run(5000, 0), new) is None
