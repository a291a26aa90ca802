"""Each lost packet is counted once, at its own stage. The counters move as the kernel's source has it."""

import pytest

from nictune.backends.linux.ethtool import parse_statistics
from tests.support.corpus import needs_corpus, sample
from tests.support.path_host import PathHost

DEVICES = {"tap0": "tun", "veth0": "veth", "vxlan0": "vxlan"}


@pytest.mark.parametrize(
    ("driver", "moves", "lost"),
    [
        ("igb", "eth0.errs=90 eth0.frame=90", {"link": 90}),
        ("bnxt_en", "eth0.frame=90", {"link": 90}),
        (
            "bnx2x",
            "eth0.errs=97 eth0.frame=17 eth0.fifo=80 eth0:rx_discards=80 eth0:rx_brb_discard=10 "
            "eth0:rx_crc_errors=7",
            {"link": 7, "port": 10, "ring": 80},
        ),
        ("bnx2", "eth0.errs=9 eth0:rx_ftq_discards=4 eth0:rx_discards=5 eth0:rx_fw_discards=0", {"port": 9}),
        ("tg3", "eth0.drop=9 eth0:rx_discards=9", {"ring": 9}),
        ("i40e", "eth0:port.rx_discards=9", {"port": 9}),
        ("i40e", "eth0:port.rx_dropped=9 eth0:rx_dropped=4 eth0.drop=4", {"port": 9, "ring": 4}),
        ("mlx5_core", "eth0:rx_discards_phy=9 eth0:rx_out_of_buffer=4 eth0.drop=4", {"port": 9, "ring": 4}),
        ("sfc", "eth0:port_rx_overflow=9 eth0:rx_overflow=9", {"port": 9}),
        ("be2net", "eth0:rx_drops_no_pbuf=9", {"port": 9}),
        ("qede", "eth0:brb_discards=9", {"port": 9}),
        ("e1000", "eth0:rx_no_buffer_count=500 eth0:rx_missed_errors=9 eth0.drop=9", {"ring": 9}),
        ("igb", "cpu1.backlog=90 eth0.drop=90", {"backlog": 90}),
        ("igb", "cpu1.backlog=90 veth0.drop=90 veth0.tx_drop=90", {"backlog": 90}),
        ("igb", "cpu1.backlog=90 eth0.drop=90 tap0.tx_drop=40", {"backlog": 90, "tx-ring": 40}),
        ("igb", "veth0.tx_drop=40 vxlan0.tx_errs=2", {"tx-ring": 42}),
        ("igb", "qdisc=90 vxlan0.tx_drop=90 Udp.SndbufErrors=90", {"qdisc": 90}),
        ("igb", "Ip6.InReceives=90 nf_conntrack.drop=90", {"conntrack": 90}),
        ("igb", "Ip.InReceives=90 nfqueue=90", {"firewall": 90}),
        ("igb", "TcpExt.ListenDrops=90 TcpExt.ListenOverflows=80 TcpExt.TCPReqQFullDrop=10", {"listen": 90}),
        ("igb", "TcpExt.RcvPruned=90 TcpExt.TCPRcvQDrop=90", {"tcp-memory": 90}),
        (
            "igb",
            "Udp.InErrors=90 Udp.RcvbufErrors=80 Udp.InCsumErrors=10 Udp6.InErrors=5 Udp6.RcvbufErrors=5",
            {"checksum": 10, "udp-buffer": 85},
        ),
    ],
)
async def test_a_loss_is_at_one_stage_and_nowhere_else(driver, moves, lost):
    seen = await PathHost(driver, DEVICES).totals(moves)
    assert seen.counts() == lost
    assert seen.counts("pressure", "policy", "harmless") == {}


async def test_enas_xdp_drops_are_not_also_unexplained():
    seen = await PathHost("ena").totals(
        "eth0:queue_0_rx_xdp_drop=60 eth0:queue_1_rx_xdp_drop=30 eth0.drop=90"
    )
    assert seen.counts("policy", "harmless", "loss") == {"xdp": 90}


async def test_ipv6_that_is_switched_off_loses_nothing():
    seen = await PathHost().watched("Ip6.InReceives=500 Ip6.InDiscards=500")
    assert (seen.counts("loss", "policy"), seen.counts("harmless")) == ({}, {"ip": 500})


async def test_a_share_is_of_all_that_came_where_the_nic_has_counted_the_lost_too():
    seen = await PathHost().watched("eth0.rx=1000 eth0.drop=500 cpu0.backlog=500")
    assert seen.path.at("backlog").amounts[0].share == 0.5


@pytest.mark.parametrize(
    ("lacks", "moves", "lost"),
    [
        ("InCsumErrors MemErrors", "Udp.InErrors=90 Udp.RcvbufErrors=10", {"udp-buffer": 90}),
        ("InCsumErrors MemErrors RcvbufErrors", "Udp.InErrors=90", {"udp-buffer": 90}),
        ("TCPRcvQDrop", "TcpExt.RcvPruned=90 TcpExt.TCPOFODrop=30", {"tcp-memory": 90}),
    ],
)
async def test_an_old_kernels_loss_is_found_in_its_fewer_columns(lacks, moves, lost):
    seen = await PathHost(lacks=lacks).watched(moves)
    assert (seen.counts(), seen.counts("harmless")) == (lost, {})


