"""Every driver, from its vectors and counters to queues, on hosts made of text."""

from typing import NamedTuple

import pytest

from nictune.backends.linux import ethtool
from nictune.backends.linux.drivers import DRIVERS, Counting, Driver
from nictune.backends.linux.vectors import keys_meant
from nictune.core.host.host import Direction
from tests.support.linux_counters import Counted
from tests.support.linux_text import NET, Canned, by_ring

BUS = "0000:01:00.0"


class Sample(NamedTuple):
    """A port with two rings, unless its queues say otherwise. Ring 1 took 7 packets, sent 9 and dropped 2."""

    vectors: dict  # each name, and its queue if it serves one
    counters: str = ""
    drops: str = ""  # the port's own drop counters


def paired(template, *others):
    return {template.format(0): "q0", template.format(1): "q1"} | dict.fromkeys(others)


def split(rx, tx, *others):
    named = {rx.format(0): "rx0", rx.format(1): "rx1", tx.format(0): "tx0", tx.format(1): "tx1"}
    return named | dict.fromkeys(others)


BY_QUEUE = "rx_queue_1_packets: 7\ntx_queue_1_packets: 9\nrx_queue_1_bytes: 1"
BY_CAST = "[1]: rx_ucast_packets: 5\n[1]: rx_bcast_packets: 2\n[1]: tx_mcast_packets: 9\n[1]: rx_discards: 2"
BY_DASH = "rx-1.packets: 7\ntx-1.tx_packets: 9"
SAMPLES = {
    "igb": Sample(
        paired("eth0-TxRx-{}", "eth0", "eth0-unused"),
        f"{BY_QUEUE}\nrx_queue_1_drops: 2",
        "rx_missed_errors,rx_no_buffer_count,rx_fifo_errors",
    ),
    "igc": Sample(split("eth0-rx-{}", "eth0-tx-{}", "eth0"), f"{BY_QUEUE}\nrx_queue_1_drops: 2"),
    "ixgbe": Sample(paired("eth0-TxRx-{}", "eth0"), BY_QUEUE, "rx_no_dma_resources"),
    "ixgbevf": Sample(paired("eth0-TxRx-{}", "eth0"), BY_QUEUE),
    "e1000e": Sample({"eth0-rx-0": "rx0", "eth0-tx-0": "tx0", "eth0": None}),
    "i40e": Sample(
        paired("i40e-eth0-TxRx-{}", f"i40e-{BUS}:misc", f"i40e-{BUS}:fdir-TxRx-0"), BY_DASH, "port.rx_dropped"
    ),
    "iavf": Sample(paired("iavf-eth0-TxRx-{}", f"iavf-{BUS}:mbx"), BY_DASH, "rx_discards"),
    "ice": Sample(
        paired("ice-eth0-TxRx-{}", f"ice-{BUS}:ctrl-TxRx-0", f"ice-{BUS}:ll_ts", f"irdma-{BUS}-CEQ-1"),
        BY_QUEUE,
        "rx_dropped.nic",
    ),
    "idpf": Sample(split("idpf-eth0-Rx-{}", "idpf-eth0-Tx-{}", f"idpf-{BUS}-Mailbox-0")),
    "mlx4_core": Sample(
        {"eth0-0": "rx0", "eth0-1": "rx1", f"mlx4-async@pci:{BUS}": None},
        "rx1_packets: 7\ntx1_packets: 9\nrx1_dropped: 2",
    ),
    "mlx5_core": Sample(
        paired(f"mlx5_comp{{}}@pci:{BUS}", f"mlx5_async0@pci:{BUS}", f"mlx5_comp2@pci:{BUS}"),
        "rx1_packets: 7\ntx1_packets: 9\nrx_prio1_packets: 1",
        "rx_out_of_buffer,rx_discards_phy,tx1_dropped",
    ),
    "bnxt_en": Sample(
        {"eth0-rx-0": "rx0", "eth0-rx-1": "rx1", "eth0-tx-2": "tx0", "eth0-tx-3": "tx1"},
        BY_CAST,
        "rx_total_ring_discards,rx_total_discard_pkts",
    ),
    "bnx2x": Sample(paired("eth0-fp-{}", "eth0"), BY_CAST, "rx_brb_discard"),
    "bnx2": Sample(paired("eth0-{}"), drops="rx_fw_discards"),
    "tg3": Sample({"eth0-tx-0": "tx0", "eth0-rx-1": "rx0", "eth0-rx-2": "rx1"}, drops="rx_discards"),
    "sfc": Sample(
        split("eth0-rx-{}", "eth0-tx-{}", "eth0-xdp-0"),
        "rx-1.rx_packets: 7\ntx-1.tx_packets: 9",
        "port_rx_nodesc_drops,rx_noskb_drops",
    ),
    "qede": Sample(
        paired("eth0-fp-{}", "sp-0-01:00.00"),
        "1: rcv_pkts: 7\n1_0: xmit_pkts: 8\n1_1: xmit_pkts: 1",
        "no_buff_discards",
    ),
    "qlcnic": Sample({"eth0-rx-0": "rx0", "eth0-tx-0-rx-1": "rx1"}),
    "cxgb4": Sample(
        {"eth0-Rx0": "rx0", "eth0 (queue 1)": "rx1", "eth0-FWeventq": None, "eth0-mirrorrxq0": None},
        drops="rx_bg0_frames_dropped",
    ),
    "be2net": Sample(
        paired("eth0-q{}"),
        "rxq1: rx_pkts: 7\ntxq1: tx_pkts: 9\nrxq1: rx_mcast_pkts: 1\nrxq1: rx_drops_no_frags: 2",
        "rx_drops_no_pbuf",
    ),
    "enic": Sample(split("eth0-rx-{}", "eth0-tx-{}", "eth0-err", "eth0-notify"), drops="rx_no_bufs,rx_drop"),
    "ena": Sample(
        paired("eth0-Tx-Rx-{}", f"ena-mgmnt@pci:{BUS}"),
        "queue_1_rx_cnt: 7\nqueue_1_tx_cnt: 9",
        "bw_in_allowance_exceeded,pps_allowance_exceeded",
    ),
    "gve": Sample(
        {
            f"gve-ntfy-blk{n}@pci:{BUS}": queue
            for n, queue in enumerate(["tx0", "tx1", None, "rx0", "rx1", None])
        }
        | {f"gve-mgmnt@pci:{BUS}": None},
        "rx_completed_desc[1]: 7\nrx_queue_drop_cnt[1]: 2",
    ),
    "virtio_net": Sample(
        split("virtio3-input.{}", "virtio3-output.{}", "virtio3-config"), f"{BY_QUEUE}\nrx_queue_1_drops: 2"
    ),
    "vmxnet3": Sample(
        paired("eth0-rxtx-{}", "eth0-event-2"),
        "     Tx Queue#: 1\n       ucast pkts tx: 9\n"
        "     Rx Queue#: 1\n       ucast pkts rx: 6\n       mcast pkts rx: 1\n       pkts rx OOB: 2",
        "drv dropped rx total,ring full",
    ),
    "mana": Sample(
        paired(f"mana_q{{}}@pci:{BUS}", f"mana_hwc@pci:{BUS}"),
        "rx_1_packets: 7\ntx_1_packets: 9",
        "rx_1_xdp_drop",
    ),
    "hv_netvsc": Sample({}, f"{BY_QUEUE}\nvf_rx_packets: 5", "rx_no_memory,tx_send_full"),
    "vif": Sample(split("vif0-q{}-rx", "vif0-q{}-tx")),
    "ibmvnic": Sample(
        split("ibmvnic-30000003-rx{}", "ibmvnic-30000003-tx{}", "ibmvnic-30000003"),
        "rx1_packets: 7\ntx1_batched_packets: 4\ntx1_direct_packets: 5",
        "tx1_dropped_packets",
    ),
    "hns3": Sample(paired(f"hns3-{BUS}-TxRx-{{}}", f"hclge-misc-{BUS}")),
    "nfp": Sample(paired("eth0-rxtx-{}"), "rvec_1_rx_pkts: 7\nrvec_1_tx_pkts: 9"),
    "r8169": Sample({"eth0": "q0"}, drops="rx_missed"),
}
# These drivers count no packets for a ring. All others do.
NO_PACKETS = {"e1000e", "idpf", "bnx2", "tg3", "qlcnic", "cxgb4", "enic", "gve", "vif", "hns3", "r8169"}
# Only these count a ring's drops, and under these names.
RING_DROPS = {
    "igb": "rx_queue_1_drops",
    "igc": "rx_queue_1_drops",
    "mlx4_core": "rx1_dropped",
    "bnxt_en": "[1]: rx_discards",
    "bnx2x": "[1]: rx_discards",
    "be2net": "rxq1: rx_drops_no_frags",
    "gve": "rx_queue_drop_cnt[1]",
    "virtio_net": "rx_queue_1_drops",
    "vmxnet3": "rx1: pkts rx OOB",
}
# The buses that list no IRQs in sysfs, and what they call the device.
DEVICES = {"vif": "/sys/devices/vif-0", "ibmvnic": "/sys/devices/vio/30000003", "hv_netvsc": "/sys/vmbus/f8"}


