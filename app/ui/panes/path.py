"""Every stage that a packet passes, with what is lost there."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.widgets import Static

from nictune.app.ui.path_view import MARKS, PathView, path_view
from nictune.app.ui.view import HostView
from nictune.backends.coverage import live_ports
from nictune.core.counters.frame import Frame
from nictune.core.display.text import percent, printable, si
from nictune.core.path import words
from nictune.core.path.folding import folded
from nictune.core.path.report import StageReport, share_of, total_of
from nictune.widgets.charts import history
from nictune.widgets.keyhints import named_key
from nictune.widgets.palette import palette_of
from nictune.widgets.rows import Column, Line, Rows

from .base import Pane

_COLUMNS = (
    Column("stage", 12, 12),
    Column("", 24, 70),
    Column("rate", 7, 7, right=True),
    Column("share", 5, 7, right=True),
    Column("so far", 6, 6, right=True),
    Column("lately", 6, 60),
)
_FIXED_WIDTH, _WIDEST_TEXT, _LONGEST_HISTORY = 44, 50, 60


class PathPane(Pane):
    STAGES, JUDGED, TIMED = True, True, True
    KEYS: ClassVar[Mapping[str, str]] = {
        "path.reasons": "ask the kernel",
        "fix": "fix",
        "findings": "findings",
        "apply": "apply",
        "undo": "undo",
        "load": "load",
        "snapshot": "snapshot",
        "pause": "pause",
        "history": "history",
        "path.report": "report",
    }
    BINDING_GROUP_TITLE = "On the path"
    BINDINGS: ClassVar[list[BindingType]] = [
        replace(
            named_key("enter", "path.reasons", "ask the kernel why it drops packets", "screen.reasons"),
            priority=True,
        ),
        named_key("w", "path.report", "write an incident report", "screen.report"),
    ]

    def __init__(self, view: HostView, tab: str) -> None:
        super().__init__(view, tab)
        self._rows, self._details = Rows(_COLUMNS), Static(id="stage")
        self._seen: PathView | None = None
        self._just_opened = False
        self._folded: dict[str, list[StageReport]] = {}  # by the key of their line

    def compose(self) -> ComposeResult:
        yield self._rows
        yield self._details

    def footer_keys(self) -> Mapping[str, str]:
        session = self.view.session
        has_kernel = session.live and session.platform.traces_drops and not session.host.simulated
        keys = super().footer_keys().items()
        return {name: words for name, words in keys if has_kernel or name != "path.reasons"}

    def enter(self) -> None:
        super().enter()
        self._just_opened = True
        self.show()

    def on_resize(self) -> None:
        self.call_after_refresh(self.show)

    def on_rows_pointed(self) -> None:
        self._show_details()

    def show(self) -> None:
        if not self._rows.size.height:  # the height decides what is folded
            return
        self._seen = seen = path_view(self.view)
        self._folded = {}
        self._rows.show(list(self._lines(seen)) if seen else [])
        if self._just_opened and seen and (worst := seen.now.worst(*words.DROPPED)):
            self._rows.point_at(worst.name)
        self._just_opened = False
        self._show_details()

    def _lines(self, seen: PathView) -> Iterator[Line]:
        fold = len(seen.now.stages) + 3 > self._rows.size.height
        traffic = seen.frame.traffic(
            nic.name for nic in live_ports(self.view.shown_host) if nic.name in seen.frame.nics
        )
        for sends, stages in groupby(seen.now.stages, lambda report: report.stage.sends):
            way, flow = ("send", traffic and traffic.tx) if sends else ("receive", traffic and traffic.rx)
            unit = "packets since boot" if seen.frame.since_boot else "packets/s"
            packets = f"{si(flow.packets)} {unit} on all ports" if flow else ""
            yield Line(way, ((way, "secondary" if sends else "primary"), (packets, "muted")))
            for quiet, run in groupby(stages, lambda report: fold and _quiet_state(seen, report)):
                reports = list(run)
                yield from (
                    [self._fold(str(quiet), reports)] if quiet else (self._line(seen, r) for r in reports)
                )

    def _fold(self, state: str, reports: list[StageReport]) -> Line:
        """A short screen has one line for each run of stages at which nothing has happened."""
        self._folded[reports[0].name] = reports
        names = ", ".join(report.name for report in reports)
        return Line(reports[0].name, ((f"  {state}".replace("not ", "un"), "muted"), (names, "muted")))

    def _line(self, seen: PathView, report: StageReport) -> Line:
        so_far = seen.so_far.at(report.name)
        if not (report.amounts or so_far.amounts):
            return Line(report.name, ((f"  {report.name}", "muted"), (words.state(report), "muted")))
        kind = (report.amounts or so_far.amounts)[0].count.kind
        amounts, (mark, ink) = report.of_kind(kind), MARKS[kind]
        text = words.state(report) if amounts else f"earlier: {words.where(so_far, so_far.gravest)}"
        share, plain = share_of(amounts), "foreground" if amounts else "muted"
        cells = (
            (f"{mark if amounts else ' '} {report.name}", ink if amounts else "foreground"),
            (text, plain),
            ("" if seen.frame.since_boot else seen.rate(total_of(amounts)), ink if amounts else "muted"),
            ("" if share is None else percent(share), plain),
            (si(total_of(so_far.of_kind(kind))), "foreground"),
            (self._history(f"{report.name}/{kind}/"), ink),
        )
        return Line(report.name, cells)

    def _history(self, prefix: str) -> str:
        room = self.size.width - _FIXED_WIDTH
        width = min(_LONGEST_HISTORY, max(room - _WIDEST_TEXT, room // 6))
        frames = self.view.recent[-width:] if width > 0 and not self.view.session.capture else ()
        return history([_sum_of(frame, prefix) for frame in frames], 1)[0].rjust(width) if frames else ""

    def _show_details(self) -> None:
        seen, key, palette = self._seen, self._rows.key or "", palette_of(self)
        reports = (
            self._folded.get(key) or [each for each in seen.now.stages if each.name == key] if seen else []
        )
        lines = [Text("Waiting for the first rates…", palette.ink("muted"))] if seen is None else []
        if seen and not reports:
            lines = [Text(f"{words.scope(seen.now, seen.seconds)}.", palette.ink("muted"))]
        for report in reports if seen else ():
            about = Text.assemble((f"{report.name}  ", "bold"), (report.stage.about, palette.ink("muted")))
            facts = words.details(folded(report, self.view.shown_host), bool(seen and seen.frame.since_boot))
            lines += [about, *(Text(printable(fact)) for fact in facts)]
        if (text := Text("\n").join(lines)) != self._details.content:
            self._details.update(text, layout=False)


def _quiet_state(seen: PathView, report: StageReport) -> str:
    state = words.state(report)
    return (
        ""
        if report.amounts or seen.so_far.at(report.name).amounts or "full" in state
        else state.partition(",")[0]
    )


def _sum_of(frame: Frame, prefix: str) -> float | None:
    known: Sequence[float] = [
        sum(rates.values()) for key, rates in frame.events.items() if key.startswith(prefix)
    ]
    return sum(known) if known else None
