"""The gauges and the heatmap."""

from collections import deque
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from ....core.cpulist import ANY, format_list, parse_list
from ....core.grid import Grid, Layer, Metric, build_grid
from ....core.scale import round_ceiling
from ....core.settings import Binding as CpuBinding
from ....widgets.gauges import Gauges
from ....widgets.heatmap.widget import DraggableHeatmap
from ...workflows import staging
from ..desk import Desk
from ..jobs import attempt
from .base import Pane

_SCALE_MEMORY = 10  # frames for which a peak holds the colour scale up


class MapPane(Pane):
    NAME, STAGES = "map", True
    BINDING_GROUP_TITLE = "The map's view"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("m", "metric", "colour by interrupts or by packets", show=False),
        Binding("v", "layer", "the layer to see and drag: IRQ, RPS or XPS", show=False),
    ]

    def __init__(self, desk: Desk) -> None:
        super().__init__(desk)
        self._peaks: deque[tuple[object, float | None, float]] = deque(maxlen=_SCALE_MEMORY)

    def compose(self) -> ComposeResult:
        yield Gauges()
        yield DraggableHeatmap()

    def enter(self) -> None:
        self.query_one(DraggableHeatmap).focus()

    def show(self) -> None:
        desk, ports = self.desk, self.desk.ports
        speeds = [port.speed for port in ports if port.up]
        megabits = sum(filter(None, speeds)) if all(speeds) else None
        self.query_one(Gauges).show(
            [frame.traffic(p.name for p in ports) for frame in desk.history], megabits
        )
        staged = desk.staged.wanted | desk.proposal()[0].wanted
        drifted = {drift.key for drift in desk.drift}
        grid = build_grid(desk.host, desk.frame, ports, desk.layer, desk.metric, staged, drifted)
        self.query_one(DraggableHeatmap).show(grid, self._full_scale(grid))

    def _full_scale(self, grid: Grid) -> float:
        view, at = (self.desk.nic, grid.layer, grid.unit), self.desk.frame.at if self.desk.frame else None
        if (view, at, grid.peak) not in self._peaks:
            self._peaks.append((view, at, grid.peak))
        return round_ceiling(max(peak for seen, _, peak in self._peaks if seen == view))

    def action_metric(self) -> None:
        self.desk.metric = Metric.PACKETS if self.desk.metric is Metric.INTERRUPTS else Metric.INTERRUPTS
        self.desk.changed()

    def action_layer(self) -> None:
        layers = list(Layer)
        self.desk.layer = layers[(layers.index(self.desk.layer) + 1) % len(layers)]
        self.desk.changed()

    def on_draggable_heatmap_dropped(self, event: DraggableHeatmap.Dropped) -> None:
        desk = self.desk
        with attempt(self):
            if queues := [queue for queue in desk.host.queues if queue.cpus_key in event.keys]:
                desk.stage(staging.drop(desk.session, desk.staged, queues, event.cpus))
            else:  # RPS and XPS do use every CPU of a list
                self._stage(dict.fromkeys(event.keys, format_list(event.cpus)))

    def on_draggable_heatmap_toggled(self, event: DraggableHeatmap.Toggled) -> None:
        now = self.desk.staged.wanted.get(event.key, self.desk.host.value(event.key))
        cpus = parse_list("" if now in (None, ANY) else now) ^ {event.cpu}
        setting = self.desk.host.settings.get(event.key)
        released = not cpus and setting is not None and isinstance(setting.legal, CpuBinding)
        with attempt(self):
            self._stage({event.key: ANY if released else format_list(cpus)})

    def on_draggable_heatmap_released(self, event: DraggableHeatmap.Released) -> None:
        with attempt(self):
            self._stage(dict.fromkeys(event.keys, ANY))

    def on_draggable_heatmap_unstaged(self, event: DraggableHeatmap.Unstaged) -> None:
        self.desk.stage(self.desk.staged.without(event.keys))

    def _stage(self, texts: dict[str, str]) -> None:
        desk, settings = self.desk, self.desk.host.settings
        values = {
            key: staging.checked(desk.host, settings[key], text)
            for key, text in texts.items()
            if key in settings
        }
        desk.stage(staging.move(desk.session, desk.staged, values))
