"""Random keys, clicks, drags, pastes and resizes must raise nothing, and change nothing unless confirmed.

Events come in bursts, as from a fast typist: most do not wait for the one before to be drawn.
"""

import asyncio
import random
import socket
import subprocess
import time
from pathlib import Path

import pytest
import textual.screen
from textual import events
from textual.geometry import Size
from textual.keys import key_to_character
from textual.widgets import Input

from nictune.app.files.disk import results_folder, snapshot_folder
from nictune.app.files.lessons import lessons
from nictune.app.ui import app as console_app
from nictune.app.ui.app import key_scopes
from nictune.app.ui.dialogs.base import Dialog, Form
from nictune.app.ui.keymap import named_bindings, textual_keys
from nictune.backends import connection
from nictune.backends.clock import FastClock
from nictune.backends.demos import list_demos
from nictune.backends.sim.transport import SimTransport
from nictune.backends.transports.base import Transport
from nictune.core.errors import HostError
from tests.support.console import console
from tests.support.scale import SCALE

SAMPLES = Path(__file__).parents[1] / "samples"
SAVED, FRAME_SECONDS, PASS_TIME = 300, 0.05, FastClock.sleep
EVENTS, ROUNDS = 72 * min(SCALE, 10), -(-SCALE // 10)  # of one walk, and the walks on each demo
BOUND = {textual_keys(b.key)[0] for scope in key_scopes() for owner in scope for b in named_bindings(owner)}
IN_DIALOGS = ["enter", "escape", "tab", "space", "up", "down", "pageup", "pagedown", "y", "y"]
KEYS = [*sorted(BOUND), *IN_DIALOGS, "shift+tab", "ctrl+c", "0", "9", "k", *["1", "a", "p", "enter"] * 2]
SIZES = [(80, 24), (80, 24), (100, 30), (120, 36), (200, 50)]
PASTES = [
    *("", " ", "0", "-1", "2", "1e999", "nan", "9" * 5000, "eth*/q*/cpus=1-3", "eth2/mtu=9000", "*=*", "=="),
    *("[/]", "[bold]x[/red]", "{apply=a}", "a\nb\r\nc", "\x1b[31m\x00\t", "名前 é́ 🙂", "x" * 300, "(", "\\"),
    *("demo:aix", "local", "root@192.0.2.1", "a/b.html", "r.csv", "r.md"),
]
DEMOS = ["server", "router", "aix", "coalescing", "numa", "big", "sockets"]
WITH_LESSON = ("server", "coalescing")


@pytest.fixture
def fenced(monkeypatch, tmp_path):
    """Only demos open, and only the test's folder can be named. Whatever gets past that fails the test."""
    open_session, escapes = console_app.open_session, []

    def only_demos(target, options):
        if target not in [f"demo:{name}" for name in list_demos()]:
            raise HostError("Only demos can be reached from here.")
        return open_session(target, options)

    def barred(*arguments, **options):
        escapes.append(arguments)
        raise HostError("The walk tried to leave the simulator.")

    monkeypatch.setattr(console_app, "open_session", only_demos)
    monkeypatch.setattr(connection, "_real_transport", barred)
    monkeypatch.setattr(subprocess.Popen, "__init__", barred)
    for way_out in ("connect", "connect_ex", "sendto"):
        monkeypatch.setattr(socket.socket, way_out, barred)
    monkeypatch.setattr(socket, "getaddrinfo", barred)
    monkeypatch.setattr(Input, "validate_value", lambda _, text: inside_the_folder(text), raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    yield
    assert escapes == []


def inside_the_folder(text):
    return "" if ".." in text or text.lstrip().startswith(("/", "~")) else text


@pytest.fixture
def changes(monkeypatch):
    """The commands that reach any host. A twin is a lesson's scratch copy, and is thrown away."""
    sent, twins, change, make_twin = [], [], Transport.change, SimTransport.twin

    def twin(transport, clock):
        twins.append(make_twin(transport, clock))
        return twins[-1]

    async def note(transport, command):
        if transport not in twins:
            sent.append(command)
        return await change(transport, command)

    monkeypatch.setattr(SimTransport, "twin", twin)
    monkeypatch.setattr(Transport, "change", note)
    return sent


@pytest.fixture
def paced(monkeypatch):
    """At full speed, experiments and drawing would leave no time for events, and few would meet a trial."""

    async def paced_sleep(clock, seconds):
        await PASS_TIME(clock, seconds)
        await asyncio.sleep(FRAME_SECONDS)

    monkeypatch.setattr(FastClock, "sleep", paced_sleep)
    monkeypatch.setattr(textual.screen, "UPDATE_PERIOD", FRAME_SECONDS)


@pytest.fixture
def saved_results():
    kinds = ["trial-v2", "sweep-v1", "snapshot-v1", "sweep-v1", "snapshot-aix-v1"] * 4 + ["tuning-v2"]
    for number in range(SAVED):
        kind = kinds[number % len(kinds)]
        folder = snapshot_folder() if "snapshot" in kind else results_folder()
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.json").write_bytes((SAMPLES / f"{kind}.json").read_bytes())


def draw_event(app, chance):
    """What a terminal sends for one thing that the user does."""
    width, height = app.size

    def mouse(kind, at, button=1):
        return kind(None, *at, 0, 0, button, False, False, False, screen_x=at[0], screen_y=at[1])

    def somewhere():  # the tabs and the footer get more than their share
        return chance.randrange(width), chance.choice([1, height - 1, *chance.choices(range(height), k=6)])

    roll, at = chance.random(), somewhere()
    if roll < 0.62:
        key = chance.choice(IN_DIALOGS if app.screen.is_modal and roll < 0.4 else KEYS)
        return [events.Key(key, key_to_character(key))]
    if roll < 0.8:
        button = chance.choice([1, 1, 1, 1, 3])
        click = [events.MouseDown, events.MouseUp] * chance.choice([1, 1, 2])
        return [mouse(kind, at, button) for kind in click]
    if roll < 0.87:
        end = somewhere()
        return [mouse(events.MouseDown, at), mouse(events.MouseMove, end), mouse(events.MouseUp, end)]
    if roll < 0.9:
        kinds = events.MouseScrollDown, events.MouseScrollUp, events.MouseMove, events.MouseDown
        return [mouse(chance.choice(kinds), at)]
    if roll < 0.96:
        return [events.Paste(chance.choice(PASTES))]
    tiny, odd = (
        (chance.randint(1, most), chance.randint(1, most // 3)) for most in (chance.choice([3, 12]), 240)
    )
    app._driver._size = size = Size(*chance.choice([tiny, tiny, odd, *SIZES]))
    return [events.Resize(size, size)]


async def send(ui, chance):
    for event in draw_event(ui.app, chance):
        ui.app.post_message(event)
    deadline = time.monotonic() + 40
    while ui.app.is_running and ui.app.message_queue_size and not ui.app._exception:
        assert time.monotonic() < deadline, f"The console hangs after {event}."
        await asyncio.sleep(0)
    if chance.random() < 0.25 or isinstance(event, events.Resize):
        await ui.pilot._wait_for_screen()
    await PASS_TIME(ui.app._session.clock, 0.05)


def decline_every_question(patch):
    answer = Dialog.answer
    patch.setattr(Dialog, "answer", lambda self, given: answer(self, None if _confirms(self) else given))


def _confirms(dialog):
    return dialog.ASKS and not isinstance(dialog, Form)


@pytest.mark.long
@pytest.mark.timeout(300 + 3 * EVENTS)
@pytest.mark.parametrize("demo", DEMOS)
@pytest.mark.parametrize("round_", range(ROUNDS))
@pytest.mark.usefixtures("fenced", "paced", "saved_results")
async def test_a_random_walk(demo, round_, changes, monkeypatch):
    """For a third of the way every question is declined; then they are answered at random."""
    chance, lesson = random.Random(f"{demo} {EVENTS} {round_}"), demo in WITH_LESSON and lessons()[demo]
    async with console(f"demo:{demo}", (80, 24), lesson or None) as ui:
        with monkeypatch.context() as walking, monkeypatch.context() as declining:
            walking.setattr(ui.app, "exit", lambda: None)  # quitting would end the walk
            walking.setattr(ui.app, "_disable_notifications", False)
            decline_every_question(declining)
            for number in range(EVENTS):
                if number == EVENTS // 3:
                    assert changes == []
                    declining.undo()
                await send(ui, chance)
                if ui.app._exception:
                    raise ui.app._exception
            await ui.pilot.pause()
    print(f"{demo}: {EVENTS} events, {len(changes)} confirmed commands")
