"""The gauges' counts, the path's and the drivers' own, as live rates. What loses packets comes first."""

import time
from collections.abc import Mapping
from typing import ClassVar

from rich.text import Text
from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input

from nictune.app.ui.path_view import MARKS, path_view, summary
from nictune.app.ui.view import HostView
from nictune.app.workflows.host.monitor import Needs
from nictune.core.counters.frame import Frame
from nictune.core.display.text import counted, si
from nictune.core.path.stages import CountKind
from nictune.widgets.charts import history
from nictune.widgets.keyhints import hint_text, named_key
from nictune.widgets.palette import palette_of
from nictune.widgets.path import PathLine
from nictune.widgets.search_line import SearchLine
from nictune.widgets.sections import HEADING, Sections, Spans, cell, fold_mark

from .base import Pane
from .counter_list import DRIVER, DROPS, Counter, CounterList, State

HOLD_SECONDS = 10  # after the pointer or the cursor last moved, no line changes its place
_MARKS = {DROPS: MARKS[CountKind.LOSS], **{str(kind): look for kind, look in MARKS.items()}}
_REMARKS = {
    State.LOSING: "a gauge, a stage and a driver can each count the same packet",
    State.STILL: "above zero, but not moving",
    State.UNKNOWN: "no rate was read",
    State.CONTAINERS: "their counters that are not moving",
}
_FOLDED = (State.ZERO, State.CONTAINERS)
_RIGHT = ("per second", "total")
_ROOMY, _WIDE = 108, 150  # columns from which a history is shown, and then the kind
_LONGEST_HISTORY, _LARGEST_IN_FULL = 60, 10**13


