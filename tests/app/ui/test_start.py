"""What the first map does without."""

import asyncio
import subprocess
import sys

import pytest
from textual.css.match import match
from textual.css.stylesheet import Stylesheet

from nictune.app.files.lessons import lessons
from nictune.app.workflows.host.ticker import Ticker, head_start
from nictune.themes import other_stylesheets
from tests.support.console import console
from tests.support.demo_host import demo

UNTIL_THE_FIRST_RATES = """
import os, sys
from nictune.app.cli.main import main
from nictune.app.ui import terminal

async def run_until_the_first_rates(app):
    async with app.run_test() as pilot:
        app.screen.view.ticker.listen(lambda frame: report())
        await pilot.pause(60)

def report():
    print(*sys.modules, file=sys.__stdout__, flush=True)
    os._exit(0)

terminal.run_until_it_ends = run_until_the_first_rates
sys.stdin.isatty = sys.stdout.isatty = lambda: True
main()
"""
NEVER_NEEDED = (
    *("asyncssh", "filelock", "jinja2", "psutil", "tarfile", "nictune.backends.aix"),
    *("nictune.app.publish", "nictune.app.renderings", "nictune.app.reports.compose"),
    *("nictune.app.reports.mask", "nictune.app.cli.outputs", "nictune.app.ui.dialogs.base"),
    *("nictune.app.files.loads", "nictune.app.files.profiles", "nictune.app.files.scenarios"),
    *("nictune.app.workflows.measure", "nictune.app.workflows.teaching", "nictune.app.files.lessons"),
    *("nictune.backends.capture.tree", "nictune.backends.load.endpoints", "nictune.backends.linux.exports"),
    *("nictune.app.files.snapshots", "nictune.backends.linux.script", "nictune.core.measure.trial"),
    *("nictune.backends.sim.checks", "nictune.backends.sim.load", "nictune.backends.sim.mystery"),
)


def modules_after(script, *arguments):
    done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    loaded = set(done.stdout.split())
    assert "nictune.app.ui.screens.host" in loaded
    return loaded


def test_the_first_map_comes_without_the_heavy_modules():
    assert not modules_after(UNTIL_THE_FIRST_RATES, "demo:server") & set(NEVER_NEEDED)


def test_the_first_map_does_not_wait_for_the_history():
    drawn = "from nictune.app.ui.view import HostView\nHostView.check_drift = lambda view: report()\nmain()\n"
    loaded = modules_after(UNTIL_THE_FIRST_RATES.replace("\nmain()\n", f"\n{drawn}"), "demo:server")
    assert not loaded & {"nictune.core.measure.snapshot", "nictune.app.files.recording"}


def test_a_real_host_is_opened_without_the_simulator():
    parts = "app.cli.commands.console", "app.ui.app", "backends.transports.local", "backends.transports.ssh"
    script = f"import sys, {', '.join(f'nictune.{part}' for part in parts)}; print(*sys.modules)"
    assert "nictune.backends.sim" not in modules_after(script)


def has_every_style(app):
    return any(source.content == other_stylesheets() for source in app.stylesheet.source.values())


@pytest.mark.parametrize("size", [(80, 24), (120, 36), (200, 50)])
async def test_the_map_needs_no_rule_of_the_other_stylesheets(size):
    async with console(size=size) as ui:
        assert not has_every_style(ui.app)
        others = Stylesheet(variables=ui.app.get_css_variables())
        others.add_source(other_stylesheets())
        nodes = ui.app.screen.walk_children(with_self=True)
        assert not [rule.selectors for rule in others.rules for n in nodes if match(rule.selector_set, n)]


@pytest.mark.parametrize("key", ["slash", "2", "ctrl+t"], ids=["the filter", "a tab", "a dialog"])
async def test_whatever_is_opened_next_has_its_styles(key):
    async with console() as ui:
        await ui.press(key)
        await ui.until(lambda: has_every_style(ui.app))


async def test_a_lesson_has_its_styles_from_the_start():
    async with console(lesson=lessons()["server"]) as ui:
        assert ui.app.screen.query_one("LessonPanel").styles.border_top[0] == "solid"


async def test_after_a_head_start_the_first_frame_needs_no_further_reading():
    async with demo() as session:
        async with head_start(session):
            pass
        latest, frames, ticker = session.monitor.latest, [], Ticker(session)
        ticker.listen(lambda frame: frames.append((frame, session.monitor.latest)))
        running = asyncio.create_task(ticker.run(lambda: running.cancel()))
        await asyncio.wait([running])
        ((frame, then),) = frames
        assert then is latest and frame.seconds >= 0.24 and frame.nics["eth2"].rx.packets > 1000
        assert frame.packets["eth2/rx0"] and session.monitor.head_start == (None, None)