def without_msi(canned, nic, device):
    canned.files = {path: text for path, text in canned.files.items() if f"{nic}/device/msi_irqs" not in path}
    canned.links[f"{NET}/{nic}/device"] = device
    return canned


async def port(driver, actions, rings=2):
    canned = Canned().port("eth0", driver, list(actions) or ["unrelated"], rings)
    if driver in DEVICES:
        without_msi(canned, "eth0", DEVICES[driver])
    _, host = await canned.survey()
    return host.nic("eth0")


def queues(nic):
    return {queue.action: queue.name for queue in nic.queues}


@pytest.mark.parametrize("driver", DRIVERS)
async def test_vectors_become_queues(driver):
    vectors = SAMPLES[driver].vectors
    nic = await port(driver, vectors, rings=1 if driver == "r8169" else 2)
    assert queues(nic) == {action: queue for action, queue in vectors.items() if queue}


@pytest.mark.parametrize("driver", DRIVERS)
def test_packets_and_drops(driver):
    sample = SAMPLES[driver]
    counters = ethtool.parse_statistics(sample.counters)
    found = by_ring(DRIVERS[driver], counters)
    packets = [found.rx_packets, found.tx_packets]
    assert packets == ([{}, {}] if driver in NO_PACKETS else [{1: 7}, {1: 9}])
    dropped = [RING_DROPS[driver]] if driver in RING_DROPS else []
    assert found.rx_drops == ({1: 2} if dropped else {})
    assert [name for name in counters if DRIVERS[driver].counts_drops(name)] == dropped
    assert all(map(DRIVERS[driver].counts_drops, filter(None, sample.drops.split(","))))


