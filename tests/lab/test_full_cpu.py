"""Moving queues off a CPU that is full, on CPUs whose capacity the lab limits."""

import asyncio
import json
import socket
import subprocess
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from nictune.core.findings.finding import Severity
from tests.lab.cli import apply, started, undo
from tests.lab.dear_packets import make_packets_dear
from tests.lab.hosts import changed, wait_for
from tests.lab.test_console import on
from tests.lab.test_path import top_finding
from tests.support.console import console

pytestmark = [pytest.mark.lab, pytest.mark.timeout(900)]

LAB = Path(__file__).with_name("rig") / "lab"
OFFERED, FLOWS, MOST_SECONDS = 1500, 64, 900  # datagrams a second
PINS = [f"eth2/q{queue}/cpus={4 + queue % 4}" for queue in range(8)]

# One capped CPU then handles about a quarter of the flood. At a higher cost, four CPUs could not nearly
# keep up, and the guest would take seconds for each command.
MICROSECONDS_A_PACKET = 280

PILE = """
    ethtool -N eth2 rx-flow-hash udp4 sdfn
    sysctl -w net.ipv4.icmp_msgs_per_sec=0 net.ipv4.icmp_msgs_burst=0
    systemctl set-property --runtime user.slice AllowedCPUs=0-3
    systemctl set-property --runtime system.slice AllowedCPUs=0-3
    for queue in /proc/irq/*/eth2-TxRx-*; do echo 4 > $queue/../smp_affinity_list; done"""
UNPILE = """
    ethtool -N eth2 rx-flow-hash udp4 sd
    systemctl set-property --runtime user.slice AllowedCPUs=
    systemctl set-property --runtime system.slice AllowedCPUs="""
THREADS = """
    echo 1 > /sys/class/net/eth2/threaded
    for thread in $(pgrep ^napi/eth2-); do taskset -pc 4 $thread; done"""


def flood(stop):
    with ExitStack() as held:
        flows = [held.enter_context(socket.socket(type=socket.SOCK_DGRAM)) for _ in range(FLOWS)]
        start = time.monotonic()
        for sent in range(OFFERED * MOST_SECONDS):
            flows[sent % FLOWS].sendto(b"x" * 64, ("198.18.2.2", 9))
            if sent % 8 == 0 and stop.wait(max(0, start + sent / OFFERED - time.monotonic())):
                return


def handled(guest, seconds=5):
    """The kernel's own count gives datagrams a second."""
    read = "cut -d' ' -f1 /proc/uptime; awk '/^Udp: [0-9]/ {print $3}' /proc/net/snmp"
    start, before, end, after = map(float, guest.sh(f"{read}; sleep {seconds}; {read}").split())
    return (after - before) / (end - start)


def working_cpus(guest):
    """These CPUs have handled packets within three seconds, by their own counts."""
    counts = guest.sh("cut -c1-8 /proc/net/softnet_stat; sleep 3; cut -c1-8 /proc/net/softnet_stat").split()
    return {cpu for cpu in range(4, 8) if int(counts[8 + cpu], 16) - int(counts[cpu], 16) > 50}


@pytest.fixture
def piled(guest, request):
    """The traffic never pauses. The guest's dump is returned."""
    capped = subprocess.run([LAB, "cap"], capture_output=True, text=True)
    if capped.returncode:
        pytest.skip(capped.stderr.strip())
    stop = threading.Event()
    sender = threading.Thread(target=flood, args=[stop])
    try:
        make_packets_dear(guest, "eth2", MICROSECONDS_A_PACKET)
        guest.afterwards(UNPILE)
        guest.sh(f"{PILE}\nsleep 3")  # each queue moves at the next check of its driver
        if getattr(request, "param", "") == "threaded":
            guest.afterwards("echo 0 > /sys/class/net/eth2/threaded; modprobe -r igb; modprobe igb; sleep 8")
            guest.sh(THREADS)
        sender.start()
        wait_for(lambda: working_cpus(guest) == {4}, "all the work to be on CPU 4")
        yield guest.dump()
    finally:
        stop.set()
        if sender.is_alive():
            sender.join()
        subprocess.run([LAB, "uncap"], check=True)


