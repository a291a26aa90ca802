"""Whether a frame shows harm to traffic that is not our load: loss that has risen, or packets that stop."""

from collections.abc import Collection, Iterator, Sequence
from statistics import median

from msgspec import Struct
from msgspec.structs import replace

from nictune.core.counters.frame import Frame, NicRates
from nictune.core.display.text import si

SPAN = 3  # frames, of which two must show the same harm: one alone may be a burst
LIVE = 50  # packets a second. A login, ARP and our own reading of the host stay below that.
BACKLOG = "the backlog"  # for those of its drops that no port counts

_RISE = 0.01  # of the packets
_FEWEST_DROPS = 10  # a second
_BURST_SECONDS = 2
_TRICKLE = 20  # packets a second that still pass when the traffic has stopped
_STOPPED = 0.02  # of the least that went one way. Offloads and coalescing alone can thin out ACKs tenfold.
_COLLAPSED = 0.1  # of the fewest bytes both ways


class Harm(Struct, frozen=True):
    subject: str  # a port, or the backlog
    silence: bool  # or else loss
    text: str


class _Loss(Struct, frozen=True):
    offered: float  # packets a second
    drops: float

    @property
    def share(self) -> float:
        return self.drops / self.offered if self.offered else 0.0


class _Least(Struct, frozen=True):
    """Each field is the port's lowest in any frame."""

    rx: float
    tx: float
    bytes: float


def _carried(rates: NicRates) -> _Least:
    return _Least(rates.rx.packets, rates.tx.packets, rates.rx.bytes + rates.tx.bytes)


def _losses(frame: Frame, ports: Collection[str]) -> dict[str, _Loss]:
    known = {name: frame.nics[name] for name in ports if name in frame.nics}
    losses = {}
    for name, rates in known.items():
        if rates.repeated and rates.refresh < _BURST_SECONDS:
            continue  # or one burst would confirm itself
        flow = max(rates.rx, rates.tx, key=lambda flow: flow.drops)  # the other way would water it down
        losses[name] = _Loss(flow.packets + flow.drops, flow.drops)
    received = traffic.rx.packets if (traffic := frame.traffic(known)) else 0
    backlog = frame.backlog_drops_beyond(known)
    return losses | {BACKLOG: _Loss(max(received, backlog), backlog)}


def _lasting(losses: Sequence[_Loss]) -> _Loss:
    """A loss must hold for two frames in three, so that one burst does not set the standard."""
    spans = (losses[start : start + SPAN] for start in range(max(1, len(losses) - SPAN + 1)))
    middles = (sorted(span, key=lambda loss: loss.share)[len(span) // 2] for span in spans)
    return max(middles, key=lambda loss: loss.share)


class Baseline(Struct, frozen=True):
    """The traffic fares like this under the host's own settings."""

    ports: tuple[str, ...]
    loaded: tuple[str, ...]  # those that our load uses
    live: tuple[str, ...]  # those that carried traffic while no load of ours ran
    least: dict[str, _Least]  # for the live ports
    worst: dict[str, _Loss] = {}

    @classmethod
    def of(cls, quiet: Sequence[Frame], ports: Sequence[str], loaded: Sequence[str]) -> "Baseline":
        """`quiet` are frames without our load."""
        least = {}
        for name in ports:
            seen = [frame.nics[name] for frame in quiet if name in frame.nics]
            if seen and median(rates.rx.packets + rates.tx.packets for rates in seen) >= LIVE:
                least[name] = _carried(seen[0])
        return cls(tuple(ports), tuple(loaded), tuple(least), least).widened(quiet)

    def widened(self, frames: Sequence[Frame]) -> "Baseline":
        """What these frames show also happens without a change, so it is no harm."""
        least, worst, losses = {}, dict(self.worst), [_losses(frame, self.ports) for frame in frames]
        for name, known in self.least.items():
            seen = [known, *(_carried(frame.nics[name]) for frame in frames if name in frame.nics)]
            least[name] = _Least(min(s.rx for s in seen), min(s.tx for s in seen), min(s.bytes for s in seen))
        for subject in {subject for each in losses for subject in each}:
            loss = _lasting([each[subject] for each in losses if subject in each])
            worst[subject] = max(loss, worst.get(subject, loss), key=lambda loss: loss.share)
        return replace(self, least=least, worst=worst)

    def with_lulls(self, port: str) -> "Baseline":
        """The port's traffic has been seen to stop by itself."""
        return replace(self, least={name: least for name, least in self.least.items() if name != port})

    @property
    def main_port(self) -> str | None:
        return max(self.least, key=lambda name: self.least[name].rx + self.least[name].tx, default=None)

    def is_covered_by(self, frame: Frame) -> bool:
        """Counters that were reset or not refreshed cannot show traffic to be back."""
        return all(name in frame.nics and not frame.nics[name].repeated for name in self.least)

    def harms(self, frame: Frame) -> list[Harm]:
        return [*self._loss(frame), *self._silence(frame)]

    def _loss(self, frame: Frame) -> Iterator[Harm]:
        for subject, now in _losses(frame, self.ports).items():
            only_ours = not self.live if subject == BACKLOG else subject in self.loaded
            if (only_ours and subject not in self.live) or now.offered < LIVE or now.drops < _FEWEST_DROPS:
                continue
            before = self.worst.get(subject, _Loss(0, 0))
            # A host that is at its limit already loses whatever more arrives, through no fault of ours.
            surplus = min(2 * before.share, max(0.0, 1 - before.offered / now.offered))
            allowed = (before.share + surplus) * now.offered
            if subject in self.loaded or (subject == BACKLOG and self.loaded):
                # With less of our load, the same drops are a larger share.
                allowed = max(allowed, before.drops)
            if now.drops > allowed + _RISE * now.offered:
                # In counts and not as a share: some drops are counted among the packets too, and some not.
                rise = f"from {si(before.drops)}/s to {si(now.drops)}/s"
                beside = f"{si(now.offered - now.drops)} packets a second"
                yield Harm(subject, False, f"Drops on {subject} rose {rise}, beside {beside}.")

    def _silence(self, frame: Frame) -> Iterator[Harm]:
        for name, least in self.least.items():
            if name not in frame.nics:
                continue
            now = _carried(frame.nics[name])
            ways = ((least.rx, now.rx), (least.tx, now.tx))
            stopped = any(was >= LIVE and rate < max(_TRICKLE, _STOPPED * was) for was, rate in ways)
            steady = name not in self.loaded and least.rx + least.tx >= LIVE
            if stopped or (steady and now.bytes < _COLLAPSED * least.bytes):
                rates = f"{si(now.rx)} packets a second in and {si(now.tx)} out"
                before = f"at least {si(least.rx)} and {si(least.tx)}"
                yield Harm(name, True, f"The traffic on {name} stopped: {rates}, after {before}.")


def confirmed(recent: Sequence[Sequence[Harm]]) -> Harm | None:
    """A harm of the latest frame counts if another in its span shows it too. Loss goes first."""
    *earlier, latest = recent[-SPAN:]
    seen = {(harm.subject, harm.silence) for harms in earlier for harm in harms}
    return next((harm for harm in latest if (harm.subject, harm.silence) in seen), None)
