"""The kernel's reasons for drops, and what a trace leaves behind."""

import asyncio
import json
import re
import subprocess
import sys
from contextlib import asynccontextmanager

import pytest

from nictune.app.workflows.change.export import export
from nictune.app.workflows.change.proposals import Staged
from nictune.app.workflows.host.reasons import propose_trace, tracing
from nictune.app.workflows.host.session import open_session
from nictune.backends.connection import Options
from nictune.backends.linux.tunables import trace as tunable
from nictune.core.errors import CannotWrite, HostError, PasswordNeeded
from nictune.core.path.stages import CountKind
from tests.lab.cli import apply, nictune, undo
from tests.lab.hosts import PASSWORD, SSH_CONFIG, changed, set_cable, wait_for

pytestmark = pytest.mark.lab

TRACING = "/sys/kernel/tracing"
OURS = f"{TRACING}/instances/nictune-drops"
EVENT = "events/skb/kfree_skb"
DIVISOR = "net.ipv4.tcp_tso_win_divisor"
PROMISED_SECONDS = 90

# The socket is never read, so all but the first few datagrams find it full.
OVERFILL = """perl -MSocket -e '
    $to = sockaddr_in(7777, inet_aton("127.0.0.1"));
    socket(R, PF_INET, SOCK_DGRAM, 0); bind(R, $to) or die; socket(S, PF_INET, SOCK_DGRAM, 0);
    send(S, "x" x 1000, 0, $to) for 1 .. 500'"""
TRACE_FOR_EVER = """
import asyncio, sys
from pathlib import Path
from nictune.app.workflows.host.reasons import propose_trace, tracing
from nictune.app.workflows.host.session import open_session
from nictune.backends.connection import Options

async def main():
    async with open_session("trusted@guest", Options(Path(sys.argv[1]))) as session:
        async with tracing(session, await propose_trace(session)):
            print("tracing", flush=True)
            await asyncio.sleep(300)

asyncio.run(main())
"""


@pytest.fixture(autouse=True)
def tidy(guest):
    guest.afterwards(f"rmdir {OURS}")


def connected(target="guest"):
    return open_session(target, Options(SSH_CONFIG))


@asynccontextmanager
async def traced(target="guest"):
    async with connected(target) as session, tracing(session, await propose_trace(session)) as trace:
        yield trace


def instances(guest):
    return guest.sh(f"ls {TRACING}/instances").split()


def full_buffers(guest):
    names, values = (line.split() for line in guest.sh("grep ^Udp: /proc/net/snmp").splitlines())
    return int(values[names.index("RcvbufErrors")])


def overfill(guest):
    before = full_buffers(guest)
    guest.sh(OVERFILL)
    lost = full_buffers(guest) - before
    assert lost > 100
    return lost


def named(found, name):
    return [(r.count, r.stage, r.kind) for r in found.reasons if r.name == name]


def kill_a_trace(guest):
    argv = [sys.executable, "-c", TRACE_FOR_EVER, SSH_CONFIG]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "tracing\n"
        finally:
            process.kill()
    assert instances(guest) == ["nictune-drops"]


def leave_a_trace(guest):
    """Its timer is kept from running out, however slow the guest is."""
    kill_a_trace(guest)
    guest.sh("""
        cd /run/nictune/guard-*; [ -e pending ]
        (for n in $(seq 100); do printf x >> beat || exit; sleep 2; done) >/dev/null 2>&1 &""")


@pytest.mark.brief
async def test_a_full_socket_and_a_rule_are_counted_and_only_the_previewed_commands_run(guest, untouched):
    theirs = f"{TRACING}/instances/nictune"
    guest.afterwards(f"nft delete table inet reasons; rmdir {theirs}")
    guest.sh(f"""
        mkdir {theirs}; echo hist:keys=protocol > {theirs}/{EVENT}/trigger
        nft 'add table inet reasons; add chain inet reasons in {{ type filter hook input priority 0; }}
            add rule inet reasons in udp dport 7778 drop'""")
    files = f"buffer_size_kb tracing_on set_event {EVENT}/trigger"
    others = f"cd {TRACING}; cat {files}; cd {theirs}; cat {files}"
    before = guest.sh(others)
    async with connected() as session:
        proposal = await propose_trace(session)
        assert instances(guest) == ["nictune"]
        async with tracing(session, proposal) as trace:
            assert int(guest.sh(f"cat {OURS}/buffer_size_kb")) < 16
            assert guest.sh(others) == before
            lost = overfill(guest)
            first = await trace.read()
            guest.sh(OVERFILL.replace("7777", "7778"))
            second = await trace.read()
        assert "trace/drops" not in session.host.settings and not session.standing()
        journalled = [json.loads(line) for line in session.journal.path.read_text().splitlines()]
    assert named(first, "SOCKET_RCVBUFF") == [(lost, "udp-buffer", CountKind.LOSS)]
    assert named(second, "SOCKET_RCVBUFF") == named(first, "SOCKET_RCVBUFF")
    assert named(first, "NETFILTER_DROP") == []
    assert named(second, "NETFILTER_DROP") == [(500, "firewall", CountKind.POLICY)]
    assert 0 < first.seconds < second.seconds and second.caveats == ()
    assert tuple(record["line"] for record in journalled if record["type"] == "step") == proposal.plan.lines
    assert instances(guest) == ["nictune"] and guest.sh(others) == before
    assert changed(untouched, guest.dump()) == {}


