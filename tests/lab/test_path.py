"""Loss that is caused at each stage of a real kernel, seen on the console's first screen.

Every count is checked by another route than the counter that nictune reads.
"""

import asyncio
import json
import re
import socket
import struct
import time
from contextlib import ExitStack, suppress

import pytest

from nictune.app.ui.path_view import path_view
from nictune.core.findings.finding import Severity
from nictune.core.path.report import total_of
from nictune.core.path.stages import CountKind
from nictune.widgets.findings import FindingStrip
from tests.lab.cli import nictune
from tests.lab.hosts import wait_for
from tests.lab.test_console import on
from tests.support.console import console
from tests.support.scale import SCALE

pytestmark = pytest.mark.lab

GUEST, LAB, PORT = "198.18.2.2", "198.18.2.1", 9999
SECONDS = 12  # for which a fault lasts
BIND = f"""use Socket; socket S, AF_INET, {{}}, 0; setsockopt S, SOL_SOCKET, SO_REUSEADDR, 1;
    bind S, pack_sockaddr_in({PORT}, INADDR_ANY) or die;"""
UDP, TCP = BIND.format("SOCK_DGRAM"), BIND.format("SOCK_STREAM") + "listen S, 1000; fcntl S, 4, 2048;"
READER = UDP + "for (1..2000) { 1 while defined recv S, $_, 99, MSG_DONTWAIT; select $u, $u, $u, 0.4 }"


def sender(address, bursts, each, pause):
    """It prints how many it has sent."""
    return f"""use Socket; socket S, AF_INET, SOCK_DGRAM, 0;
        $to = pack_sockaddr_in({PORT}, inet_aton("{address}"));
        for (1..{bursts}) {{ send S, "x" x 200, MSG_DONTWAIT, $to for 1..{each}; select $u, $u, $u, {pause} }}
        print {bursts * each}"""


def perl(guest, program, name="perl", before=""):
    """The program runs until the test ends, and its pid is returned."""
    guest.afterwards(f"rm -f /tmp/{name}")
    guest.sh(f"ln -sf /usr/bin/perl /tmp/{name}")
    pid = guest.sh(f"{before} /tmp/{name} -e '{program}' >/tmp/{name}.out 2>&1 & echo $!")
    guest.afterwards(f"kill {pid}; rm -f /tmp/{name}.out")
    return pid


def paced(send, each, pause, seconds=SECONDS):
    """The number of calls is returned."""
    for _ in range(bursts := round(seconds / pause)):
        for _ in range(each):
            send()
        time.sleep(pause)
    return bursts * each


def datagrams(each=20, pause=0.02, seconds=SECONDS):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as out:
        return paced(lambda: out.sendto(b"x" * 64, (GUEST, PORT)), each, pause, seconds)


def socket_drops(guest, pid="self"):
    return int(
        wait_for(lambda: guest.sh(f"awk '/:{PORT:04X} / {{print $NF}}' /proc/{pid}/net/udp"), "the socket")
    )


def rule_counts(guest):
    return [int(count) for count in re.findall(r"packets ([0-9]+)", guest.sh("nft list table ip fault"))]


def nft(guest, chains):
    guest.afterwards("nft delete table ip fault")
    guest.sh(f"nft -f - <<EOF\ntable ip fault {{\n{chains}\n}}\nEOF")


class Fault:
    """`cause` loses packets, and returns how many by its own count."""

    names = ()  # what the first screen must say besides the stage
    cured = False  # whether its finding has a fix

    def __init__(self, guest):
        self.guest = guest

    def restart(self):
        pass


class UdpBuffer(Fault):
    stage, names, cured = "udp-buffer", (f":{PORT} statsd (pid",), True

    def __init__(self, guest):
        self.guest, self.pid = guest, None
        self.restart()

    def restart(self):
        self.guest.sh(f"kill {self.pid}; sleep 1" if self.pid else ":")
        self.pid = perl(self.guest, READER, "statsd")
        socket_drops(self.guest)

    def cause(self):
        datagrams()
        return socket_drops(self.guest)


