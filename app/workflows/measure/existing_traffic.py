"""Runs on the traffic that is there: which ports they measure, and whether that traffic lasted."""

from collections.abc import Sequence
from functools import partial
from statistics import median

from msgspec.structs import replace

from nictune.app.workflows.host.activity import OnProgress, Progress, RunPhase
from nictune.app.workflows.host.findings import observe
from nictune.app.workflows.host.session import Session
from nictune.core.counters.busy_ports import busy_ports
from nictune.core.counters.frame import Frame
from nictune.core.display.text import listed, si
from nictune.core.measure.figures import loaded_ports
from nictune.core.measure.harm import LIVE
from nictune.core.measure.load_spec import LoadSpec
from nictune.core.measure.snapshot import Snapshot

from .load import NO_OBSERVER, RunObserver

LULL_SECONDS = 20  # in which traffic that has stopped may show that it comes and goes by itself
_LOOK_SECONDS = 2
_STOPPED = 0.05  # of the usual packets
_FADING = 0.75  # a last frame below this share may hide the traffic's end


async def settled(session: Session, load: LoadSpec) -> LoadSpec:
    """The user agrees to this load, and the experiment runs it as it is."""
    return await with_ports(session, await session.connection.settled(load, session.host))


async def with_ports(session: Session, load: LoadSpec) -> LoadSpec:
    """A load that runs nothing gets its ports. Those of our own connection count only if they carry work."""
    if not (load.passive and session.live):
        return load
    host = session.host
    every = [host.nic(name) for name in loaded_ports(host, None)]
    ports = [nic for nic in every if nic.up] or every
    ours = {port.name for name in host.via for port in host.ports(name)}
    others = [nic.name for nic in ports if nic.name not in ours]
    if others and len(others) < len(ports):
        frames = await observe(session, _LOOK_SECONDS)
        busy = busy_ports(host, ports, frames)
        own, elsewhere = (_packets(frames[0], names) for names in (sorted(ours), others))
        if own is not None and (own < LIVE or (elsewhere or 0) >= LIVE):
            ports = [nic for nic in ports if nic.name in others or nic in busy]
    return replace(load, ports=tuple(nic.name for nic in ports))


def _packets(frame: Frame, ports: Sequence[str]) -> float | None:
    traffic = frame.traffic(ports)
    return traffic.rx.packets + traffic.tx.packets if traffic else None


class ExistingTraffic:
    """A run in which the measured ports' traffic stopped counts only if that traffic comes in bursts."""

    def __init__(self, session: Session, load: LoadSpec) -> None:
        self._session, self._ports = session, loaded_ports(session.host, load)
        self._usual = 0.0  # packets a second, while it flows
        self._has_lulls = False
        self.died = False  # in the last run

    @property
    def where(self) -> str:
        return listed(self._ports)

    def expect_lulls(self) -> None:
        self._has_lulls = True

    def learn(self, frames: Sequence[Frame]) -> None:
        """The frames are from before the first run."""
        rates = self._rates(frames)
        self._note_usual(rates)
        self._has_lulls = any(map(self._is_stopped, rates))

    def _rates(self, frames: Sequence[Frame]) -> list[float]:
        return [rate for frame in frames if (rate := _packets(frame, self._ports)) is not None]

    def _note_usual(self, rates: Sequence[float]) -> None:
        if not self._usual and (flowing := [rate for rate in rates if rate >= LIVE]):
            self._usual = median(flowing)

    def _is_stopped(self, rate: float) -> bool:
        """Our own connection, ARP and the like go on, so a port is never quite silent."""
        return rate < max(_STOPPED * self._usual, min(LIVE, self._usual / 4))

    async def judged(self, run: Snapshot, progress: OnProgress, by: RunObserver = NO_OBSERVER) -> Snapshot:
        """The run is marked as invalid if its traffic stopped. Telling that from a lull takes a wait."""
        rates, self.died = self._rates(run.frames), False
        self._note_usual(rates)
        if run.invalid or not rates:
            return run
        sees = partial(self._sees, progress=progress, by=by)
        fading = rates[-1] < _FADING * self._usual
        ended = self._is_stopped(rates[-1]) or (fading and await sees(1, stop=True))
        if ended and not await sees(LULL_SECONDS, stop=False):
            self.died = True
            return self._invalid(run, f"stopped, and was not back after {LULL_SECONDS} s")
        if (ended or any(map(self._is_stopped, rates))) and not self._has_lulls:
            if not await sees(LULL_SECONDS, stop=True):
                return self._invalid(run, "stalled during the run")
            self._has_lulls = True
        return run

    async def _sees(self, seconds: int, stop: bool, progress: OnProgress, by: RunObserver) -> bool:
        """It waits up to `seconds` for the traffic to stop or, if `stop` is false, to flow."""
        with self._session.monitor.subscribe() as subscription:
            await subscription.read()
            for _ in range(seconds):
                progress(Progress(RunPhase.LOOKING, "to see whether it lasts"))
                await self._session.clock.sleep(1)
                frame = await subscription.read()
                await by.poll()
                if frame and any(self._is_stopped(rate) is stop for rate in self._rates([frame])):
                    return True
        return False

    def _invalid(self, run: Snapshot, how: str) -> Snapshot:
        reason = f"The traffic on {self.where} {how}. It had been {si(self._usual)} packets a second."
        return replace(run, invalid=(reason,))