async def test_it_works_through_sudo_and_is_never_exported(guest):
    guest.afterwards(f"sysctl -w {DIVISOR}=3")
    apply(f"sysctl/{DIVISOR}=5")
    async with connected("sudoer@guest") as session:
        with pytest.raises(PasswordNeeded):
            await propose_trace(session)
        await session.elevate(PASSWORD)
        async with tracing(session, await propose_trace(session)) as trace:
            lost = overfill(guest)
            assert named(await trace.read(), "SOCKET_RCVBUFF")[0][0] == lost
            for kind in ("profile", "script"):
                text = (await export(session, Staged(), kind, with_applied=True)).text
                assert DIVISOR in text and not re.search("trace/|tracing", text)
    assert instances(guest) == []


async def test_a_user_without_sudo_is_told_why(guest):
    async with connected("viewer@guest") as session:
        with pytest.raises(CannotWrite, match=r"viewer.*sudo"):
            await session.elevate(PASSWORD)
        with pytest.raises(CannotWrite, match="Connect as root, or as a user with full sudo"):
            await propose_trace(session)
    assert instances(guest) == []


async def test_nothing_is_mounted_for_it(guest):
    guest.afterwards(f"mount -t tracefs -o nosuid,nodev,noexec tracefs {TRACING}")
    guest.sh(f"umount {TRACING}")
    async with connected() as session:
        with pytest.raises(HostError, match="tracefs is not mounted"):
            await propose_trace(session)
    assert "tracefs" not in guest.sh("cat /proc/mounts")


def test_a_killed_trace_is_removed_by_the_guest(guest):
    kill_a_trace(guest)
    wait_for(lambda: not instances(guest), "the instance to go", PROMISED_SECONDS, pause=1)
    wait_for(lambda: guest.sh("ls /run/nictune/guard-*/undone", check=False), "the end of the rescue")
    assert "Nothing to undo" in undo().stdout


async def test_a_trace_that_is_cut_off_is_removed_by_the_guest(guest):
    with pytest.raises(HostError):
        async with traced() as trace:
            set_cable("ctl", "down")
            try:
                await asyncio.to_thread(
                    wait_for, lambda: not instances(guest), "it to go", PROMISED_SECONDS, 1
                )
            finally:
                set_cable("ctl", "up")
            await trace.read()
    assert instances(guest) == []


async def test_a_killed_trace_does_not_hold_up_the_next(guest, untouched):
    leave_a_trace(guest)
    overfill(guest)
    async with traced() as trace:
        lost = overfill(guest)
        assert named(await trace.read(), "SOCKET_RCVBUFF")[0][0] == lost
    assert instances(guest) == [] and changed(untouched, guest.dump()) == {}


def test_a_plain_undo_passes_over_a_killed_trace(guest, untouched):
    guest.afterwards(f"sysctl -w {DIVISOR}=3")
    apply(f"sysctl/{DIVISOR}=5")
    leave_a_trace(guest)
    assert "rmdir" not in undo().stdout
    assert instances(guest) == [] and changed(untouched, guest.dump()) == {}


def test_undo_unfinished_removes_a_killed_trace_from_another_machine(guest, untouched, monkeypatch, tmp_path):
    leave_a_trace(guest)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "elsewhere"))
    assert f"rmdir {OURS}" in undo("--unfinished", target="trusted@guest").stdout
    assert instances(guest) == [] and changed(untouched, guest.dump()) == {}


async def test_an_instance_that_no_record_knows_is_removed_for_good(guest):
    guest.sh(f"mkdir {OURS}")
    async with connected() as session:
        proposal = await propose_trace(session)
        assert [line.split()[0] for line in proposal.plan.lines] == ["rmdir", "sh", "rmdir"]
        async with tracing(session, proposal) as trace:
            lost = overfill(guest)
            assert named(await trace.read(), "SOCKET_RCVBUFF")[0][0] == lost
    assert "Nothing to undo" in undo().stdout and instances(guest) == []


async def test_a_trigger_that_the_kernel_refuses_leaves_no_instance(guest, untouched, monkeypatch):
    monkeypatch.setitem(tunable.TRIGGERS, tunable.BY_REASON, "hist:keys=no_such_field")
    with pytest.raises(HostError, match=r"error|Invalid"):
        async with traced():
            pytest.fail("it began")
    assert instances(guest) == [] and changed(untouched, guest.dump()) == {}


async def test_a_kernel_without_reasons_gives_its_functions(guest, monkeypatch):
    monkeypatch.setattr("nictune.backends.linux.path.tracer.reason_names", lambda text: None)
    async with traced() as trace:
        lost = overfill(guest)
        found = await trace.read()
    assert ("", lost) in [(r.name, r.count) for r in found.reasons if "udp" in r.where]
    assert "5.17" in found.caveats[0]


def test_the_command_shows_its_plan_and_the_reason(guest):
    guest.afterwards("systemctl stop lab-knock")
    knock = "for i in $(seq 300); do echo > /dev/udp/127.0.0.1/9999; sleep 0.2; done"
    guest.write("/run/lab-knock", knock)
    guest.sh("systemd-run --unit=lab-knock bash /run/lab-knock")
    done = nictune("path", "--reasons", "--seconds", 2)
    assert done.stderr.count(f"sh -c 'mkdir {OURS} ") == 1
    assert re.search(r"(?m)^ *no-socket .*NO_SOCKET", done.stdout), done.stdout
    assert instances(guest) == []
