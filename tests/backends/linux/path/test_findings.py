"""Each stage's finding fires, is silent on a near miss, and has a legal fix where a setting is one."""

import pytest

from nictune.backends.linux.path import queries
from tests.support.observations import fixed
from tests.support.path_host import PathHost, socket_row

TRAFFIC = (
    "eth0.rx=1e5 eth0.tx=1e5 tap0.tx=1e5 Ip.InDelivers=1e5 Ip.InReceives=1e5 Tcp.InSegs=1e5 Tcp.OutSegs=1e5 "
    "Udp.InDatagrams=1e5 Tcp.PassiveOpens=1000 Tcp.ActiveOpens=2000"
)
FULL = {"netfilter/nf_conntrack_count": 65536}
# By rule: the counters that move, the steps at which it fires and does not, the stage, and the fix.
RULES = {
    "link-errors": ("eth0.errs", 2, 1, "link", {}),
    "paused": ("eth0:rx_pause_ctrl_phy", 100, 99, "link", {}),
    "port-drops": ("eth0:rx_discards_phy", 2, 1, "port", {}),
    "bus-stalls": ("eth0:outbound_pci_stalled_wr_events", 1, 0, "port", {}),
    "pauses": ("eth0:tx_pause_ctrl_phy", 10, 9, "ring", {"eth0/ring/rx": "1024"}),
    "allowance": ("eth0:pps_allowance_exceeded", 2, 1, "cloud", {}),
    "xdp-drops": ("eth0:rx_xdp_drop", 1100, 900, "xdp", {}),
    "backlog-drops": ("cpu1.backlog", 1, 0, "backlog", {"netdev_max_backlog": "4000"}),
    "unexplained": ("eth0.drop", 1100, 900, "dispatch", {}),
    "firewall": ("Ip.InReceives", 2100, 1900, "firewall", {}),
    "tc-filters": ("filter", 1100, 900, "firewall", {}),
    "nfqueue": ("nfqueue", 2, 1, "firewall", {}),
    "conntrack": ("nf_conntrack.drop", 2, 1, "conntrack", {}),
    "ip-drops": ("IpExt.InNoRoutes", 110, 90, "ip", {}),
    "reverse-path": ("TcpExt.IPReversePathFilter", 110, 90, "ip", {}),
    "reassembly": ("Ip6.ReasmFails", 1, 0, "reassembly", {"ip6frag_high_thresh": "16777216"}),
    "bad-checksums": ("Tcp.InCsumErrors", 2, 1, "checksum", {}),
    "udp-refused": ("Udp.InErrors", 1100, 900, "no-socket", {}),
    "listen-queue": ("TcpExt.ListenOverflows TcpExt.ListenDrops", 1, 0, "listen", {}),
    "syn-queue": ("TcpExt.TCPReqQFullDrop TcpExt.ListenDrops", 1, 0, "listen", {"tcp_syncookies": "1"}),
    "listen-drops": ("TcpExt.ListenDrops", 11, 9, "listen", {}),
    "tcp-memory": ("TcpExt.TCPRcvQDrop", 110, 90, "tcp-memory", {"tcp_rmem": "4096 262144 12582912"}),
    "udp-memory": ("Udp.MemErrors Udp.InErrors", 2, 1, "udp-buffer", {"udp_mem": "2000 4000 6000"}),
    "udp-buffer": (
        "Udp6.RcvbufErrors Udp6.InErrors",
        *(2, 1, "udp-buffer"),
        {"rmem_default": "8388608", "rmem_max": "8388608"},
    ),
    "retransmits": ("Tcp.RetransSegs", 2100, 1900, "retransmit", {}),
    "syn-retransmits": ("TcpExt.TCPSynRetrans", 151, 149, "retransmit", {}),
    "neighbour-table": (
        "arp_cache.table_fulls",
        2,
        1,
        "neighbour",
        {"gc_thresh2": "2048", "gc_thresh3": "4096"},
    ),
    "unresolved": ("ndisc_cache.unresolved_discards", 110, 90, "neighbour", {}),
    "qdisc": ("qdisc", 110, 90, "qdisc", {"eth0/txqueuelen": "4000"}),
    "tx-drops": ("tap0.tx_drop", 110, 90, "tx-ring", {"tap0/txqueuelen": "4000"}),
    "tx-hangs": ("eth0:tx_timeout", 1, 0, "tx-ring", {}),
    "link": ("eth0.changes", 2, 0, "link", {}),
}


