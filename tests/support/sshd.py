"""OpenSSH's sshd on loopback, in namespaces of its own: what the rigs that need one have in common."""

import os
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.tools import need

SSHD = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "nictune-sshd"
_NAMESPACES = ("unshare", "--mount", "--pid", "--fork", "--kill-child")


def require(*tools):
    """Skip if this machine cannot run an sshd with these tools."""
    if not (SSHD / "usr/sbin/sshd").exists():
        pytest.skip("there is no sshd in the cache: run tests/fetch-sshd")
    need("ssh", "unshare", *tools)
    if subprocess.run([*_NAMESPACES, "true"], capture_output=True).returncode:
        pytest.skip("mount and PID namespaces take root")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def keygen(path, kind="ed25519", passphrase=""):
    subprocess.run(["ssh-keygen", "-q", "-t", kind, "-a", "1", "-N", passphrase, "-f", path], check=True)


def client_config(folder, alias, port, host_key):
    """Writes `ssh_config` in the folder, for root with that folder's `key`."""
    (folder / "known_hosts").write_text(f"[127.0.0.1]:{port} {host_key.with_suffix('.pub').read_text()}")
    (folder / "ssh_config").write_text(
        f"Host {alias}\nHostName 127.0.0.1\nPort {port}\nUser root\nIdentityFile {folder}/key\n"
        f"IdentitiesOnly yes\nUserKnownHostsFile {folder}/known_hosts\n"
    )


@contextmanager
def running(enter, folder, log, servers=1):
    """The script `enter FOLDER SSHD_TREE` starts sshd. Every mount and job ends with it."""
    with log.open("w") as said:
        command = [*_NAMESPACES, enter, folder, SSHD]
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=said, stderr=said)
    try:
        deadline = time.monotonic() + 30
        while log.read_text().count("Server listening on 127") < servers:
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.02)
        yield
    finally:
        process.kill()
        process.wait()
