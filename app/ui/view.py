"""What the console has on show for one host. The panes draw it, and only its own methods change it."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from copy import deepcopy
from fnmatch import fnmatchcase
from operator import is_not
from typing import TYPE_CHECKING

from msgspec.structs import replace

from nictune.app.workflows.change.proposals import Proposal, Staged, propose
from nictune.app.workflows.change.undo import recall
from nictune.app.workflows.host.change_watch import ChangeWatch
from nictune.app.workflows.host.drift import Drift, find_drift
from nictune.app.workflows.host.history import History, LiveHistory, RecordedHistory
from nictune.app.workflows.host.session import Session
from nictune.app.workflows.host.ticker import Ticker
from nictune.backends.coverage import live_ports
from nictune.backends.load.base import LoadRun
from nictune.core.change.plan import Plan
from nictune.core.counters.frame import Frame, NicRates
from nictune.core.errors import InputError, NictuneError
from nictune.core.findings.finding import Finding
from nictune.core.host.host import Host, Nic, NicKind
from nictune.core.map.grid import Layer, Metric
from nictune.core.map.outline import FOLD_FROM
from nictune.core.placement.stuck import Stuck
from nictune.widgets.keyhints import hint

from .jobs import attempt
from .playhead import Playhead

if TYPE_CHECKING:
    from nictune.app.workflows.host.moment import Moment
    from nictune.core.change.effect import Effect
    from nictune.core.measure.snapshot import Snapshot
    from nictune.core.measure.sweep import Sweep
    from nictune.core.measure.trial import Trial
    from nictune.core.search.result import Tuning

HISTORY = 240  # frames that stay in memory, for the graphs
_DETAILED = 64  # of them, for those of one queue or of one of a driver's counters


class HostView:
    def __init__(self, session: Session, changed: Callable[[], None], concealed: bool = False) -> None:
        self.session, self.activity, self.changed = session, session.activity, changed
        self.ticker = Ticker(session)
        self.changes = ChangeWatch(session, HISTORY)
        self.ticker.listen(self.changes.see)
        self.live_history = LiveHistory(session)
        self.ticker.listen(self.live_history.add)
        self.history: History = RecordedHistory(session.recording) if session.recording else self.live_history
        self.playhead = Playhead(session, self.history, self._moved)
        self.staged = Staged()
        self.findings: tuple[Finding, ...] | None = None  # None while there is nothing to judge by
        self.concealed = concealed  # an exercise keeps findings, fixes and presets back
        self.unchecked: tuple[str, ...] = ()  # the ports that the findings do not cover yet
        self.visited: Mapping[str, NicRates] = {}  # as the findings last saw them, on show or not
        self.frames: deque[Frame] = deque(maxlen=HISTORY)
        self.frozen: tuple[Frame, ...] | None = None  # what stays on show during a pause
        self.tally = self.ticker.tally  # a pause keeps a copy on show
        self.nic = _first_nic(session.host)  # None means every port
        self.may_switch = True  # to the NIC that is in trouble: only until the user does anything
        self.effect_is_news = False  # nothing has been staged since
        self.filter = ""  # narrows every port down to some
        self.layer, self.metric = Layer.IRQ, Metric.INTERRUPTS
        self.caution = ""  # about another's change, or one that was left behind
        self.waits: list[str] = []  # what the user is kept waiting for
        self.drift: list[Drift] = []
        self.stuck: Mapping[str, Stuck] = {}  # by the key of its pin
        self._accepted_drift: set[tuple[str, str]] = set()  # keys, and the values that the user let stand
        self.load_texts: Mapping[str, str] = {}  # the load's fields as typed, once they have been touched
        self.last_load: LoadRun | Snapshot | NictuneError | None = None  # as it runs, or as it ended
        self.results: Trial | Sweep | Tuning | None = None
        self._proposed: tuple[tuple[object, ...], Proposal, str] | None = None

    @property
    def host(self) -> Host:
        return self.session.host

    @property
    def moment(self) -> "Moment | None":
        return self.playhead.moment

    @property
    def shown_host(self) -> Host:
        """It is for drawing. Whatever is staged or applied goes by `host`."""
        return self.moment.seen.host if self.moment else self.host

    @property
    def recent(self) -> Sequence[Frame]:
        """The frame on show is the last."""
        if self.moment:
            return self.moment.frames
        return tuple(self.frames) if self.frozen is None else self.frozen

    @property
    def frame(self) -> Frame | None:
        frames = self.frames if self.frozen is None and not self.moment else self.recent
        return frames[-1] if frames else None

    @property
    def is_paused(self) -> bool:
        return not self.playhead.playing if self.session.recording else self.frozen is not None

    @property
    def effect(self) -> "Effect | None":
        """It is that of the last apply or undo, for as long as the host stays as that left it."""
        return self.changes.effect

    @property
    def marks(self) -> tuple[int, ...]:
        """The host was changed during the frames at these positions of `recent`."""
        if self.moment:
            return self.moment.marks
        return self.changes.marks(self.frames if self.frozen is None else self.frozen)

    @property
    def ports(self) -> tuple[Nic, ...]:
        return self.ports_of(self.host)

    def ports_of(self, host: Host) -> tuple[Nic, ...]:
        """If the chosen NIC has gone, the map shows every port until it is back."""
        if self.nic is not None and host.find_nic(self.nic):
            return host.ports(self.nic)
        matching = self.matching(self.filter, host) if self.filter else ()
        return matching or tuple(live_ports(host)) or host.own_nics or host.nics[:1]

    def matching(self, words: str, host: Host | None = None) -> tuple[Nic, ...]:
        ports = (nic for nic in (host or self.host).nics if nic.kind is NicKind.PORT)
        return tuple(nic for nic in ports if any(_matches(word, nic) for word in words.lower().split()))

    def add_frame(self, frame: Frame) -> None:
        """An old frame gives up its thousands of rates by queue and by counter, which the history keeps."""
        self.frames.append(frame)
        if len(self.frames) > _DETAILED:
            old = self.frames[-1 - _DETAILED]
            self.frames[-1 - _DETAILED] = replace(old, interrupts={}, packets={}, counters={})

    async def follow(self) -> None:
        """Frames are added for as long as this runs. The screen never waits for them."""
        session = self.session
        if session.capture:
            self.frames.append(await session.monitor.totals())
            self.changed()
        elif session.recording:
            if fired := session.recording.trigger:
                with attempt():
                    self.playhead.go_to_time(fired.time)
            while True:
                with attempt():
                    self.playhead.play_on()
                await session.clock.sleep(self.ticker.interval)
        else:
            with suppress(NictuneError):
                await recall(session, session.standing())
            with closing(self.live_history):
                await self.ticker.run(self.check_drift)

    async def learn_site(self) -> None:
        """The preview then names whatever would overwrite a change."""
        with suppress(NictuneError):  # an apply asks again
            if (await self.session.read_site()).claims:
                self.changed()

    def toggle_pause(self) -> None:
        """From the past it leads back to the present."""
        if self.session.recording:
            self.playhead.toggle_play()
        elif self.playhead.is_past:
            self.playhead.to_present()
        else:
            self._pause(self.frozen is None)
            self.changed()

    def _pause(self, pausing: bool) -> None:
        self.frozen = tuple(self.frames) if pausing else None
        self.tally = deepcopy(self.ticker.tally) if pausing else self.ticker.tally
        self.playhead.note_pause(pausing)

    def _moved(self) -> None:
        """Going back ends a pause, so the way forward leads to a running picture."""
        self._pause(False)
        self.changed()

    def require_present(self) -> None:
        if self.playhead.is_past:
            cause = "The past is on show, so nothing was staged."
            raise InputError(cause, hint("{pause=z} returns to the present."))

    def step_interval(self, by: int) -> None:
        self.ticker.step_interval(by)
        self.changed()

    async def read_afresh(self) -> None:
        if not self.ticker.stale:
            await self.session.refresh(self.changed)
            self.changed()

    @contextmanager
    def waiting_for(self, words: str) -> Iterator[None]:
        self.waits.append(words)
        self.changed()
        try:
            yield
        finally:
            self.waits.remove(words)
            self.changed()

    def check_drift(self) -> None:
        drift, self.caution = find_drift(self.session), self.session.caution()
        self.drift = [found for found in drift if (found.key, found.now) not in self._accepted_drift]
        self.changed()

    def note_findings(self, findings: tuple[Finding, ...] | None) -> None:
        self.findings = None if self.concealed else findings

    def conceal(self, concealed: bool) -> None:
        self.concealed = concealed
        self.changed()

    def require_answers(self, what: str) -> None:
        if self.concealed:
            raise InputError(f"In an exercise, {what} until its goal is met.")

    def start_over(self) -> None:
        """A demo has been put into another state, for which nothing was staged."""
        self.changes.note_change()
        self.stage(Staged())
        self.check_drift()

    def note_ports(
        self, unchecked: tuple[str, ...], visited: Mapping[str, NicRates], stuck: Mapping[str, Stuck]
    ) -> None:
        self.unchecked, self.visited = unchecked, visited
        self.stuck = {each.queue.cpus_key: each for each in stuck.values()}

    def accept_drift(self) -> None:
        self._accepted_drift |= {(drift.key, drift.now) for drift in self.drift}
        self.check_drift()

    def choose_nic(self, name: str | None, words: str = "") -> None:
        self.nic, self.filter, self.may_switch = name, words, False
        self.ticker.wake()
        self.changed()

    def open_on(self, name: str) -> None:
        """The caller draws the view next. It switches only once."""
        if self.may_switch:
            self.nic, self.may_switch = name, False

    def keep_nic(self) -> None:
        """The user has begun to work, so the NIC on show stays."""
        self.may_switch = False

    def show_effect(self, effect: "Effect", staged: Staged) -> None:
        """`staged` is what is left of the staged work."""
        self.changes.follow(effect)
        self.staged, self.effect_is_news = staged, True
        self.changed()

    def next_layer(self) -> None:
        layers = list(Layer)
        self.layer = layers[(layers.index(self.layer) + 1) % len(layers)]
        self.changed()

    def switch_metric(self) -> None:
        self.metric = Metric.PACKETS if self.metric is Metric.INTERRUPTS else Metric.INTERRUPTS
        self.changed()

    def stage(self, staged: Staged) -> None:
        """What is staged must be seen, so the present comes back. See `require_present`."""
        self.playhead.to_present()
        self.staged, self.may_switch = staged, False
        self.effect_is_news &= not staged.wanted
        self.changed()

    def set_load(self, texts: Mapping[str, str]) -> None:
        self.load_texts = texts
        self.changed()

    def show_load(self, load: "LoadRun | Snapshot | NictuneError | None") -> None:
        if load is not self.last_load:
            self.last_load = load
            self.changed()

    def show_results(self, results: "Trial | Sweep | Tuning") -> None:
        self.results = results
        self.changed()

    def is_staged(self, finding: Finding) -> bool:
        """A fix also counts if another staged change brings it along."""
        if not finding.fix or self.playhead.is_past:
            return False
        return finding.fix.items() <= (self.proposal()[0].wanted | self.staged.wanted).items()

    def proposal(self) -> tuple[Proposal, str]:
        """The text says why there is no plan, and is empty if there is one."""
        basis = self.host, self.staged, self.session.site
        if self._proposed is None or any(map(is_not, self._proposed[0], basis)):
            try:
                outcome = propose(self.session, self.staged), ""
            except InputError as error:
                outcome = Proposal({}, Plan()), str(error)
            self._proposed = basis, *outcome
        return self._proposed[1:]


def _matches(word: str, nic: Nic) -> bool:
    """A word may be a driver, `nodeN`, or part of a name or, with a colon or dot, of a bus address."""
    texts = [nic.name, nic.bus or ""] if ":" in word or "." in word else [nic.name]
    return word in (nic.driver, f"node{nic.node}") or any(fnmatchcase(t.lower(), f"*{word}*") for t in texts)


def _first_nic(host: Host) -> str | None:
    """The port with the most queues is the likeliest to be tuned. Equals are shown together."""

    def rank(nic: Nic) -> tuple[bool, int, bool]:
        return nic.up, len({queue.index for queue in nic.queues}), nic.node is not None

    best = max(host.own_nics or host.nics, key=rank, default=None)
    if best is None:
        return None
    ports = live_ports(host)
    equals = sum(rank(nic) == rank(best) for nic in ports)
    folded = len(host.queues) >= FOLD_FROM  # then each takes only one row
    return None if equals > 1 and (equals == len(ports) or folded) else best.name