def fix_of(seen, rule):
    """The keys are shortened, and each value has been found legal."""
    finding = seen.findings[rule]
    if finding.fix:
        fixed(seen.host, finding)
    return {key.rpartition(".")[2]: value for key, value in finding.fix.items()}


@pytest.mark.parametrize("rule", RULES)
async def test_a_finding_fires_alone_and_is_silent_just_below(rule):
    names, enough, too_few, stage, fix = RULES[rule]

    async def watched(step):
        sysctls = {"ipv4/tcp_syncookies": 0, "netfilter/nf_conntrack_count": 900}
        host = PathHost("ena", {"tap0": "tun"}, sysctls, qdisc="pfifo_fast")
        moves = " ".join(f"{name}={step}" for name in names.split())
        return await host.watched(f"{TRAFFIC} {moves}")

    seen = await watched(enough)
    assert {name: each.stage for name, each in seen.findings.items()} == {rule: stage}
    assert fix_of(seen, rule) == fix
    assert (await watched(too_few)).findings == {}


async def test_only_loss_above_the_nic_says_that_interrupts_are_not_the_problem():
    found = (await PathHost().watched(f"{TRAFFIC} eth0.errs=500 Udp.RcvbufErrors=500")).findings
    assert ["interrupts are not" in found[rule].why for rule in ("link-errors", "udp-buffer")] == [
        False,
        True,
    ]
    assert {each.severity for each in found.values()} == {"critical"}


async def test_years_of_stray_packets_raise_no_warning():
    strays = """
        eth0.rx=9e11 eth0.tx=9e11 eth0.errs=4000 eth0.drop=5e7 eth0.changes=60 eth0:tx_flow_control_xoff=9e4
        Ip.InReceives=8.1e11 Ip.InDelivers=8e11 Ip.InHdrErrors=9e4 Ip.ReasmFails=7000 Ip.ReasmOKs=900
        Ip6.InDiscards=3e7 Udp.InDatagrams=4e6 Udp.InCsumErrors=9000 Udp.RcvbufErrors=6000 Udp.NoPorts=8e7
        Tcp.InSegs=8e11 Tcp.OutSegs=8e11 Tcp.RetransSegs=4e9 Tcp.PassiveOpens=3e6 TcpExt.ListenOverflows=5000
        tap0.tx_drop=4e4 qdisc=2e6 arp_cache.unresolved_discards=8e4 nf_conntrack.drop=700"""
    seen = await PathHost(devices={"tap0": "tun"}).totals(strays, days=1100)
    assert {each.severity for each in seen.findings.values()} == {"note"}


@pytest.mark.parametrize(
    ("lost", "days", "severity"), [(900, 0, "note"), (5000, 30, "warning"), (5000, 90, "note")]
)
async def test_totals_warn_only_if_they_are_many_for_the_uptime(lost, days, severity):
    seen = await PathHost().totals(f"Udp.InDatagrams=1e4 Udp.RcvbufErrors={lost}", days)
    assert seen.findings["udp-buffer"].severity == severity


async def test_a_spare_port_that_once_flapped_is_a_note():
    host = PathHost()
    host.files |= {"/sys/class/net/eth0/operstate": "down"}
    assert (await host.totals("eth0.changes=40")).findings["link"].severity == "note"


@pytest.mark.parametrize("drops", [0, 50_000])
async def test_a_full_conntrack_table_is_a_warning_however_small_a_share_it_has_dropped(drops):
    seen = await PathHost(sysctls=FULL).totals(f"Ip.InDelivers=4e8 nf_conntrack.drop={drops}")
    assert seen.findings["conntrack"].severity == "warning"
    assert fix_of(seen, "conntrack") == {"nf_conntrack_max": "262144", "nf_conntrack_buckets": "65536"}


async def test_clashes_in_conntrack_get_no_larger_table():
    seen = await PathHost().totals("Ip.InDelivers=1e6 nf_conntrack.drop=5000 nf_conntrack.insert_failed=5000")
    assert fix_of(seen, "conntrack") == {} and "NAT" in seen.findings["conntrack"].remedy