class CountersPane(Pane):
    BINDING_GROUP_TITLE = "Among the counters"
    BINDINGS: ClassVar[list[BindingType]] = [
        named_key("slash", "counters.search", "search"),
        named_key("v", "counters.sort", "bring what has begun to move to the top now"),
        Binding("escape", "back", show=False),
        Binding("down", "to_list", show=False),
    ]
    KEYS: ClassVar[Mapping[str, str]] = {
        "counters.search": "search",
        "counters.sort": "sort",
        "nic": "NIC",
        "pause": "pause",
        "path_tab": "path",
        "findings": "findings",
        "snapshot": "snapshot",
    }

    def __init__(self, view: HostView, tab: str) -> None:
        super().__init__(view, tab)
        self._counters, self._list = CounterList(view), Sections(self._titles, self._line)
        self._top = SearchLine("{counters.search=/}", "a counter, a NIC, a stage, or loss")
        self._search, self._path = self._top.field, PathLine()
        self._frame: Frame | None = None
        self._newest: dict[State, list[str]] = {}
        self._groups: dict[State, list[str]] = {}  # as they are listed
        self._known: dict[str, Counter] = {}  # those of `_groups`
        self._folded: dict[bool, set[State]] = {False: set(_FOLDED), True: set()}  # by whether one searches
        self._found: dict[State, list[str]] = {}
        self._widths: dict[str, int] = {}
        self._held_until, self._ports = 0.0, self.needs()

    def compose(self) -> ComposeResult:
        yield self._path
        yield self._top
        yield self._list

    def needs(self) -> Needs:
        return Needs.of(port.name for port in self.view.ports)

    def enter(self) -> None:
        super().enter()
        self._held_until = 0.0

    def on_resize(self) -> None:
        self.call_after_refresh(self._relist)

    def show(self) -> None:
        frame, ports = self.view.frame, self.needs()
        self._path.show(*summary(path_view(self.view)))
        if frame and (frame is not self._frame or ports != self._ports):
            self._frame, self._newest = frame, self._counters.take(frame)
        is_held = time.monotonic() < self._held_until and ports == self._ports and bool(self._groups)
        self._ports = ports
        if not is_held and self._groups != self._newest:
            self._groups, self._known = self._newest, self._counters.counters
            self._relist()
        self._list.refresh()
        self._show_status()

    def _relist(self, from_the_top: bool = False) -> None:
        words = self._search.value.lower().split()

        def matches(key: str) -> bool:
            counter = self._known[key]
            text = f"{counter.nic or 'host'} {counter.source} {counter.name} {counter.kind}".lower()
            text += " loss drops" if counter.loses else ""
            return all(word in text for word in words)

        self._found = {s: list(filter(matches, keys)) if words else keys for s, keys in self._groups.items()}
        listed: list[str] = []
        for state, keys in self._found.items():
            if keys:
                listed += [HEADING + state.name, *(() if state in self._folds else keys)]
        self._widths = self._fit(self._list.room - 3)
        self._list.list_keys(listed, from_the_top)

    @property
    def _folds(self) -> set[State]:
        return self._folded[bool(self._search.value.strip())]

    def _fit(self, room: int) -> dict[str, int]:
        hidden = set(self._groups.get(State.CONTAINERS, ()) if State.CONTAINERS in self._folds else ())
        counters = [counter for key, counter in self._known.items() if key not in hidden]
        roomy = self._list.room >= _ROOMY
        nic = min(16, max([4, *{len(counter.nic) for counter in counters}]))
        figures = {"per second": 10, "total": 17 if roomy else 7} | ({"kind": 8} if room >= _WIDE else {})
        rest = room - nic - 10 - sum(width + 2 for width in figures.values()) - 4
        lately = min(_LONGEST_HISTORY, max(rest // 5, rest - 64)) if roomy and self.view.session.live else 0
        name = max(8, min(62, rest - (lately and lately + 2)))
        return {"NIC": nic, "source": 10, "counter": name} | figures | ({"lately": lately} if lately else {})

    def _row(self, mark: tuple[str, str], cells: Mapping[str, tuple[str, str]]) -> Spans:
        fitted = (cell([cells[title]], width, title in _RIGHT) for title, width in self._widths.items())
        return [mark, (" ", "muted"), *(span for spans in fitted for span in spans)]

    def _titles(self) -> Spans:
        return self._row((" ", "muted"), {title: (title, "muted") for title in self._widths})

    def _line(self, key: str) -> Spans:
        if key.startswith(HEADING):
            return self._heading(State[key.removeprefix(HEADING)])
        counter, frame = self._known[key], self._frame
        assert frame, "nothing is listed before the first frame"
        rate, total = self._counters.rate(counter, frame), self._counters.total(counter, frame)
        mark, kind_ink = _MARKS.get(counter.kind, (" ", "foreground"))
        ink = kind_ink if rate else "foreground" if total else "muted"
        # A capture's frame holds totals.
        per_second = "" if counter.level else si(None if frame.since_boot else rate)
        cells = {
            "NIC": (counter.nic or "host", "muted"),
            "source": (counter.source, "muted"),
            "counter": (counter.name, ink),
            "per second": (per_second, ink if rate else "muted"),
            "total": (
                _in_full(total) if self._list.room >= _ROOMY else si(total),
                "foreground" if counter.level else "muted",
            ),
            "kind": (counter.kind, ink if rate else "muted"),
            "lately": (self._history(counter), kind_ink if counter.kind else "faint"),
        }
        return self._row((mark if rate else " ", ink), cells)

    def _history(self, counter: Counter) -> str:
        width = self._widths.get("lately", 0)
        rates = [self._counters.rate(counter, frame) for frame in self.view.recent[-width:]] if width else []
        return history(rates, 1)[0] if any(rates) else ""

    def _heading(self, state: State) -> Spans:
        is_total = self._frame and self._frame.since_boot
        title = {State.LOSING: "Lost since boot", State.MOVING: "Counted since boot"} if is_total else {}
        remark = f" · {_REMARKS[state]}" if state in _REMARKS else ""
        return [
            fold_mark(state not in self._folds),
            (title.get(state, state.value), "error" if state is State.LOSING else "foreground"),
            (f"  {len(self._found[state]):,}{remark}", "muted"),
        ]

    @on(events.DescendantFocus)
    @on(events.DescendantBlur)
    def _show_status(self) -> None:
        palette, found = palette_of(self), sum(map(len, self._found.values()))
        status, ink = counted(found, "counter") if found else "nothing matches", "muted"
        key = Text()
        if self._frame is None:
            status = "waiting for the first rates…"
        elif any(
            self._groups.get(s) != keys for s, keys in self._newest.items() if s is not State.CONTAINERS
        ):
            status, ink = "the order waits while you point  ", "warning"
            key = hint_text("{counters.sort=v} sorts", palette)
        elif not any(counter.source == DRIVER for counter in reversed(self._known.values())):
            status += ", none from the driver"
        self._top.show(Text(status, palette.ink(ink)).append_text(key), can_clear=self._list.has_focus)

    @on(Sections.Pointed)
    @on(events.MouseMove)
    def _hold_order(self) -> None:
        self._held_until = time.monotonic() + HOLD_SECONDS

    def on_sections_folded(self, event: Sections.Folded) -> None:
        self._folds.symmetric_difference_update({State[event.key.removeprefix(HEADING)]})
        self._relist()

    def action_sort(self) -> None:
        self._held_until = 0.0
        self.show()

    def action_search(self) -> None:
        self._search.focus()

    def action_back(self) -> None:
        if self._list.has_focus:
            self._search.value = ""
        self.action_to_list()

    @on(Input.Submitted)
    def action_to_list(self) -> None:
        self._list.focus()

    def on_input_changed(self) -> None:
        self._groups, self._known = self._newest, self._counters.counters
        self._folded[True] = set()
        self._relist(from_the_top=True)
        self._show_status()


def _in_full(total: float | None) -> str:
    return si(total) if total is None or total >= _LARGEST_IN_FULL else f"{round(total):,}"
