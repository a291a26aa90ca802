"""A client's own CPU load and retransmits, as its load script reports them once a second."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from statistics import fmean, median_high

from nictune.core.measure.load_result import Window

# Linux has /proc, and AIX has vmstat and netstat. Either way this takes a second.
SCRIPT = r"""
    if [ -r /proc/stat ] && [ -r /proc/net/snmp ]; then
        sleep 1
        while read -r line; do case $line in cpu*) echo "usage $line";; *) break;; esac; done < /proc/stat
        while read -r line; do case $line in Tcp:*) echo "usage $line";; esac; done < /proc/net/snmp
    else
        vmstat 1 2 > usage 2>/dev/null || sleep 1
        netstat -s -p tcp 2>/dev/null | grep 'data packets.*retransmitted' >> usage
        while read -r line; do echo "usage $line"; done < usage
    fi"""
PREFIX = "usage "

_ROUNDING = 3  # ticks


def _shares(steps: list[tuple[int, int, int]]) -> Iterator[float]:
    """Each CPU's work is in percent of the time that it was given.

    A tickless kernel can leave the work of interrupts uncounted, so the other CPUs tell how much time passed.
    """
    usual = median_high(total for _, _, total in steps) if steps else 0
    for idle, stolen, total in steps:
        if (given := (usual if usual > total + _ROUNDING else total) - stolen) > 0:
            yield 100 * (1 - idle / given)


class ClientUsage:
    def __init__(self, streams: int) -> None:
        self._streams = streams
        self._ticks: dict[str, tuple[int, int, int]] = {}  # by CPU: idle, stolen, and in all
        self._steps: list[tuple[int, int, int]] = []  # the same, in this second
        self._headings: dict[str, list[str]] = {}
        self._busy: dict[str, float] = {}
        self._resent: int | None = None
        self._times: list[float] = []
        self._readings: list[tuple[float | None, int | None]] = []

    def hear(self, line: str) -> None:
        first, *rest = words = line.split() or [""]
        if first.startswith("cpu") and first[3:].isdecimal() and len(rest) > 4:
            self._hear_cpu(first, [int(word) for word in rest[:8] if word.isdecimal()])
        elif "RetransSegs" in rest or "id" in rest:
            self._headings["RetransSegs" if first == "Tcp:" else "id"] = words
        elif first == "Tcp:":
            self._resent = self._column("RetransSegs", words)
        elif line.endswith("retransmitted") and first.isdecimal():
            self._resent = int(first)
        elif first.isdecimal() and (idle := self._column("id", words)) is not None:
            self._busy = {"all": 100 - idle}

    def _column(self, heading: str, words: list[str]) -> int | None:
        word = dict(zip(self._headings.get(heading, ()), words, strict=False)).get(heading, "")
        return int(word) if word.isdecimal() else None

    def _hear_cpu(self, name: str, ticks: list[int]) -> None:
        idle, stolen, total = sum(ticks[3:5]), sum(ticks[7:]), sum(ticks)
        if (before := self._ticks.get(name)) and total > before[2]:
            self._steps.append((idle - before[0], stolen - before[1], total - before[2]))
        self._ticks[name] = idle, stolen, total

    def conclude(self, heard: float) -> None:
        """A second's lines are all in. One stream can fill one CPU, however many others idle."""
        self._busy |= {f"cpu{number}": busy for number, busy in enumerate(_shares(self._steps))}
        self._steps = []
        busiest = sorted(self._busy.values(), reverse=True)[: self._streams]
        self._times.append(heard)
        self._readings.append((fmean(busiest) if busiest else None, self._resent))
        self._busy, self._resent = {}, None

    def _around(self, window: Window | None) -> tuple[int, int] | None:
        """The two readings enclose the window most closely. Without a window they are the last two."""
        if (newest := len(self._times) - 1) < 1:
            return None
        if window is None:
            return newest - 1, newest
        last = max(1, min(newest, bisect_left(self._times, window.end)))
        return max(0, min(last - 1, bisect_right(self._times, window.start) - 1)), last

    def cpu(self, window: Window | None) -> float | None:
        first, last = self._around(window) or (-1, 0)
        known = [busy for busy, _ in self._readings[first + 1 : last + 1] if busy is not None]
        return round(fmean(known), 1) if known else None

    def retransmits(self, window: Window | None) -> float | None:
        if not (ends := self._around(window)):
            return None
        (_, old), (_, new) = (self._readings[end] for end in ends)
        seconds = self._times[ends[1]] - self._times[ends[0]]
        if old is None or new is None or new < old or seconds <= 0:
            return None
        return round((new - old) / seconds, 2)
