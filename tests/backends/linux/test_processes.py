"""Finding the processes on a CPU, with this machine's own ps."""

import os
import subprocess
import sys

from nictune.backends.linux.processes import THREADS, parse_threads
from nictune.core.findings.tenants import Tenant
from tests.support.tools import need


def test_a_process_that_spins_on_a_cpu_is_found_there():
    need("ps")
    cpu = max(os.sched_getaffinity(0))
    spin = f"""
import ctypes, os, signal
os.sched_setaffinity(0, [{cpu}]); ctypes.CDLL(None).prctl(15, b"a (b) 1"); signal.alarm(20); print(flush=True)
while True: pass"""
    with subprocess.Popen([sys.executable, "-c", spin], stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        listing = subprocess.run(THREADS.argv, capture_output=True, text=True, check=False).stdout
        child.kill()
    assert Tenant(child.pid, "a (b) 1", frozenset({cpu})) in parse_threads(listing)


def test_sleepers_and_the_kernels_threads_are_left_out_and_an_error_is_unknown():
    assert parse_threads(" 1 0 3 0.0 S init\n 31 2 3 88.0 R ksoftirqd/3\n 90 80 3 0.0 R ps") == []
    assert parse_threads("ps: invalid option -- 'L'") is None
