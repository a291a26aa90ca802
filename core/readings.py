"""The numbers that a lesson watches. Each comes from a frame, as the map's and the gauges' do."""

from collections.abc import Collection
from typing import Literal

from msgspec import Struct

from .figures import figures_of
from .frame import Frame
from .text import UNKNOWN, bit_rate, si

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


class Reading(Struct, frozen=True, forbid_unknown_fields=True):
    """`softirq` is of a CPU, or of the CPU that serves a queue. `cost` is that, per packet."""

    label: str
    of: Quantity
    cpu: int | None = None
    queue: str | None = None

    def read(self, frame: Frame, ports: Collection[str]) -> float | None:
        if self.of == "rx-bytes":
            return traffic.rx.bytes if (traffic := frame.traffic(ports)) else None
        if self.of == "softirq":
            return self._softirq(frame)
        if self.of == "cost":
            softirq, packets = self._softirq(frame), frame.packets.get(str(self.queue).replace("/q", "/rx"))
            return softirq * 1e4 / packets if softirq is not None and packets else None
        return figures_of(frame, ports).get(self.of)

    def _softirq(self, frame: Frame) -> float | None:
        by_cpu = frame.interrupts.get(self.queue or "", {})
        cpu = max(by_cpu, key=by_cpu.__getitem__, default=self.cpu)
        return frame.cpus[cpu].softirq if cpu is not None and cpu in frame.cpus else None

    def text(self, value: float | None) -> str:
        if value is None:
            return UNKNOWN
        if self.of in ("cpu", "hottest-cpu", "softirq"):
            return f"{value:.0f}%"
        if self.of in ("cpu-per-packet", "cost"):
            return f"{value:.{2 if value < 10 else 1}f} µs"
        return bit_rate(value) if self.of == "rx-bytes" else f"{si(value)}/s"
