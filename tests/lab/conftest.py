import os
import tempfile

import pytest

from tests.lab.hosts import SSH_CONFIG, Guest, Remote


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


@pytest.fixture(scope="session")
def clients(sockets):
    remotes = [Remote(alias, sockets) for alias in ("client1", "client2")]
    yield remotes
    for remote in remotes:
        remote.close()
