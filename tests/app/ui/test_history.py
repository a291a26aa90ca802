"""Going back in the console, and saving and reporting what was not recorded on purpose."""

import re

import pytest

from nictune.app.files.snapshots import load_snapshot, saved_snapshots
from nictune.app.ui.dialogs.base import Form, Question
from nictune.app.ui.dialogs.findings import FindingList
from nictune.app.ui.dialogs.history import EventList
from nictune.core.history.events import EventKind
from nictune.core.history.stretch import clock_text
from tests.support.console import console, elapse


async def burst_five_minutes_ago(ui):
    """The demo's traffic flows for two seconds only. The clock time of its end is returned."""
    machine = ui.session.transport._machine
    traffic = machine._background
    for sources, seconds, frames in (([], 20, 3), (traffic, 1, 2), ([], 20, 15)):
        machine._background = sources
        machine.reroute()
        for _ in range(frames):
            await elapse(ui, seconds)
    return clock_text(ui.session.wall_time() - 300)


async def test_a_burst_of_five_minutes_ago_is_found_saved_and_reported_by_mouse(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with console("demo:sockets", size=(80, 24)) as ui:
        ended = await burst_five_minutes_ago(ui)
        assert re.search(rf"▲ 2\d\.\dk lost at {ended}", ui.lines[0]) and "no loss now" in ui.text
        await ui.click(ui.where("lost at"))
        await ui.dialog(EventList)
        await ui.click(ui.where("lost at udp-buffer in 2 s: :8125 statsd"))
        await ui.sees("5 min ago")
        assert "PAST" in ui.lines[0] and "udp-buffer loses" in ui.text
        assert "statsd reads too slowly" in ui.text

        await ui.click(ui.where("W save"))
        await ui.dialog(Form)
        await ui.click(ui.where("OK"))
        await ui.is_told("Saved")
        (path,) = saved_snapshots()
        saved = load_snapshot(path)
        (loss,) = (event for event in saved.series.events if event.kind is EventKind.LOSS)
        assert (loss.stage, clock_text(loss.end)) == ("udp-buffer", ended) and saved.seconds < 100
        assert loss.lost == pytest.approx(
            sum(ui.view.tally.totals["udp-buffer/loss/full"].values()), rel=0.01
        )

        ui.app.clear_notifications()
        await ui.click(ui.where("w report"))
        await ui.dialog(Form)
        await ui.press(*"<b>T-7", "tab", *"burst.pdf", "enter")
        await ui.sees("does not tell a format")
        await ui.press("tab", *"burst.html")
        await ui.click(ui.where("mask names"))
        await ui.click(ui.where("OK"))
        await ui.is_told("burst.html")
        report = (tmp_path / "burst.html").read_text()
        assert "udp-buffer" in report and "8125" in report and "&lt;b&gt;T-7" in report
        assert ended in report and "demo-sockets" not in report

        ui.app.clear_notifications()
        await ui.click(ui.where("z now"))
        assert "PAST" not in ui.text

    async with console(str(path)) as ui:
        await ui.press("Z")
        await ui.dialog(EventList)
        await ui.click(ui.where("lost at udp-buffer"))
        await ui.sees("udp-buffer loses")
        assert "REPLAY history" in ui.text and "statsd reads too slowly" in ui.text


async def test_the_past_has_its_own_pins_and_nothing_is_staged_from_it():
    async with console() as ui:
        for _ in range(3):
            await elapse(ui, 5)
        await ui.press("f")
        await ui.apply()
        for _ in range(3):
            await elapse(ui, 5)
        track = next(y for y, line in enumerate(ui.lines) if "Z history" in line)
        lost, applied = (ui.lines[track].index(mark) for mark in "▲✓")
        await ui.drag((applied, track), (lost, track))
        await ui.sees("are piled on CPU 0")
        assert ui.view.shown_host.value("eth2/q0/cpus") == "0" != ui.view.host.value("eth2/q0/cpus")
        assert "CPU full" in ui.text and "f fix" not in ui.text

        for keys in (["f"], ["space", "right", "space"], ["t"], ["M"], ["F", "enter"]):
            ui.app.clear_notifications()
            await ui.press(keys[0])
            if keys[0] == "F":
                await ui.dialog(FindingList)
            await ui.press(*keys[1:])
            await ui.is_told("The past is on show")
        assert not ui.view.staged.wanted

        shown = ui.view.moment
        await elapse(ui)
        assert ui.view.moment is shown
        await ui.press("k", "]", "]")
        await ui.sees(", 10 s")  # and the fraction of a second that the apply took
        assert f"marked: {clock_text(shown.time)} to {clock_text(ui.view.moment.time)}, 10 s" in ui.text
        await ui.press("escape")
        assert ui.view.moment is None
        await ui.press("[", "3")
        assert ui.view.moment is None, "the tunables are those of the present"
        await ui.press("(")
        await ui.sees("✓ irqbalance running → stopped")
        assert ui.host_screen.pane.id == "map"
        await ui.press("u")
        await ui.dialog(Question)
        assert ui.view.moment is None, "what is confirmed is seen beside the present"
