"""Everything that the console has on show for one host. The panes draw it; actions change it."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase

from nictune.app.workflows.change.proposals import Proposal, Staged, propose
from nictune.app.workflows.host.drift import Drift
from nictune.app.workflows.host.port_poll import PortPoll
from nictune.app.workflows.host.session import Session
from nictune.app.workflows.measure.recorder import Progress
from nictune.backends.load.base import LoadRun
from nictune.core.change.plan import Plan
from nictune.core.counters.frame import Frame
from nictune.core.counters.reading import Counters
from nictune.core.errors import InputError
from nictune.core.host.host import Host, Nic, NicKind
from nictune.core.map.grid import Layer, Metric
from nictune.core.map.outline import FOLD_FROM
from nictune.core.measure.load_result import LoadResult
from nictune.core.measure.snapshot import Snapshot
from nictune.core.measure.sweep import Sweep
from nictune.core.measure.trial import Trial
from nictune.core.search.result import Tuning

HISTORY = 240  # frames
INTERVALS = (0.25, 0.5, 1.0, 2.0, 5.0, 10.0)


@dataclass(frozen=True)
class RunningLoad:
    run: LoadRun
    started: float


class HostView:
    def __init__(self, session: Session, changed: Callable[[], None]) -> None:
        self.session, self.changed = session, changed
        self.staged = Staged()
        self.frames: deque[Frame] = deque(maxlen=HISTORY)
        self.frozen: tuple[Frame, ...] | None = None  # what stays on show during a pause
        self.counters: Counters | None = None
        self.port_poll = PortPoll(session)
        self._nic = _first_nic(session.host)
        self.filter = ""  # narrows every port down to some
        self.layer, self.metric, self.interval = Layer.IRQ, Metric.INTERRUPTS, 1.0
        self.stale = ""  # why no frames are coming
        self.caution = ""  # about another's change, or one that was left behind
        self.drift: list[Drift] = []
        self.accepted_drift: set[tuple[str, str]] = set()  # keys, and the values that the user let stand
        self.load: RunningLoad | None = None
        self.last_load: LoadResult | None = None
        self.last_run: Snapshot | None = None  # of that load, if it ran to its end
        self.results: Trial | Sweep | Tuning | None = None
        self.pulse: Progress | None = None  # of the trial, sweep or tuning that is running
        self.activity: dict[str, str] = {}  # by job: what the status bar says of it
        self._proposed: tuple[Host, Staged, Proposal, str] | None = None

    @property
    def host(self) -> Host:
        return self.session.host

    @property
    def history(self) -> tuple[Frame, ...]:
        return tuple(self.frames) if self.frozen is None else self.frozen

    @property
    def frame(self) -> Frame | None:
        frames = self.frames if self.frozen is None else self.frozen
        return frames[-1] if frames else None

    @property
    def nic(self) -> str | None:
        """None means every port."""
        return self._nic

    @nic.setter
    def nic(self, name: str | None) -> None:
        self._nic, self.filter = name, ""

    @property
    def ports(self) -> tuple[Nic, ...]:
        """If the chosen NIC has gone, the map shows every port until it is back."""
        if self.nic is not None and self.host.find_nic(self.nic):
            return self.host.ports(self.nic)
        everything = tuple(nic for nic in self.host.nics if nic.kind is NicKind.PORT and nic.up)
        return self.matching(self.filter) or everything or self.host.nics

    def matching(self, words: str) -> tuple[Nic, ...]:
        ports = (nic for nic in self.host.nics if nic.kind is NicKind.PORT)
        return tuple(nic for nic in ports if any(_matches(word, nic) for word in words.lower().split()))

    def require_no_experiment(self) -> None:
        if self.pulse and isinstance(self.results, Tuning):
            raise InputError("A search is running.", "Wait for it, or stop it with O.")
        if self.pulse:
            raise InputError("A trial or a sweep is running.", "Wait for it, or stop it with T or S.")

    def switch_metric(self) -> None:
        self.metric = Metric.PACKETS if self.metric is Metric.INTERRUPTS else Metric.INTERRUPTS
        self.changed()

    def stage(self, staged: Staged) -> None:
        self.staged = staged
        self.changed()

    def proposal(self) -> tuple[Proposal, str]:
        """The text says why there is no plan, and is empty if there is one."""
        if (
            self._proposed is None
            or self._proposed[0] is not self.host
            or self._proposed[1] is not self.staged
        ):
            try:
                outcome = propose(self.session, self.staged), ""
            except InputError as error:
                outcome = Proposal({}, Plan()), str(error)
            self._proposed = self.host, self.staged, *outcome
        return self._proposed[2:]

    def report(self, job: str, text: str | None) -> None:
        """The status bar shows the text. None means that the job is over."""
        self.activity = {name: said for name, said in (self.activity | {job: text}).items() if said}
        self.changed()


def _matches(word: str, nic: Nic) -> bool:
    """A word may be a driver, `nodeN`, or part of a name or, with a colon or dot, of a bus address."""
    texts = [nic.name, nic.bus or ""] if ":" in word or "." in word else [nic.name]
    return word in (nic.driver, f"node{nic.node}") or any(fnmatchcase(t.lower(), f"*{word}*") for t in texts)


def _first_nic(host: Host) -> str | None:
    """The port with the most queues is the likeliest to be tuned. Equals are shown together."""

    def rank(nic: Nic) -> tuple[bool, int, bool]:
        return nic.up, len({queue.index for queue in nic.queues}), nic.node is not None

    best = max(host.nics, key=rank, default=None)
    if best is None:
        return None
    ports = [nic for nic in host.nics if nic.kind is NicKind.PORT and nic.up]
    equals = sum(rank(nic) == rank(best) for nic in ports)
    folded = len(host.queues) >= FOLD_FROM  # then each takes only one row
    return None if equals > 1 and (equals == len(ports) or folded) else best.name