class Listen(Fault):
    stage, names, cured = "listen", (f":{PORT} httpd (pid", "backlog 4"), True

    def __init__(self, guest):
        self.guest, self.pid = guest, None
        guest.sh("sysctl -w net.core.somaxconn=4")
        self.restart()

    def restart(self):
        self.guest.sh(f"kill {self.pid}; sleep 1" if self.pid else ":")
        self.pid = perl(self.guest, TCP + "for (1..600) { close C while accept C, S; sleep 1 }", "httpd")
        wait_for(lambda: self.guest.sh(f"ss -Hltn sport {PORT}"), "the listener")

    def cause(self):
        def connect():
            with socket.socket() as client, suppress(OSError):
                client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                client.settimeout(0.02)
                client.connect((GUEST, PORT))

        deadline = time.monotonic() + SECONDS
        while time.monotonic() < deadline:
            paced(connect, 1, 0.01, 0.1)
        return int(re.search(r",d([0-9]+)", self.guest.sh(f"sleep 1; ss -ltnm sport {PORT}"))[1])


class Qdisc(Fault):
    stage, names = "qdisc", ("eth2 tbf rate 200Kbit",)

    def __init__(self, guest):
        self.guest = guest
        guest.afterwards("tc qdisc del dev eth2 root")
        guest.sh(f"ping -c1 {LAB}; tc qdisc add dev eth2 root tbf rate 200kbit burst 2k limit 3k")

    def cause(self):
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sink:
            sink.setsockopt(socket.SOL_SOCKET, 33, 1 << 24)  # SO_RCVBUFFORCE
            sink.bind((LAB, PORT))
            missing = int(self.guest.sh(f"perl -e '{sender(LAB, 10 * SECONDS, 50, 0.1)}'; sleep 1"))
            with suppress(BlockingIOError):
                while sink.recv(300, socket.MSG_DONTWAIT):
                    missing -= 1
        return missing


class Backlog(Fault):
    stage, cured = "backlog", True

    def __init__(self, guest):
        self.guest = guest
        guest.afterwards("ethtool -C eth2 rx-usecs 3")
        guest.sh("""
            ethtool -C eth2 rx-usecs 200; sysctl -w net.core.netdev_max_backlog=2
            for mask in /sys/class/net/eth2/queues/rx-*/rps_cpus; do echo 2 > $mask; done""")

    def cause(self):
        dropped = "cat /sys/class/net/eth2/statistics/rx_dropped"
        before = int(self.guest.sh(dropped))
        datagrams(60, 0.1)
        return int(self.guest.sh(dropped)) - before


class Conntrack(Fault):
    """Only connections that are established cannot be evicted."""

    stage, cured = "conntrack", True

    def __init__(self, guest):
        self.guest = guest
        nft(
            guest,
            f"""chain before {{ type filter hook prerouting priority -300
                iifname != eth2 notrack; udp dport {PORT} counter; }}
            chain after {{ type filter hook prerouting priority -150
                udp dport {PORT} counter ct state new; }}
            chain out {{ type filter hook output priority -300; oifname != eth2 notrack; }}""",
        )
        limit = "net.netfilter.nf_conntrack_max"
        guest.afterwards(f"sysctl -w {limit}={guest.sh(f'sysctl -n {limit}')}")
        perl(guest, TCP + "sleep 600")
        wait_for(lambda: guest.sh(f"ss -Hltn sport {PORT}"), "the listener")
        self.held = [socket.create_connection((GUEST, PORT), 10) for _ in range(20)]
        guest.sh(f"sysctl -w {limit}=16")

    def cause(self):
        before = rule_counts(self.guest)
        datagrams(5)
        came, passed = (now - then for now, then in zip(rule_counts(self.guest), before, strict=True))
        return came - passed


class Firewall(Fault):
    stage = "firewall"

    def __init__(self, guest):
        self.guest = guest
        nft(guest, f"chain in {{ type filter hook input priority 0; udp dport {PORT} counter drop; }}")

    def cause(self):
        datagrams(5)
        return rule_counts(self.guest)[0]


