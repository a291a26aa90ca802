"""What a process costs in CPU time, which other work on the machine disturbs far less than the wall clock."""

import os
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

import psutil

PEERS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "nictune-peers"


def own_seconds(pid):
    """Of a live process and all its threads, to the nanosecond."""
    return time.clock_gettime((~pid << 3) | 2)  # the id that clock_getcpuclockid(3) gives


def tree_seconds(pid):
    """With all that it started. The kernel counts ended children in hundredths, so measure many ticks."""
    root, total = psutil.Process(pid), 0.0
    for process in (root, *root.children(recursive=True)):
        with suppress(psutil.NoSuchProcess, OSError):
            times = process.cpu_times()
            total += own_seconds(process.pid) + times.children_user + times.children_system
    return total


def run_seconds(argv):
    """Of a command, run to its end with its output discarded."""
    process = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0, f"{argv} failed"
    return usage.ru_utime + usage.ru_stime


def lsirq_seconds(host, runs=15):
    """One run of util-linux's lsirq on a ticking host, less the cost of entering its namespace."""
    pairs = [(run_seconds(host.command("lsirq")), run_seconds(host.command("true"))) for _ in range(runs)]
    return median(whole for whole, _ in pairs) - median(entry for _, entry in pairs)


def network_top_seconds(host, refreshes=8):
    """One refresh of netutils-linux's network-top on a ticking host, less its start."""

    def cost(iterations):
        return run_seconds(host.command(PEERS / "bin/network-top", "--iterations", iterations))

    with host.running():
        return (cost(2 + refreshes) - cost(2)) / refreshes