async def test_one_entry_teaches_every_part_a_driver(monkeypatch):
    entry = Driver({"*-lane#": Direction.BOTH}, ("lane#_{}",), counting=Counting(unlisted=("lane#_starved",)))
    monkeypatch.setitem(DRIVERS, "novel", entry)
    host = Counted(eth0="novel")
    await host.read(100, {"eth0": {"lane1_rx": 0, "lane1_starved": 0}})
    frame = await host.read(101, {"eth0": {"lane1_rx": 9000, "lane1_starved": 1000}}, eth0=(9000,))
    assert (frame.packets, frame.nics["eth0"].rx.drops) == ({"eth0/rx1": 9000}, 1000)
    assert host.counters.drivers["eth0"].rx_drops == {1: 1000}
    assert "lane*_starved counts 1.00k/s" in host.findings(frame, "ring-drops")["eth0"].evidence
    assert list(filter(entry.counts_drops, frame.counters["eth0"])) == ["lane1_starved"]


@pytest.mark.parametrize(
    "name", ["missed_irqs", "rx_cache_full", "tx_retransmissions", "tx_fifo_underruns", "dropped_smbus"]
)
def test_counters_that_only_sound_like_lost_packets(name):
    assert not any(driver.counts_drops(name) for driver in DRIVERS.values())


@pytest.mark.parametrize(
    ("driver", "rings", "vectors"),
    [
        ("e1000e", 1, {"eth0": "q0"}),
        ("e1000e", 1, {"uhci_hcd:usb1, eth0": "q0"}),
        ("virtio_net", 1, {"virtio3-config": None, "virtio3-virtqueues": "q0"}),
        ("virtio_net", 2, {"virtio3-config": None, "virtio3-virtqueues": "v0"}),
        ("i40evf", 2, paired("i40evf-eth0-TxRx-{}")),
        ("igb", 2, paired("renamed0-TxRx-{}")),
        ("mlx5_core", 1, {f"mlx5_combined0@pci:{BUS}": "q0"}),
        ("mlx5_core", 2, paired("mlx5_comp{}@pci:x", "mlx5_pages_eq@pci:x", "mlx5_cmd_eq@pci:x")),
        ("mlx4_core", 2, {f"mlx4-async@pci:{BUS}": None, f"mlx4-1@{BUS}": "v0", f"mlx4-2@{BUS}": "v1"}),
        ("bnxt_en", 2, paired("eth0-TxRx-{}")),
        ("sfc", 2, paired("eth0-{}", "eth0-xdp-0")),
        ("tg3", 2, {"eth0-0": None, "eth0-txrx-1": "q0", "eth0-txrx-2": "q1"}),
        ("tg3", 2, {"enp175s0f10-tx-": "v0", "enp175s0f10-rx-": "v1"}),  # cut to 15 characters
        ("qlcnic", 2, {"eth0-rx-0": "rx0", "eth0-tx-0+rx-1": "rx1"}),
        ("vif", 1, {"eth0": "q0", "eth01": None, "eth0.5": None}),
    ],
)
async def test_other_modes_and_older_names(driver, rings, vectors):
    assert queues(await port(driver, vectors, rings)) == {name: q for name, q in vectors.items() if q}


