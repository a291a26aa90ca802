"""Two snapshots side by side: what the figures did, what was changed, and both maps on one colour scale."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from msgspec.structs import replace
from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, HorizontalGroup, VerticalGroup, VerticalScroll
from textual.message import Message
from textual.widgets import Button, Label, Select, Static

from nictune.app.files.snapshot_list import Listed, last_saving, snapshots_of
from nictune.app.files.snapshots import host_name, load_snapshot
from nictune.app.ui.actions.save import ask_path, write_report
from nictune.app.ui.jobs import attempt, start
from nictune.app.ui.view import HostView
from nictune.core.counters.frame import Frame
from nictune.core.display.text import printable
from nictune.core.errors import InputError
from nictune.core.map.grid import Grid, build_grid, with_warnings
from nictune.core.map.rows import FULL
from nictune.core.measure.comparison import Comparison, compare
from nictune.core.measure.snapshot import Snapshot
from nictune.widgets.heatmap.base import Heatmap
from nictune.widgets.keyhints import hint, named_key
from nictune.widgets.palette import palette_of

from . import compare_text
from .base import Pane
from .guide import guide

_SIDES = {"before": "compare", "after": "with"}
_MARGINS = 3  # columns, with the scroll bar
_WAYS = {
    "{before_after=V} before and after": "Records, applies what is staged and records again, under one load.",
    "{snapshot=s} snapshot": "Records one. Change something, and then record another.",
    "{browse=B} browse": "Lists what is saved, for every host.",
}
_NO_PROOF = "Two snapshots show differences, not proof. A trial gives a verdict."


class ComparePane(Pane):
    BINDING_GROUP_TITLE = "In a comparison (tab reaches the files)"
    BINDINGS: ClassVar[list[BindingType]] = [
        named_key("m", "compare.metric", "colour by interrupts or by packets"),
        named_key("w", "compare.report", "write a report: HTML or Markdown"),
    ]
    KEYS: ClassVar[Mapping[str, str]] = {
        "compare.report": "report",
        "snapshot": "snapshot",
        "before_after": "before/after",
        "undo": "undo",
        "compare.metric": "metric",
        "browse": "saved",
    }

    @dataclass
    class Replay(Message):
        snapshot: Snapshot

    def __init__(self, view: HostView, tab: str) -> None:
        super().__init__(view, tab)
        self.comparison: Comparison | None = None
        self._compared: list[Snapshot] = []  # as saved: the comparison may have renamed NICs
        self._saved: list[Listed] = []  # those of this host
        self._opened: dict[Path, Listed] = {}
        self._problem = ""  # why the chosen two cannot be compared
        # What each stage last worked from, so that a tick costs nothing.
        self._listed_at: object = None
        self._loaded: object = None
        self._drawn: object = None

    def compose(self) -> ComposeResult:
        with HorizontalGroup(id="files"):
            for side, word in _SIDES.items():
                with Horizontal(classes="line"):
                    yield Label(word)
                    yield Select[Path]([], prompt="no snapshot", id=side, compact=True)
                    yield Button("Open", name=side, classes="open link", compact=True)
                    yield Button("Replay", name=side, classes="replay link", compact=True)
        with VerticalScroll():
            yield Static(id="no-comparison")
            with VerticalGroup(id="comparison"):
                yield Static(id="headline")
                with Horizontal(id="proof", classes="line"):
                    yield Label(_NO_PROOF)
                    yield Button("Report", id="report", compact=True)
                with HorizontalGroup(id="differences"):
                    yield Static(id="figures")
                    yield VerticalGroup(Static(id="changed"), Static(id="caveats"))
                yield Horizontal(*(Heatmap(id=f"map-{side}") for side in _SIDES), id="maps")

    def footer_keys(self) -> Mapping[str, str]:
        keys = self.KEYS.items()
        return {name: words for name, words in keys if self.comparison or not name.startswith("compare.")}

    def _chosen(self, side: str) -> Path | None:
        value = self.query_one(f"#{side}", Select).value
        return value if isinstance(value, Path) else None

    def _offer(self, chosen: Mapping[str, Path | None]) -> None:
        files = self._opened | {each.path: each for each in reversed(self._saved)}
        for side in _SIDES:
            select = self.query_one(f"#{side}", Select)
            select.set_options((self._name_of(each), path) for path, each in files.items())
            if chosen.get(side) in files:
                select.value = chosen[side]

    def _name_of(self, file: Listed) -> Text:
        host = "" if file.host == self.view.host.name else f"  {file.host}"
        facts = printable(f"{host}  {file.taken[5:19].replace('T', ' ')}")
        return Text.assemble((printable(file.label), "bold"), facts, no_wrap=True, overflow="ellipsis")

    def _list(self) -> None:
        """A new recording is compared with the one before it."""
        if (moment := last_saving()) == self._listed_at:
            return
        known = {each.path for each in self._saved}
        self._listed_at, self._saved, self._loaded = moment, snapshots_of(self.view.host.name), None
        if self._saved and self._saved[-1].path not in known:
            self._offer(dict(zip(_SIDES, (each.path for each in self._saved[-2:]), strict=False)))
        else:
            self._offer({side: self._chosen(side) for side in _SIDES})

    def on_resize(self) -> None:
        self.show()

    def show(self) -> None:
        self._list()
        before, after = map(self._chosen, _SIDES)
        if (loaded := (before, after, self.view.nic)) != self._loaded:
            self._loaded, self._drawn, self.comparison, self._problem = loaded, None, None, ""
            try:
                if before and after:
                    self._compared = [load_snapshot(before), load_snapshot(after)]
                    self.comparison = compare(self._compared[0], self._compared[1], self._shared_nic())
            except InputError as error:
                self._problem = str(error)
        if (drawn := (self.view.metric, palette_of(self), self.size.width)) != self._drawn:
            self._drawn = drawn
            self._draw(self.comparison)

    def _shared_nic(self) -> str | None:
        nic = self.view.nic
        return nic if nic and all(snapshot.host.find_nic(nic) for snapshot in self._compared) else None

    def _draw(self, comparison: Comparison | None) -> None:
        palette, width = palette_of(self), self.size.width - _MARGINS
        how = self.query_one("#no-comparison", Static)
        how.display, self.query_one("#comparison").display = comparison is None, comparison is not None
        for button in self.query(".replay").results(Button):
            button.disabled = self._chosen(button.name or "") is None
        if comparison is None:
            how.update(guide(self._problem or self._what_lacks(), _WAYS, palette))
            return
        parts = {
            "#headline": compare_text.headline(comparison, width, palette),
            "#figures": compare_text.figure_table(comparison, width, palette),
            "#changed": compare_text.setting_table(comparison, palette),
            "#caveats": compare_text.remarks(comparison, palette),
        }
        for selector, content in parts.items():
            self.query_one(selector, Static).update(content)
        self._draw_maps(comparison)

    def _what_lacks(self) -> str:
        if len(self._saved) > 1:
            return "Choose two snapshots above."
        count = "one snapshot" if self._saved else "no snapshot"
        return f"There is {count} of {self.view.host.name} so far. A comparison takes two."

    def _draw_maps(self, comparison: Comparison) -> None:
        def grid(snapshot: Snapshot, mean: Frame) -> Grid:
            nics = [nic for nic in snapshot.host.nics if nic.name in comparison.nics]
            return build_grid(snapshot.host, mean, nics, metric=self.view.metric)

        snapshots = comparison.before, comparison.after
        grids = list(map(grid, snapshots, (comparison.mean_before, comparison.mean_after)))
        if comparison.is_clean_gain:
            grids[1] = _without_alarms(grids[1])
        for side, each in zip(_SIDES, grids, strict=True):
            heatmap = self.query_one(f"#map-{side}", Heatmap)
            heatmap.border_title = compare_text.map_title(comparison, side == "after", palette_of(self))
            heatmap.show(each, beside=grids)

    def action_metric(self) -> None:
        self.view.switch_metric()

    @on(Button.Pressed, "#report")
    def action_report(self) -> None:
        async def write() -> None:
            if self.comparison is None:
                raise InputError("There is no comparison yet.", hint("{snapshot=s} records a snapshot."))
            await write_report(self._compared, self._shared_nic())

        start(self, write)

    def choose(self, before: Path, after: Path) -> None:
        """The files may be of any host."""
        self._list()
        self._open_files({"before": before, "after": after})

    def _open_files(self, paths: Mapping[str, Path]) -> None:
        for path in paths.values():
            snapshot = load_snapshot(path)
            self._opened[path] = Listed(path, snapshot.label, snapshot.taken, host_name(snapshot))
        self._loaded = None
        self._offer({side: paths.get(side) or self._chosen(side) for side in _SIDES})
        self.show()

    def on_select_changed(self) -> None:
        self.show()

    @on(Button.Pressed, ".replay")
    def _replay(self, event: Button.Pressed) -> None:
        if path := self._chosen(event.button.name or ""):
            with attempt():
                self.post_message(self.Replay(load_snapshot(path)))

    @on(Button.Pressed, ".open")
    def _open(self, event: Button.Pressed) -> None:
        async def choose() -> None:
            if path := await ask_path("Open a snapshot", ""):
                self._open_files({event.button.name or "": path})

        start(self, choose)


def _without_alarms(grid: Grid) -> Grid:
    """A CPU that a gain has filled is no trouble. Its load still shows under the map."""
    return replace(with_warnings(grid, FULL.__ne__), full=frozenset())
