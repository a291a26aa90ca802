"""The gauges and the heatmap."""

from collections.abc import Mapping
from typing import ClassVar

from msgspec import Struct
from msgspec.structs import replace
from textual.app import ComposeResult
from textual.binding import BindingType

from nictune.app.ui.jobs import Job, attempt, tell
from nictune.app.ui.path_view import PathView, path_view, summary
from nictune.app.ui.view import HostView
from nictune.app.workflows.change import proposals
from nictune.app.workflows.host.monitor import Needs
from nictune.core.counters.frame import Frame
from nictune.core.display.text import natural
from nictune.core.host.cpulist import ANY, format_list, parse_list
from nictune.core.host.host import Nic
from nictune.core.host.settings import CpuBinding
from nictune.core.map.grid import Layer, Metric, build_grid, with_ghosts, with_stuck, without_diagnoses
from nictune.core.map.traffic import Loss, Sample, link_use, loss_of
from nictune.widgets.gauges import Gauges, Traffic
from nictune.widgets.heatmap.widget import DraggableHeatmap
from nictune.widgets.keyhints import named_key
from nictune.widgets.path import PathLine

from .base import Pane

_ALL_READ = 256  # rows up to which every NIC's packets by queue are read


class _Summed(Struct, frozen=True):
    sources: tuple[object, object]  # of its frame; holding them keeps their ids unique
    loss: Loss
    sample: Sample


