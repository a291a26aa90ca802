"""A flapping link goes down by the clock, at the end of each of its periods."""

from msgspec import Struct

_DOWN_SECONDS = 1.5


class Flaps(Struct, frozen=True):
    every: int  # seconds
    since: float  # the uptime at which the first period begins

    def is_down(self, uptime: float) -> bool:
        return (uptime - self.since) % self.every >= self.every - _DOWN_SECONDS

    def changes(self, uptime: float) -> int:
        return 2 * int((uptime - self.since) // self.every) + self.is_down(uptime)

    def next_change(self, uptime: float) -> float:
        back = self.since + ((uptime - self.since) // self.every + 1) * self.every
        return back if self.is_down(uptime) else back - _DOWN_SECONDS
