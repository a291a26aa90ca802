"""Random keys, clicks, drags and resizes must raise nothing, and change nothing unless it was confirmed."""

import random

import pytest
from textual.events import MouseScrollDown

from nictune.app.files.lessons import lessons
from nictune.app.ui.app import key_scopes
from nictune.app.ui.dialogs.base import Dialog, Question
from nictune.app.ui.keymap import named_bindings
from nictune.backends import connection
from nictune.backends.transports.base import Transport
from nictune.core.errors import HostError
from tests.support.console import console
from tests.support.scale import SCALE

STEPS = 30 * SCALE
BOUND = {b.key.split(",")[0] for scope in key_scopes() for owner in scope for b in named_bindings(owner)}
KEYS = [*sorted(BOUND), *["enter", "escape", "tab", "space", "down", "1", "a"] * 3]
SIZES = [(80, 24), (120, 36), (200, 50), (40, 12), (20, 5)]
WALKS = [
    ("server", True),
    ("router", False),
    ("aix", False),
    ("coalescing", True),
    ("numa", False),
    ("big", False),
    ("sockets", False),
]


@pytest.fixture
def changes(monkeypatch, tmp_path):
    """The commands that reach any host. The connect screen offers real ones, so those are shut off."""
    sent, change = [], Transport.change

    def refuse(target, options):
        raise HostError("Only demos can be reached from here.")

    async def note(transport, command):
        sent.append(command)
        return await change(transport, command)

    monkeypatch.setattr(connection, "_real_transport", refuse)
    monkeypatch.setattr(Transport, "change", note)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    return sent


async def step(ui, chance):
    def somewhere():
        return chance.randrange(ui.app.size.width), chance.randrange(ui.app.size.height)

    roll, key = chance.random(), chance.choice(KEYS)
    if roll < 0.7:
        # A slash could lead a file out of the test's folder, and quitting would end the walk.
        await ui.press("escape" if key == ("slash" if isinstance(ui.app.screen, Dialog) else "q") else key)
    elif roll < 0.8:
        await ui.click(somewhere())
    elif roll < 0.93:
        await ui.drag(somewhere(), somewhere())
    elif roll < 0.96:
        await ui.mouse(MouseScrollDown, somewhere())
    else:
        await ui.pilot.resize_terminal(*chance.choice(SIZES))


@pytest.mark.timeout(300 + 3 * STEPS)
@pytest.mark.parametrize(("demo", "with_lesson"), WALKS)
async def test_a_random_walk(demo, with_lesson, changes, monkeypatch):
    """For two thirds of the way every question is declined; then they are answered at random."""
    chance, exits = random.Random(f"{demo} {STEPS}"), []
    async with console(f"demo:{demo}", (80, 24), lessons()[demo] if with_lesson else None) as ui:
        with monkeypatch.context() as walking:
            walking.setattr(ui.app, "exit", lambda: exits.append(True))  # the palette has quit, too
            for number in range(STEPS):
                declining = number < STEPS * 2 // 3
                if isinstance(ui.app.screen, Question):
                    await ui.press("escape" if declining else chance.choice(["y", "k", "u", "escape"]))
                else:
                    await step(ui, chance)
                await ui.view.session.clock.sleep(0.1)
                assert ui.app.is_running
                assert not (declining and changes), f"step {number} sent {changes}"
    print(f"{demo}: {STEPS} steps, {len(changes)} confirmed commands, {len(exits)} attempts to quit")
