"""The numbers that a lesson watches. Each comes from a frame, as the map's and the gauges' do."""

from collections.abc import Collection
from typing import Literal

from msgspec import Struct

from nictune.core.counters.frame import Frame
from nictune.core.display.text import UNKNOWN, bit_rate, si
from nictune.core.measure.figures import figures_of

Quantity = Literal[
    "pps",
    "rx",
    "tx",
    "rx-bytes",
    "drops",
    "interrupts",
    "cpu-per-packet",
    "cpu",
    "hottest-cpu",
    "softirq",
    "cost",
]


class LessonReading(Struct, frozen=True):
    """`softirq` is of a CPU, or of the CPU that serves a queue. `cost` is that, per packet."""

    label: str
    of: Quantity
    cpu: int | None = None
    queue: str | None = None

    def read(self, frame: Frame, ports: Collection[str]) -> float | None:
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
