import asyncio
import shlex
from types import SimpleNamespace

import pytest

from nictune.backends.transports.base import TimerState
from nictune.backends.transports.local import LocalTransport
from nictune.backends.transports.timer import ShellTimer
from nictune.core.change.command import Run, Write
from nictune.core.errors import HostError
from tests.support.processes import alive, stand_ins, until


@pytest.fixture
async def rig(tmp_path, monkeypatch):
    """The stand-in for systemd-run fails, so the timer starts by nohup and never as a unit."""
    timer, value, folder = tmp_path / "timer", tmp_path / "value", tmp_path / "it's a guard"
    nohup = f'echo $$ > {shlex.quote(str(timer))}; exec "$@"'
    stand_ins(monkeypatch, tmp_path / "bin", systemd_run="exit 1", nohup=nohup)
    shell = await LocalTransport(read_only=False)._open_shell()

    async def run(line):
        return (await shell.run([line], 60))[0]

    guard = ShellTimer(run, str(folder), lambda command, script: run(script))
    yield SimpleNamespace(
        guard=guard,
        shell=shell,
        folder=folder,
        value=value,
        rescue=Write(str(value), "old").line,
        change=Write(str(value), "new"),
        timer_ended=lambda: until(lambda: not alive(timer.read_text())),
    )
    await shell.close()


async def test_a_confirmed_change_stays(rig):
    await rig.guard.arm(rig.rescue, 30)
    assert (await rig.guard.change(rig.change)).ok
    assert (await rig.guard.change(Run(("sh", "-c", "exit 7")))).status == 7
    assert await rig.guard.state() is TimerState.PENDING
    with pytest.raises(HostError, match=r"could not be armed.*exists"):
        await rig.guard.arm(rig.rescue, 30)
    assert [await rig.guard.confirm(), await rig.guard.confirm()] == [TimerState.CONFIRMED] * 2
    await rig.timer_ended()
    assert rig.value.read_text() == "new\n"
    await rig.guard.discard()
    assert await rig.guard.state() is TimerState.GONE


async def test_an_unconfirmed_change_is_undone_after_we_are_gone(rig):
    await rig.guard.arm(rig.rescue, 3)
    assert (await rig.guard.change(rig.change)).ok
    await rig.shell.close()
    await rig.timer_ended()
    assert rig.value.read_text() == "old\n"
    assert (rig.folder / "undone").exists()


async def test_nothing_runs_once_the_timer_has_fired(rig):
    await rig.guard.arm(f"{rig.rescue}; exit 1", 3)
    await rig.timer_ended()
    reply = await rig.guard.change(rig.change)
    assert (reply.ok, reply.output) == (False, "not run: the rollback timer has fired")
    assert await rig.guard.confirm() is TimerState.UNDO_FAILED
    assert rig.value.read_text() == "old\n"


async def test_a_step_that_lands_after_the_rescue_is_undone_too(rig):
    await rig.guard.arm(rig.rescue, 3)
    slow = f"until [ -s {shlex.quote(str(rig.value))} ]; do sleep 1; done; {rig.change.line}"
    assert (await asyncio.wait_for(rig.guard.change(Run(("sh", "-c", slow))), 40)).ok
    await rig.timer_ended()
    assert await rig.guard.confirm() is TimerState.UNDONE
    assert rig.value.read_text() == "old\n"
