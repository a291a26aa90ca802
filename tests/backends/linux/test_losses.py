"""A lost packet is counted once. The counts are laid out as each driver's source keeps them."""

import json

import pytest

from nictune.app.files import snapshots
from nictune.core.counters.frame import mean_frame
from nictune.core.measure.figures import figures_of, loaded_ports
from nictune.core.measure.harm import Baseline
from nictune.core.measure.snapshot import Snapshot
from tests.support.linux_counters import Counted
from tests.support.linux_text import NET
from tests.support.observations import card, judged, linux, numbers, steering, traffic

# For 1,000 packets lost at a full ring: `ethtool -S`, and the `drop` and `frame` columns.
FULL_RINGS = [
    ("igb", {"rx_missed_errors": 400, "rx_fifo_errors": 1000, "rx_queue_0_drops": 600}, 400, 0),
    ("igb", {"rx_no_buffer_count": 9000, "rx_queue_0_drops": 500, "rx_queue_1_drops": 500}, 0, 0),
    ("ixgbe", {"rx_missed_errors": 0, "rx_no_dma_resources": 1000}, 0, 0),
    ("ixgbe", {"rx_missed_errors": 300, "rx_no_dma_resources": 700}, 300, 0),
    ("i40e", {"rx_dropped": 0, "rx_missed_errors": 1000, "port.rx_discards": 5000}, 1000, 0),
    ("i40e", {"rx_dropped": 1000, "port.rx_dropped": 5000}, 1000, 0),
    ("ice", {"rx_dropped": 1000, "rx_dropped.nic": 5000}, 1000, 0),
    ("mlx5_core", {"rx_out_of_buffer": 1000, "rx_discards_phy": 5000}, 1000, 0),
    ("mlx4_core", {"rx_fifo_errors": 1000}, 0, 0),
    ("bnxt_en", {"[0]: rx_discards": 500, "[1]: rx_discards": 500, "rx_total_ring_discards": 1000}, 1000, 0),
    ("bnx2x", {"[0]: rx_discards": 1000, "rx_discards": 1000}, 0, 0),
    ("qede", {"no_buff_discards": 1000}, 0, 0),
    ("ena", {"queue_0_rx_cnt": 9000}, 0, 1000),
    ("vmxnet3", {"rx0: pkts rx OOB": 500, "rx1: pkts rx OOB": 500}, 0, 0),
    ("unheard_of", {"rx_missed_errors": 1000, "rx_fifo_errors": 1000}, 1000, 0),
]


async def one_second(host, statistics, **counts):
    await host.read(100, {name: dict.fromkeys(named, 0) for name, named in statistics.items()})
    return await host.read(101, statistics, **counts)


def drops(frame, *ports):
    return figures_of(frame, ports or ["eth0"]).get("drops")


@pytest.mark.parametrize(("driver", "statistics", "dropped", "overruns"), FULL_RINGS)
async def test_a_full_ring_is_one_figure_everywhere(driver, statistics, dropped, overruns):
    host = Counted(eth0=driver)
    calm = await one_second(Counted(eth0="ice"), {}, eth0=(10_000,))
    frame = await one_second(host, {"eth0": statistics}, eth0=(9000, dropped, overruns))
    assert drops(frame) == frame.traffic(["eth0"]).rx.drops == drops(host.totals()) == 1000
    assert "1.00k/s, 10% of what arrives" in host.findings(frame, "ring-drops")["eth0"].evidence
    (harm,) = Baseline.of([calm], ["eth0"], []).harms(frame)
    assert "to 1.00k/s" in harm.text


