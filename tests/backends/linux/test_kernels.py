"""The counters of other kernels and architectures, and what goes wrong between two readings.

The texts are written for these tests, in the forms that the kernels print.
"""

import pytest

from nictune.app.workflows.host.session import Session
from nictune.backends.clock import FastClock
from nictune.backends.connection import Connection, Options
from nictune.backends.linux.platform import Linux
from nictune.backends.linux.procfs import parse_cpus, parse_net_dev
from nictune.core.counters.frame import CpuLoad, Flow
from nictune.core.counters.keys import BACKLOG
from nictune.core.counters.reading import CpuCounters
from tests.support.linux_text import NET, Canned, parse_interrupts, parse_retransmits, softnet_counts

WRAP = 2**32


def rows(text):
    return [(row.label, row.counts, row.action) for row in parse_interrupts("  CPU0  CPU2\n" + text).rows]


@pytest.mark.parametrize(
    ("line", "row"),
    [
        (" 58:   7   9   PCI-MSI-X  eth0-TxRx-1", ("58", (7, 9), "eth0-TxRx-1")),  # x86, 2.6
        (" 58:   7   9   PCI-MSI-edge      eth0", ("58", (7, 9), "eth0")),  # x86, 3.10
        ("58: 7 9 IR-PCI-MSIX-0000:4b:00.0    2-edge      ice-a-TxRx-0", ("58", (7, 9), "ice-a-TxRx-0")),
        (" 58:   7   9   PCI-MSI 5-edge      enp5s0 (queue 11)", ("58", (7, 9), "enp5s0 (queue 11)")),
        (" 58:   7   9   xen-dyn    -event     vif13.0-q1-tx", ("58", (7, 9), "vif13.0-q1-tx")),
        (" 11:   7   9   IO-APIC  11-fasteoi   usb1, ens3", ("11", (7, 9), "usb1, ens3")),
        (" 58:   7   9   ITS-MSI 81921 Edge      eth0-Tx-Rx-0", ("58", (7, 9), "eth0-Tx-Rx-0")),  # arm64
        ("IPI0:1145401553 2768808080       Rescheduling", ("IPI0", (1145401553, 2768808080), "Rescheduling")),
        (" 19:   7   9   XICS 655362 Level     ibmvnic-3-rx0", ("19", (7, 9), "ibmvnic-3-rx0")),  # ppc64
        (" 19:   7   9   XICS Level   ", ("19", (7, 9), "XICS Level")),
        ("I/O:   7   9 ", ("I/O", (7, 9), "")),  # s390
    ],
)
def test_rows(line, row):
    assert rows(line) == [row]


@pytest.mark.parametrize(
    "odd", ["FIQ:              usb_fiq", "FIQ:  a b c", "Err:  0", "BAD:  3", " 9:  1", "", "?"]
)
def test_an_odd_row_costs_no_other(odd):
    assert rows(f" 1:  1  2  a\n{odd}\n 2:  3  4  b") == [("1", (1, 2), "a"), ("2", (3, 4), "b")]


def test_a_count_for_the_whole_host_is_no_row_even_on_one_cpu():
    assert [row.label for row in parse_interrupts(" CPU0\n 1:  5  a\nERR:  3\nMIS:  0").rows] == ["1"]


@pytest.mark.parametrize(
    ("ticks", "counters"),
    [
        ("1 2 4 8 16 32 64", (127, 103, 64)),  # before 2.6.11, which added steal
        ("1 2 4 8 16 32 64 128", (255, 103, 64, 128)),
        ("1 2 4 8 16 32 64 128 1 1", (255, 103, 64, 128)),  # guest time is part of user time
    ],
)
def test_stat(ticks, counters):
    stat = f"cpu  {ticks}\ncpu5 {ticks}\nintr 9 9 9 9 9 9 9 9\nsoftirq 9 9 9 9 9 9 9 9"
    assert parse_cpus(stat) == {5: CpuCounters(*counters)}


