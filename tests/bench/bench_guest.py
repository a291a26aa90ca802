"""What watching costs the host itself, on the lab's guest."""

import os
import subprocess
import time
from contextlib import contextmanager
from itertools import pairwise
from statistics import fmean, median

import pytest

from tests.bench.watcher import watching
from tests.lab.hosts import SSH_CONFIG

pytestmark = pytest.mark.skipif("NICTUNE_LAB" not in os.environ, reason="the lab is not running")

ROUNDS, TICKS = 9, 6  # a round has every kind of tick: with settings, with irqbalance, and without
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


@pytest.fixture
def meter():
    with on_guest(f"exec perl -e '{_METER}'") as ssh:

        def read():
            print(file=ssh.stdin, flush=True)
            words = ssh.stdout.readline().split()
            return dict(zip(words[::2], map(int, words[1::2]), strict=True))

        yield read


def new_login(meter, known):
    (login,) = meter().keys() - known
    known.add(login)
    return login


def test_cost_on_the_guest(meter, row):
    """Both run at once. mpstat's output goes nowhere, so no sshd is counted on its side.

    The guest takes time in which QEMU did not run for its own, so the median of the rounds counts.
    """
    known = set(meter())
    with on_guest(f"echo; exec mpstat -I ALL 1 {ROUNDS * TICKS + 60} >/dev/null") as ssh:
        ssh.stdout.readline()
        mpstat = new_login(meter, known)
        with watching("guest", SSH_CONFIG, ["eth2"]) as tick:
            ours, readings = new_login(meter, known), [meter()]
            for _ in range(ROUNDS):
                began = time.monotonic()
                for second in range(1, TICKS + 1):
                    assert "busy_queues" in tick()
                    time.sleep(max(0, began + second - time.monotonic()))
                readings.append(meter())

    def per_tick(name):
        return [(after[name] - before[name]) / TICKS for before, after in pairwise(readings)]

    costs = (median(per_tick(login)) / 1000 for login in (ours, mpstat))
    row("CPU on the guest per tick over SSH, one NIC", *costs, limit=3.5, against="mpstat -I ALL 1")
    processes = fmean(per_tick("processes"))
    row("Processes started on the guest per tick", processes, 1, limit=2.5, against="one", unit="")
    print(per_tick(ours), per_tick(mpstat))
