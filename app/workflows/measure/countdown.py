"""How long a series of runs will still take."""

from statistics import fmean

from msgspec.structs import replace

from nictune.app.workflows.host.activity import Progress, TimeLeft
from nictune.backends.clock import Clock
from nictune.core.measure.load_spec import LoadSpec


class Countdown:
    """A run takes longer than its warm-up and window, and only the runs so far tell by how much."""

    def __init__(self, clock: Clock, runs: int, load: LoadSpec) -> None:
        self._clock, self._to_do, self._least = clock, runs, load.warmup + load.seconds
        self._began = self._run_began = clock.now()
        self._took: list[float] = []

    def begin(self) -> None:
        """What came before the first run is no guide to the runs."""
        self._run_began = self._clock.now()

    def ran(self, runs: int = 1, skipped: int = 0) -> None:
        """So many have ended since the last call, and so many will never be made."""
        self._took += [(self._clock.now() - self._run_began) / runs] * runs if runs else []
        self._to_do -= runs + skipped
        self.begin()

    def timed(self, update: Progress) -> Progress:
        """The update's own time left, if any, is that of the present run."""
        now, usual = self._clock.now(), max(self._least, fmean(self._took or [0]))
        of_this_run = update.left.seconds if update.left else 0
        left = max(usual * self._to_do - (now - self._run_began), usual * (self._to_do - 1) + of_this_run, 0)
        return replace(update, left=TimeLeft(left, now - self._began, "about" if self._took else "at least"))
