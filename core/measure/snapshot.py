"""A recording of a host, and what the results of trials, sweeps and searches have in common."""

from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from nictune.core.counters.frame import Frame, mean_frame
from nictune.core.counters.series import HeldSeries, Series
from nictune.core.host.host import Host
from nictune.core.host.settings import Change

from . import validity
from .figures import Figures, Measure, figures_of, loaded_ports, measures
from .incident import Incident
from .load_result import LoadResult
from .load_spec import LoadSpec
from .losses import loss_figures

_NO_PERCENTILES = (
    "netperf gives percentiles only when its streams end, so there is only the mean round trip. "
    "A snapshot that runs the load itself has them."
)
CUT_SHORT = "The recording was cut short, or is still being written. It has the frames up to the cut."


class Firing(Struct, frozen=True):
    """A trigger began the recording."""

    when: str  # the condition, as it was given
    time: float  # the end of the frame that met it, in seconds since the epoch
    words: str  # what that frame showed


class Snapshot(Struct, frozen=True, omit_defaults=True):
    label: str
    taken: str  # ISO 8601
    host: Host  # as it was at the end
    frames: Sequence[Frame]  # a Series, if they have times of their own
    load: LoadResult | None = None
    changed_meanwhile: tuple[Change, ...] = ()
    invalid: tuple[str, ...] = ()  # why it cannot count as a measurement
    measured: tuple[str, ...] = ()  # the ports of a run on existing traffic
    trigger: Firing | None = None
    incident: Incident | None = None  # the run of an experiment has none

    @property
    def caution(self) -> str:
        return CUT_SHORT if CUT_SHORT in self.invalid else ""

    @property
    def series(self) -> Series:
        """The frames come with their times, their hosts and their events."""
        if isinstance(self.frames, Series):
            return self.frames
        try:
            ended = datetime.fromisoformat(self.taken).timestamp()
        except (ValueError, OverflowError, OSError):
            ended = self.seconds
        return HeldSeries.ending_at(ended, self.frames, self.host)

    @property
    def seconds(self) -> float:
        if isinstance(self.frames, Series):
            return self.frames.seconds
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
        frames = [mean_frame(self.frames)] if isinstance(self.frames, Series) and self.frames else self.frames
        return (*(load.cautions if load else ()), *lacking, *validity.cautions(frames))

    def figures(self) -> Figures:
        return self.figures_over(mean_frame(self.frames), self.ports)

    def figures_over(self, mean: Frame, ports: tuple[str, ...]) -> Figures:
        found = figures_of(mean, ports, self.load) | loss_figures(mean, self.host, ports)
        if self.host.packet_time != "softirq":  # the host has no such time, and the map shows another
            found.pop("softirq", None)
        return found


def taken_at(time: float) -> str:
    return datetime.fromtimestamp(time).astimezone().isoformat(timespec="seconds")


def cut_short(snapshot: Snapshot) -> Snapshot:
    """Nobody has looked at how it ended, so it cannot count as a measurement."""
    invalid = tuple(dict.fromkeys((*snapshot.invalid, CUT_SHORT)))
    return replace(snapshot, taken=taken_at(snapshot.series.time_at(-1)), invalid=invalid)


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
