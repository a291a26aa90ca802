"""Loss along the path, read from the kernel's formats without nictune's parsers."""

import re
from collections import Counter

import pytest
from msgspec.structs import replace

from nictune.backends.linux.path import queries
from nictune.backends.scenarios import objections
from nictune.backends.sim import demo_names
from nictune.backends.sim.faults import FAULTS
from nictune.backends.sim.scenario import Fault, TrafficSpec, load_scenario
from nictune.backends.transports.requests import Read
from nictune.core.change.command import Run

RATE = 50_000
TCP = TrafficSpec("eth0", RATE, 500, 200, 300)
UDP = replace(TCP, protocol="udp")
FRAGMENTED = replace(UDP, request=4000)
FORWARDED = replace(UDP, forward="eth0")
NET_DEV = "rx_bytes rx_packets rx_errs rx_drop rx_fifo rx_frame - - tx_bytes tx_packets tx_errs tx_drop"
BALANCED = (
    "Ip.InDelivers Ip.ForwDatagrams Ip.ReasmReqds Ip.InHdrErrors Ip.InAddrErrors Ip.InDiscards "
    "IpExt.InNoRoutes TcpExt.IPReversePathFilter nf_conntrack.drop"
)


@pytest.fixture
def faulty(open_demo, monkeypatch):
    async def opened(*faults, traffic=(TCP,), driver="ixgbe"):
        base = load_scenario("sockets")
        nics = (replace(base.nics[0], driver=driver),)
        scenario = replace(base, faults=faults, traffic=traffic, nics=nics)
        assert list(objections(scenario)) == []
        monkeypatch.setattr(demo_names, "load_scenario", lambda _: scenario)
        return await open_demo("faulty@exact")

    return opened


async def text(demo, path):
    return (await demo.transport.ask([Read(path)])).files[path]


async def output(demo, query):
    reply = (await demo.transport.ask([query])).replies[query]
    assert reply.ok, reply.output
    return reply.output


async def counts(demo):
    found, nic = Counter(), demo.host.nics[0].name
    for path in ("/proc/net/snmp", "/proc/net/netstat"):
        rows = [line.split() for line in (await text(demo, path)).splitlines()]
        for (group, *names), (_, *values) in zip(rows[::2], rows[1::2], strict=True):
            found.update({f"{group[:-1]}.{n}": int(v) for n, v in zip(names, values, strict=True)})
    for table in ("nf_conntrack", "arp_cache", "ndisc_cache"):
        names, *rows = map(str.split, (await text(demo, f"/proc/net/stat/{table}")).splitlines())
        for row in rows:
            found.update({f"{table}.{n}": int(v, 16) for n, v in zip(names[1:], row[1:], strict=True)})
    columns = re.search(rf"{nic}:(.*)", await text(demo, "/proc/net/dev"))[1].split()
    found.update({f"dev.{n}": int(v) for n, v in zip(NET_DEV.split(), columns, strict=False)})
    driver = await output(demo, Run(("ethtool", "-S", nic)))
    found.update({f"driver.{n}": int(v) for n, v in re.findall(r"(\S+): (\d+)", driver)})
    qdiscs = await output(demo, queries.QDISCS)
    for place, dropped in re.findall(rf"dev {nic} (root|parent) .*\n.*dropped (\d+)", qdiscs):
        found[f"tc.{place}"] += int(dropped)
    for which in (queries.UDP, queries.LISTENING):
        listing = await output(demo, queries.sockets(which))
        found["ss.drops"] += sum(map(int, re.findall(r",d(\d+)\)", listing)))
    found["firewall"] = found["Ip.InReceives"] + found["Ip.ReasmOKs"]
    found["firewall"] -= sum(found[name] for name in BALANCED.split())
    return found


async def moved(demo, seconds=1):
    before = await counts(demo)
    await demo.sleep(seconds)
    return await counts(demo) - before


def troubles(found):
    usual = (
        r"packets|bytes|InReceives|InDelivers|ForwDatagrams|OutRequests|(In|Out)(Segs|Datagrams)|Reasm[RO]"
    )
    return {name: count for name, count in found.items() if not re.search(usual, name)}


@pytest.mark.parametrize(
    ("traffic", "expected"),
    [
        (TCP, {"Tcp.InSegs": 1, "Tcp.OutSegs": 1, "Ip.InDelivers": 1, "Udp.InDatagrams": 0}),
        (UDP, {"Udp.InDatagrams": 1, "Udp.OutDatagrams": 1, "Ip.ReasmReqds": 0, "Tcp.InSegs": 0}),
        (FRAGMENTED, {"Ip.InReceives": 3, "Ip.ReasmReqds": 3, "Ip.ReasmOKs": 1, "Udp.InDatagrams": 1}),
        (FORWARDED, {"Ip.ForwDatagrams": 1, "Ip.InDelivers": 0, "Ip.OutRequests": 0}),
    ],
)
async def test_a_healthy_host_counts_its_traffic_and_loses_nothing(faulty, traffic, expected):
    found = await moved(await faulty(traffic=(traffic,)))
    assert {name: round(found[name] / RATE, 3) for name in expected} == expected
    assert found["Ip.InReceives"] == pytest.approx(found["dev.rx_packets"], abs=2)
    assert troubles(found) == {}


