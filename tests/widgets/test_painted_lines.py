"""The console's tests read a full rendering, so they cannot tell which lines a terminal was sent."""

import asyncio
import random
import re
from contextlib import asynccontextmanager

import pytest
from rich.cells import cell_len
from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.app import App
from textual.containers import Container
from textual.screen import ModalScreen
from textual.strip import Strip
from textual.widgets import Static

from nictune.widgets.lines import PaintedLines, strip_of
from tests.support.scale import SCALE


class Letters(PaintedLines):
    DEFAULT_CSS = "Letters { height: 4; box-sizing: content-box; }"
    letters = "abcd"

    def paint(self, lines):
        return [Strip([Segment(self.letters[y] * self.size.width)]) for y in lines]

    def show(self, letters):
        self.letters = letters
        self.repaint_changes()


class Watched(App):
    """It keeps what a terminal would show, by the codes that move the cursor."""

    CSS = "Screen { layers: below above; } #cover { layer: above; offset: 3 2; width: 2; height: 1; }"

    def __init__(self):
        super().__init__()
        self.shown, self.writes = [[" "] * 8 for _ in range(8)], []

    def _display(self, screen, update):
        if update is None or self._batch_count:
            return
        self.writes.append(lines := [])
        codes = re.sub(r"\x1b\[[0-9;]*m", "", update.render_segments(self.console))
        for y, x, text in re.findall(r"\x1b\[([0-9]+);([0-9]+)H([^\x1b\n]*)", codes):
            self.shown[int(y) - 1][int(x) - 1 : int(x) - 1 + len(text)] = text
            lines.append(int(y) - 1)

    @property
    def text(self):
        return "".join(map("".join, self.shown)).split()


@asynccontextmanager
async def watching(*widgets):
    async with Watched().run_test(size=(8, 8)) as pilot:
        await pilot.app.mount(*widgets)
        await pilot.pause()
        yield pilot.app, pilot


def rendering(app):
    return "".join(strip.text for strip in app.screen._compositor.render_strips()).split()


@pytest.mark.parametrize("border", ["none", "solid"])
async def test_just_the_lines_that_may_differ_from_the_screen_are_repainted(border):
    widget = Letters()
    widget.styles.border_top = border, "white"
    async with watching(widget) as (app, pilot):

        async def repainted(letters):
            app.writes.clear()
            widget.show(letters)
            await pilot.pause()
            return [y - (border == "solid") for write in app.writes for y in write]

        def rendered(letters):
            widget.letters = letters
            widget._styles_cache.clear()
            return "".join(strip.text[0] for strip in widget.render_lines(widget.outer_size.region))

        await repainted("abcd")
        assert await repainted("abcd") == [] and await repainted("xbyz") == [0, 2, 3]
        assert rendered("xoyz") == ("xoyz" if border == "none" else "─xoyz")
        assert await repainted("xoyz") == [1]  # Textual may have asked for it without writing it
        rendered("xpyz")
        assert await repainted("xoyz") == [1]  # or have written it


async def test_all_changes_to_all_widgets_are_one_write():
    async with watching(upper := Letters(), lower := Letters()) as (app, pilot):
        app.writes.clear()
        upper.show("1234")
        lower.show("5678")
        upper.show("0234")
        await pilot.pause()
        assert len(app.writes) == 1 and app.text == ["".join(8 * digit for digit in "02345678")]


async def covered(app, widget):
    await app.mount(Static("##", id="cover"))


async def under_a_dialog(app, widget):
    await app.push_screen(ModalScreen())
    await app.screen.mount(Static("a dialog"))


async def cut_off(app, widget):
    widget.parent.styles.height = 2


async def cut_at_the_side(app, widget):
    widget.parent.styles.width, widget.styles.width = 4, 8


async def hidden(app, widget):
    widget.display = False


async def moved(app, widget):
    widget.styles.margin = 2, 1


@pytest.mark.parametrize("change", [covered, under_a_dialog, cut_off, cut_at_the_side, hidden, moved])
@pytest.mark.parametrize("settled", [True, False])
async def test_the_terminal_shows_what_a_full_rendering_would(change, settled):
    async with watching(Container(widget := Letters())) as (app, pilot):
        widget.show("efgh")
        await change(app, widget)
        if settled:
            await pilot.pause()
        widget.show("wxyz")
        await pilot.pause()
        await pilot.pause()
        if change is under_a_dialog:
            assert "".join(app.shown[0]) == "a dialog"
            await app.pop_screen()
            await pilot.pause()
        assert app.text == rendering(app) and ("x" in "".join(app.text)) == (change is not hidden)


async def test_a_change_during_a_batch_is_written_after_it():
    async with watching(widget := Letters()) as (app, pilot):
        with app.batch_update():
            widget.show("wxyz")
            await pilot.pause()
        await pilot.pause()
        assert app.text == ["".join(8 * letter for letter in "wxyz")]


async def test_lines_that_went_straight_to_the_terminal_are_not_old_when_the_widget_is_cut_later():
    async with watching(Container(widget := Letters())) as (app, pilot):
        widget.styles.width = 8
        for width, letters in ((4, "efgh"), (8, "wxyz"), (4, "wxyz")):
            widget.parent.styles.width = width
            await pilot.pause()
            widget.show(letters)
            await pilot.pause()
        assert app.text == [4 * letter for letter in "wxyz"]


async def test_a_slow_action_of_the_app_holds_up_no_line():
    async with watching(widget := Letters()) as (app, _):
        begun, may_end = asyncio.Event(), asyncio.Event()

        async def slow():
            begun.set()
            await may_end.wait()

        app.call_later(slow)
        await begun.wait()
        widget.show("wxyz")
        for _ in range(50):
            await asyncio.sleep(0)
        shown = app.text
        may_end.set()
        assert shown == ["".join(8 * letter for letter in "wxyz")]


def test_a_line_is_written_as_textual_would_write_it():
    console, blank = Console(color_system="truecolor"), Style(bgcolor="#000001")
    looks = (None, Style(), blank, Style(color="#ff0000", bold=True), Style(color="#00ff00", underline=True))

    def cells(codes):
        segments = Text.from_ansi(f"{codes}after").render(console)
        return [(letter, look or None) for text, look, _ in segments for letter in text]

    for seed in range(200 * SCALE):
        rng = random.Random(seed)
        texts = rng.choices(["", "a", "é─█", "≈", "網", "e\u0301"], k=rng.randrange(8))
        segments, width = [Segment(text, rng.choice(looks)) for text in texts], rng.randrange(12, 30)
        line, plain = strip_of(segments, width, blank), Strip(segments).adjust_cell_length(width, blank)
        assert cells(line.render(console)) == cells(plain.render(console)), seed
        assert cell_len(line.text) == width, seed


async def test_an_error_in_painting_is_not_lost():
    with pytest.raises(IndexError):
        async with watching(widget := Letters()) as (_, pilot):
            widget.show("too")
            await pilot.pause()