def softnet(columns, drops):
    numbers = ([9, count, 3, *[0] * 8, 77, cpu, 5, 6][:columns] for cpu, count in drops.items())
    return "\n".join(" ".join(f"{number:08x}" for number in row) for row in numbers)


@pytest.mark.parametrize("columns", [9, 10, 11, 13, 15])
def test_softnet_rows_are_not_cpu_ids_when_some_are_offline(columns):
    drops = {1: 10, 2: 20, 17: 0xFFFFFFFF}
    assert softnet_counts(BACKLOG, softnet(columns, drops), list(drops)) == drops


def test_net_dev_of_an_old_kernel_has_no_space_after_the_colon():
    nics = parse_net_dev(
        "Inter-|\n face |\n  eth0:4294967295 2 0 3 0 0 0 0 5 6 0 7 0 0 0 0\n sit0: No statistics"
    )
    assert [(name, nic.rx.bytes, nic.tx.drops) for name, nic in nics.items()] == [("eth0", WRAP - 1, 7)]


@pytest.mark.parametrize("more", [("", ""), (" InCsumErrors", " 4")])  # from 3.10
def test_snmp_goes_by_its_names(more):
    text = "Ip: A\nIp: 1\nTcp: MaxConn RetransSegs InErrs{}\nTcp: -1 12 3{}\nUdp: RetransSegs\nUdp: 9"
    assert parse_retransmits(text.format(*more)) == 12


class Watched:
    """A host with eth0, whose only queue has IRQ 100. Each call is a tick, one second after the last."""

    def __init__(self):
        self.canned = Canned().port("eth0", actions=["eth0-TxRx-0"], rings=1)
        self.watcher, self.seconds = None, 0

    async def __call__(self, counts=(0, 0), cpus=(0, 1), more="", traffic=(0, 0, 0), **files):
        self.seconds += 1
        row = f"100: {''.join(f'{n:10} ' for n in counts)}  PCI-MSI  eth0-TxRx-0\n" if counts else ""
        self.canned.files |= {f"/proc/{name}": text for name, text in files.items()} | {
            "/proc/uptime": f"{self.seconds}.00 0.00",
            "/proc/interrupts": " ".join(f"CPU{cpu}" for cpu in cpus) + f"\n{row}{more}",
            "/proc/net/dev": "Inter-|\n face |\n" + "\n".join(self._traffic(*traffic)),
        }
        if not self.watcher:
            platform, host = await self.canned.survey()
            self.session = Session(Connection(self.canned, platform, FastClock(), Options()), host)
            self.watcher = self.session.monitor.subscribe()
        return await self.watcher.read()

    def _traffic(self, packets, octets, drops):
        names = (path.split("/")[4] for path in self.canned.files if path.endswith("/operstate"))
        return (f"{name}:" + f" {octets} {packets} 0 {drops} 0 0 0 0" * 2 for name in names)


@pytest.fixture
def tick():
    return Watched()


async def test_the_busy_cell_wraps(tick):
    frames = [await tick((7, (WRAP - 250 + 100 * second) % WRAP)) for second in range(6)]
    assert [frame.interrupts for frame in frames[1:]] == [{"eth0/q0": {1: 100}}] * 5


async def test_an_irq_that_vanishes_and_returns_with_a_smaller_count_makes_no_burst(tick):
    readings = [(0, 5000), (0, 6000), (0, 7000), None, (0, 10), (0, 30), (0, 60), (0, 2), (0, 6)]
    frames = [await tick(counts) for counts in readings]
    rates = [frame.interrupts.get("eth0/q0", {1: None})[1] for frame in frames[1:]]
    assert rates == [1000, 1000, None, None, 20, 30, None, 4]


async def test_counts_follow_their_cpu_when_another_goes_offline(tick):
    await tick((1, 20, 300), (0, 1, 2))
    assert (await tick((1, 20, 310), (0, 1, 2))).interrupts == {"eth0/q0": {2: 10}}
    assert (await tick((1, 320), (0, 2))).interrupts == {}
    assert (await tick((1, 330), (0, 2))).interrupts == {"eth0/q0": {2: 10}}
    assert tick.session.host.topology.ids == {0, 2}


