import pytest

from nictune.backends.linux import ethtool
from nictune.backends.linux.interrupts import InterruptsParser
from nictune.backends.linux.path.files import receive_softirqs
from nictune.backends.linux.procfs import parse_cpus, parse_net_dev
from nictune.core.counters.keys import BACKLOG, BUDGET
from nictune.core.counters.reading import CpuCounters, NicCounters, Traffic
from nictune.core.errors import HostError
from tests.support.linux_text import FEATURES, Canned, softnet_counts

INTERRUPTS = """\
           CPU0       CPU2
 24:          5 4294967295   IR-PCI-MSI 1048577-edge      eth0-TxRx-0
 25:          0          1   IR-PCI-MSI 458752-edge      PCIe PME
IPI0:1234567890          2       Rescheduling interrupts
ERR:          0"""


def test_interrupts_go_by_the_header():
    parser = InterruptsParser()
    table = parser.parse(INTERRUPTS)
    assert table.cpus == (0, 2)
    assert [(row.label, row.counts, row.action) for row in table.rows] == [
        ("24", (5, 2**32 - 1), "eth0-TxRx-0"),
        ("25", (0, 1), "PCIe PME"),
        ("IPI0", (1234567890, 2), "Rescheduling interrupts"),
    ]
    assert parser.parse(INTERRUPTS.replace(" 5 ", " 6 ")).rows[0].counts[0] == 6


def test_net_dev():
    text = "Inter-|\n face |bytes\neth0.5:" + " ".join(map(str, range(1, 17)))
    assert parse_net_dev(text) == {"eth0.5": NicCounters(Traffic(2, 1, 4), Traffic(10, 9, 12))}


@pytest.mark.parametrize(
    ("columns", "rows", "drops"), [(13, [0, 1, 2], 18), (13, [2], None), (11, [0, 2], 18), (11, [2], None)]
)
def test_softnet_rows_find_their_cpu(columns, rows, drops):
    stat = "cpu  9 9 9 9 9 9 9 9\ncpu0 0 0 0 1 0 0 0 0\ncpu2 1 2 4 8 16 32 64 128 256 512"
    numbers = ([9, 16 + cpu, 3, *[0] * 9, cpu][:columns] for cpu in rows)
    softnet = "\n".join(" ".join(f"{number:08x}" for number in row) for row in numbers)
    cpus = parse_cpus(stat)
    assert cpus[2] == CpuCounters(255, 103, 64, 128)
    assert [softnet_counts(key, softnet, list(cpus)).get(2) for key in (BACKLOG, BUDGET)] == [
        drops,
        drops and 3,
    ]


def test_receive_softirqs_are_by_cpu_and_unknown_if_cut():
    text = "      CPU0   CPU1\n  NET_TX:  1  2\n  NET_RX:  30  40\n"
    assert receive_softirqs(text) == {"cpu/0": 30, "cpu/1": 40}
    assert receive_softirqs(text[:-4]) == receive_softirqs("") == {}


def test_fields_are_named_as_their_options():
    rings = "RX: 4096\nRX Jumbo: 0\nTX push buff len: 96\nCurrent hardware settings:\nRX: 256\nRX Jumbo: 0\n"
    limits = ethtool.parse_limits(rings + "TX push buff len: 32")
    assert limits == {"rx": (256, 4096), "tx-push-buf-len": (32, 96)}
    coalescing = ethtool.parse_coalesce("Adaptive RX: on  TX: n/a\nrx-frame-low: 2\ntx-usecs: n/a")
    assert coalescing == {"adaptive-rx": "on", "rx-frames-low": "2"}


def test_features():
    features = {feature.name: feature for feature in ethtool.parse_features(FEATURES)}
    assert features["tx-checksum-ipv4"] == ethtool.Feature(
        "tx-checksum-ipv4", "off", True, None, "tx-checksumming"
    )
    assert features["generic-segmentation-offload"].requested == "on"


