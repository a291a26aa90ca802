"""The kernel's own answers beside those of the real commands. As a program, it runs in the namespaces."""

import asyncio
import os
import shutil
import socket
import struct
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from nictune.backends.capture.recorder import RecordingTransport
from nictune.backends.linux.ethtool import parse_statistics
from nictune.backends.linux.path import namespaces, qdiscs, queries
from nictune.backends.linux.shortcuts import Shortcuts
from nictune.backends.linux.shortcuts.statistics import Statistics
from nictune.backends.transports.local import LocalTransport
from nictune.backends.transports.posix import PosixTransport
from nictune.backends.transports.probes import Ask, answer
from nictune.backends.transports.requests import Answers, Read
from nictune.core.change.command import Run
from tests.support.tools import need

NAMESPACES = ("unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc")
HOST = """
mount -t sysfs -o ro sysfs /sys
ip link set lo up
ip link add eth0 numtxqueues 3 numrxqueues 3 type veth peer name peer0
for nic in eth0 peer0; do echo 1 > /proc/sys/net/ipv6/conf/$nic/disable_ipv6; ip link set $nic up; done
ip address add 192.0.2.2/30 dev eth0
ip neighbour add 192.0.2.1 lladdr 02:00:00:00:00:01 dev eth0
tc qdisc add dev eth0 root handle 1: mq
for ring in 1 2 3; do tc qdisc add dev eth0 parent 1:$ring tbf rate 8bit burst 2000 limit 3000; done
tc qdisc add dev peer0 ingress
"$@"
"""
PIDOF = Run(("pidof", "irqbalance"))


@pytest.mark.slow
@pytest.mark.parametrize("way", ["python", "perl"])
@pytest.mark.parametrize("scene", ["qdiscs", "statistics", "files", "processes"])
def test_on_a_real_kernel(way, scene, tmp_path):
    need("unshare", "ip", "tc", "perl", "pidof")
    if subprocess.run([*NAMESPACES, "true"], capture_output=True).returncode:
        pytest.skip("namespaces take root")
    program = [*NAMESPACES, "sh", "-ec", HOST, "sh", sys.executable, "-P", __file__, way, scene]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[3])}
    ended = subprocess.run(program, capture_output=True, text=True, timeout=60, cwd=tmp_path, env=environment)
    assert (ended.returncode, ended.stdout) == (0, "agreed\n"), ended.stderr


class ThroughPerl(LocalTransport):
    _prober, _ask = PosixTransport._prober, PosixTransport._ask


def sh(line):
    return subprocess.run(line, shell=True, capture_output=True, text=True).stdout


def overflow():
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        for _ in range(20):
            with suppress(OSError):
                sender.sendto(bytes(1000), ("192.0.2.1", 9))


async def scene_qdiscs(ask):
    def told(text):
        words = {nic: (qdisc.words, qdisc.dropped) for nic, qdisc in qdiscs.droppers(text).items()}
        return qdiscs.sending_drops(text), qdiscs.filter_drops(text), words

    async def agreed(direct):
        ours = told((await ask(queries.QDISCS, direct)).output)
        assert ours == told(sh(queries.QDISCS.line))
        return ours

    assert await agreed(True) == ({"lo": 0, "eth0": 0, "peer0": 0}, {"peer0": 0}, {})
    overflow()
    drops, _, words = await agreed(False)  # for the words
    assert drops["eth0"] > 10 and words["eth0"][0].startswith("tbf rate 8bit")
    sh("ip link set peer0 down; ip link set peer0 name renamed up")
    assert "renamed" in (await agreed(True))[0]
    sh("tc qdisc replace dev eth0 root tbf rate 16bit burst 2000 limit 3000")
    overflow()
    before = (await agreed(False))[0]["eth0"]
    overflow()
    drops, _, words = await agreed(True)
    assert drops["eth0"] == before + 20 and words["eth0"][0].startswith("tbf rate 16bit")
    sh("ip link add later type veth peer name later-peer; ip link set later up")
    await agreed(True)
    sh("ip link set later down; ip link set later name away up; ip link set eth0 down")
    sh("ip link set eth0 name later up; ip neighbour add 192.0.2.1 lladdr 02:00:00:00:00:01 dev later")
    await agreed(False)
    assert (await agreed(True))[0]["later"] >= drops["eth0"]


async def scene_statistics(ask):
    counters = parse_statistics((await ask(Run(("ethtool", "-S", "eth0")), True)).output)
    assert counters["peer_ifindex"] == socket.if_nametoindex("peer0")
    assert [name for name in counters if name.endswith("xdp_packets")] == [
        f"rx_queue_{ring}_xdp_packets" for ring in range(3)
    ]
    assert (await ask(Run(("ethtool", "-S", "lo")), True)).output == "no stats available\n"
    assert not (await ask(Run(("ethtool", "-S", "gone0")), False)).ok
    assert (await ask(Run(("ethtool", "--driver", "eth0")), True)).output == "driver: veth\n"
    assert not (await ask(Run(("ethtool", "--driver", "gone0")), True)).ok


