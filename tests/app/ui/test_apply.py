"""Applying, undoing and leaving, and what the console does when things go wrong."""

import asyncio

import pytest

from nictune.app.ui.dialogs.base import Form, Menu, Question
from nictune.app.workflows.change.apply import carry_out
from nictune.app.workflows.change.proposals import Staged, propose
from nictune.backends.linux.exports import EXPORTS
from nictune.backends.site import Export
from nictune.backends.transports.base import Access
from nictune.core.change.command import Write
from nictune.core.errors import ConnectionLost, PasswordNeeded
from tests.support.console import console, elapse
from tests.support.demo_host import apply, demo, record_commands

Q0 = "/proc/irq/48/smp_affinity_list"


async def host_value(key):
    """From a new session, as another process would see it."""
    async with demo() as session:
        return session.host.value(key)


async def test_the_commands_run_are_the_commands_on_the_screen():
    async with console(size=(120, 50)) as ui:
        ran = record_commands(ui.session)
        await ui.press("p")
        await ui.dialog(Menu)
        await ui.press("enter", "3", "slash", *"eth2/ring/rx=1020", "enter")
        await ui.until(lambda: len(ui.previewed) == 9)
        await ui.press("a")
        await ui.dialog(Question)
        box = [
            line.strip(" │").partition("  #")[0].strip() for line in ui.lines if line.lstrip().startswith("│")
        ]
        shown = [line for line in box if line.startswith(("echo", "ethtool", "systemctl"))]
        assert not ran

        progress = await ui.confirm()

        assert ran == shown and len(ran) == 9
        assert progress.verdict == "Done: 8 applied, 1 adjusted."
        assert ui.previewed == []
        await ui.press("7")
        assert all(line in ui.text for line in ran) and "reads 1024" in ui.text


async def test_declining_runs_nothing_and_keeps_the_staged_work():
    async with console() as ui:
        ran = record_commands(ui.session)
        await ui.drag(ui.cell("q0", 0), ui.cell("q0", 4))
        for refusal in ("enter", "escape", "n"):
            await ui.press("a")
            await ui.dialog(Question)
            await ui.press(refusal)
        assert not ran and len(ui.previewed) == 2


async def test_undo_restores():
    async with console() as ui:
        await ui.drag(ui.cell("q0", 0), ui.cell("q0", 4))
        await ui.apply()
        assert await host_value("eth2/q0/cpus") == "4"
        await ui.press("u")
        await ui.confirm()
        assert (await host_value("eth2/q0/cpus"), await host_value("irqbalance")) == ("0", "running")
        await ui.press("u")
        await ui.is_told("Nothing to undo")


async def test_quitting_names_only_what_has_changed():
    async with console() as ui:
        await elapse(ui, 3)
        await ui.sees("are piled")
        await ui.press("f")
        assert "eth2/q4/cpus" in ui.view.staged.wanted  # it only stays where it is
        await ui.apply()
        await ui.press("q")
        await ui.sees("eth2/q3/cpus")
        assert "eth2/q4" not in ui.text


@pytest.mark.parametrize(("answer", "left"), [("k", "4"), ("u", "0")])
async def test_quitting_asks_whether_to_keep_or_undo(answer, left):
    async with console() as ui:
        await ui.drag(ui.cell("q0", 0), ui.cell("q0", 4))
        await ui.apply()
        await ui.press("ctrl+q")
        await ui.sees("Keep the changes?")
        await ui.press("n")
        assert not ui.app._exit
        await ui.press("q")
        await ui.dialog(Question)
        await ui.press(answer)
        if answer == "u":
            await ui.confirm()
        await ui.until(lambda: ui.app._exit)
    assert await host_value("eth2/q0/cpus") == left


async def test_read_only_can_stage_but_neither_apply_nor_load():
    async with console(read_only=True) as ui:
        await ui.drag(ui.cell("q0", 0), ui.cell("q0", 4))
        assert "READ-ONLY" in ui.text and ui.previewed
        await ui.press("a", "l")
        await ui.until(lambda: sum("read-only" in message for message in ui.messages) == 2)
        assert ui.view.activity.load is None
    assert await host_value("eth2/q0/cpus") == "0"


async def test_the_sudo_password_is_asked_for_hidden_and_tried_once():
    async with console() as ui:
        transport, tried = ui.session.transport, []
        transport.access = Access.SUDO_UNTRIED

        async def elevate(password=None, asked_of=""):
            tried.append(password)
            if password != "right":
                raise PasswordNeeded("sudo rejected the password." if password else "sudo needs a password.")
            transport.access = Access.SUDO

        transport.elevate = elevate
        await ui.drag(ui.cell("q0", 0), ui.cell("q0", 4))
        assert "needs sudo to write" in ui.text
        await ui.press("a")
        await ui.dialog(Form)
        await ui.type("wrong")
        assert "wrong" not in ui.text
        await ui.press("enter")
        await ui.sees("rejected")
        await ui.press(*"right", "enter")
        await ui.confirm()
        assert tried == [None, "wrong", "right"]
    assert await host_value("eth2/q0/cpus") == "4"