class Flapping(Fault):
    stage, names = "link", ("eth2",)

    def cause(self):
        self.guest.sh("""
            for flap in 1 2; do
                ip link set eth2 down; sleep 2; ip link set eth2 up
                until [ "$(cat /sys/class/net/eth2/operstate)" = up ]; do sleep 0.2; done; sleep 2
            done""")
        return 4


class Elsewhere(Fault):
    stage, names = "udp-buffer", (f":{PORT} envoy (pid", "in another namespace")

    def __init__(self, guest):
        self.guest = guest
        self.pid = perl(guest, UDP + "sleep 600", "envoy", "unshare -n")
        wait_for(lambda: guest.sh(f"cat /proc/{self.pid}/comm") == "envoy", "the namespace")
        guest.sh(f"nsenter -t {self.pid} -n ip link set lo up")

    def cause(self):
        self.guest.sh(f"nsenter -t {self.pid} -n perl -e '{sender('127.0.0.1', 10 * SECONDS, 30, 0.1)}'")
        return socket_drops(self.guest, self.pid)


class Checksum(Fault):
    stage = "checksum"

    def cause(self):
        damaged = struct.pack("!4H", PORT, PORT, 72, 0x1234) + b"x" * 64
        with socket.socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_UDP) as out:
            return paced(lambda: out.sendto(damaged, (GUEST, 0)), 2, 0.02)


class Tun(Fault):
    """The program behind it reads in bursts, and prints how many packets it has had."""

    stage, names, cured = "tx-ring", ("tun0",), True

    def __init__(self, guest):
        self.guest = guest
        program = """open T, "+<", "/dev/net/tun" or die;
            ioctl T, 0x400454ca, $r = pack "a16 s x22", "tun0", 0x1001 or die;
            fcntl T, 4, 2048; $| = 1; print "0\\n";
            for (1..2000) { $n += length($_) == 228 while sysread T, $_, 999;
                print $n + 0, "\\n"; select $u, $u, $u, 0.3 }"""
        guest.sh("modprobe tun")
        perl(guest, program, "vpn")
        wait_for(lambda: guest.sh("cat /tmp/vpn.out"), "the device")
        guest.sh("ip address add 198.18.9.1/24 dev tun0; ip link set tun0 txqueuelen 20 up; sleep 1")

    def cause(self):
        read = "sleep 1; tail -n 1 /tmp/vpn.out"
        before = int(self.guest.sh(read))
        sent = int(self.guest.sh(f"perl -e '{sender('198.18.9.2', 10 * SECONDS, 30, 0.1)}'"))
        return sent - (int(self.guest.sh(read)) - before)


def counted(ui, stage):
    if stage == "link":
        return ui.view.ticker.tally.flaps["eth2"]
    return total_of(path_view(ui.view).so_far.at(stage).of_kind(CountKind.LOSS, CountKind.POLICY))


def names_it(ui, fault):
    line = next((line for line in ui.lines if line.rstrip().endswith("2 path")), "")
    return re.match(rf" [▲●] {fault.stage} ", line) and all(name in line for name in fault.names)


def top_finding(ui):
    return ui.host_screen.query_one(FindingStrip).finding


async def settle(ui):
    """Some stages are read only every five seconds."""
    then = ui.view.frame.at
    await ui.until(lambda: ui.view.frame.at > then + 7)


BRIEF = (UdpBuffer, Firewall)
FAULTS = (*BRIEF, Listen, Qdisc, Backlog, Conntrack, Flapping, Elsewhere, Checksum, Tun)