ORDINARY = {
    "delivered": "Ip.InReceives=900 Ip.InDelivers=900 Ip6.InReceives=900 Ip6.InDelivers=900",
    "forwarded": "Ip.InReceives=900 Ip.ForwDatagrams=900 Ip6.InReceives=900 Ip6.OutForwDatagrams=900",
    "fragments": "Ip.InReceives=900 Ip.ReasmReqds=900 Ip.ReasmOKs=300 Ip.InDelivers=300",
    "bridged fragments": "Ip.ReasmReqds=900 Ip.ReasmOKs=300 Ip.InReceives=5 Ip.InDelivers=5",
    "multicast of others": "Ip.InReceives=900 eth0.multicast=900",
    "IPv6 multicast of others": "Ip6.InReceives=900 Ip6.InMcastPkts=900",
}


@pytest.mark.parametrize("moves", ORDINARY.values(), ids=ORDINARY)
async def test_ordinary_traffic_is_not_taken_for_the_firewalls_drops(moves):
    seen = await PathHost().watched(moves)
    assert seen.counts("policy") == {} and "firewall" in seen.path.unchecked


async def test_the_firewalls_drops_are_inferred_only_where_nothing_else_can_look_the_same():
    moves = "Ip.InReceives=900 Ip.InDelivers=800 Ip6.InReceives=900 Ip6.InDelivers=300"
    assert (await PathHost().watched(moves)).counts("policy") == {"firewall": 700}
    reassembles_ipv6 = PathHost(sysctls={"netfilter/nf_conntrack_count": 12})
    assert (await reassembles_ipv6.watched(moves)).counts("policy") == {"firewall": 100}
    for host in (PathHost(sysctls={"ipv4/vs/conntrack": 0}), PathHost(lacks="InDelivers")):
        assert (await host.watched(moves)).counts("policy") == {}


@pytest.mark.parametrize("damage", [lambda _: "", lambda text: text[:14], lambda text: "new columns\n1 2"])
@pytest.mark.parametrize(
    ("file", "stages"),
    [
        ("snmp", {"ip", "reassembly", "checksum", "no-socket", "udp-buffer", "retransmit"}),
        ("netstat", {"listen", "tcp-memory"}),
        ("softnet_stat", {"backlog"}),
        ("stat/nf_conntrack", {"conntrack"}),
        ("dev", {"link", "dispatch", "tx-ring"}),
    ],
)
async def test_a_damaged_file_leaves_its_stages_unchecked(file, stages, damage):
    whole, host = await PathHost().totals(""), PathHost()
    await host.read(1)
    host.damage[f"/proc/net/{file}"] = damage
    assert set((await host.totals("")).path.unchecked) - set(whole.path.unchecked) == stages


async def test_ipv6_counters_that_are_cut_short_are_said_to_be_missing():
    host = PathHost()
    host.damage["/proc/net/snmp6"] = lambda text: text[:300]
    assert "IPv6's counters" in (await host.watched("")).frame.unread


async def test_a_counter_that_goes_backwards_is_unknown():
    host = PathHost()
    host.counts["TcpExt.ListenOverflows"] = 900
    seen = await host.watched("TcpExt.ListenOverflows=-800")
    assert "listen" in seen.path.unchecked and seen.counts() == {}


_PAUSES = "link/pressure/paused ring/pressure/pauses"
_PORT, _HANGS, _XDP = "port/loss/buffer", "tx-ring/pressure/hangs", "xdp/policy/dropped"


@needs_corpus
@pytest.mark.parametrize(
    ("name", "driver", "keys"),
    [
        ("bnx2-ethq", "bnx2", f"{_PAUSES} {_PORT} {_PORT}"),
        ("bnx2x-ethq", "bnx2x", f"{_PAUSES} {_PORT} {_PORT}"),
        ("be2net-ethq", "be2net", f"{_PAUSES} {_PORT} {_PORT} {_PORT}"),
        ("bnxt_en-ethq", "bnxt_en", _PAUSES),
        ("e1000e-ethq", "e1000e", f"{_PAUSES} {_HANGS}"),
        ("ena-ethq", "ena", _HANGS),
        ("i40e-ethq", "i40e", f"{_PAUSES} {_PORT} {_HANGS}"),
        ("ice-25g", "ice", f"{_PAUSES} {_PORT} {_HANGS}"),
        ("igb-tp", "igb", f"{_PAUSES} {_HANGS}"),
        ("mlx5_core-ethq", "mlx5_core", f"{_PAUSES} {_PORT} {_XDP} port/pressure/bus"),
        ("sfc-ethq", "sfc", f"{_PAUSES} {_PORT} {_XDP}"),
        ("tg3-ethq", "tg3", _PAUSES),
        ("r8169-ethq", "r8169", ""),
    ],
)
async def test_the_patterns_take_just_the_right_names_of_published_outputs(name, driver, keys):
    """Each counter is set to 1, so a count is the number of names that its pattern took."""
    host = PathHost(driver)
    host.counts.update(f"eth0:{each}" for each in parse_statistics(sample(f"ethtool-S/{name}")))
    events = (await host.totals("")).frame.events
    taken = [key for key, counts in events.items() for _ in range(int(counts.get("eth0", 0)))]
    assert sorted(k for k in taken if k not in ("ring/loss/full", "link/loss/errors")) == sorted(keys.split())
