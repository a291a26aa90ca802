"""What watching costs the host, and the interval that keeps it under a twentieth of one CPU."""

from collections import deque
from statistics import median

INTERVALS = (0.25, 0.5, 1.0, 2.0, 5.0, 10.0)
MOST_SHARE = 0.05  # of one CPU
_SLOWED_FROM, _RESUMED_BELOW = 0.045, 0.035
_STRETCHES, _FEWEST = 5, 3  # their median goes past a survey, a plan or a drag


class Pace:
    def __init__(self) -> None:
        self.wanted = 1.0  # the user's interval
        self._affordable = INTERVALS[0]
        self._insisted = False  # the user has asked for less than that
        self._costs: deque[float] = deque(maxlen=_STRETCHES)  # CPU seconds for each tick

    @property
    def interval(self) -> float:
        return self.wanted if self._insisted else max(self.wanted, self._affordable)

    @property
    def share(self) -> float | None:
        """It is the part of one CPU that watching takes at the present interval."""
        return median(self._costs) / self.interval if len(self._costs) >= _FEWEST else None

    def choose(self, seconds: float) -> None:
        self.wanted, self._insisted = seconds, seconds < self._affordable

    def see(self, cpu_seconds: float, ticks: int) -> None:
        self._costs.append(cpu_seconds / ticks)
        if len(self._costs) >= _FEWEST:
            cost = median(self._costs)
            least, enough = (_shortest(cost / share) for share in (_SLOWED_FROM, _RESUMED_BELOW))
            self._affordable = max(least, min(self._affordable, enough))
            self._insisted &= self.wanted < self._affordable


def _shortest(seconds: float) -> float:
    return next((interval for interval in INTERVALS if interval >= seconds), INTERVALS[-1])