async def test_gve_counts_what_the_card_dropped_over_the_time_between_its_reports():
    def statistics(lost):
        return {"eth0": {"rx_dropped_pkt[0]": 7 * lost, "rx_queue_drop_cnt[0]": lost}}

    host = Counted(eth0="gve")
    frames = [await host.read(100 + n, statistics(n // 20 * 20_000), eth0=(9000 * n,)) for n in range(45)]
    assert [drops(frame) for frame in frames[1:]] == [None] * 19 + [1000] * 25
    assert "1.00k/s, 10%" in host.findings(frames[-1], "ring-drops")["eth0"].evidence


async def test_virtios_drops_in_software_are_no_full_ring():
    host = Counted(eth0="virtio_net")
    frame = await one_second(host, {"eth0": {"rx_queue_0_drops": 1000}}, eth0=(9000, 1000))
    assert (drops(frame), host.findings(frame, "ring-drops")) == (1000, {})


@pytest.mark.parametrize(
    ("missed", "dropped", "lost"),
    [
        (0, 1000, 1000),  # the port has the backlog's drops
        (0, 0, 1000),  # a veth or a VLAN has them
        (5000, 6000, 6000),
        (5000, 5000, 6000),
    ],
)
async def test_the_backlog_adds_only_what_the_port_has_not_counted(missed, dropped, lost):
    statistics = {"eth0": {"rx_missed_errors": missed}}
    frame = await one_second(Counted(eth0="ixgbe"), statistics, eth0=(9000, dropped), backlog=1000)
    assert drops(frame) == lost


@pytest.mark.parametrize(("driver", "known"), [("ixgbe", None), ("ice", 0)])
async def test_loss_that_needs_unread_counters_is_unknown(driver, known):
    assert drops(await one_second(Counted(eth0=driver), {}, eth0=(9000,))) == known


async def test_a_mean_leaves_out_the_frames_whose_loss_is_unknown():
    host = Counted(eth0="ixgbe")
    read = await one_second(host, {"eth0": {"rx_no_dma_resources": 1000}}, eth0=(9000,))
    reset = await host.read(102, {"eth0": {"rx_no_dma_resources": 0}}, eth0=(18_000,))
    assert (drops(reset), drops(mean_frame([read, reset]))) == (None, 1000)


async def azure():
    host = Counted(eth0="hv_netvsc", enP1s1="mlx5_core")
    host.canned.files[f"{NET}/eth0/lower_enP1s1"] = ""
    return host, await one_second(host, {}, eth0=(100_000,), enP1s1=(99_000, 50))


async def test_azures_pair_is_counted_once():
    host, frame = await azure()
    figures = figures_of(frame, loaded_ports(host.host, None))
    assert (figures["pps"], figures["throughput"], figures["drops"]) == (100_000, 80, 50)
    assert frame.traffic(["enP1s1"]).rx.packets == 99_000


def reopened_as_of_0_1_0(path, host, frame, **drops_listed):
    snapshots.save(path, Snapshot("old", "2026-01-01T00:00:00+00:00", host.host, (frame,)))
    assert snapshots.load(path).frames == (frame,), "today's frames are not counted again"
    saved = json.loads(path.read_text())
    del saved["frames"][0]["ring_losses_counted"]
    for name, rates in saved["frames"][0]["nics"].items():
        rx = rates["rx"] | {"drops": drops_listed.get(name, rates["rx"]["drops"])}
        saved["frames"][0]["nics"][name] = {"rx": rx, "tx": rates["tx"]}
    path.write_text(json.dumps(saved))
    return snapshots.load(path).figures()


async def test_a_snapshot_of_0_1_0_is_counted_afresh(tmp_path):
    host = Counted(eth0="ixgbe")
    statistics = {"eth0": {"rx_missed_errors": 0, "rx_no_dma_resources": 700}}
    frame = await one_second(host, statistics, eth0=(9000, 200), backlog=200)
    assert reopened_as_of_0_1_0(tmp_path / "old.json", host, frame, eth0=200)["drops"] == 900
    assert reopened_as_of_0_1_0(tmp_path / "old.json", *await azure())["pps"] == 100_000


async def test_the_totals_of_intels_rx_dropped():
    host, totals = Counted(old="i40e", new="ice"), (400_000_000, 12_000_000)
    statistics = {
        "old": {"rx_dropped": 12_000_000, "port.rx_dropped": 0},
        "new": {"rx_dropped": 12_000_000, "rx_dropped.nic": 0},
    }
    await host.read(100, statistics, old=totals, new=totals)
    found = host.findings(host.totals(), "ring-drops")
    for name in statistics:
        assert "12.0M since boot, 2.9%" in found[name].evidence
        assert found[name].fix == {f"{name}/ring/rx": "1024"}


@pytest.mark.parametrize("listed", [0, 8_000_000])
async def test_the_totals_of_vmxnet3_are_the_sum_over_its_queues(listed):
    host = Counted(eth0="vmxnet3")
    lines = [line for n in range(4) for line in (f"Rx Queue#: {n}", "  pkts rx OOB: 2000000")]
    await host.read(100, {"eth0": lines}, eth0=(400_000_000, listed))
    assert "8.00M since boot, 2%" in host.findings(host.totals(), "ring-drops")["eth0"].evidence
    assert drops(host.totals()) == 8_000_000


async def test_the_first_ice_drivers_count_packets_by_queue():
    frame = await one_second(Counted(eth0="ice"), {"eth0": {"rx-queue-1.rx_packets": 70}}, eth0=(70,))
    assert frame.packets == {"eth0/rx1": 70}


def test_a_card_without_combined_channels_gets_more_queues_before_rps():
    host = steering(linux(card(queues=1, driver="gve"), pins=(1,)), {"eth0/rx0/rps": "none"})
    host = numbers(numbers(host, {"eth0/channels/rx": "1"}, most=8), {"eth0/channels/tx": "1"}, most=2)
    found = judged(host, traffic(host, [400_000], {1: 95}))
    assert list(found) == ["few-queues"]
    assert found["few-queues"].fix.items() >= {("eth0/channels/rx", "3"), ("eth0/channels/tx", "2")}
