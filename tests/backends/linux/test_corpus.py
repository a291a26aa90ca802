"""The parsers on output captured from real hosts, where that corpus stands beside the repository."""

import tarfile
from collections import Counter
from pathlib import Path

import pytest

from nictune.backends.linux import ethtool
from nictune.backends.linux.cpus import parse_topology
from nictune.backends.linux.drivers import DRIVERS, queue_of, ring_packets
from nictune.backends.linux.procfs import InterruptsParser, parse_cpus, parse_net_dev
from nictune.backends.transports.requests import Answers

CORPUS = Path(__file__).parents[4] / "shared" / "corpus"
pytestmark = pytest.mark.skipif(not CORPUS.is_dir(), reason="there is no corpus at ../shared/corpus")


def sample(name):
    return (CORPUS / "linux" / f"{name}.txt").read_text()


@pytest.mark.parametrize(
    ("driver", "name", "packets"),
    [
        ("igb", "igb-tp", 3452345),
        ("ice", "ice-25g", 258725857),
        ("iavf", "iavf-ethq", 0),
        ("i40e", "i40e-ethq", 13480677444),
        ("mlx5_core", "mlx5_core-ethq", 45327809),
        ("bnxt_en", "bnxt_en-ethq", 10418578771 + 9467129 + 295),
        ("ena", "ena-ethq", 3667424),
        ("virtio_net", "virtio_net-ethq", 10401806),
        ("vmxnet3", "vmxnet3-ethq", 143523 + 82558 + 17327),
    ],
)
def test_packets_by_ring(driver, name, packets):
    counters = ethtool.parse_statistics(sample(f"ethtool-S/{name}"))
    assert ring_packets(DRIVERS[driver], counters, "rx")[1] == packets
    assert 1 in ring_packets(DRIVERS[driver], counters, "tx")


def test_ethtool_settings():
    assert ethtool.parse_limits(sample("ethtool-l/igb-mfd")) == {"other": (1, 1), "combined": (4, 4)}
    assert ethtool.parse_limits(sample("ethtool-g/generic-na")) == {"rx": (256, 256), "tx": (256, 256)}
    assert ethtool.parse_limits(sample("ethtool-g/lo-unsupported")) == {}
    coalescing = ethtool.parse_coalesce(sample("ethtool-c/atlantic-6.15"))
    assert coalescing == {"rx-usecs": "256", "rx-frames": "0", "tx-usecs": "1022", "tx-frames": "0"}
    assert ethtool.parse_rss_table(sample("ethtool-x/azure-4rings")).spread() == "default"
    third = ethtool.parse_features(sample("ethtool-k/igb-mfd"))[2]
    assert (third.name, third.fixed, third.group) == ("tx-checksum-ipv4", True, "tx-checksumming")
    assert ethtool.parse_fields(sample("ethtool/ice-25g"))["speed"] == "10000Mb/s"


@pytest.mark.parametrize(
    ("name", "irq", "counts", "action"),
    [
        ("ena-arm64-ens5-t1", "57", (1332, 0, 0, 3384), "ens5-Tx-Rx-1"),
        ("virtio-7nics-2cpu", "26", (6922, 24099317), "virtio0-output.0"),
    ],
)
def test_interrupt_rows(name, irq, counts, action):
    rows = InterruptsParser().parse(sample(f"proc-interrupts/{name}")).rows
    assert [(row.counts, row.action) for row in rows if row.label == irq] == [(counts, action)]


def test_no_numbered_row_is_lost():
    paths = list((CORPUS / "linux" / "proc-interrupts").iterdir())
    assert paths
    for path in paths:
        text = path.read_text()
        labels = [line.partition(":")[0].strip() for line in text.splitlines()]
        parsed = [row.label for row in InterruptsParser().parse(text).rows]
        assert list(filter(str.isdecimal, parsed)) == list(filter(str.isdecimal, labels)), path.name


def test_a_large_hosts_queues():
    with tarfile.open(CORPUS / "hosts" / "ice-i40e-tg3-112cpu.tar.xz") as archive:
        member = next(member for member in archive if member.name.endswith("proc/interrupts"))
        table = InterruptsParser().parse(archive.extractfile(member).read().decode())
    ice = [row.action for row in table.rows if row.action.startswith("ice-")]
    ports = Counter(action.rpartition("-")[0] for action in ice if queue_of(DRIVERS["ice"], action))
    assert (len(table.cpus), set(ports.values())) == (112, {112})


def test_traffic_and_backlog():
    tun = parse_net_dev(sample("proc-net-dev/x86-4.15"))["tun0"]
    assert (tun.rx.packets, tun.tx.bytes, tun.tx.drops) == (251484, 120529230, 46)
    assert parse_cpus("cpu3 1 1 1 1 1 1 1", sample("softnet_stat/x86-13col-8cpu"))[3].backlog_drops == 0


@pytest.mark.parametrize(
    ("name", "cpus", "first_core"),
    [("x86_64-epyc_7451", 96, [0, 48]), ("ppc64-power7-64cpu", 64, [0, 1, 2, 3])],
)
def test_cores(name, cpus, first_core):
    files = dict(line.split(":", 1) for line in sample(f"topology/{name}").splitlines() if ":" in line)
    topology = parse_topology(Answers(files), tuple(range(cpus)))
    assert [cpu.id for cpu in topology.on_core(0)] == first_core
    assert len({cpu.core for cpu in topology.cpus}) == cpus // len(first_core)
