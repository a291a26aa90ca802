"""A lesson as data, and the page of it that is on show. Its readings come from frames, as the map's do."""

from collections.abc import Collection
from enum import Enum, auto
from typing import Literal

from msgspec import Struct

from nictune.core.counters.frame import Frame
from nictune.core.display.text import UNKNOWN, bit_rate, si
from nictune.core.host.settings import Values
from nictune.core.measure.figures import figures_of

from .goals import Goal

_Figure = Literal["pps", "rx", "tx", "drops", "interrupts", "cpu-per-packet", "cpu", "hottest-cpu"]
Quantity = Literal[_Figure, "rx-bytes", "softirq", "cost"]


class LessonReading(Struct, frozen=True):
    """`softirq` is of a CPU, or of the CPU that serves a queue. `cost` is that, per packet."""

    label: str
    of: Quantity
    cpu: int | None = None
    queue: str | None = None
    port: str | None = None  # if it counts only one of the lesson's ports

    def read(self, frame: Frame, ports: Collection[str]) -> float | None:
        ports = [self.port] if self.port else ports
        if self.of == "rx-bytes":
            return traffic.rx.bytes if (traffic := frame.traffic(ports)) else None
        if self.of not in ("softirq", "cost"):
            return figures_of(frame, ports).get(self.of)
        cpu = _busiest_cpu(frame, self.queue) if self.queue else self.cpu
        if cpu is None or cpu not in frame.cpus:
            return None
        if self.of == "softirq":
            return frame.cpus[cpu].softirq
        served = (queue for queue in frame.interrupts if _busiest_cpu(frame, queue) == cpu)
        packets = sum(frame.packets.get(queue.replace("/q", "/rx"), 0.0) for queue in served)
        return frame.cpus[cpu].softirq * 1e4 / packets if packets else None

    def text(self, value: float | None) -> str:
        if value is None:
            return UNKNOWN
        if self.of in ("cpu", "hottest-cpu", "softirq"):
            return f"{value:.0f}%"
        if self.of in ("cpu-per-packet", "cost"):
            return f"{value:.{2 if value < 10 else 1}f} µs"
        return bit_rate(value) if self.of == "rx-bytes" else f"{si(value)}/s"


def _busiest_cpu(frame: Frame, queue: str) -> int | None:
    by_cpu = frame.interrupts.get(queue, {})
    return max(by_cpu, key=by_cpu.__getitem__, default=None)


class Answer(Struct, frozen=True):
    """A learner who is stuck is offered this way to the goal."""

    settings: Values = {}
    preset: str | None = None


class LessonStep(Struct, frozen=True):
    """In `look`, `{name}` is a watched reading before the change. In `effect`, "from that to this"."""

    title: str
    watch: dict[str, LessonReading]  # the first is the one that the step is about
    look: str
    do: str
    goal: Goal
    effect: str
    why: str
    answer: Answer = Answer()


class Lesson(Struct, frozen=True):
    version: Literal[1]
    title: str
    ports: tuple[str, ...]  # whose traffic the readings count
    steps: tuple[LessonStep, ...]
    moral: str
    nic: str | None = None  # what the map opens on, if not its usual choice


class Phase(Enum):
    ASKING = auto()
    MEASURING = auto()
    EXPLAINING = auto()
    FINISHED = auto()


class LessonMeter(Struct, frozen=True):
    label: str
    before: float | None
    now: float | None
    before_text: str
    now_text: str


class Page(Struct, frozen=True):
    """In the texts, `backticks` enclose what to type or press, and *stars* a live number."""

    lesson: str
    steps: tuple[str, ...]
    position: int  # past the last step when it is finished
    phase: Phase
    story: str
    task: str
    status: str
    meters: tuple[LessonMeter, ...] = ()
