import os
import tempfile

import pytest

from tests.lab.hosts import SSH_CONFIG, Guest, Remote, wait_for


@pytest.fixture(scope="session")
def ssh_config():
    if "NICTUNE_LAB" not in os.environ:
        pytest.fail("The lab tests need the lab: run them with `make lab`.", pytrace=False)
    return SSH_CONFIG


@pytest.fixture(scope="session")
def sockets(ssh_config):
    # Not under pytest's own folders: a socket's path must be short.
    with tempfile.TemporaryDirectory(prefix="lab-ssh-") as folder:
        yield folder


@pytest.fixture(scope="session")
def standing_guest(sockets):
    guest = Guest(sockets)
    yield guest
    guest.close()


@pytest.fixture(scope="session")
def untouched(standing_guest):
    """The dump of the guest with which every test starts."""
    return standing_guest.dump()


@pytest.fixture
def guest(standing_guest, untouched):
    yield standing_guest
    standing_guest.restore(untouched)


@pytest.fixture
def full_guest(guest):
    if not guest.sh("command -v tuned", check=False):
        pytest.fail("This lab lacks the applications: take it down, and run `make lab-full`.", pytrace=False)
    return guest


@pytest.fixture(scope="session")
def clients(sockets):
    remotes = [Remote(alias, sockets) for alias in ("client1", "client2")]
    yield remotes
    for remote in remotes:
        remote.close()


@pytest.fixture
def stacked(guest):
    """br0 over bond0.100 over bond0 over eth4 and eth5."""
    guest.afterwards("""
        ip link del br0; ip link del bond0
        for nic in eth4 eth5; do ip link set $nic down; ethtool -G $nic rx 256; done""")
    guest.sh("""
        ip link add bond0 type bond mode balance-xor miimon 100
        ip link set eth4 master bond0; ip link set eth5 master bond0; ip link set bond0 up
        ip link add link bond0 name bond0.100 up type vlan id 100
        ip link add br0 up type bridge; ip link set bond0.100 master br0""")
    wait_for(lambda: guest.sh("cat /sys/class/net/eth[45]/operstate").split() == ["up", "up"], "the members")
    return guest.dump()
