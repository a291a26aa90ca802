"""Two snapshots side by side, on one colour scale."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal

from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.content import Content
from textual.message import Message
from textual.widgets import Button, Label, Select, Static

from nictune.app.files.snapshots import load_snapshot, saved_snapshots
from nictune.app.reports.comparison import describe, figure_row, setting_rows
from nictune.app.reports.losses import moved_text
from nictune.app.ui.actions.save import ask_path, write_report
from nictune.app.ui.jobs import attempt, start
from nictune.app.ui.view import HostView
from nictune.core.counters.frame import Frame
from nictune.core.display.text import printable
from nictune.core.map.grid import Grid, build_grid
from nictune.core.measure.comparison import Comparison, compare
from nictune.core.measure.snapshot import Snapshot
from nictune.widgets.heatmap.base import Heatmap
from nictune.widgets.keyhints import hint, named_key
from nictune.widgets.palette import palette_of

from .base import Pane

_SIDES = ("before", "after")
_HOW = (
    "Press {snapshot=s} to record a snapshot, change something, and record another. "
    "They are compared here; {browse=B} browses."
)


class ComparePane(Pane):
    BINDING_GROUP_TITLE = "In a comparison (tab reaches the files)"
    BINDINGS: ClassVar[list[BindingType]] = [
        named_key("m", "compare.metric", "colour by interrupts or by packets"),
        named_key("w", "compare.report", "write a report: HTML or Markdown"),
    ]

    @dataclass
    class Replay(Message):
        snapshot: Snapshot

    def __init__(self, view: HostView, tab: str) -> None:
        super().__init__(view, tab)
        self.comparison: Comparison | None = None
        self._compared: list[Snapshot] = []  # as saved: the comparison may have renamed NICs
        self._saved: list[Path] = []
        self._opened: list[Path] = []
        self._drawn: object = None

    def compose(self) -> ComposeResult:
        for side in _SIDES:
            with Horizontal(classes="line"):
                yield Label(side)
                yield Select[Path]([], prompt="no snapshot yet", id=side, compact=True)
                yield Button("Open", name=side, classes="open", compact=True)
                yield Button("Replay", name=side, classes="replay", compact=True)
        with VerticalScroll():
            yield Horizontal(*(Heatmap(id=f"map-{side}") for side in _SIDES), id="maps")
            yield Horizontal(Static(id="figures"), Static(id="changed"), id="differences")
            yield Static(Text(hint(_HOW)), id="caveats", classes="hint")

    def _chosen(self, side: str) -> Path | None:
        value = self.query_one(f"#{side}", Select).value
        return value if isinstance(value, Path) else None

    def _offer(self, chosen: dict[str, Path | None]) -> None:
        paths = list(dict.fromkeys([*self._opened, *reversed(self._saved)]))
        for side in _SIDES:
            select = self.query_one(f"#{side}", Select)
            select.set_options((Text(printable(path.stem)), path) for path in paths)
            if chosen.get(side) in paths:
                select.value = chosen[side]

    def show(self) -> None:
        if (saved := saved_snapshots()) != self._saved:  # a new recording: compare it with the one before
            self._saved = saved
            self._offer(dict(zip(_SIDES, saved[-2:], strict=False)))
        before, after = map(self._chosen, _SIDES)
        if (drawn := (before, after, self.view.nic, self.view.metric, palette_of(self))) == self._drawn:
            return
        self._drawn, self.comparison = drawn, None
        with attempt():
            if before and after:
                self.comparison = self._compare(load_snapshot(before), load_snapshot(after))
        self._draw(self.comparison)

    def _compare(self, before: Snapshot, after: Snapshot) -> Comparison:
        self._compared = [before, after]
        return compare(before, after, self._shared_nic(before, after))

    def _shared_nic(self, before: Snapshot, after: Snapshot) -> str | None:
        nic = self.view.nic
        shared = nic is not None and before.host.find_nic(nic) and after.host.find_nic(nic)
        return nic if shared else None

    def _draw(self, comparison: Comparison | None) -> None:
        self.query_one("#differences").display = self.query_one("#maps").display = comparison is not None
        remarks = (*moved_text(*comparison.runs), *comparison.caveats) if comparison else ()
        caveats = "\n".join(map(printable, remarks)) if comparison else hint(_HOW)
        self.query_one("#caveats", Static).update(Text(caveats))
        if comparison is None:
            return
        figures = self._table((", ".join(comparison.nics), "before", "after", "change"), "right")
        for difference in comparison.shown:
            name, *values, change = figure_row(difference)
            figures.add_row(Text(name), *map(Text, values), Text(change, "bold"))
        self.query_one("#figures", Static).update(figures)
        settings = self._table(("setting", "before", "after"), "left")
        for row in setting_rows(comparison.settings):
            inks = (palette_of(self).ink(ink) for ink in ("foreground", "foreground", "accent"))
            settings.add_row(*(Text(printable(text), ink) for text, ink in zip(row, inks, strict=True)))
        self.query_one("#changed", Static).update(settings if comparison.settings else "No setting changed.")
        self._draw_maps(comparison)

    def _table(self, titles: tuple[str, ...], justify: Literal["left", "right"]) -> Table:
        table = Table(box=None, pad_edge=False, header_style=palette_of(self).ink("muted"))
        for position, title in enumerate(titles):
            table.add_column(Text(printable(title)), justify=justify if position else "left")
        return table

    def _draw_maps(self, comparison: Comparison) -> None:
        def grid(snapshot: Snapshot, mean: Frame) -> Grid:
            nics = [nic for nic in snapshot.host.nics if nic.name in comparison.nics]
            return build_grid(snapshot.host, mean, nics, metric=self.view.metric)

        snapshots = comparison.before, comparison.after
        grids = list(map(grid, snapshots, (comparison.mean_before, comparison.mean_after)))
        for side, snapshot, each in zip(_SIDES, snapshots, grids, strict=True):
            heatmap = self.query_one(f"#map-{side}", Heatmap)
            heatmap.border_title = Content(describe(snapshot))
            heatmap.show(each, beside=grids)

    def action_metric(self) -> None:
        self.view.switch_metric()

    def action_report(self) -> None:
        if self.comparison:
            before, after = self._compared
            nic = self._shared_nic(before, after)
            start(self, lambda: write_report([before, after], nic))

    def choose(self, before: Path, after: Path) -> None:
        self._offer({"before": before, "after": after})
        self.show()

    def on_select_changed(self) -> None:
        self.show()

    def on_button_pressed(self, event: Button.Pressed) -> None:
        side = event.button.name or ""
        if event.button.has_class("open"):
            start(self, lambda: self._open(side))
        elif path := self._chosen(side):
            with attempt():
                self.post_message(self.Replay(load_snapshot(path)))

    async def _open(self, side: str) -> None:
        if path := await ask_path(f"Open a snapshot as '{side}'", ""):
            load_snapshot(path)
            self._opened.append(path)
            self._offer({each: self._chosen(each) for each in _SIDES} | {side: path})
            self.show()
