"""The figures after a change must not flatter it."""

from msgspec.structs import replace

from nictune.backends.linux.path.table import COUNTERS
from nictune.core.change.effect import Effect, Shift, shifts_between
from nictune.core.counters.frame import CpuLoad, Flow, Frame, NicRates
from nictune.core.counters.keys import RING
from nictune.core.host.host import Host, Nic, NicKind
from nictune.core.host.topology import Cpu, Topology
from nictune.core.path.report import path_report

HOST = Host("h", "linux", "", Topology((Cpu(0, 0, 0), Cpu(1, 1, 0))), (Nic("eth0", NicKind.PORT, up=True),))
EFFECT = Effect("", False, ("",), {"eth0/q0": frozenset({0})}, {}, "", ("eth0",))


def frame(packets, lost, *softirq):
    rates = NicRates(Flow(packets, 0, lost), Flow(0, 0, 0))
    cpus = {cpu: CpuLoad(load, load) for cpu, load in enumerate(softirq)}
    return Frame(0, 1, {}, None, {}, {"eth0": rates}, cpus, events={RING: {"eth0": lost}})


def shifts(after):
    before = frame(9000, 500, 99, 0)
    return shifts_between(EFFECT, HOST, before, after, lambda each: path_report(COUNTERS, HOST, each))


def test_loss_that_was_not_read_again_is_not_called_cured():
    cured = frame(9500, 0, 50, 49)
    assert shifts(cured)[0] == Shift("lost", "500/s", "0/s", True)
    assert "lost" not in [shift.name for shift in shifts(replace(cured, events={}))]


def test_traffic_that_has_gone_is_told_first():
    assert shifts(frame(0, 0, 0, 0))[0] == Shift("rx", "9.00k", "0 pps")


def test_a_pile_that_only_moved_shows_the_cpu_that_is_full_now():
    assert Shift("CPU 1", "0%", "99%", False) in shifts(frame(9000, 500, 0, 99))