class MapPane(Pane):
    FOCUS, STAGES, JUDGED, TIMED = "DraggableHeatmap", True, True, True
    BLANK = True  # it shows only its parts, which spares Textual the styling of every line
    KEYED_PARTS = (DraggableHeatmap,)
    KEYS: ClassVar[Mapping[str, str]] = {
        "map.pick": "move",
        "preset": "preset",
        "apply": "apply",
        "undo": "undo",
        "nic": "NIC",
        "load": "load",
        "map.report": "report",
        "before_after": "before/after",
        "map.follow": "follow a packet",
        "map.menu": "menu",
        "history": "history",
        "findings": "findings",
        "map.metric": "metric",
    }
    BINDING_GROUP_TITLE = "The map's view"
    BINDINGS: ClassVar[list[BindingType]] = [
        named_key("m", "map.metric", "colour by interrupts or by packets"),
        named_key("v", "map.layer", "the layer to see and drag: IRQ, RPS or XPS"),
        named_key("greater_than_sign,full_stop", "map.zoom_in", "zoom in: nodes, cores, threads", "zoom(1)"),
        named_key("less_than_sign,comma", "map.zoom_out", "zoom out", "zoom(-1)"),
        named_key("g", "map.fold", "fold this NIC into one row, or unfold it"),
        named_key("G", "map.fold_all", "fold all NICs, or unfold them"),
        named_key("slash", "map.filter", "filter the NICs by name, driver, bus address or node"),
        named_key("i", "map.hide_idle", "hide the rows that are idle now, or show them"),
        named_key("h", "map.hottest", "go to the hottest queue, then to the next"),
        named_key("H", "map.own_cpu", "go to this queue's CPU"),
        named_key("j", "map.follow", "follow one packet of this queue, from the wire to the application"),
        named_key("w", "map.report", "write an incident report", "screen.report"),
    ]

    def __init__(self, view: HostView, tab: str) -> None:
        super().__init__(view, tab)
        self._gauges, self._path, self._heatmap = Gauges(), PathLine(), DraggableHeatmap()
        self._summed: tuple[str, ...] = ()
        self._samples: dict[tuple[int, int], _Summed] = {}  # by the ids of their `sources`
        self._menu = Job(self)

    def compose(self) -> ComposeResult:
        yield self._gauges
        yield self._path
        yield self._heatmap

    def show(self) -> None:
        view, host = self.view, self.view.shown_host
        ports, seen = view.ports_of(host), path_view(view)
        self._gauges.show(self._traffic(seen, ports))
        self._path.show(*summary(seen))
        if not host.topology.cpus:
            return
        is_past = (
            view.playhead.is_past
        )  # what is staged, has drifted or has just moved belongs to the present
        staged = {} if is_past else view.staged.wanted | view.proposal()[0].wanted
        drifted = set() if is_past else {drift.key for drift in view.drift}
        grid = build_grid(host, view.frame, ports, view.layer, view.metric, staged, drifted)
        if view.effect and view.layer is Layer.IRQ and not is_past:
            grid = with_ghosts(
                grid, {f"{queue}/{Layer.IRQ}": cpus for queue, cpus in view.effect.left.items()}
            )
        self._heatmap.show(with_stuck(without_diagnoses(grid) if view.concealed else grid, view.stuck))

    def needs(self) -> Needs:
        """Where each costs a command, a very big map of interrupts asks only the drivers in view."""
        view, grid = self.view, self._heatmap.grid
        needs = Needs.of(port.name for port in view.ports)
        if (
            not grid
            or view.session.transport.is_direct
            or len(grid.rows) <= _ALL_READ
            or view.layer is not Layer.IRQ
            or view.metric is Metric.PACKETS
        ):
            return needs
        picture = self._heatmap.picture
        in_view = (picture.rows[number] for number in picture.visible_rows)
        unseen = grid.nics.keys() - {row.nic for row in in_view if not row.members}
        return replace(needs, drivers=needs.drivers - unseen)

    def _traffic(self, seen: PathView | None, ports: tuple[Nic, ...]) -> Traffic:
        if seen is None:
            return Traffic()
        samples = self._sampled(tuple(port.name for port in ports), seen)
        rx, tx = (link_use(seen.frame, ports, sending) for sending in (False, True))
        return Traffic(samples, self.view.marks, rx, tx, seen.frame.since_boot, self.view.moment is None)

    def _sampled(self, ports: tuple[str, ...], seen: PathView) -> list[Sample]:
        """Each recent frame is summed once, not at every tick."""
        view, known, same_ports = self.view, self._samples, ports == self._summed

        def summed(frame: Frame, before: _Summed | None) -> _Summed:
            if before:
                loss = before.loss
            else:
                loss = loss_of(
                    seen.now if frame is seen.frame else view.session.platform.path(view.shown_host, frame)
                )
            traffic = frame.traffic(ports)
            sample = Sample(frame.seconds, traffic, loss.with_ports(traffic))
            return _Summed((frame.nics, frame.events), loss, sample)

        self._samples, self._summed, samples = {}, ports, []
        for frame in view.recent:
            before = known.get(key := (id(frame.nics), id(frame.events)))
            self._samples[key] = now = before if before and same_ports else summed(frame, before)
            samples.append(now.sample)
        return samples

    def action_zoom(self, steps: int) -> None:
        self._heatmap.zoom_by(steps)

    def action_fold(self) -> None:
        self._heatmap.fold()

    def action_fold_all(self) -> None:
        self._heatmap.fold_all()

    def action_hide_idle(self) -> None:
        self._heatmap.hide_idle()

    def action_hottest(self) -> None:
        if not self._heatmap.go_to_hottest():
            tell("No queue on the map has any traffic.")

    def action_own_cpu(self) -> None:
        self._heatmap.go_to_own_cpu()

    def action_follow(self) -> None:
        from nictune.app.ui.actions.follow import follow_packet

        self._menu.start_if_idle(lambda: follow_packet(self.view, self._heatmap.pointed_key))

    async def action_filter(self) -> None:
        from .map_filter import MapFilter  # Textual's Input is slow to import

        if not self.query(MapFilter):
            await self.mount(MapFilter(self.view, self.enter))

    def action_metric(self) -> None:
        self.view.switch_metric()

    def action_layer(self) -> None:
        self.view.next_layer()

    def on_draggable_heatmap_dropped(self, event: DraggableHeatmap.Dropped) -> None:
        view = self.view
        with attempt():
            view.require_present()
            if queues := [queue for queue in view.host.queues if queue.cpus_key in event.keys]:
                view.stage(proposals.drop(view.session, view.staged, queues, event.cpus))
            else:  # RPS and XPS do use every CPU of a list
                self._stage(dict.fromkeys(event.keys, format_list(event.cpus)))

    def on_draggable_heatmap_menu_asked(self, event: DraggableHeatmap.MenuAsked) -> None:
        from nictune.app.ui.actions.menus import queue_menu

        queues = [key.rpartition("/")[0] for key in sorted(event.keys, key=natural)]
        with attempt():
            self.view.require_present()
            self._menu.start_if_idle(lambda: queue_menu(self.view, queues))

    def on_draggable_heatmap_toggled(self, event: DraggableHeatmap.Toggled) -> None:
        with attempt():
            self._stage({key: self._toggled(key, event.cpus) for key in sorted(event.keys, key=natural)})

    def _toggled(self, key: str, cpus: frozenset[int]) -> str:
        value = self.view.staged.wanted.get(key, self.view.host.value(key))
        now = parse_list("" if value in (None, ANY) else value)
        wanted = now - cpus if cpus <= now else now | cpus
        setting = self.view.host.settings.get(key)
        released = not wanted and setting is not None and isinstance(setting.legal, CpuBinding)
        return ANY if released else format_list(wanted)

    def on_draggable_heatmap_released(self, event: DraggableHeatmap.Released) -> None:
        with attempt():
            self._stage(dict.fromkeys(event.keys, ANY))

    def on_draggable_heatmap_unstaged(self, event: DraggableHeatmap.Unstaged) -> None:
        with attempt():
            self.view.require_present()
            self.view.stage(self.view.staged.without(event.keys))

    def _stage(self, texts: dict[str, str]) -> None:
        view, settings = self.view, self.view.host.settings
        view.require_present()
        values = {
            key: proposals.checked(view.host, settings[key], text)
            for key, text in texts.items()
            if key in settings
        }
        view.stage(proposals.move(view.session, view.staged, values))
