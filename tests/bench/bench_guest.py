"""What watching costs the host itself, on the lab's guest."""

import math
import os
import random
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from statistics import fmean, median

import psutil
import pytest

from nictune.app.workflows.host.ticker import LATE_SECONDS
from tests.bench.watcher import watching
from tests.lab.hosts import SSH_CONFIG

pytestmark = pytest.mark.skipif("NICTUNE_LAB" not in os.environ, reason="the lab is not running")

ROUNDS, TICKS = 7, 10  # a round has every kind of tick: with settings, with irqbalance, and without
VETHS = 300
SSH = ("ssh", "-F", SSH_CONFIG, "guest-oob")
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
    with subprocess.Popen([*SSH, command], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as ssh:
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


@contextmanager
def services_on_one_cpu():
    """A new veth wakes five services. On a CPU each, they would outnumber our cores, and QEMU would wait."""

    def allow(cpus):
        units = ("init.scope", "system.slice")
        line = " && ".join(f"systemctl set-property --runtime {unit} AllowedCPUs={cpus}" for unit in units)
        subprocess.run([*SSH, line], check=True)

    try:
        allow(0)
        yield
    finally:
        allow("")


@pytest.fixture
def meter():
    with qemu_first(), services_on_one_cpu(), on_guest(f"exec perl -e '{_METER}'") as ssh:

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
    with on_guest(f"echo; exec mpstat -I ALL 1 {2 * ROUNDS * TICKS + 400} {redirection}") as ssh:
        ssh.stdout.readline()
        threading.Thread(target=drain, args=[os.dup(ssh.stdout.fileno())], daemon=True).start()
        yield new_login(meter, known)


def rounds(meter, tick):
    """Gives the meter's steps for each tick of each round, and what the watcher said of all ticks."""
    readings, said = [meter()], []
    for _ in range(ROUNDS):
        began = time.monotonic()
        for second in range(1, TICKS + 1):
            said.append(tick())
            time.sleep(max(0, began + second - time.monotonic()))
        readings.append(meter())
    steps = [
        {name: (new[name] - old[name]) / TICKS for name in new.keys() & old}
        for old, new in pairwise(readings)
    ]
    return steps, said


@contextmanager
def churn():
    """300 veths, of which a pair goes and another comes every second. One process does it all.

    The pauses vary, or every tick would meet the churn at the same stage.
    """
    pairs = range(VETHS // 2 + 3 * ROUNDS * TICKS)
    with on_guest("exec ip -force -batch -") as ssh:
        stop, chance = threading.Event(), random.Random(VETHS)

        def add(n):
            print(f"link add veth{n}a group 77 up type veth peer name veth{n}b", file=ssh.stdin)
            print(f"link set veth{n}b up", file=ssh.stdin, flush=True)

        def keep_churning():
            for n in pairs[VETHS // 2 :]:
                if stop.wait(chance.uniform(0.5, 1.5)):
                    return
                print(f"link del veth{n - VETHS // 2}a", file=ssh.stdin)
                add(n)

        for n in pairs[: VETHS // 2]:
            add(n)
        print(f"link show veth{VETHS // 2 - 1}b", file=ssh.stdin, flush=True)
        ssh.stdout.readline()
        subprocess.run([*SSH, "udevadm settle"], check=True)
        (thread := threading.Thread(target=keep_churning)).start()
        try:
            yield
        finally:
            stop.set()
            thread.join()
            ssh.communicate("link del group 77\n", timeout=300)


def test_cost_on_the_guest(meter, row):
    """All run at once, each in a login of its own. Emulation is uneven, so the median round counts."""

    def ms(steps, login):
        return median(step[login] for step in steps) / 1000

    known = set(meter())
    with (
        mpstat(meter, known) as over_ssh,
        mpstat(meter, known, ">/dev/null") as alone,
        watching("guest", SSH_CONFIG, ["eth2"]) as tick,
    ):
        tick()
        ours, (quiet, said) = new_login(meter, known), rounds(meter, tick)
        assert all(each["drivers"] == ["eth0", "eth1", "eth2", "eth3"] for each in said)
        with churn():
            tick()
            churned, said = rounds(meter, tick)

    measure = "CPU on the guest per tick over SSH, all NICs"
    row(measure, ms(quiet, ours), ms(quiet, over_ssh), limit=1.5, against="mpstat over SSH")
    row(measure, ms(quiet, ours), ms(quiet, alone), limit=math.inf, against="mpstat to /dev/null")
    processes = fmean(step["processes"] for step in quiet)
    row("Processes started on the guest per tick", processes, 1, limit=0.2, against="one", unit="")
    row(
        "A tick with 300 veths and churn",
        ms(churned, ours),
        ms(quiet, ours),
        limit=2.5,
        against="a quiet tick",
    )
    stale = sum("drivers" not in each or each["waited"] >= LATE_SECONDS for each in said)
    row("Stale frames among those", stale, len(said), limit=0, against="all", unit="")
    assert len({each["interfaces"] for each in said}) > len(said) / 2, "the veths did not come and go"
