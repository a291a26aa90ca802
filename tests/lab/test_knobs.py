"""Threaded NAPI, deferred IRQs, private flags and wake latency on a real kernel."""

import socket
import time

import pytest

from tests.lab.cli import apply, nictune, sets, undo
from tests.lab.hosts import RELOAD_IGB

pytestmark = pytest.mark.lab

ETH2 = "/sys/class/net/eth2"
WAKE = "/sys/devices/system/cpu/cpu{}/power/pm_qos_resume_latency_us"
THREADS = """
    for pid in $(pgrep ^napi/eth2-); do
        echo $pid $(awk '/^(Cpus_allowed_list|voluntary_ctxt_switches)/ {print $2}' /proc/$pid/status)
    done"""


@pytest.fixture
def igb(guest):
    """Only a reload of the driver ends its threads."""
    guest.afterwards(RELOAD_IGB)
    return guest


def threads(guest):
    """Each pid maps to its CPUs, and to how often it has slept."""
    rows = map(str.split, guest.sh(THREADS).splitlines())
    return {pid: (cpus, int(sleeps)) for pid, cpus, sleeps in rows}


def masks(guest):
    return sorted(cpus for cpus, _ in threads(guest).values())


def cpus_of_thread(guest, queue):
    """All traffic is steered to the queue, and its thread is the one that wakes."""
    guest.sh(f"ethtool -X eth2 weight {'0 ' * queue}1")
    before = threads(guest)
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        for _ in range(100):
            sender.sendto(b"x", ("198.18.2.2", 9))
            time.sleep(0.005)
    after = threads(guest)
    guest.sh("ethtool -X eth2 default")
    return after[max(after, key=lambda pid: after[pid][1] - before[pid][1])][0]


def test_a_pin_brings_the_right_thread_and_undo_frees_it(igb):
    done = apply("eth2/napi/threaded=on", "eth2/q1/cpus=5", "eth2/q6/cpus=7")
    assert "taskset -p -c 5 $(thread_of eth2 q1)" in done.stdout
    assert [cpus_of_thread(igb, queue) for queue in (1, 6)] == ["5", "7"]
    undo()
    assert igb.sh(f"cat {ETH2}/threaded") == "0"
    assert masks(igb) == ["0-7"] * 8


def test_threads_are_found_again_after_a_change_of_channels(igb):
    igb.sh(f"echo 1 > {ETH2}/threaded; for pid in $(pgrep ^napi/eth2-); do taskset -pc 2-3 $pid; done")
    apply("eth2/channels/combined=2", "eth2/rx1/cpus=6")
    assert cpus_of_thread(igb, 1) == "6"
    undo()
    assert masks(igb) == ["2-3"] * 8


def test_the_other_knobs_are_set_and_undone(igb):
    files = f"{ETH2}/napi_defer_hard_irqs {ETH2}/gro_flush_timeout {WAKE.format(4)} {WAKE.format(5)}"
    read = f"echo $(cat {files}) $(ethtool --show-priv-flags eth2 | tail -n +2)"
    igb.afterwards(f"echo 0 | tee {WAKE.format(4)} {WAKE.format(5)}")
    knobs = "napi/defer=2", "napi/flush-timeout=20000", "flag/legacy-rx=on"
    apply(*(f"eth2/{knob}" for knob in knobs), "cpu/4/wake-latency=0", "cpu/5/wake-latency=20")
    assert igb.sh(read) == "2 20000 n/a 20 legacy-rx: on"
    undo()
    assert igb.sh(read) == "0 0 0 0 legacy-rx: off"


def test_a_boot_script_sets_them_all(igb):
    igb.afterwards(f"echo 0 > {WAKE.format(4)}")
    knobs = "eth2/flag/legacy-rx=on", "eth2/napi/threaded=on", "eth2/q2/cpus=6", "cpu/4/wake-latency=0"
    script = nictune("export", *sets(*knobs), "--format", "script").stdout
    igb.sh(f"sh <<'END'\n{script}\nEND")
    assert cpus_of_thread(igb, 2) == "6"
    assert (
        igb.sh(f"cat {WAKE.format(4)}; ethtool --show-priv-flags eth2 | tail -n +2") == "n/a\nlegacy-rx: on"
    )