async def test_the_sums_of_ip_hold_to_the_packet(faulty):
    traffic = tuple(replace(each, rate=1234.567) for each in (TCP, FRAGMENTED, FORWARDED))
    faults = Fault("ip", 0.013), Fault("conntrack", 0.1, 300_000), Fault("reassembly", 0.07, 5_000_000)
    demo = await faulty(*faults, Fault("checksum", 0.03), traffic=traffic)
    for _ in range(12):
        await demo.sleep(0.37)
        assert (await counts(demo))["firewall"] == 0


# Each loses a tenth. With `needs`, the host has half of it.
LOSSES = [
    (
        Fault("link", 0.1, nic="eth0"),
        TCP,
        "dev.rx_errs dev.rx_frame driver.rx_errors driver.rx_crc_errors",
        "",
    ),
    (Fault("port", 0.1, nic="eth0"), TCP, "driver.rx_discards_phy", ""),
    (Fault("xdp", 0.1, nic="eth0"), TCP, "driver.rx_xdp_drop", ""),
    (Fault("firewall", 0.1), FORWARDED, "firewall", ""),
    (Fault("conntrack", 0.2, 524_288), TCP, "nf_conntrack.drop", "net.netfilter.nf_conntrack_max=524288"),
    (Fault("ip", 0.1), TCP, "Ip.InHdrErrors", ""),
    (Fault("reassembly", 0.2, 8 << 20), FRAGMENTED, "Ip.ReasmFails", "net.ipv4.ipfrag_high_thresh=8388608"),
    (Fault("checksum", 0.1), TCP, "Tcp.InErrs Tcp.InCsumErrors", ""),
    (Fault("checksum", 0.1), FRAGMENTED, "Udp.InErrors Udp.InCsumErrors", ""),
    (
        Fault("listen", 0.2, 8192, port=80),
        TCP,
        "TcpExt.ListenOverflows TcpExt.ListenDrops ss.drops",
        "net.core.somaxconn=8192",
    ),
    (
        Fault("tcp-memory", 0.2, 1_524_000),
        TCP,
        "TcpExt.TCPRcvQDrop TcpExt.RcvPruned TcpExt.PruneCalled",
        "'net.ipv4.tcp_mem=762000 1016000 1524000'",
    ),
    (
        Fault("udp-buffer", 0.2, 425_984, port=53),
        UDP,
        "Udp.InErrors Udp.RcvbufErrors ss.drops",
        "net.core.rmem_default=425984",
    ),
    (
        Fault("neighbour", 0.2, 2048),
        FORWARDED,
        "arp_cache.table_fulls arp_cache.forced_gc_runs",
        "net.ipv4.neigh.default.gc_thresh3=2048",
    ),
    (Fault("qdisc", 0.2, 2000, "eth0"), TCP, "tc.root tc.parent", "ip link set dev eth0 txqueuelen 2000"),
    (Fault("qdisc", 0.1, nic="eth0"), UDP, "tc.root Ip.OutDiscards Udp.SndbufErrors", ""),
    (Fault("tx-ring", 0.1, nic="eth0"), TCP, "dev.tx_drop driver.tx_dropped", ""),
    (Fault("retransmit", 0.1), TCP, "Tcp.RetransSegs TcpExt.TCPFastRetrans", ""),
]


def test_every_stage_is_tried():
    assert {fault.stage for fault, *_ in LOSSES} == set(FAULTS)


@pytest.mark.parametrize(("fault", "traffic", "names", "cure"), LOSSES, ids=[row[0].stage for row in LOSSES])
async def test_a_fault_raises_only_its_counters_until_it_is_cured(faulty, fault, traffic, names, cure):
    demo = await faulty(fault, traffic=(traffic,), driver="mlx5_core")
    found, lost = await moved(demo), RATE / 10 * (3 if fault.stage == "reassembly" else 1)
    assert troubles(found) == pytest.approx(dict.fromkeys(names.split(), lost), abs=2)
    assert found["dev.tx_packets"] == pytest.approx(RATE * (1 if fault.stage == "retransmit" else 0.9), abs=2)
    if cure:
        assert (await demo.run(cure if cure.startswith("ip ") else f"sysctl -w {cure}")).ok
        assert troubles(await moved(demo)) == {}


