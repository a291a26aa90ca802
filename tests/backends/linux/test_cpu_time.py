"""CPU time in a virtual machine, and on a tickless kernel."""

import pytest

from nictune.core.counters.frame import CpuLoad
from nictune.core.map.grid import build_grid
from nictune.core.map.rows import FULL
from nictune.core.measure.figures import figures_of
from nictune.core.measure.snapshot import Snapshot
from tests.backends.load.test_output import usage_of
from tests.support.linux_counters import Counted


def stat(*cpus, softirq_before=1):
    """Each CPU is its user, idle, softirq and stolen ticks."""
    return "\n".join(
        f"cpu{cpu} {user} 0 0 {idle} 0 0 {softirq_before + softirq} {steal}"
        for cpu, (user, idle, softirq, steal) in enumerate(cpus)
    )


async def one_second(*cpus, seconds=1, missed=0, softirq_before=1):
    """CPU 0 takes a queue's interrupts."""
    host = Counted(eth0="ixgbe")
    zeros = stat(*[(0, 0, 0, 0)] * len(cpus), softirq_before=softirq_before)
    await host.read(100, {"eth0": {"rx_missed_errors": 0}}, stat=zeros)
    statistics, ticks = {"eth0": {"rx_missed_errors": missed}}, stat(*cpus, softirq_before=softirq_before)
    return host, await host.read(100 + seconds, statistics, stat=ticks, irqs=5000, eth0=(10_000, missed))


def cautions(host, frame):
    return Snapshot("run", "", host.host, (frame,)).cautions


async def test_steal_is_not_the_hosts_work():
    host, frame = await one_second((5, 90, 0, 5))
    figures = figures_of(frame, ["eth0"])
    assert (figures["cpu"], figures["steal"], figures["cpu-per-packet"]) == (5, 5, pytest.approx(5))
    assert "steal" in cautions(host, frame)[0]
    assert cautions(*await one_second((5, 94, 0, 1))) == ()


async def test_a_cpu_is_full_by_the_time_that_it_was_given():
    host, frame = await one_second((0, 0, 85, 15), missed=1000)
    assert figures_of(frame, ["eth0"])["hottest-cpu"] == 100
    grid = build_grid(host.host, frame, host.host.nics)
    assert FULL in grid.rows[0].warnings and grid.steal == {0: 15}
    finding = host.findings(frame, "ring-drops")["eth0"]
    assert not finding.fix and "100% in softirq, leaving out 15% of steal" in finding.evidence


@pytest.mark.parametrize(
    ("cpus", "seconds", "load"),
    [
        ([(0, 60, 0, 0)], 1, CpuLoad(40, 40, None, estimated=True)),
        ([(10, 50, 5, 10), (0, 100, 0, 0)], 1, CpuLoad(40, 30, 10, estimated=True)),
        ([(0, 98, 0, 0)], 1, CpuLoad(0, 0)),  # rounding
        ([(0, 100, 0, 0), (0, 100, 0, 0)], 1.3, CpuLoad(0, 0)),  # the clock was read late
        ([(10, 90, 0, 25)], 1, CpuLoad(8, 0, 20)),  # stolen while idle, and so counted twice
    ],
)
async def test_work_that_no_tick_sampled(cpus, seconds, load):
    _, frame = await one_second(*cpus, seconds=seconds)
    assert frame.cpus[0] == load


async def test_a_cpu_without_interrupts_is_never_charged_for_missing_time():
    _, frame = await one_second((0, 100, 0, 0), (0, 100, 0, 0), (0, 100, 0, 0), (0, 70, 0, 0))
    assert frame.cpus[3].busy == 0


async def test_a_containers_made_up_times_are_taken_as_they_are():
    _, frame = await one_second((5, 45, 0, 0), softirq_before=0)
    assert frame.cpus[0] == CpuLoad(10, 0)


@pytest.mark.parametrize(
    ("cpus", "busy"),
    [([(5, 90, 0, 5)], 5.3), ([(85, 0, 0, 15)], 100), ([(0, 60, 0, 0), (0, 100, 0, 0)], 40)],
)
def test_a_load_clients_cpu(cpus, busy):
    assert usage_of(1, stat(*[(0, 0, 0, 0)] * len(cpus)), stat(*cpus))[0] == busy
