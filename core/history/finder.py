"""Finding the events in a stream of frames. It holds only what the next frame is compared with."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from nictune.core.counters.frame import Frame
from nictune.core.counters.interrupts import flat
from nictune.core.counters.keys import FLAPS
from nictune.core.display.text import counted, listed
from nictune.core.findings.finding import Finding
from nictune.core.host.host import Host, queue_named_in
from nictune.core.host.settings import Change
from nictune.core.path.words import duration

from .bursts import Bursts
from .events import Event, EventKind

GAP_SECONDS = 1.5  # that no frame covers; less is jitter


def find_events(moments: Iterable[tuple[float, Frame, Host]]) -> list[Event]:
    """Each moment is a frame, with the time of its end and the host as it then was."""
    finder = EventFinder()
    ended = [event for moment in moments for event in finder.see(*moment)]
    return sorted([*ended, *finder.unfinished], key=lambda event: event.time)


class EventFinder:
    def __init__(self, is_ours: Callable[[str], bool] = lambda key: False) -> None:
        """`is_ours` says whether this nictune was the last to change a setting."""
        self._is_ours = is_ours
        self._bursts = Bursts()
        self._last: tuple[float, Host] | None = None
        self._homes: dict[str, int] = {}  # by queue id, the one CPU that last took all its interrupts
        self._moved: dict[str, str] = {}  # by queue id, where it was last said to have gone
        self._landing: object = None  # the CPUs that the last frame's interrupts reached
        self._raised: set[str] = set()

    @property
    def unfinished(self) -> list[Event]:
        """This loss may go on, so `see` has not given it out yet."""
        return self._bursts.unfinished

    def see(self, time: float, frame: Frame, host: Host) -> list[Event]:
        """Each event is returned once, when it is over."""
        (then, before), self._last = self._last or (time, host), (time, host)
        events = list(self._bursts.see(time, frame))
        rebooted = host.boot_id != before.boot_id
        if (unseen := time - frame.seconds - then) > GAP_SECONDS or rebooted:
            words = f"nothing was read for {duration(max(0, unseen))}" + "; the host rebooted" * rebooted
            events.append(Event(time, EventKind.GAP, "", words))
        events += _links(time, frame, before, host)
        if rebooted:
            self._homes, self._landing = {}, None
        elif host.settings is not before.settings:
            events += self._changes(time, _changed(before, host), host.is_balanced)
        return [*events, *self._moves(time, frame)]

    def see_findings(self, time: float, findings: Sequence[Finding]) -> list[Event]:
        """A fault is an event when it is raised."""
        faults = {finding.id: finding for finding in findings if finding.is_fault}
        new = [finding for name, finding in faults.items() if name not in self._raised]
        self._raised = set(faults)
        return [Event(time, EventKind.FINDING, each.subject, each.title, stage=each.stage) for each in new]

    def _changes(self, time: float, changes: Sequence[Change], is_balanced: bool) -> Iterator[Event]:
        by_kind: dict[EventKind, list[Change]] = {}
        for change in changes:
            kind = EventKind.APPLY if self._is_ours(change.key) else EventKind.OUTSIDE
            if change.key.endswith("/cpus") and (queue := queue_named_in(change.key)):
                if kind is EventKind.OUTSIDE and self._moved.pop(queue.id, None) == change.new:
                    continue  # its interrupts have told of it already
                self._homes.pop(queue.id, None)
                self._landing = None
                kind = EventKind.MOVE if kind is EventKind.OUTSIDE and is_balanced else kind
            by_kind.setdefault(kind, []).append(change)
        for kind, its in by_kind.items():
            words = listed([f"{change.key} {change.old} → {change.new}" for change in its], 3)
            yield Event(time, kind, its[0].key if len(its) == 1 else "", words)

    def _moves(self, time: float, frame: Frame) -> Iterator[Event]:
        """Interrupts that are spread over several CPUs have no place to move from."""
        if (rows := flat(frame.interrupts)).landing == self._landing:
            return  # as on nearly every tick, and several times quicker to tell
        self._landing = rows.landing
        sizes = dict(zip(rows.names, rows.sizes, strict=True))
        homes = {queue: cpu for queue, cpu in rows.cells if sizes[queue] == 1}
        moved = {q: cpu for q, cpu in homes.items() if self._homes.get(q, cpu) != cpu}
        told = [f"{queue} from CPU {self._homes[queue]} to {cpu}" for queue, cpu in moved.items()]
        self._homes |= homes
        self._moved |= {queue: str(cpu) for queue, cpu in moved.items()}
        if moved:
            subject = next(iter(moved)) if len(moved) == 1 else ""
            yield Event(time, EventKind.MOVE, subject, f"IRQs moved: {listed(told, 3)}")


def _changed(before: Host, after: Host) -> list[Change]:
    """A value that could not be read has not changed by that, and a summary only repeats the others."""
    pairs = ((before.settings.get(key), new) for key, new in after.settings.items())
    return [
        Change(new.key, old.value, new.value)
        for old, new in pairs
        if old and old is not new and old.value != new.value
        if None not in (old.value, new.value) and not new.summary
    ]


def _links(time: float, frame: Frame, before: Host, host: Host) -> Iterator[Event]:
    """A link that goes and comes between two readings shows only in its count."""
    flaps = {nic: round(rate * frame.seconds) for nic, rate in frame.events.get(FLAPS, {}).items() if rate}
    turned = {}
    if host.nics is not before.nics:
        was_up = {nic.name: nic.up for nic in before.nics}
        turned = {nic.name: nic.up for nic in host.nics if was_up.get(nic.name, nic.up) != nic.up}
    for nic in flaps | turned:
        if nic in turned and flaps.get(nic, 0) <= 1:
            words = "came up" if turned[nic] else "went down"
        else:
            words = f"went or came {counted(max(1, flaps[nic]), 'time')}"
        yield Event(time, EventKind.LINK, nic, f"the link of {nic} {words}", stage="link")
