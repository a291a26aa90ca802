"""Keys, drags and resizes at random must raise nothing, and change nothing unless it was confirmed."""

import os
import random

import pytest

from nictune.app.ui.dialogs import Question
from tests.app.ui.driver import console

STEPS = int(os.environ.get("NICTUNE_WALK_STEPS", "60"))
KEYS = [
    *("space", "enter", "escape", "escape", "tab", "backspace", "slash", "plus", "minus", "question_mark"),
    *("up", "down", "left", "right", "home", "end", "left_square_bracket"),
    *("less_than_sign", "greater_than_sign", "right_curly_bracket", "pagedown"),
    *"111234567abcdeghilmnoprstuvwxzBGHKRSTUX",
]
SIZES = [(80, 24), (120, 36), (200, 50), (40, 12), (20, 5)]


@pytest.mark.parametrize(("target", "seed"), [("demo:server", 1), ("demo:router", 2)])
async def test_a_random_walk(target, seed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    chance = random.Random(seed)
    async with console(target, size=(80, 24)) as ui:

        def somewhere():
            return chance.randrange(ui.app.size.width), chance.randrange(ui.app.size.height)

        for _ in range(STEPS):
            roll = chance.random()
            if isinstance(ui.app.screen, Question):
                await ui.press("escape")
            elif roll < 0.7:
                await ui.press(chance.choice(KEYS))
            elif roll < 0.96:
                await ui.drag(somewhere(), somewhere())
            else:
                await ui.pilot.resize_terminal(*chance.choice(SIZES))
            await ui.session.clock.sleep(0.1)
        assert ui.app.is_running
        assert ui.session.entries() == []
