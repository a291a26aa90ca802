"""Following one packet of a queue, stop by stop."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import ClassVar

from rich.console import Group
from rich.style import Style
from rich.table import Table
from rich.text import Text
from textual.binding import Binding, BindingType
from textual.events import Click
from textual.widget import Widget
from textual.widgets import Static

from nictune.app.ui.jobs import Job, start
from nictune.app.ui.view import HostView
from nictune.core.display.text import UNKNOWN, printable
from nictune.core.errors import NictuneError
from nictune.core.findings.tenants import Tenant
from nictune.core.host.host import Queue
from nictune.core.path.journey import Journey, Stop
from nictune.widgets.journey import STOP, chain, fact_lines, share_bars
from nictune.widgets.palette import palette_of

from .base import Dialog

_KEY = "setting"  # a style's meta holds the key that a click opens
_SIDE_BY_SIDE, _GRAPHS_FROM = 110, 34  # columns, and rows


class FollowPacket(Dialog[str]):
    """The answer is the key of a setting to open."""

    KEYS = "{=←} {=→} step · {=↑} {=↓} setting · {=enter} open it · {=tab} next queue · {=esc} close"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "step(-1)", show=False),
        Binding("right,space", "step(1)", show=False),
        Binding("up", "point(-1)", show=False),
        Binding("down", "point(1)", show=False),
        Binding("tab", "turn(1)", show=False),
        Binding("shift+tab", "turn(-1)", show=False),
        Binding("enter", "open", show=False),
        Binding("q", "cancel", show=False),
    ]

    def __init__(self, view: HostView, queues: Sequence[Queue], first: Queue) -> None:
        super().__init__("")
        self._view, self._queues, self._queue = view, queues, first
        self._at = self._pointed = 0
        self._stops: tuple[Stop, ...] = ()
        self._tenants: Sequence[Tenant] | None = None
        self._drawn: object = None
        self._chain, self._details, self._reading = Static(id="chain"), Static(id="stop"), Job(self)

    def body(self) -> Iterable[Widget]:
        yield self._chain
        yield self._details

    def on_mount(self) -> None:
        self.set_interval(0.25, self._draw)
        self.call_after_refresh(self._draw)
        if not (self._view.session.recording or self._view.moment):
            start(self, self._find_programs)

    def on_resize(self) -> None:
        self.set_class(self.size.height >= _GRAPHS_FROM, "-roomy")
        self.call_after_refresh(self._draw)

    async def _find_programs(self) -> None:
        session = self._view.session
        with suppress(NictuneError):
            async with session.turn:
                self._tenants = await session.platform.tenants(session.host)

    def _draw(self) -> None:
        view, width = self._view, self._chain.size.width
        host, frame, palette = view.shown_host, view.frame, palette_of(self)
        drawn = id(frame), id(host), self._queue, self._at, self._pointed, self._tenants, self.size, width
        if drawn == self._drawn or not width:
            return
        self._drawn, queue = drawn, self._queue
        simulated = " (simulated)" if host.simulated else ""
        self._box.heading = f"One packet through {queue.nic} {queue.name}{simulated}"
        self.show_keys(self.KEYS)
        nic = host.find_nic(queue.nic)
        queue = next((each for each in nic.queues if each.id == queue.id), queue) if nic else queue
        if frame is None or nic is None:
            self._stops = ()
            self._chain.update("")
            self._details.update(
                Text("Waiting for the first rates…" if nic else printable(f"{queue.nic} has gone."))
            )
            return
        journey = Journey(view.session.platform.journey_guide, host, frame, queue, self._tenants)
        self._stops = journey.stops(view.session.platform.path(host, frame))
        height = 0 if frame.since_boot or not self.has_class("-roomy") else 3
        graphs = list(
            zip(*map(journey.levels, view.recent[-width // 7 :] if height else [frame]), strict=True)
        )
        unit = "" if frame.since_boot else "/s"
        self._chain.update(chain(self._stops, self._at, graphs, (width, height), unit, palette))
        self._details.update(self._described(self._stops[self._at], width, frame.since_boot))

    def _described(self, stop: Stop, width: int, since_boot: bool) -> Group:
        palette, beside = palette_of(self), width >= _SIDE_BY_SIDE
        room = width // 2 - 2 if beside else width
        title = f"{self._at + 1}/{len(self._stops)} {stop.name}  ", palette.ink("primary", bold=True)
        about = Text.assemble(title, (stop.about, palette.ink("muted")))
        seen = Group(
            *fact_lines(stop, since_boot, palette), *share_bars(stop, (room, 8 if beside else 3), palette)
        )
        if not beside:
            return Group(about, Text(), seen, Text(), self._settings(stop, room, in_full=False))
        columns = Table.grid(padding=(0, 4))
        columns.add_column(width=room)
        columns.add_column(width=room)
        columns.add_row(Text("Now", "bold"), Text("What tunes it", "bold"))
        columns.add_row(seen, self._settings(stop, room, in_full=True))
        return Group(about, Text(), columns)

    def _settings(self, stop: Stop, width: int, in_full: bool) -> Group:
        palette, host, lines = palette_of(self), self._view.shown_host, list[Text]()
        if not stop.keys:
            return Group(Text("This host has no setting for it that nictune knows.", palette.ink("muted")))
        for number, key in enumerate(stop.keys):
            setting, pointed = host.settings.get(key), number == self._pointed
            value = (setting.value or UNKNOWN) if setting else "look it up"
            unit = self._view.session.platform.traits(host, setting).unit if setting and setting.value else ""
            line = Text.assemble(
                ("▸ " if pointed else "  ", palette.ink("accent", bold=True)),
                (
                    printable(key).ljust(max(map(len, stop.keys)) + 2),
                    palette.ink("accent" if pointed else "foreground"),
                ),
                (printable(value), "bold"),
                (f" {unit}", palette.ink("muted")),
                style=Style.from_meta({_KEY: key}),
            )
            line.truncate(width, overflow="ellipsis")
            lines.append(line)
        chosen = host.settings.get(stop.keys[min(self._pointed, len(stop.keys) - 1)])
        about = [Text(printable(chosen.about), palette.ink("muted"))] if chosen else []
        return Group(*lines, *([Text()] if in_full else []), *about)

    def _go_to(self, number: int) -> None:
        if 0 <= number < len(self._stops):
            self._at, self._pointed, session = number, 0, self._view.session
            if session.live and not session.activity.experiment:
                self._reading.start_if_idle(lambda: session.keep_fresh(self._stops[number].keys))
            self._draw()

    def action_step(self, by: int) -> None:
        self._go_to(self._at + by)

    def action_point(self, by: int) -> None:
        if self._stops and (keys := self._stops[self._at].keys):
            self._pointed = (self._pointed + by) % len(keys)
            self._draw()

    def action_turn(self, by: int) -> None:
        self._queue = self._queues[(self._queues.index(self._queue) + by) % len(self._queues)]
        self._draw()

    def action_open(self) -> None:
        if self._stops and (keys := self._stops[self._at].keys[self._pointed :]):
            self.answer(keys[0])

    def on_click(self, event: Click) -> None:
        if (number := event.style.meta.get(STOP)) is not None:
            self._go_to(number)
        elif key := event.style.meta.get(_KEY):
            self.answer(key)