@pytest.mark.parametrize(
    ("entries", "spread"),
    [("01230123", "default"), ("01010101", "equal 2"), ("00000011", "weight 6 2"), ("30210123", "custom")],
)
def test_rss_tables(entries, spread):
    text = f"table with 4 RX ring(s):\n    0:  {'  '.join(entries)}\nRSS hash key:\n12:34:56"
    assert ethtool.parse_rss_table(text).spread() == spread


BY_QUEUE = "rx_queue_3_packets: 7\ntx_queue_3_packets: 9\nrx_queue_3_bytes: 1"


def vectors(nic):
    return [(queue.name, queue.irq) for queue in nic.queues]


async def test_topology():
    canned = Canned()
    canned.files["/sys/devices/system/cpu/isolated"] = "6-7"
    _, host = await canned.survey()
    cpus = [(cpu.id, cpu.core, cpu.node, cpu.isolated) for cpu in host.topology.cpus]
    assert cpus[3:7] == [(3, 1, 0, False), (4, 2, 1, False), (5, 2, 1, False), (6, 3, 1, True)]


async def test_virtio_is_found_through_its_parent_and_spare_vectors_are_no_queues():
    names = ["virtio3-config", "virtio3-input.0", "virtio3-output.0", "virtio3-input.1", "virtio3-output.1"]
    _, host = await Canned().port("eth0", "virtio_net", names, rings=1).survey()
    nic = host.nic("eth0")
    assert (nic.bus, nic.node, nic.speed) == ("0000:01:00.0", 1, None)
    assert vectors(nic) == [("rx0", 101), ("tx0", 102)]


async def test_an_unknown_driver_claims_no_queue_numbers():
    _, host = await Canned().port("eth0", "novel", ["eth0-fp-1", "", "eth0-fp-0"], node=-1).survey()
    assert (vectors(host.nic("eth0")), host.nic("eth0").node) == ([("v0", 100), ("v1", 102)], None)


async def test_a_port_that_is_down_has_no_queues():
    left = ["ice-0000:01:00.0:misc", "ice-0000:01:00.0:ctrl-TxRx-0", "irdma-0000:01:00.0-CEQ-1"]
    _, host = await Canned().port("eth0", "ice", left).survey()
    assert host.queues == ()


async def test_a_stack_resolves_to_each_port_once():
    canned = Canned().port("eth10").port("eth2").interface("bond0", "bond", ["eth10", "eth2"])
    canned.interface("bond0.5", "vlan", ["bond0"]).interface("veth0")
    _, host = await canned.interface("br0", "bridge", ["bond0", "bond0.5", "veth0"]).survey()
    assert [nic.kind for nic in host.nics] == ["bond", "vlan", "bridge", "port", "port", "virtual"]
    assert [port.name for port in host.ports("br0")] == ["eth2", "eth10"]
    assert host.nic("bond0").mode == "802.3ad"


async def test_a_sample_notices_a_new_shape():
    canned = Canned().port("eth0")
    canned.outputs["ethtool", "-S", "eth0"] = BY_QUEUE
    platform, host = await canned.survey()
    sample = await platform.sample(host, ["eth0"])
    assert (sample.reshaped, sample.counters.at) == (False, 100.5)
    assert sample.counters.interrupts("eth0/q2")[7] == 102
    assert sample.counters.drivers["eth0"].rx_packets == {3: 7}
    canned.interface("eth0.5", "vlan", ["eth0"])
    assert (await platform.sample(host, [])).reshaped


async def test_a_sysctl_of_an_oddly_named_interface_can_be_read_again():
    canned = Canned()
    canned.files["/proc/sys/net/ipv4/conf/a$b.5/rp_filter"] = "2"
    platform, host = await canned.survey()
    host, _ = await platform.look_up(host, "sysctl/net.ipv4.conf.*.rp_filter")
    assert (await platform.survey(host)).value("sysctl/net.ipv4.conf.a$b/5.rp_filter") == "2"


async def test_a_host_without_interrupts_is_refused():
    canned = Canned()
    del canned.files["/proc/interrupts"]
    with pytest.raises(HostError, match="no readable /proc/interrupts"):
        await canned.survey()
