"""Real veths, in network and mount namespaces of their own."""

import os
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from itertools import count

import pytest

from tests.support.tools import need

_NAMESPACES = ("unshare", "--net", "--mount")
_INSIDE = "NICTUNE_TEST_NODE"
# Without IPv6 an interface sends nothing by itself. The process waits for its input to end.
_START = """
mount -t sysfs sysfs /sys
mount -t tmpfs tmpfs /run
echo 1 > /proc/sys/net/ipv6/conf/default/disable_ipv6 || true
ip link set lo up
ip link add eth0 up type veth peer name wire0
ip link set wire0 up
ip address add 192.0.2.2/24 dev eth0
echo ready
exec cat
"""
_PODS = "echo 1 > /proc/sys/net/ipv6/conf/default/disable_ipv6 || true; echo ready; exec cat"
_POD_MTU = 1000


class Node:
    """It has eth0 with an address, and its peer wire0. The pods' ends of the veths are in `pods`."""

    def __init__(self, pid, pods):
        self.pid, self.pods, self._peers = pid, pods, count()

    def inside(self, *argv):
        return ["nsenter", "-t", str(self.pid), "-m", "-n", f"-w{os.getcwd()}", *map(str, argv)]  # noqa: PTH109

    def sh(self, script, text=None):
        ended = subprocess.run(self.inside("sh", "-ec", script), input=text, capture_output=True, text=True)
        assert ended.returncode == 0, ended.stderr
        return ended.stdout.strip()

    def ip(self, *lines):
        self.sh("ip -batch -", "".join(f"{line}\n" for line in lines))

    def add_pods(self, names, bridge=""):
        """Their other ends have a small MTU, so a large packet is dropped."""
        master = f"master {bridge}" if bridge else ""
        peers = {name: f"p{next(self._peers)}" for name in names}
        far = f"mtu {_POD_MTU} netns {self.pods}"
        self.ip(*(f"link add {n} up {master} type veth peer name {peer} {far}" for n, peer in peers.items()))
        self.sh(
            f"nsenter -t {self.pods} -n ip -batch -", "".join(f"link set {p} up\n" for p in peers.values())
        )

    def remove(self, names):
        self.ip(*(f"link del {name}" for name in names))

    def file(self, name, file):
        return self.sh(f"cat /sys/class/net/{name}/{file}")


def send(name, packets, size=100):
    """Only a test that is `on_node` may call this."""
    assert _INSIDE in os.environ
    with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as raw:
        raw.bind((name, 0))
        for _ in range(packets):
            with suppress(OSError):  # a veth tells the sender of a drop
                raw.send(bytes.fromhex("02000000000102000000000288b5").ljust(size, b"\0"))


@contextmanager
def _waiting(script):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([*_NAMESPACES, "sh", "-ec", script], text=True, **pipes) as process:
        if (said := process.stdout.readline().strip()) != "ready":
            pytest.skip(f"namespaces with veths cannot be made: {said}")
        yield process.pid


@contextmanager
def container_node():
    need("unshare", "nsenter", "ip")
    with _waiting(_PODS) as pods, _waiting(_START) as pid:
        yield Node(pid, pods)


def on_node(test):
    """The test takes a Node, and a second pytest runs it in there, so that `local` is that node."""

    async def inner(tmp_path):
        await test(Node(*os.environ[_INSIDE].split()), tmp_path)

    def outer(request, tmp_path):
        with container_node() as node:
            options = ("-q", "-p", "no:cacheprovider", f"--basetemp={tmp_path / 'inner'}")
            argv = node.inside(sys.executable, "-m", "pytest", *options, request.node.nodeid)
            environment = os.environ | {_INSIDE: f"{node.pid} {node.pods}"}
            ended = subprocess.run(argv, env=environment, capture_output=True, text=True)
        assert ended.returncode == 0 and "1 passed" in ended.stdout, ended.stdout + ended.stderr

    return inner if _INSIDE in os.environ else outer
