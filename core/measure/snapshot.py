"""A recording of a host, and what the results of trials, sweeps and searches have in common."""

from msgspec import Struct

from nictune.core.counters.frame import Frame, mean_frame
from nictune.core.host.host import Host
from nictune.core.host.settings import Change

from . import validity
from .figures import Figures, Measure, figures_of, loaded_ports, measures
from .load_result import LoadResult
from .load_spec import LoadSpec
from .losses import loss_figures

_NO_PERCENTILES = (
    "netperf gives percentiles only when its streams end, so there is only the mean round trip. "
    "A snapshot that runs the load itself has them."
)


class Snapshot(Struct, frozen=True, omit_defaults=True):
    label: str
    taken: str  # ISO 8601
    host: Host  # as it was at the end
    frames: tuple[Frame, ...]
    load: LoadResult | None = None
    changed_meanwhile: tuple[Change, ...] = ()
    invalid: tuple[str, ...] = ()  # why it cannot count as a measurement
    measured: tuple[str, ...] = ()  # the ports of a run on existing traffic

    @property
    def seconds(self) -> float:
        return sum(frame.seconds for frame in self.frames)

    @property
    def simulated(self) -> bool:
        return self.host.simulated

    @property
    def load_spec(self) -> LoadSpec | None:
        return self.load.spec if self.load else None

    @property
    def ports(self) -> tuple[str, ...]:
        return self.measured or loaded_ports(self.host, self.load_spec)

    @property
    def cautions(self) -> tuple[str, ...]:
        load = self.load
        lacking = [_NO_PERCENTILES] if load and load.round_trip and not load.latency else []
        return (*(load.cautions if load else ()), *lacking, *validity.cautions(self.frames))

    def figures(self) -> Figures:
        return self.figures_over(mean_frame(self.frames), self.ports)

    def figures_over(self, mean: Frame, ports: tuple[str, ...]) -> Figures:
        found = figures_of(mean, ports, self.load) | loss_figures(mean, self.host, ports)
        if self.host.packet_time != "softirq":  # the host has no such time, and the map shows another
            found.pop("softirq", None)
        return found


class Commands(Struct, frozen=True, omit_defaults=True):
    """These lines of sh lead from one state to another, and back."""

    apply: tuple[str, ...] = ()
    undo: tuple[str, ...] = ()


class ExperimentResult(Struct, frozen=True):
    label: str
    taken: str  # ISO 8601
    host: str
    simulated: bool
    load: LoadSpec
    goal: str  # fixed before the first run

    @property
    def measure(self) -> Measure:
        return measures(self.load)[self.goal]
