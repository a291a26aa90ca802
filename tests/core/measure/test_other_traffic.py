"""Harm at the stages beyond the NIC, and what tells it from our own load's loss. Linux's table is used."""

import pytest
from msgspec.structs import replace

from nictune.backends.linux.path.table import COUNTERS
from nictune.core.counters.frame import Flow, NicRates
from nictune.core.host.host import Nic, NicKind
from nictune.core.measure.harm import Baseline, confirmed
from nictune.core.measure.load_spec import Client, LoadSpec
from nictune.core.measure.other_traffic import OtherTraffic
from nictune.core.path.owners import Owner
from tests.support.values import frame, host_of, port

HOST = host_of(port("eth0", 1), Nic("tap0", NicKind.VIRTUAL))
NONE = LoadSpec(tool="none")
RR = LoadSpec("192.0.2.1", (Client("alpha"),))
UDP, SENDING = replace(RR, test="UDP_STREAM"), replace(RR, test="TCP_MAERTS")
SOCKET, LISTEN, QDISC = "udp-buffer/loss/full", "listen/loss/overflows", "qdisc/loss/dropped"
STATSD, OURS = Owner("udp-buffer", 8125, "statsd", 9), Owner("udp-buffer", 40123, "netserver", 7)


def losing(key=SOCKET, subject="", *owners, lost=500, packets=10_000, ring=0):
    events = {key: {subject: lost}, "udp-buffer/basis/read": {"": 1000}}
    nics = {"eth0": NicRates(Flow(packets, packets * 100, ring), Flow(packets, packets * 100, 0))}
    return replace(frame(), nics=nics, events=events, owners=owners)


def alarm(load, later, quiet=None):
    """The number of the first frame that raises one."""
    loaded = () if load.passive else ("eth0",)
    others = OtherTraffic.of(COUNTERS, HOST, load, loaded)
    baseline = Baseline.of([quiet or losing(lost=0)] * 5, ["eth0"], loaded, others)
    recent = list(map(baseline.harms, later))
    return next((number for number in range(1, len(later) + 1) if confirmed(recent[:number])), None)


@pytest.mark.parametrize(
    ("load", "later", "expected"),
    [
        (NONE, losing(), 2),
        (NONE, losing(lost=5), None),
        (NONE, losing(QDISC, "eth0"), 2),
        (NONE, losing("firewall/policy/inbound"), None),
        (RR, losing(packets=900_000), 2),
        (RR, losing("tcp-memory/loss/full"), None),
        (RR, losing(QDISC, "eth0"), 2),
        (RR, losing(LISTEN, "", Owner("listen", RR.port, "renamed", 7)), None),
        (RR, losing(LISTEN, "", Owner("listen", 443, "nginx", 7)), 5),
        (SENDING, losing(QDISC, "eth0"), None),
        (SENDING, losing("tx-ring/loss/dropped", "tap0"), 2),
        (UDP, losing(), None),
        (UDP, losing(SOCKET, "", OURS), None),
        (UDP, losing(SOCKET, "", OURS, STATSD), None),
        (UDP, losing(SOCKET, "", replace(OURS, process="")), None),
        (UDP, losing(SOCKET, "", STATSD), 5),
        (UDP, losing(SOCKET, "namespace/others"), 2),
        (UDP, losing("reassembly/loss/failed"), None),
        (UDP, losing("tcp-memory/loss/full"), 2),
    ],
)
def test_whose_loss_it_is(load, later, expected):
    assert alarm(load, [later] * 8) == expected


def test_owners_from_before_our_socket_overflowed_raise_no_alarm():
    assert alarm(UDP, [losing(SOCKET, "", STATSD)] * 4 + [losing(SOCKET, "", OURS, STATSD)] * 4) is None


@pytest.mark.parametrize("later", [losing(QDISC, "eth0"), losing("conntrack/loss/dropped")])
def test_a_shared_stage_counts_only_with_other_traffic(later):
    assert alarm(RR, [later] * 3) == 2
    assert alarm(RR, [later] * 3, quiet=losing(lost=0, packets=3)) is None


def test_loss_that_only_moves_from_the_ring_is_no_harm():
    quiet = losing(lost=0, packets=9500, ring=500)
    assert alarm(NONE, [losing(lost=500)] * 3, quiet) is None
    assert alarm(NONE, [losing(lost=900)] * 3, quiet) == 2
