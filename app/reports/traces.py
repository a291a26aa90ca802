"""Figures over time, in a bounded number of points."""

from collections import defaultdict

from nictune.core.history.finder import GAP_SECONDS
from nictune.core.measure.figures import Figures
from nictune.core.measure.losses import LOST

MOST_POINTS = 300  # of one line, unless it has gaps
OVER_TIME = (LOST, "pps", "hottest-cpu", "drops", "interrupts")
_PEAKS = (LOST, "drops", "hottest-cpu")  # a mean would hide a short burst of these

Point = tuple[float, float]


class Traces:
    def __init__(self, frames: int) -> None:
        self.stride = -(-frames // MOST_POINTS)  # the frames of one point
        self.hottest: Point | None = None  # when a CPU was busiest, and how busy
        self._lines: dict[str, list[list[Point]]] = defaultdict(lambda: [[]])
        self._held: list[tuple[float, float, Figures]] = []
        self._until: float | None = None

    def add(self, end: float, seconds: float, figures: Figures) -> None:
        if self._until is not None and end - seconds - self._until > GAP_SECONDS:
            self._close()
            for parts in self._lines.values():
                parts += [[]] if parts[-1] else []
        self._until = end
        self._held.append((end - seconds / 2, seconds, {k: figures[k] for k in OVER_TIME if k in figures}))
        if (busy := figures.get("hottest-cpu")) is not None and (not self.hottest or busy > self.hottest[1]):
            self.hottest = end, busy
        if len(self._held) >= self.stride:
            self._close()

    def parts(self, key: str) -> list[list[Point]]:
        """A line is broken where nothing is known."""
        self._close()
        return [part for part in self._lines[key] if part]

    def shows_peaks(self, key: str) -> bool:
        return self.stride > 1 and key in _PEAKS

    def _close(self) -> None:
        held, self._held = self._held, []
        for key in OVER_TIME if held else ():
            parts = self._lines[key]
            if not (known := [(at, seconds, found[key]) for at, seconds, found in held if key in found]):
                parts += [[]] if parts[-1] else []
            elif key in _PEAKS:
                at, _, value = max(known, key=lambda each: each[2])
                parts[-1].append((at, value))
            else:
                mean = sum(s * value for _, s, value in known) / sum(s for _, s, _ in known)
                parts[-1].append(((known[0][0] + known[-1][0]) / 2, mean))
