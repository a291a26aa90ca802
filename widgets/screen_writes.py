"""Lines that go straight to the terminal. Textual's way there costs as much as drawing them."""

from collections.abc import Mapping

from rich.console import Console
from textual._compositor import CompositorUpdate
from textual.app import App
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

Placed = Mapping[tuple[int, int], Strip]  # by the column and the line of the screen where each begins


def place_in_the_open(widget: Widget) -> Region | None:
    """There is none if any of the widget is covered or cut off, or while Textual holds its updates back."""
    app = widget.app
    if app._batch_count or not app.screen_stack:
        return None
    in_order = app.screen._compositor.visible_widgets  # the foremost comes first
    if widget not in in_order:
        return None
    region, clip = in_order[widget]
    for other, (its, _) in in_order.items():
        if other is widget or region.overlaps(its):
            return region if other is widget and clip.contains_region(region) else None
    return None


def write(app: App[object], lines: Placed) -> None:
    app._display(app.screen, _Update(lines))  # type: ignore[arg-type]


class _Update(CompositorUpdate):
    def __init__(self, lines: Placed) -> None:
        self._lines = lines

    def render_segments(self, console: Console) -> str:
        return "".join(
            [f"\x1b[{y + 1};{x + 1}H{line.render(console)}" for (x, y), line in self._lines.items()]
        )
