"""A real kernel for the `local` target: namespaces with a network, a /run and an sshd of their own."""

import os
import shlex
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

from tests.support.sshd import keygen, running

ENTER = Path(__file__).with_name("enter-namespaces")
# The program, with a lease and a lock that lapse sooner than a test would care to wait.
HASTY = """if True:
    from nictune.app.cli.main import main
    from nictune.app.workflows.change import lease
    from nictune.backends.transports import ledger
    lease.LEASE_SECONDS, ledger.HEARTBEAT_SECONDS = 5, 0.5
    main()"""


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return found


class Machine:
    def __init__(self, folder):
        self.folder = folder
        self.passive = folder / "none.yaml"
        self.passive.write_text("{tool: none, seconds: 1, warmup: 0}")
        for name in ("host_key", "key"):
            keygen(folder / name)
        (folder / "sshd_config").write_text(
            f"ListenAddress 127.0.0.1\nListenAddress 192.0.2.2\nHostKey {folder}/host_key\n"
            f"AuthorizedKeysFile {folder}/key.pub\nPidFile none\nStrictModes no\nUsePAM no\n"
        )

    @contextmanager
    def running(self):
        with running(ENTER, self.folder, self.folder / "sshd.log"):
            (self._init,) = (
                process
                for process in psutil.process_iter(["cmdline"])
                if (process.info["cmdline"] or [])[-3::2] == [str(self.folder), "inside"]
            )
            assert Path(f"/proc/{self._init.pid}/ns/net").readlink() != Path("/proc/self/ns/net").readlink()
            yield

    def inside(self, *argv):
        return ["nsenter", "-t", str(self._init.pid), "-m", "-n", "-p", f"-w{self.folder}", *map(str, argv)]

    def sh(self, script):
        return subprocess.run(self.inside("sh", "-c", script), capture_output=True, text=True).stdout.strip()

    def sysctl(self, name):
        return self.sh(f"cat /proc/sys/{name.replace('.', '/')}")

    def program(self, words, account="ann"):
        """Each account has a journal of its own."""
        kept = {name: value for name, value in os.environ.items() if name.startswith(("XDG_", "PYTHONPATH"))}
        environment = kept | {"XDG_STATE_HOME": self.folder / account}
        settings = [f"{name}={value}" for name, value in environment.items()]
        return ["env", "-uSSH_CONNECTION", *settings, sys.executable, "-c", HASTY, *shlex.split(words)]

    def start(self, words, account="ann"):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(self.inside(*self.program(words, account)), text=True, **pipes)

    def nictune(self, words, account="ann", status=0):
        with self.start(words, account) as process:
            said = process.communicate(timeout=120)[0]
        assert process.returncode == status and "Traceback" not in said, said
        return said

    def login(self, *command):
        """The argv that runs a command in an SSH login from the peer, on a terminal."""
        options = ["-oStrictHostKeyChecking=no", "-oUserKnownHostsFile=/dev/null", "-oLogLevel=error"]
        ssh = ["ssh", "-F", "/dev/null", "-tt", "-i", self.folder / "key", *options, "root@192.0.2.2"]
        return self.inside("nsenter", "--net=/run/netns/peer", *ssh, shlex.join(map(str, command)))


def send(process, number):
    """To nictune itself, for which nsenter only waits."""
    for child in psutil.Process(process.pid).children():
        child.send_signal(number)
    if number != signal.SIGSTOP:  # nsenter stops along with its child
        process.send_signal(signal.SIGCONT)