@pytest.mark.parametrize(
    ("line", "rule", "key"),
    [
        ("nf_conntrack: table full, dropping packet", "conntrack", "netfilter.nf_conntrack_max"),
        ("Neighbour table overflow.", "neighbour-table", "ipv4.neigh.default.gc_thresh3"),
        ("ndisc_cache: neighbor table overflow!", "neighbour-table", "ipv6.neigh.default.gc_thresh3"),
        ("TCP: out of memory -- consider tuning tcp_mem", "tcp-memory", "ipv4.tcp_mem"),
    ],
)
async def test_a_logged_line_brings_the_fix_where_no_counter_tells(line, rule, key):
    seen = await PathHost(lacks="table_fulls drop").says(queries.KERNEL_LOG, f"[ 7.5] {line}").totals("")
    assert list(seen.findings) == [rule] and fix_of(seen, rule)
    assert f"sysctl/net.{key}" in seen.findings[rule].fix and f'"{line}"' in seen.findings[rule].evidence


async def test_other_tables_and_checksums_in_the_log_are_not_the_paths():
    host = PathHost().says(
        queries.KERNEL_LOG, "[ 1.0] mlx4: MAC table full\n[ 2.0] EEPROM has a bad checksum"
    )
    assert (await host.totals("")).findings == {}


@pytest.mark.parametrize(
    ("buffer", "keys", "words"),
    [
        (212992, ["rmem_default", "rmem_max"], "open its socket again"),
        (425984, ["rmem_max"], "open its socket again"),
        (65536, [], "SO_RCVBUF"),
        (2 << 20, [], "SO_RCVBUF"),  # it was forced past rmem_max
        (16 << 20, [], "read faster"),
    ],
)
async def test_the_cure_of_a_full_socket_depends_on_who_chose_its_size(buffer, keys, words):
    host = PathHost().sockets(queries.UDP, socket_row("UNCONN", 0, 0, 8125, buffer=buffer, drops=5000))
    seen = await host.totals("Udp.InDatagrams=1e5 Udp.RcvbufErrors=5000")
    assert list(fix_of(seen, "udp-buffer")) == keys and words in seen.findings["udp-buffer"].remedy
    assert seen.findings["udp-buffer"].title.startswith("statsd reads too slowly")


@pytest.mark.parametrize(("backlog", "fix"), [(128, {}), (4096, {"somaxconn": "16384"})])
async def test_somaxconn_is_a_fix_only_where_it_is_the_limit(backlog, fix):
    host = PathHost().sockets(queries.LISTENING, socket_row("LISTEN", 0, backlog, 80, drops=5000))
    assert fix_of(await host.totals("TcpExt.ListenOverflows=5000"), "listen-queue") == fix


@pytest.mark.parametrize(
    ("qdisc", "words"), [("fq", "flow_limit"), ("tbf", "on purpose"), ("fq_codel", "Send less")]
)
async def test_txqueuelen_is_no_fix_for_a_qdisc_with_limits_of_its_own(qdisc, words):
    finding = (await PathHost(qdisc=qdisc).watched("eth0.tx=1e4 qdisc=500")).findings["qdisc"]
    assert not finding.fix and words in finding.remedy


async def test_fragments_that_never_came_get_no_more_memory():
    assert fix_of(await PathHost().watched("Ip.ReasmFails=50 Ip.ReasmTimeout=50"), "reassembly") == {}


async def test_frames_that_are_too_long_point_at_the_mtu_and_others_at_the_cable():
    for counter, words in (("rx_length_errors", "MTU"), ("rx_crc_errors", "cable")):
        seen = await PathHost().watched(f"eth0.errs=50 eth0:{counter}=50")
        assert words in seen.findings["link-errors"].remedy


@pytest.mark.parametrize(("rate", "severity"), [(2, "note"), (50, "warning")])
async def test_short_frames_are_not_taken_for_long_ones_and_a_few_are_a_note(rate, severity):
    """igb counts each in both counters. Under QEMU, every ARP frame is one."""
    moves = f"eth0.rx=1e5 eth0.errs={rate} eth0:rx_length_errors={rate} eth0:rx_short_length_errors={rate}"
    finding = (await PathHost().watched(moves)).findings["link-errors"]
    assert finding.severity == severity and "too short" in finding.evidence and "MTU" not in finding.remedy