BOTH_WAYS = ["softirq", "threaded"]


@pytest.mark.parametrize(
    "piled", [pytest.param("softirq", marks=pytest.mark.brief), "threaded"], indirect=True
)
async def test_the_advised_fix_cures_a_full_cpu(guest, piled, ssh_config):
    before = await asyncio.to_thread(handled, guest, 8)
    async with console("guest", size=(140, 42), ssh_config=ssh_config) as ui:
        finding = await ui.until(lambda: top_finding(ui))
        assert (finding.rule, finding.severity) == ("piled", Severity.CRITICAL)
        began = time.monotonic()
        await ui.press("f")
        assert all("eth2" in key for key in ui.view.staged.wanted)
        verdict = (await ui.apply()).verdict
        after = await asyncio.to_thread(handled, guest, 4)
        seconds = time.monotonic() - began
        print(f"{before:.0f}/s before, and {after:.0f}/s after {seconds:.0f} s. {verdict}")
        assert after >= 2.5 * before and "pending" not in verdict
        await ui.press("u")
        print((await ui.confirm()).verdict)
    assert await asyncio.to_thread(working_cpus, guest) == {4}
    assert changed(piled, guest.dump()).keys() <= {"leftovers"}
    assert await on(guest, "ls /run/nictune | grep guard || true") == ""


@pytest.mark.parametrize("piled", BOTH_WAYS, indirect=True)
def test_a_trial_of_spreading_says_better(guest, piled, tmp_path):
    (load := tmp_path / "load.yaml").write_text("tool: none\nseconds: 3\n")
    options = "--preset", "spread", "--load", load, "--pairs", 4, "--yes", "--json"
    with started("trial", *options) as trial:
        output = trial.communicate(timeout=800)[0]
    result = json.loads(output[output.index("\n{") :])
    print({name: result[name] for name in ("verdict", "effect")})
    assert result["verdict"] == "better"
    assert working_cpus(guest) == {4}
    assert changed(piled, guest.dump()).keys() <= {"leftovers"}


async def test_a_pin_by_hand_is_shown_as_not_followed(guest, piled, ssh_config):
    guest.pin("eth2-TxRx-1", 5)
    assert working_cpus(guest) == {4}
    async with console("guest", size=(146, 42), ssh_config=ssh_config) as ui:  # room for the whole note
        await ui.until(lambda: "pinned to 5, still polled on 4" in ui.lines[ui.row("q1")])
        await ui.until(lambda: (top := top_finding(ui)) and top.rule == "stuck")
        assert list(ui.view.stuck) == ["eth2/q1/cpus"]


def test_rss_frees_the_queues_where_rps_is_in_use(guest, piled):
    guest.sh("for mask in /sys/class/net/eth2/queues/rx-*/rps_cpus; do echo 10 > $mask; done")
    table = guest.sh("ethtool -x eth2")
    done = apply(*PINS).stdout
    guest.sh("for mask in /sys/class/net/eth2/queues/rx-*/rps_cpus; do echo 0 > $mask; done")
    print(done)
    assert guest.sh("ethtool -x eth2") == table
    assert working_cpus(guest) == {4, 5, 6, 7}
    undo()


def test_a_release_does_not_outlast_a_killed_nictune(guest, piled):
    steering = "cat /sys/class/net/eth2/queues/rx-*/rps_cpus | tr -d '0\\n'"
    with started("apply", *(word for pin in PINS for word in ("--set", pin)), "--yes") as process:
        next(line for line in process.stdout if line.startswith("applied") and "rps_cpus" in line)
        process.kill()
    assert guest.sh(steering)
    wait_for(lambda: not guest.sh(steering), "the timer to switch RPS off")
    undo("--unfinished")
    assert changed(piled, guest.dump()).keys() <= {"leftovers"}