@pytest.mark.parametrize(
    ("driver", "actions", "name", "meant"),
    [
        ("tg3", ["eth0-tx-0", "eth0-rx-1", "eth0-rx-2"], "v1", ["rx0"]),
        ("tg3", ["eth0-tx-0", "eth0-rx-1"], "v*", ["rx0", "tx0"]),
        ("mana", [f"mana_hwc@pci:{BUS}", f"mana_q0@pci:{BUS}", f"mana_q1@pci:{BUS}"], "v2", ["q1"]),
        ("tg3", ["eth0-tx-0", "eth0-rx-1"], "v7", ["v7"]),
        ("novel", ["a", "b"], "v1", ["v1"]),
    ],
)
async def test_a_vector_keeps_the_name_it_had_while_its_driver_was_unknown(driver, actions, name, meant):
    assert keys_meant(await port(driver, actions), f"{name}/cpus") == [
        f"eth0/{queue}/cpus" for queue in meant
    ]


async def test_a_key_from_before_the_driver_was_known_is_looked_up():
    platform, host = await Canned().port("eth0", "bnx2x", ["eth0", "eth0-fp-0", "eth0-fp-1"]).survey()
    assert (await platform.look_up(host, "eth0/v2/cpus"))[1] == ["eth0/q1/cpus"]


def two_ports(driver, actions):
    """eth1 is the second port of eth0's PCI function."""
    canned = Canned().port("eth0", driver, actions, rings=2).interface("eth1")
    canned.links |= {path.replace("eth0", "eth1"): target for path, target in canned.links.items()}
    shared = [path for path in canned.files if "/eth0/device/" in path or "/eth0/queues/" in path]
    canned.files |= {path.replace("eth0", "eth1"): canned.files[path] for path in shared}
    canned.files[f"{NET}/eth1/dev_port"] = "1"
    return canned


@pytest.mark.parametrize(
    ("driver", "actions", "first", "second"),
    [
        (
            "mlx4_core",
            ["mlx4-async@pci:x", *(f"mlx4-{n}@{BUS}" for n in (1, 2, 3, 4))],
            [101, 102],
            [103, 104],
        ),
        ("mlx4_core", ["mlx4-async@pci:x", "eth1-0", "eth1-1", "eth0-0", "eth0-1"], [103, 104], [101, 102]),
        ("mlx4_core", ["mlx4-async@pci:x", "old5-0", "old5-1", "old6-0", "old6-1"], [101, 102], [103, 104]),
        ("mlx4_core", ["mlx4-async@pci:x", "eth1-0", "eth1-1"], [], [101, 102]),  # eth0 is down
        ("cxgb4", ["eth0", "eth0-FWeventq", "eth0-Rx0", "eth1-Rx0", "eth1-Rx1"], [102], [103, 104]),
        ("mlx5_core", ["mlx5_comp0@pci:x", "mlx5_comp1@pci:x"], [100, 101], []),  # eth1 is a representor
    ],
)
async def test_two_interfaces_on_one_function_never_share_a_vector(driver, actions, first, second):
    _, host = await two_ports(driver, actions).survey()
    assert [[queue.irq for queue in nic.queues] for nic in host.nics] == [first, second]


async def test_a_representor_says_whose_interrupts_it_uses():
    _, host = await two_ports("mlx5_core", ["mlx5_comp0@pci:x"]).survey()
    assert host.nic("eth1").why_no_queues == "eth1 uses the interrupts of eth0."


async def test_a_nic_without_irqs_has_an_explanation_and_rps():
    canned = without_msi(Canned().port("eth0", "hv_netvsc", ["other"]), "eth0", "/sys/vmbus/f8")
    platform, host = await canned.survey()
    assert host.queues == ()
    assert "VMBus" in host.nic("eth0").why_no_queues
    (step,) = platform.plan(host, {"eth0/rx3/rps": "4-7"}).steps
    assert step.command.line == f"echo f0 > {NET}/eth0/queues/rx-3/rps_cpus"


async def test_an_unknown_drivers_vectors_can_be_pinned():
    platform, host = await Canned().port("eth0", "novel", ["novel-a", "novel-b"]).survey()
    (step,) = platform.plan(host, {"eth0/v1/cpus": "5"}).steps
    assert step.command.line == "echo 5 > /proc/irq/101/smp_affinity_list"


async def test_without_ethtool_the_queues_remain_and_the_rest_is_unknown():
    canned = Canned().port("eth0")
    del canned.files["/usr/bin/ethtool"]
    platform, host = await canned.survey()
    assert len(host.queues) == 4
    assert "eth0/ring/rx" not in host.settings
    assert host.warnings[0].startswith("ethtool is not installed")
    assert (await platform.sample(host, ["eth0"])).counters.drivers == {}
