"""Loss that goes on from frame to frame is one event."""

from collections.abc import Iterator

from msgspec import Struct

from nictune.core.counters.frame import Frame
from nictune.core.counters.keys import by_nic
from nictune.core.display.text import si
from nictune.core.path.counts import stage_of
from nictune.core.path.words import duration

from .events import Event, EventKind

_QUIET_SECONDS = 5  # without loss, after which more of it is another burst

Place = tuple[str, str]  # a stage, and a NIC or the host


class _Burst(Struct):
    first: float
    lead: float  # the seconds of the first frame
    last: float = 0
    lost: float = 0
    worst: tuple[float, float] = (0, 0)  # the highest rate, and its time
    owner: str = ""

    def event(self, stage: str, nic: str) -> Event:
        lasted = self.last - self.first
        where = f" at {stage}" * bool(stage) + f" on {nic}" * bool(nic)
        words = f"{si(self.lost)} lost{where} in {duration(max(1, lasted + self.lead))}"
        words += f": {self.owner}" if self.owner else ""
        peak = self.worst[1] - self.first
        return Event(self.first, EventKind.LOSS, nic, words, lasted, peak, stage, round(self.lost, 2))


def _losses(frame: Frame) -> dict[Place, float]:
    """Where no stage counts its loss, the NICs' own drops stand in."""
    counted = [(key, rates) for key, rates in frame.events.items() if "/loss/" in key]
    if not counted:
        return {("", nic): rates.drops for nic, rates in frame.nics.items() if rates.drops}
    losses: dict[Place, float] = {}
    for key, rates in counted:
        for nic, rate in by_nic(rates).items() if any(rates.values()) else ():
            if rate:
                losses[stage_of(key), nic] = losses.get((stage_of(key), nic), 0) + rate
    return losses


class Bursts:
    def __init__(self) -> None:
        self._open: dict[Place, _Burst] = {}

    @property
    def unfinished(self) -> list[Event]:
        return [burst.event(*place) for place, burst in self._open.items()]

    def see(self, time: float, frame: Frame) -> Iterator[Event]:
        """Those that have ended are yielded."""
        losses = _losses(frame)
        for place, burst in list(self._open.items()):
            if time - frame.seconds * (place in losses) - burst.last > _QUIET_SECONDS:
                yield self._open.pop(place).event(*place)
        for (stage, nic), rate in losses.items():
            burst = self._open.setdefault((stage, nic), _Burst(time, frame.seconds))
            burst.last, burst.lost = time, burst.lost + rate * frame.seconds
            burst.worst = (rate, time) if rate > burst.worst[0] else burst.worst
        for (stage, nic), burst in self._open.items():  # a socket is often named a frame later
            owners = (o for o in frame.owners if o.stage == stage and not o.logged and o.nic in ("", nic))
            burst.owner = burst.owner or next((owner.words for owner in owners), "")
