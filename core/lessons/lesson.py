"""A lesson as data. Its readings come from frames, as the map's do."""

from collections.abc import Collection
from typing import Annotated, Literal

from msgspec import Meta, Struct

from nictune.core.counters.frame import Frame
from nictune.core.display.text import UNKNOWN, bit_rate, si
from nictune.core.host.settings import Values
from nictune.core.measure.figures import figures_of
from nictune.core.path.counts import losses_by_stage

from .goals import Goal
from .texts import Paragraph, Title

MOST_STEPS, MOST_READINGS = 12, 3

_Figure = Literal["pps", "rx", "tx", "drops", "interrupts", "cpu-per-packet", "cpu", "hottest-cpu"]
Quantity = Literal[_Figure, "rx-bytes", "softirq", "cost", "lost"]


class LessonReading(Struct, frozen=True):
    """`softirq` is of a CPU, or of the CPU that serves a queue. `cost` is that, per packet."""

    label: Title
    of: Quantity
    cpu: int | None = None
    queue: str | None = None
    port: str | None = None  # if it counts only one of the lesson's ports

    def read(self, frame: Frame, ports: Collection[str]) -> float | None:
        ports = [self.port] if self.port else ports
        if self.of == "rx-bytes":
            return traffic.rx.bytes if (traffic := frame.traffic(ports)) else None
        if self.of == "lost":
            return sum(stages.values()) if (stages := losses_by_stage(frame.events)) else None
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

    def moved(self, before: Frame, now: Frame, ports: Collection[str], noise: float) -> bool:
        """`noise` is the share by which traffic varies by itself. A full CPU drops all of that variation."""
        old, new = self.read(before, ports), self.read(now, ports)
        if not (old and new):
            return old != new and None not in (old, new)
        overloaded = self.of in ("drops", "lost") and all(
            figures_of(frame, ports).get("drops") for frame in (before, now)
        )
        return abs(new - old) > noise * (old + figures_of(before, ports).get("rx", 0) if overloaded else old)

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

    title: Title
    watch: dict[str, LessonReading]  # the first is the one that the step is about
    look: Paragraph
    do: Paragraph
    goal: Goal
    effect: Paragraph
    why: Paragraph
    answer: Answer = Answer()


class Lesson(Struct, frozen=True):
    title: Title
    steps: Annotated[tuple[LessonStep, ...], Meta(max_length=MOST_STEPS)]
    moral: Paragraph
    intro: Paragraph = ""
    ports: tuple[str, ...] = ()  # whose traffic the readings count, if not that of all
    nic: str | None = None  # what the map opens on, if not its usual choice
    setup: Values = {}  # applied to the untouched host, before the first step
    places: tuple[str, ...] = ()  # the file and line of the setup, and of each step
