"""What watching costs the host itself, on the lab's guest."""

import math
import os
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from statistics import fmean, median

import psutil
import pytest

from nictune.backends.transports.reader import BATCHES_BEFORE_START
from tests.bench.watcher import watching
from tests.lab.hosts import SSH_CONFIG

pytestmark = pytest.mark.skipif("NICTUNE_LAB" not in os.environ, reason="the lab is not running")

ROUNDS, TICKS = 7, 10  # a round has every kind of tick: with settings, with irqbalance, and without
# One process that starts no other. For each line that it is sent, it prints how many processes the guest
# has started, and the microseconds of CPU that each login has used, with sshd and all that has ended.
_METER = r"""$| = 1;
while (<STDIN>) {
    my @said;
    for my $scope (glob "/sys/fs/cgroup/user.slice/*/session-*.scope") {
        open my $file, "$scope/cpu.stat" or next;
        push @said, ($scope =~ /session-(\w+)/), <$file> =~ /usage_usec (\d+)/;
    }
    open my $stat, "/proc/stat";
    print join(" ", "processes", (map /^processes (\d+)/, <$stat>), @said), "\n";
}"""


@contextmanager
def on_guest(command):
    argv = ["ssh", "-F", SSH_CONFIG, "guest-oob", command]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as ssh:
        try:
            yield ssh
        finally:
            ssh.terminate()


@contextmanager
def qemu_first():
    """The guest takes time in which QEMU waited for a CPU for its own, so QEMU must not wait."""
    qemu = psutil.Process(int((SSH_CONFIG.parent / "pids/qemu").read_text().split()[0]))
    group = Path(f"/proc/{qemu.pid}/autogroup")  # where it exists, priorities count only within a session

    def set_nice(nice):
        for thread in qemu.threads():
            with suppress(ProcessLookupError):
                os.setpriority(os.PRIO_PROCESS, thread.id, nice)
        if group.exists() and os.getsid(qemu.pid) == qemu.pid:
            group.write_text(str(nice))

    before = qemu.nice()
    set_nice(-20)
    try:
        yield
    finally:
        set_nice(before)


@pytest.fixture
def meter():
    with qemu_first(), on_guest(f"exec perl -e '{_METER}'") as ssh:

        def read():
            print(file=ssh.stdin, flush=True)
            words = ssh.stdout.readline().split()
            return dict(zip(words[::2], map(int, words[1::2]), strict=True))

        yield read


def drain(descriptor):
    with os.fdopen(descriptor, "rb") as output:
        output.read()


def new_login(meter, known):
    (login,) = meter().keys() - known
    known.add(login)
    return login


@contextmanager
def mpstat(meter, known, redirection=""):
    """Gives its login."""
    with on_guest(f"echo; exec mpstat -I ALL 1 {ROUNDS * TICKS + 90} {redirection}") as ssh:
        ssh.stdout.readline()
        threading.Thread(target=drain, args=[os.dup(ssh.stdout.fileno())], daemon=True).start()
        yield new_login(meter, known)


def readings_while_watching(meter, tick):
    yield meter()
    for _ in range(ROUNDS):
        began = time.monotonic()
        for second in range(1, TICKS + 1):
            assert "busy_queues" in tick()
            time.sleep(max(0, began + second - time.monotonic()))
        yield meter()


def test_cost_on_the_guest(meter, row):
    """All run at once, each in a login of its own. Emulation is uneven, so the median round counts."""
    known = set(meter())
    with (
        mpstat(meter, known) as over_ssh,
        mpstat(meter, known, ">/dev/null") as alone,
        watching("guest", SSH_CONFIG, ["eth2"]) as tick,
    ):
        for _ in range(BATCHES_BEFORE_START):
            tick()
        ours, readings = new_login(meter, known), list(readings_while_watching(meter, tick))

    def per_tick(name):
        return [(after[name] - before[name]) / TICKS for before, after in pairwise(readings)]

    def ms(login):
        return median(per_tick(login)) / 1000

    measure = "CPU on the guest per tick over SSH, one NIC"
    row(measure, ms(ours), ms(over_ssh), limit=3.5, against="mpstat over SSH")
    row(measure, ms(ours), ms(alone), limit=math.inf, against="mpstat to /dev/null")
    row(
        "Processes started on the guest per tick",
        fmean(per_tick("processes")),
        1,
        limit=2.5,
        against="one",
        unit="",
    )