async def test_s390_counts_each_interrupt_once_though_it_lists_it_twice(tick):
    text = (
        "EXT: {0} 0\nI/O: 0 {1}\nCLK: {0} 0   [EXT] Clock\nDAS: 0 {1}   [I/O] DASD\nNMI: 0 {2}   [NMI] Check"
    )
    await tick(more=text.format(0, 0, 0))
    assert (await tick(more=text.format(100, 20, 1))).other_interrupts == {0: 100, 1: 21}


async def test_ppc64_has_two_rows_named_loc(tick):
    text = "LOC: {0} 0   Local timer interrupts for timer event device\nLOC: {1} 0   For others\nBAD: {0}"
    await tick(more=text.format(0, 0))
    assert (await tick(more=text.format(100, 20))).other_interrupts == {0: 120}


async def test_two_nics_that_share_an_irq_both_show_it(tick):
    tick.canned.port("eth1", actions=["eth1-TxRx-0"], rings=1)
    files = tick.canned.files
    files[f"{NET}/eth1/device/msi_irqs/100"] = files.pop(f"{NET}/eth1/device/msi_irqs/200")
    await tick((0, 0))
    assert list((await tick((0, 9))).interrupts.values()) == [{1: 9}] * 2


@pytest.mark.parametrize(
    ("before", "after", "flow"),
    [
        ((1000, WRAP - 500, 0), (1010, 700, 0), Flow(10, 1200, 0, partial=True)),  # a 32-bit kernel's bytes
        ((WRAP - 5, 9000, WRAP - 1), (5, 9600, 1), Flow(10, 600, 2, partial=True)),
        ((4_000_000, WRAP - 500, 0), (10, 700, 0), None),  # reset, with the bytes about to wrap
        ((WRAP - 5, 900 * WRAP, 0), (5, 700, 0), None),  # reset, with 64-bit packets just short of 2^32
        ((1000, 3 * 2**30, 0), (1010, 700, 0), None),  # ten packets hold no gigabyte
    ],
)
async def test_traffic_wraps_but_a_reset_is_unknown(tick, before, after, flow):
    """The card is an igb whose own counters are not read, so its drops are partial."""
    await tick(traffic=before)
    rates = (await tick(traffic=after)).nics.get("eth0")
    assert (rates and rates.rx) == flow


async def test_iowait_may_go_back_and_a_tickless_cpu_may_stand_still(tick):
    await tick(stat="cpu0 0 0 0 1000 50 0 0 0\ncpu1 0 0 0 9 0 0 0 0")
    frame = await tick(stat="cpu0 0 0 0 1100 30 0 20 0\ncpu1 0 0 0 9 0 0 0 0")
    assert frame.cpus == {0: CpuLoad(20, 20)}


async def test_a_driver_without_counters_by_ring_leaves_them_unknown_and_the_total_known(tick):
    for packets in (0, 50):
        tick.canned.outputs["ethtool", "-S", "eth0"] = f"NIC statistics:\n     rx_packets: {packets}\n"
        frame = await tick(traffic=(packets, 100 * packets, 0))
    assert (frame.packets, frame.nics["eth0"].rx) == ({}, Flow(50, 5000, 0))


async def test_a_port_whose_link_comes_after_its_irqs_is_watched_from_then_on(tick):
    tick.canned.files[f"{NET}/eth0/operstate"] = "down"
    await tick()
    tick.canned.files[f"{NET}/eth0/operstate"] = "up"
    for packets in (0, 50, 100):
        tick.canned.outputs["ethtool", "-S", "eth0"] = f"rx_queue_0_packets: {packets}"
        frame = await tick()
    assert frame.packets == {"eth0/rx0": 50}


async def test_a_bond_before_linux_3_13_names_its_members_slaves():
    canned = Canned()
    canned.port("eth0")
    canned.interface("bond0", "bond").files[f"{NET}/bond0/slave_eth0"] = ""
    host = await Linux(canned, FastClock()).survey()
    assert host.nic("bond0").members == ("eth0",)