async def scene_files(ask):
    """The reader keeps files open, while their interfaces change, trade names, go and come again."""
    mtus = [f"/sys/class/net/{nic}/mtu" for nic in ("eth0", "peer0")]
    sysctl, of_process = "/proc/sys/net/ipv4/conf/eth0/rp_filter", "/proc/1/net/route"

    async def after(line, *expected):
        sh(line)
        for _ in range(3):
            files = (await ask.all([*map(Read, (*mtus, sysctl, of_process)), PIDOF])).files
            assert tuple(map(files.get, (*mtus, sysctl))) == expected

    renames = (("eth0", "away"), ("peer0", "eth0"), ("away", "peer0"))
    trade = "; ".join(f"ip link set {old} down; ip link set {old} name {new}" for old, new in renames)
    await after(f"echo 0 > {sysctl.replace('eth0', 'peer0')}; echo 1 > {sysctl}", "1500", "1500", "1")
    await after(f"ip link set eth0 mtu 1400; echo 2 > {sysctl}", "1400", "1500", "2")
    if "perl" in sys.argv:
        held = sh("readlink /proc/$(pidof nictune-reader)/fd/*")
        assert sysctl in held and "eth0/mtu" in held and "route" not in held  # that would hold a namespace
    await after(trade, "1500", "1400", "0")
    await after("ip link del eth0", None, None, None)
    await after(f"ip link add eth0 mtu 1300 type veth; echo 1 > {sysctl}", "1300", None, "1")


async def scene_processes(ask):
    assert (await ask(PIDOF, True)).status == 1
    shutil.copy(shutil.which("sleep"), "irqbalance")
    for _ in range(2):
        with subprocess.Popen(["unshare", "--net", "./irqbalance", "60"]) as daemon:
            while not sh(PIDOF.line):
                await asyncio.sleep(0.01)
            for _ in range(2):
                assert (await ask(PIDOF, True)).output == sh(PIDOF.line) == f"{daemon.pid}\n"
            found = namespaces.find_namespaces((await ask(queries.NAMESPACES, True)).output)
            assert found == namespaces.find_namespaces(sh(queries.NAMESPACES.line))
            assert [each.pids for each in found] == [(daemon.pid,)]
            daemon.kill()
            os.waitid(os.P_PID, daemon.pid, os.WEXITED | os.WNOWAIT)  # it stays a zombie
            assert (await ask(PIDOF, True)).status == 1


async def play(way, scene):
    transport = {"python": LocalTransport, "perl": ThroughPerl}[way](read_only=True)
    await transport.connect()
    transport.take_shortcuts(Shortcuts())

    async def ask(query, direct):
        answers = await transport.ask([Read("/proc/uptime"), query])
        assert transport.is_direct == direct
        return answers.replies[query]

    ask.all = transport.ask
    await globals()[f"scene_{scene}"](ask)
    assert " Sent " in (await RecordingTransport(transport).ask([queries.QDISCS])).output(queries.QDISCS)
    await transport.close()
    print("agreed")


class BigEndianVirtio:
    """Its replies are laid out by hand, from the kernel's headers."""

    byte_order = ">"

    def __init__(self, refusal=0):
        self.refusal, self.exchanges = refusal, 0

    async def probe(self, probes):
        self.exchanges += 1
        return {probe: self._answer(*probe) for probe in probes}

    def _answer(self, ask, about):
        def message(kind, body):
            return struct.pack(">IHHII", 16 + len(body), kind, 0, 1, 7) + body + b"\n"

        if ask is Ask.STATISTICS:
            return struct.pack(">I32s32s2Q", 2, b"rx0_kicks", b"100%_of_the_thirty_two_bytes_set", 3, 2**63)
        if ask is Ask.FILE:
            return b"5\n"
        if b"netdev" in bytes.fromhex(about[3:]):
            return message(16, struct.pack(">4xHHH2x", 6, 1, 21)) + message(2, bytes(20))
        assert (
            about
            == "16 " + struct.pack(">IHHII2B2xHHIHHI", 36, 21, 0x301, 1, 0, 12, 1, 8, 1, 5, 8, 4, 1).hex()
        )
        queue = struct.pack(">4x" + 4 * "HHI" + "HHQ", 8, 1, 5, 8, 2, 0, 8, 3, 0, 8, 8, 77, 12, 9, 2**40)
        return message(21, queue) + message(3, struct.pack(">i", self.refusal))


@pytest.mark.parametrize(
    ("refusal", "more"), [(0, {"rx_queue_0_packets": 77, "rx_queue_0_bytes": 2**40}), (-95, {})]
)
async def test_virtio_gains_its_packets_by_queue_unless_the_dump_ends_in_a_refusal(refusal, more):
    query, prober, answers = Run(("ethtool", "-S", "eth0")), BigEndianVirtio(refusal), Answers()
    shortcuts = {query: Statistics("eth0")}
    for _ in range(2):
        prober.exchanges = 0
        await answer(prober, [], shortcuts, answers)
        own = {"rx0_kicks": 3, "100%_of_the_thirty_two_bytes_set": 2**63}
        assert parse_statistics(answers.output(query)) == own | more
    assert prober.exchanges == 1


if __name__ == "__main__":
    asyncio.run(play(*sys.argv[1:]))