@pytest.mark.parametrize("kind", [pytest.param(k, marks=[pytest.mark.brief] * (k in BRIEF)) for k in FAULTS])
async def test_a_fault_is_named_counted_and_cured(guest, ssh_config, kind):
    fault = kind(guest)
    with ExitStack() as held:
        for connection in getattr(fault, "held", ()):
            held.enter_context(connection)
        async with console("guest", size=(140, 42), ssh_config=ssh_config) as ui:
            await ui.until(lambda: len(ui.view.frames) > 2)
            began, causing = ui.view.frame.at, asyncio.create_task(asyncio.to_thread(fault.cause))
            await ui.until(lambda: names_it(ui, fault), 30)
            named_after = ui.view.frame.at - began  # on the guest's clock
            await ui.until(lambda: (top := top_finding(ui)) and top.stage == fault.stage, 30)
            finding, found_after = top_finding(ui), ui.view.frame.at - began
            if finding.fix:
                await ui.press("f")
            lost = await causing
            await settle(ui)
            ours = counted(ui, fault.stage)
            print(f"{kind.__name__}: named in {named_after:.1f} s, first finding in {found_after:.1f} s")
            print(f"  nictune counted {ours:.0f} of {lost}")
            print(f"  {finding.severity}: {finding.title} | {finding.evidence} | {finding.remedy}")
            assert named_after <= 10
            assert lost >= 4 and ours == pytest.approx(lost, rel=0.02)
            assert bool(finding.fix) == fault.cured
            if fault.cured:
                await ui.apply()
                await asyncio.to_thread(fault.restart)
                assert await asyncio.to_thread(fault.cause) == 0
                await settle(ui)
                assert counted(ui, fault.stage) == ours
                await ui.press("u")
                await ui.confirm()


def test_the_command_counts_a_window_and_names_the_socket_without_root(guest):
    perl(guest, UDP + "sleep 600", "statsd")
    perl(guest, sender("127.0.0.1", 2400, 20, 0.1), "flood")
    wait_for(lambda: socket_drops(guest), "the socket to fill")
    for target, process in (("guest", "statsd"), ("viewer@guest", None)):
        seen = json.loads(nictune("path", "--json", target=target).stdout)
        (row,) = (row for row in seen["stages"] if row["kind"] == "loss" and row["count"])
        assert (row["stage"], row["subject"], row["share"]) == ("udp-buffer", None, 1)
        assert [(owner["port"], owner.get("process")) for owner in row["owners"]] == [(PORT, process)]
        assert seen["caveats"] == [] and "firewall" in seen["unchecked"]
    advice = json.loads(nictune("advise", "--json", "--fail-on", "critical", status=3).stdout)
    assert (advice["findings"][0]["stage"], advice["findings"][0]["fix"]) == ("udp-buffer", {})


async def test_our_own_reset_of_a_link_is_no_flap(guest, ssh_config):
    async with console("guest", ssh_config=ssh_config) as ui:
        before = await on(guest, "cat /sys/class/net/eth2/carrier_changes")
        await ui.press("3", "slash", *"eth2/ring/rx=512", "enter")
        await ui.until(lambda: ui.previewed)
        await ui.press("1")
        await ui.apply()
        await settle(ui)
        assert await on(guest, "cat /sys/class/net/eth2/carrier_changes") != before
        assert not ui.view.ticker.tally.flaps and "link of eth2" not in ui.text


@pytest.mark.timeout(200 + 100 * SCALE)
async def test_a_healthy_guest_under_load_raises_no_warning_from_the_path(guest, clients, ssh_config):
    """NICTUNE_TEST_SCALE=10 makes it ten minutes."""
    guest.afterwards("pkill -x netserver")
    guest.sh(f"netserver -L {GUEST} -4")
    tests = zip(clients, ("TCP_STREAM", "TCP_MAERTS"), strict=True)
    script = "netperf -H {0} -l 60 -t TCP_RR >/dev/null & netperf -H {0} -l 60 -t {1}; wait"
    loads = [(client, script.format(GUEST, test)) for client, test in tests]
    warned = {}
    async with console("guest", ssh_config=ssh_config) as ui:

        def note(frame):
            found = (f for f in ui.host_screen._findings.findings or () if f.stage)
            warned.update({f.id: f.evidence for f in found if f.severity.rank <= Severity.WARNING.rank})

        ui.view.ticker.listen(note)
        for _ in range(SCALE):
            await asyncio.gather(*(on(client, script) for client, script in loads))
        tally = ui.view.ticker.tally
        print({key: sum(counts.values()) for key, counts in tally.totals.items() if counts}, tally.seconds)
        assert tally.totals["tcp-memory/basis/segments"][""] > 10_000 * SCALE
    assert warned == {}