async def test_a_packet_is_lost_only_at_the_first_fault_that_it_meets(faulty):
    found = await moved(await faulty(Fault("checksum", 0.5), Fault("link", 0.5, nic="eth0")))
    assert [round(found[name] / RATE, 3) for name in ("dev.rx_errs", "Tcp.InErrs")] == [0.5, 0.25]


async def test_a_port_that_counts_no_discards_sends_pauses(faulty):
    found = await moved(await faulty(Fault("port", 0.1, nic="eth0")))
    assert troubles(found) == pytest.approx({"driver.tx_flow_control_xoff": RATE / 10}, abs=1)


async def test_no_setting_cures_a_programs_own_backlog(faulty):
    demo = await faulty(Fault("listen", 0.2, 256, port=80, backlog=128))
    await demo.run("sysctl -w net.core.somaxconn=65535")
    assert (await moved(demo))["TcpExt.ListenOverflows"] == pytest.approx(RATE / 10, abs=1)
    listing = await output(demo, queries.sockets(queries.LISTENING, named=True))
    assert re.search(r'LISTEN +129 +128 +0.0.0.0:80 +0.0.0.0:\* +users:\(\("statsd",pid=912,', listing)


async def test_a_full_table_shows_its_entries_and_is_logged(faulty):
    demo = await faulty(Fault("conntrack", 0.2, 300_000))
    count = "/proc/sys/net/netfilter/nf_conntrack_count"
    assert await text(demo, count) == "262144"
    assert "table full, dropping packet" in await output(demo, queries.KERNEL_LOG)
    await demo.run("sysctl -w net.netfilter.nf_conntrack_max=0")
    assert (await text(demo, count), await output(demo, queries.KERNEL_LOG)) == ("300000", "")


async def test_a_flapping_link_carries_nothing_while_it_is_down(faulty):
    demo = await faulty(Fault("link", nic="eth0", every=10))

    async def link():
        return [await text(demo, f"/sys/class/net/eth0/{name}") for name in ("operstate", "carrier_changes")]

    assert (await moved(demo, 29))["dev.rx_packets"] == pytest.approx(25.5 * RATE, rel=0.002)
    assert await link() == ["down", "5"]
    await demo.sleep(1_000_003)  # it must not take a step for each flap
    assert await link() == ["up", "200006"]
    assert (await moved(demo))["dev.rx_packets"] == pytest.approx(RATE, abs=2)


@pytest.mark.parametrize(("test", "slowed"), [("TCP_CRR", True), ("TCP_RR", False)])
async def test_a_full_listen_queue_slows_only_a_load_that_connects(faulty, test, slowed):
    demo = await faulty(Fault("listen", 0.1, 8192, port=80))
    before = (await demo.load(test=test)).clients[0].rate
    await demo.run("sysctl -w net.core.somaxconn=8192")
    assert ((await demo.load(test=test)).clients[0].rate > 1.2 * before) == slowed


async def test_statsd_loses_three_percent_until_its_buffer_is_raised(open_demo):
    demo = await open_demo("sockets@exact")

    async def socket():
        listing = await output(demo, queries.sockets(queries.UDP, named=True))
        return re.search(r':8125 .*"statsd",pid=912.*\n\t skmem:\(r\d+,rb(\d+),.*,d(\d+)\)', listing).groups()

    async def load_loss():
        result = await demo.load((1,), tool="iperf3", test="UDP_STREAM", size=512, rate=50_000)
        return result.clients[0].loss

    found = await moved(demo, 5)
    assert set(troubles(found)) == {"Udp.InErrors", "Udp.RcvbufErrors", "ss.drops"}
    assert found["Udp.RcvbufErrors"] / found["dev.rx_packets"] == pytest.approx(0.03, abs=0.001)
    assert await load_loss() == pytest.approx(3, abs=0.1)
    assert await socket() == ("212992", str((await counts(demo))["Udp.RcvbufErrors"]))
    await demo.apply({"sysctl/net.core.rmem_default": "425984"})
    assert troubles(await moved(demo)) == {}
    assert (await socket(), await load_loss()) == (("425984", "0"), 0)


async def test_every_process_is_in_one_namespace(server):
    inodes, paths = zip(*map(str.split, (await output(server, queries.NAMESPACES)).splitlines()), strict=True)
    assert len(set(inodes)) == 1
    assert {f"/proc/{process}/net/snmp" for process in ("self", 1, 2140)} < set(paths)


async def test_the_queue_length_is_one_setting_that_lasts(server, open_demo):
    path = "/sys/class/net/eth2/tx_queue_len"
    assert await text(server, path) == "1000"
    assert (await server.run("ip link set dev eth2 txqueuelen 5000")).ok
    assert (await server.run("ip link set dev eth2 txqueuelen -1")).status == 255
    again = await open_demo("server")
    assert await text(again, path) == "5000"
    assert (await again.run(f"echo 70 > {path}")).ok
    assert "qlen 70\\" in await output(again, Run(("ip", "-d", "-o", "link", "show")))
