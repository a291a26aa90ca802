"""Whether a frame shows harm to traffic that is not our load: loss that has risen, or packets that stop."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import takewhile
from statistics import median

from msgspec import Struct
from msgspec.structs import replace

from nictune.core.counters.frame import Frame, NicRates
from nictune.core.display.text import si
from nictune.core.path.stages import STAGES

from .other_traffic import OtherTraffic, Place, owners_at

SPAN = 3  # frames, of which two must show the same harm: one alone may be a burst
LONGEST_SPAN = 10  # frames that can bear on one harm
LIVE = 50  # packets a second. A login, ARP and our own reading of the host stay below that.
BACKLOG = "the backlog"  # for those of its drops that no port counts

_OWNERS_SECONDS = 4.5  # in which the list of the sockets that lose has surely been renewed
_RISE = 0.01  # of the packets
_FEWEST_DROPS = 10  # a second
_BURST_SECONDS = 2
_TRICKLE = 20  # packets a second that still pass when the traffic has stopped
_STOPPED = 0.02  # of the least that went one way. Offloads and coalescing alone can thin out ACKs tenfold.
_COLLAPSED = 0.1  # of the fewest bytes both ways


class Harm(Struct, frozen=True):
    subject: str  # a port, the backlog, or the name of another place on the path
    silence: bool  # or else loss
    text: str
    stage: str = ""  # of such a place
    by_owners: float = 0  # the frame's seconds, if only its owners say that the loss is not our load's

    def is_like(self, other: "Harm") -> bool:
        return (self.subject, self.silence) == (other.subject, other.silence)

    @property
    def follows_a_reset(self) -> bool:
        """A link that is down causes it."""
        return bool(self.stage) and (self.stage == "link" or STAGES[self.stage].sends)


class _Loss(Struct, frozen=True):
    offered: float  # packets a second
    drops: float

    @property
    def matters(self) -> bool:
        return self.offered >= LIVE and self.drops >= _FEWEST_DROPS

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


def _allowed(before: _Loss, now: _Loss, with_our_load: bool) -> float:
    """More drops than these are harm."""
    # A host that is at its limit already loses whatever more arrives, through no fault of ours.
    surplus = min(2 * before.share, max(0.0, 1 - before.offered / now.offered))
    allowed = (before.share + surplus) * now.offered
    # With less of our load, the same drops are a larger share.
    return max(allowed, before.drops if with_our_load else 0) + _RISE * now.offered


def _rise(subject: str, before: _Loss, now: _Loss) -> str:
    """It is told in counts and not as a share: some drops are counted among the packets too, and some not."""
    rise = f"from {si(before.drops)}/s to {si(now.drops)}/s"
    return f"Drops on {subject} rose {rise}, beside {si(now.offered - now.drops)} packets a second."


class Baseline(Struct, frozen=True):
    """The traffic fares like this under the host's own settings."""

    ports: tuple[str, ...]
    loaded: tuple[str, ...]  # those that our load uses
    live: tuple[str, ...]  # those that carried traffic while no load of ours ran
    least: dict[str, _Least]  # for the live ports
    others: OtherTraffic
    worst: dict[str | Place, _Loss] = {}
    erratic: frozenset[str] = frozenset()  # the names of the places whose loss comes and goes by itself

    @classmethod
    def of(
        cls,
        quiet: Sequence[Frame],
        ports: Sequence[str],
        loaded: Sequence[str],
        others: OtherTraffic | None = None,
    ) -> "Baseline":
        """`quiet` are frames without our load."""
        least = {}
        for name in ports:
            seen = [frame.nics[name] for frame in quiet if name in frame.nics]
            if seen and median(rates.rx.packets + rates.tx.packets for rates in seen) >= LIVE:
                least[name] = _carried(seen[0])
        return cls(tuple(ports), tuple(loaded), tuple(least), least, others or OtherTraffic()).widened(quiet)

    def widened(self, frames: Sequence[Frame]) -> "Baseline":
        """What these frames show also happens without a change, so it is no harm."""
        least, worst, losses = {}, dict(self.worst), list(map(self._losses, frames))
        for name, known in self.least.items():
            seen = [known, *(_carried(frame.nics[name]) for frame in frames if name in frame.nics)]
            least[name] = _Least(min(s.rx for s in seen), min(s.tx for s in seen), min(s.bytes for s in seen))
        for subject in {subject for each in losses for subject in each}:
            loss = _lasting([each[subject] for each in losses if subject in each])
            worst[subject] = max(loss, worst.get(subject, loss), key=lambda loss: loss.share)
        return replace(self, least=least, worst=worst)

    def _losses(self, frame: Frame) -> dict[str | Place, _Loss]:
        at_stages = ((place, _Loss(*counts)) for place, *counts in self.others.losses(frame, self.ports))
        return dict((*_losses(frame, self.ports).items(), *at_stages))

    def excusing(self, harm: Harm) -> "Baseline":
        """The port's silence, or the loss at the place, has been seen to come by itself."""
        if harm.stage:
            return replace(self, erratic=self.erratic | {harm.subject})
        return replace(
            self, least={name: least for name, least in self.least.items() if name != harm.subject}
        )

    @property
    def main_port(self) -> str | None:
        return max(self.least, key=lambda name: self.least[name].rx + self.least[name].tx, default=None)

    def is_covered_by(self, frame: Frame) -> bool:
        """Counters that were reset or not refreshed cannot show traffic to be back."""
        return all(name in frame.nics and not frame.nics[name].repeated for name in self.least)

    def harms(self, frame: Frame) -> list[Harm]:
        return [*self._loss(frame), *self._silence(frame)]

    def _loss(self, frame: Frame) -> Iterator[Harm]:
        losses = self._losses(frame)
        for subject, now in losses.items():
            if not (now.matters and self._hits_others(subject, frame)):
                continue
            before = self.worst.get(subject, _Loss(0, 0))
            if isinstance(subject, Place):
                allowed = _allowed(before, now, self.others.is_shared(subject))
                if now.drops > allowed + self._relief(losses, subject, frame):
                    yield self._harm_at(subject, _rise(subject.name, before, now), frame)
            elif now.drops > _allowed(before, now, self._carries_our_load(subject)):
                yield Harm(subject, False, _rise(subject, before, now))

    def _carries_our_load(self, subject: str) -> bool:
        return bool(self.loaded) if subject == BACKLOG else subject in self.loaded

    def _hits_others(self, subject: str | Place, frame: Frame) -> bool:
        if isinstance(subject, Place):
            return subject.name not in self.erratic and self.others.suffers(subject, frame, self.live)
        return bool(self.live) if subject == BACKLOG else subject in self.live or subject not in self.loaded

    def _relief(self, losses: Mapping[str | Place, _Loss], place: Place, frame: Frame) -> float:
        """What is no longer lost elsewhere may be lost at this place instead, and nobody is worse off."""
        return sum(
            max(0.0, before.drops - losses.get(subject, _Loss(0, 0)).drops)
            for subject, before in self.worst.items()
            if before.drops and subject != place and self._hits_others(subject, frame)
        )

    def _harm_at(self, place: Place, rise: str, frame: Frame) -> Harm:
        where = "".join(f" Where: {owner.words}." for owner in owners_at(place, frame)[:1])
        by_owners = frame.seconds if self.others.needs_owners(place) else 0
        return Harm(place.name, False, rise + where, place.stage, by_owners)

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
    return next((harm for harm in recent[-1] if _is_confirmed(harm, recent)), None)


def _is_confirmed(harm: Harm, recent: Sequence[Sequence[Harm]]) -> bool:
    def alike(harms: Sequence[Harm]) -> list[Harm]:
        return list(filter(harm.is_like, harms))

    if not harm.by_owners:
        return any(map(alike, recent[-SPAN:-1]))
    # Our own socket may have begun to lose since the owners were last looked up.
    unbroken = takewhile(bool, map(alike, reversed(recent)))
    return sum(harms[0].by_owners for harms in unbroken) >= _OWNERS_SECONDS
