"""The console's tests read a full rendering, so they cannot tell which lines a terminal was sent."""

import pytest
from rich.segment import Segment
from textual.app import App
from textual.strip import Strip

from nictune.widgets.lines import PaintedLines


class Letters(PaintedLines):
    DEFAULT_CSS = "Letters { height: 4; box-sizing: content-box; }"
    letters = "abcd"

    def paint(self, lines):
        return [Strip([Segment(self.letters[y] * self.size.width)]) for y in lines]


@pytest.mark.parametrize("border", ["none", "solid"])
async def test_just_the_lines_that_may_differ_from_the_screen_are_repainted(border):
    async with App().run_test() as pilot:
        await pilot.app.mount(widget := Letters())
        widget.styles.border_top = border, "white"
        await pilot.pause()

        def repainted(letters):
            widget.letters, regions = letters, []
            widget.refresh = lambda *changed: regions.extend(changed)
            widget.repaint_changes()
            del widget.refresh
            return [y for region in regions for y in region.line_range]

        def rendered(letters):
            widget.letters = letters
            widget.refresh()
            return "".join(strip.text[0] for strip in widget.render_lines(widget.outer_size.region))

        repainted("abcd")
        assert repainted("abcd") == [] and repainted("xbyz") == [0, 2, 3]
        assert rendered("xoyz") == ("xoyz" if border == "none" else "─xoyz")
        assert repainted("xoyz") == [1]  # Textual may have asked for it without writing it
        rendered("xpyz")
        assert repainted("xoyz") == [1]  # or have written it
