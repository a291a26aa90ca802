"""Cut connections, killed processes, refusals and other people's changes."""

import re

import pytest

from nictune.app.workflows.host.session import open_session
from nictune.backends.connection import Options
from nictune.backends.linux import errors
from nictune.core.change.command import Write
from nictune.core.change.plan import Step
from tests.lab.cli import apply, commands, nictune, sets, started, undo, wait_for_step
from tests.lab.hosts import RELOAD_IGB, changed, set_cable, wait_for

pytestmark = pytest.mark.lab

FIVE_PINNED = ["eth2/channels/combined=5", *(f"eth2/q{queue}/cpus={queue + 1}" for queue in range(5))]


@pytest.fixture
def hand_tuned(guest):
    """A dump with values that a change of channels destroys."""
    guest.pin("eth2-TxRx-0", 3)
    guest.pin("eth2-TxRx-7", 2)
    guest.sh("cd /sys/class/net/eth2/queues; echo 42 > tx-7/xps_cpus; echo 0c > rx-6/rps_cpus")
    return guest.dump()


@pytest.fixture
def cut_igb(guest):
    yield lambda: set_cable("igb", "down")
    set_cable("igb", "up")


def wait_for_fewer_channels(guest):
    guest.sh("timeout 90 sh -c 'while [ -d /sys/class/net/eth2/queues/rx-7 ]; do sleep 0.05; done'")


def timers(guest):
    return guest.sh("pgrep -f 'nictune/guar[d]'", check=False).split()


@pytest.mark.brief
def test_the_guest_restores_itself_when_our_path_is_cut(guest, hand_tuned, cut_igb):
    with started("apply", *sets(*FIVE_PINNED), "--yes", "--revert-after", 10, target="guest-igb") as process:
        wait_for_fewer_channels(guest)
        cut_igb()
        assert timers(guest)
        wait_for(lambda: not timers(guest), "the timer to end", pause=1)
        assert changed(hand_tuned, guest.dump()).keys() == {"leftovers"}
        assert process.poll() is None
        set_cable("igb", "up")
        said, _ = process.communicate(timeout=120)
    assert process.returncode == 1
    assert "the timer on the host restored the old values" in said and "host is as before" in said
    assert changed(hand_tuned, guest.dump()) == {}


@pytest.mark.parametrize(
    ("target", "assignment", "query"),
    [
        ("guest-igb", "eth2/channels/combined=5", "ethtool -l eth2"),
        ("guest", "eth0/ring/rx=512", "ethtool -g eth0"),
    ],
)
def test_a_confirmed_change_stays(guest, target, assignment, query):
    guest.afterwards(
        "ethtool -G eth0 rx 256; until grep -qx 1 /sys/class/net/eth0/carrier; do sleep 0.2; done"
    )
    said = apply(assignment, options=["--revert-after", 10], target=target).stdout
    assert "a timer on the host" in said
    wait_for(lambda: not timers(guest), "the timer to end")
    value = assignment.partition("=")[2]
    assert re.search(rf"(?s)Current hardware settings:.*:\s+{value}\b", guest.sh(query))


KILLED_PLAN = sets("eth2/channels/combined=5", "eth2/q0/cpus=1", "eth2/rx1/rps=6")
KILLED_STEPS = ["ethtool -X", "ethtool -L", "echo 1", "echo 40"]


def test_undo_restores_everything_after_a_kill_at_any_step(guest, hand_tuned):
    guest.afterwards(RELOAD_IGB)  # an undo may leave the RSS table marked as user-set
    planned = commands(nictune("plan", *KILLED_PLAN).stdout)
    assert [" ".join(line.split()[:2]) for line in planned] == KILLED_STEPS
    for number in range(1, len(planned) + 1):
        with started("apply", *KILLED_PLAN, "--yes") as process:
            wait_for_step(process, number)
            process.kill()
            assert "Done" not in process.communicate()[0]
        assert number == 1 or changed(hand_tuned, guest.dump())
        undo()
        assert changed(hand_tuned, guest.dump()) == {}, f"killed at step {number}"


def test_undo_after_a_kill_disarms_the_timer_that_was_left(guest, hand_tuned):
    with started("apply", *sets(*FIVE_PINNED), "--yes", "--revert-after", 60, target="guest-igb") as process:
        wait_for_step(process, 3)
    assert timers(guest)
    undo()
    assert changed(hand_tuned, guest.dump()) == {}
    wait_for(lambda: not timers(guest), "the timer to end", seconds=20)


@pytest.mark.brief
def test_a_plan_that_fails_halfway_explains_and_rolls_back(guest, untouched):
    done = apply("eth2/ring/rx=512", "eth1/coalesce/rx-usecs=50", "eth2/q0/cpus=2", status=1)
    results = re.findall(r"^(applied|refused|not run) +(.*?)(?:  #.*)?$", done.stdout, re.MULTILINE)
    assert results == [
        ("applied", "ethtool -G eth2 rx 512"),
        ("refused", "ethtool -C eth1 rx-usecs 50"),
        ("not run", f"echo 2 > /proc/irq/{guest.irq('eth2-TxRx-0')}/smp_affinity_list"),
        ("applied", "ethtool -G eth2 rx 256"),
    ]
    assert "Step 2 of 3 failed" in done.stderr and "Rolled back" in done.stderr
    assert "The driver does not support this option" in done.stderr
    assert changed(untouched, guest.dump()) == {}


async def test_the_refusal_of_a_kernel_managed_irq_is_explained(guest, ssh_config):
    command = Write(f"/proc/irq/{guest.irq('virtio0-req.0')}/smp_affinity_list", "2")
    async with open_session("guest", Options(ssh_config)) as session:
        reply = await session.transport.change(command)
    assert not reply.ok
    assert errors.explain(Step(command, (), ""), reply).startswith("The kernel manages this IRQ itself")


def test_undo_leaves_alone_what_someone_else_changed(guest, untouched):
    apply("eth2/q0/cpus=2", "eth2/q1/cpus=3", target="trusted@guest")  # sudo without a password
    assert guest.pins()["eth2-TxRx-0"] == "2"
    guest.pin("eth2-TxRx-1", 6)
    assert "eth2/q1/cpus was changed from 3 to 6 by something else; it is left alone" in undo(status=1).stdout
    assert changed(untouched, guest.dump()) == {"irq eth2-TxRx-1": ("4-7", "6")}
    undo("--force")
    assert changed(untouched, guest.dump()) == {}