async def test_drift_is_flagged_and_one_key_stages_it_again():
    async with console() as ui:
        await ui.drag(ui.cell("q0", 0), ui.cell("q0", 4))
        await ui.apply()
        await elapse(ui, 3)
        assert "drifted" not in ui.text
        await ui.session.transport.change(Write(Q0, "9"))
        await elapse(ui, 3)
        await ui.sees("eth2/q0/cpus is 9, not the 4 we set. Likely cause:")
        assert "drifted" in ui.lines[ui.row("q0")]
        await ui.press("R")
        assert ui.previewed == [f"echo 4 > {Q0}"]
        await ui.press("K")
        await elapse(ui, 3)
        assert "Likely cause" not in ui.text


async def test_a_lost_connection_marks_the_picture_stale_and_keeps_staged_work():
    async with console() as ui:
        await elapse(ui)
        await ui.drag(ui.cell("q0", 0), ui.cell("q0", 4))
        transport, reconnected = ui.session.transport, asyncio.Event()
        ask = transport.ask

        async def lost(requests):
            raise ConnectionLost("The connection was lost.")

        async def connect():
            reconnected.set()
            transport.ask = ask

        transport.ask, transport.connect = lost, connect
        await ui.session.clock.sleep(1)
        await ui.sees("This picture is stale")
        assert "STALE" in ui.lines[0] and ui.row("q7")
        await ui.session.clock.sleep(2)
        await ui.until(lambda: "STALE" not in ui.text)
        assert reconnected.is_set() and f"echo 4 > {Q0}" in ui.previewed


async def test_a_change_that_was_cut_short_is_offered_for_undo_at_the_next_connection():
    class Crash(BaseException):
        pass

    def crash_at_the_second_step(result):
        if result.line.startswith("echo"):
            raise Crash

    async with demo() as session:
        proposal = propose(session, Staged({"eth2/q0/cpus": "4", "eth2/q1/cpus": "5"}))
        with pytest.raises(Crash):
            await carry_out(session, proposal, crash_at_the_second_step)
    assert await host_value("eth2/q0/cpus") == "4"

    async with console() as ui:
        await ui.sees("was cut short")
        await ui.press("u")
        await ui.sees(f"echo 0 > {Q0}")
        await ui.confirm()
    assert (await host_value("eth2/q0/cpus"), await host_value("irqbalance")) == ("0", "running")


async def test_what_was_applied_is_saved_as_a_profile_and_opened_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with console() as ui:
        await ui.drag(ui.cell("q0", 0), ui.cell("q0", 4))
        staged = ui.previewed
        await ui.apply()
        for choice in ("home", "end"):
            await ui.press("e")
            await ui.dialog(Menu)
            await ui.press(choice, "enter")
            await ui.dialog(Form)
            await ui.press("enter")
            if choice == "home":
                assert "eth2/q0/cpus: 4" in (tmp_path / "nictune-profile.yaml").read_text()
                await ui.press("u")
                await ui.confirm()
        await ui.until(lambda: ui.previewed == staged)


async def test_the_menu_saves_whatever_format_the_platform_has(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    entry = Export("the keys", "", "keys.txt", lambda keeping: " ".join(keeping.values), mode=0o600)
    monkeypatch.setitem(EXPORTS, "keys", entry)
    async with console() as ui:
        await ui.drag(ui.cell("q0", 0), ui.cell("q0", 4))
        await ui.press("e")
        await ui.dialog(Menu)
        await ui.press("end", "up", "enter")
        await ui.dialog(Form)
        await ui.press("enter")
    saved = tmp_path / "keys.txt"
    assert "eth2/q0/cpus" in saved.read_text() and saved.stat().st_mode & 0o777 == 0o600


async def test_restoring_what_another_has_changed_shows_its_commands_first():
    async with console() as ui:
        await ui.drag(ui.cell("q0", 0), ui.cell("q0", 4))
        await ui.apply()
        await ui.session.transport.change(Write(Q0, "9"))
        ran = record_commands(ui.session)
        await ui.press("u")
        await ui.sees("it is left alone")
        assert f"echo 0 > {Q0}" not in ui.text
        await ui.press("f")
        await ui.sees(f"echo 0 > {Q0}")
        assert not ran
        await ui.confirm()
        assert f"echo 0 > {Q0}" in ran


@pytest.mark.parametrize(
    ("line", "said"), [("{}", "is damaged"), ('{"version": 99}', "has format version 99")]
)
async def test_a_journal_that_cannot_be_read_is_said_to_be_so_and_nothing_is_applied(line, said):
    async with console() as ui:
        await apply(ui.session, "eth2/ring/rx=1024")
        with ui.session.journal.path.open("a") as journal:
            journal.write(f"{line}\n")
        await elapse(ui)
        assert said in ui.view.caution
        await ui.sees(ui.view.caution[:20])
        await ui.drag(ui.cell("q0", 0), ui.cell("q0", 4))
        ran = record_commands(ui.session)
        assert said in (await ui.apply()).verdict and not ran
