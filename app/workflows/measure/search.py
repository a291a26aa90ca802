"""A tuning: a search for better settings, then a fresh trial of its winner. The host ends as it began."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from msgspec.structs import replace

from nictune.app.workflows.change.lease import Lease, Refused, experiment, require_ready
from nictune.app.workflows.change.proposals import Proposal, Staged, propose
from nictune.app.workflows.host.activity import OnProgress, Progress, RunPhase, TimeLeft, ignore_progress
from nictune.app.workflows.host.findings import findings
from nictune.app.workflows.host.session import Session
from nictune.core.counters.frame import mean_frame
from nictune.core.display.text import listed, printable
from nictune.core.errors import ConnectionLost, HostError, InputError, NictuneError
from nictune.core.host.settings import Values
from nictune.core.measure.effect import DEFAULT_PAIRS
from nictune.core.measure.figures import goal_for, loaded_ports, measures
from nictune.core.measure.load_spec import LoadSpec
from nictune.core.measure.snapshot import Snapshot
from nictune.core.measure.trial import Trial
from nictune.core.search.budget import Budget, least_seconds, most_changes
from nictune.core.search.factors import Kind
from nictune.core.search.moves import Move, next_move
from nictune.core.search.result import Probe, SearchScope, Tuning, Why, search_goals
from nictune.core.search.space import Space, forbidden
from nictune.core.search.standings import Standings

from .harm_watch import Harmed, HarmWatch, resets_of
from .recorder import OutOfTime, now
from .trial import plan_trial, run_trial

DEFAULT_MINUTES = 15
MAX_MINUTES = 24 * 60
_IDLE_SHARE = 0.01  # of the busiest port's packets
_CLOSE = 4  # a gain of fewer times the noise gets twice the pairs, if there is time


def plan_tuning(
    session: Session,
    load: LoadSpec,
    goal: str | None = None,
    minutes: float = DEFAULT_MINUTES,
    kinds: Sequence[Kind] = tuple(Kind),
    nics: Sequence[str] = (),
    label: str = "",
    most_runs: int | None = None,
) -> Tuning:
    """The tuning has no runs yet, and no consent to link resets or restricted tunables."""
    require_ready(session)
    host, measure = session.host, goal_for(load, goal)
    if measure.key not in (possible := search_goals(load)):
        raise InputError(f"A search cannot aim at {measure.key}.", f"Choose from: {', '.join(possible)}.")
    if not (least := least_minutes(load)) <= minutes <= MAX_MINUTES:
        cause = f"A search with this load takes {least:g} to {MAX_MINUTES} minutes, not {minutes:g}."
        raise InputError(cause, "Give another budget, or a load with other `seconds`.")
    measured = loaded_ports(host, load)
    ports = [port.name for nic in nics for port in host.ports(nic)] or [n for n in measured if host.nic(n).up]
    if not ports:
        raise InputError(f"No port to tune is up: {listed(measured) or 'there is none'}.", "Bring one up.")
    scope = SearchScope(tuple(dict.fromkeys(ports)), tuple(kind for kind in Kind if kind in kinds))
    name = printable(label or f"{listed(scope.ports, 3)} on {host.name}")
    return Tuning(
        name, now(), host.name, host.simulated, load, measure.key, 60 * minutes, scope, most_runs=most_runs
    )


def least_minutes(load: LoadSpec) -> float:
    return math.ceil(least_seconds(load) / 6) / 10


def with_consent(tuning: Tuning, resets: bool, restricted: bool = False) -> Tuning:
    return replace(tuning, scope=replace(tuning.scope, resets=resets, restricted=restricted))


def space_of(session: Session, tuning: Tuning, packets: Mapping[str, float] | None = None) -> Space:
    """Findings add further options once there are runs."""
    host, sees_latency = session.host, "p99" in measures(tuning.load)
    variables, kinds = session.platform.tunables.variables(host), session.platform.tunables.search_kinds(host)
    return Space(host, tuning.scope, variables, kinds, session.platform.foresee, packets or {}, sees_latency)


def most_resets(tuning: Tuning, space: Space) -> int:
    """The user is told this number, and the search keeps within it."""
    changes = most_changes(tuning.budget, tuning.load, tuning.most_runs)
    return changes * space.resets_per_change if tuning.scope.resets else 0


async def run_tuning(
    session: Session,
    tuning: Tuning,
    keep: Callable[[Tuning], None] = lambda tuning: None,
    progress: OnProgress = ignore_progress,
) -> Tuning:
    """`keep` gets the tuning after each run, so that a stop loses none."""
    async with experiment(session, "search"):  # nobody may come between the search and its trial
        return await _run(_Tuner(session, tuning, keep, progress))


async def _run(tuner: "_Tuner") -> Tuning:
    try:
        await tuner.search()
        await tuner.confirm()
    except NictuneError as error:
        if tuner.tuning.probes:
            with suppress(NictuneError):  # a full disk must not hide that the host is not restored
                tuner.note(failure=printable(str(error)))
        if not tuner.tuning.probes or tuner.unrestored:
            raise
    tuner.note(finished=True)
    return tuner.tuning


class _Tuner:
    def __init__(
        self, session: Session, tuning: Tuning, keep: Callable[[Tuning], None], progress: OnProgress
    ) -> None:
        self._session, self.tuning, self._keep, self._progress = session, tuning, keep, progress
        self._began, self._budget = session.clock.now(), Budget(tuning.budget, tuning.load, tuning.most_runs)
        self._lease, self._space = Lease(session), space_of(session, tuning)
        self._watch, self._resets_left = HarmWatch(session, tuning.load), most_resets(tuning, self._space)
        self._in_force: Values = {}

    @property
    def unrestored(self) -> bool:
        return bool(self._lease.outstanding())

    @property
    def _spent(self) -> float:
        return self._session.clock.now() - self._began

    @property
    def _standings(self) -> Standings:
        return Standings(self.tuning.probes, self.tuning.measure)

    def note(self, **news: object) -> None:
        self.tuning = replace(self.tuning, spent=self._spent, **news)
        self._keep(self.tuning)

    def _tell(self, part: str, update: Progress, estimate: TimeLeft | None = None) -> None:
        """Until its trial, nothing but the budget tells when a search will end."""
        left = TimeLeft(max(0.0, self.tuning.budget - self._spent), self._spent, "at most")
        if estimate and estimate.seconds < left.seconds:
            left = replace(estimate, spent=self._spent)
        self._progress(replace(update.within(part), left=left))

    async def search(self) -> None:
        async with experiment(self._session, "search", [self._lease]):
            if not self.tuning.tolerate_loss:
                await self._watch.look(lambda update: self._tell("search", update))
            try:
                while move := self._next():
                    await self._probe(move)
            except OutOfTime:
                self.tuning = replace(self.tuning, hurried=True)
            self._tell("search", Progress(RunPhase.RESTORING, "the host"))
            await self._restore()
        self._require_comparison()

    def _next(self) -> Move | None:
        tuning, budget, leader = self.tuning, self._budget, self._standings.leader
        leading = leader.first.settings if leader else {}
        left = budget.probes_left(self._spent, leading, leading)
        if (move := next_move(self._space, tuning.probes, tuning.measure, left)) is None:
            return None
        wanted = move.candidate.settings
        # Without one candidate there is nothing that the trial's time could be kept for.
        if budget.probes_left(self._spent, leading, wanted) or (
            not self._compared and budget.fits(self._spent, wanted)
        ):
            return move
        self.tuning = replace(tuning, hurried=move.why is not Why.REPEAT)
        return None

    @property
    def _compared(self) -> bool:
        return len(self._standings.ranked()) > 1 or any(probe.stopped for probe in self.tuning.probes)

    def _require_comparison(self) -> None:
        """`Nothing better found` must mean that something was measured."""
        if self._compared:
            return
        probes = self.tuning.probes
        reason = next((p.invalid or p.refused for p in reversed(probes) if p.invalid or p.refused), "")
        if self.tuning.hurried:
            raise NictuneError("The budget ran out before a candidate was measured.", "Give more minutes.")
        if self._standings.leader is None:
            raise HostError("The starting state could not be measured.", reason)
        remedy = reason or " ".join(("Nothing of the allowed kinds can be tried.", *self.tuning.untried))
        raise NictuneError("No candidate could be measured.", remedy)

    async def _probe(self, move: Move) -> None:
        probe = Probe(move.why, move.candidate.choice, move.candidate.settings)

        def tell(update: Progress) -> None:
            self._tell(f"search {len(self.tuning.probes) + 1}", update.within(probe.name))

        try:
            await self._switch_to(probe.settings, tell)
        except (InputError, Refused) as refusal:
            probe = replace(probe, refused=printable(str(refusal)))
        else:
            probe = replace(probe, adjusted=self._adjusted(probe.settings))
            probe = await self._measure(probe, tell)
        self.note(probes=(*self.tuning.probes, probe), untried=self._space.untried())
        self._watch.require_recovery()

    def _adjusted(self, settings: Values) -> Values:
        read = {key: self._session.host.value(key) for key in settings}
        return {key: value for key, value in read.items() if value is not None and value != settings[key]}

    async def _switch_to(self, settings: Values, progress: OnProgress) -> None:
        """Each change starts from the starting state, so that after a crash one undo restores the host."""
        if settings == self._in_force:
            return
        progress(Progress(RunPhase.CHANGING))
        await self._restore()
        began = self._spent
        if settings:
            proposal = self._proposal(settings)
            if 2 * len(resets := resets_of(proposal.plan)) > self._resets_left:
                raise InputError("Not run: it would take more link resets than were agreed to.")
            self._resets_left -= 2 * len(resets)
            self._watch.expect(resets)
            await self._lease.apply(proposal)
            self._in_force = settings
            self._budget.changed(settings, self._spent - began)

    async def _restore(self) -> None:
        self._watch.expect(resets_of(await self._lease.restore()))
        self._in_force = {}

    def _proposal(self, settings: Values) -> Proposal:
        """The space has judged each key. A step can still bring along more than its keys say."""
        proposal = propose(self._session, Staged(settings))
        for step in proposal.plan.steps:
            if risk := forbidden(step.risks, self.tuning.scope):
                raise InputError(f"Not run ({risk}): {step.command.line}")
        return proposal

    async def _measure(self, probe: Probe, progress: OnProgress) -> Probe:
        watch, load, began = self._watch, self.tuning.load, self._spent
        deadline = self._began + self._budget.last_moment(probe.settings)

        async def again() -> None:
            await self._switch_to(probe.settings, progress)

        try:
            if probe.settings:
                snapshot = await watch.changed_run("", load, self._restore, again, progress, deadline)
            else:
                snapshot = await watch.plain_run("", progress, deadline)
        except Harmed as harm:
            if not probe.settings:
                raise
            self._budget.ran(self._spent - began)
            return replace(probe, invalid=printable(str(harm)), stopped=True)
        except HostError as error:  # a candidate's own settings may be what keeps the load from starting
            if isinstance(error, ConnectionLost) or not probe.settings:
                raise
            return replace(probe, invalid=printable(str(error)))
        self._budget.ran(self._spent - began)
        figures, goal = snapshot.figures(), self.tuning.measure
        unknown = "" if figures.get(goal.key, 0) > 0 else f"It measured no {goal.name}. Is there traffic?"
        probe = replace(probe, figures=figures, invalid=" ".join(snapshot.invalid) or unknown)
        if not probe.invalid:
            self._learn(probe, snapshot)
        return probe

    def _learn(self, probe: Probe, snapshot: Snapshot) -> None:
        """Mending one fault can reveal the next, so each new leader is examined too."""
        tuning = self.tuning
        self.tuning = replace(tuning, cautions=tuple(dict.fromkeys((*tuning.cautions, *snapshot.cautions))))
        if probe.why is Why.START:
            self._space = self._space_for(snapshot)
        leader = Standings((*tuning.probes, probe), tuning.measure).leader
        if leader and leader.first.settings == probe.settings:
            fixes = [finding.fix for finding in findings(self._session, snapshot.frames)]
            self._space.advise(fixes, at_start=probe.why is Why.START)

    def _space_for(self, start: Snapshot) -> Space:
        """A port that carries next to nothing, such as the one for logins, is left alone."""
        mean, scope = mean_frame(start.frames), self.tuning.scope
        rates = {name: mean.nics.get(name) for name in scope.ports}
        packets = {name: rate.rx.packets + rate.tx.packets if rate else 0 for name, rate in rates.items()}
        busy = tuple(name for name in scope.ports if packets[name] >= _IDLE_SHARE * max(packets.values()))
        return space_of(self._session, replace(self.tuning, scope=replace(scope, ports=busy)), mean.packets)

    async def confirm(self) -> None:
        """None of the search's runs counts here: the winner was chosen for having done well in them."""
        session, standings, tuning = self._session, self._standings, self.tuning
        if (winner := standings.winner) is None:
            return
        settings = winner.first.settings
        await session.refresh()
        proposal = self._proposal(settings)
        room = self._budget.pairs_left(self._spent, settings)
        if resets := len(resets_of(proposal.plan)):
            room = min(room, self._resets_left // (2 * resets))
        if room < 2:
            cause = f"The budget leaves no room to confirm {winner.first.name}."
            raise NictuneError(cause, "Give more minutes, or fewer kinds of setting.")
        wanted = DEFAULT_PAIRS * (2 if winner.gain < _CLOSE * standings.noise else 1)
        pairs = min(wanted, room)
        trial = plan_trial(session, proposal, tuning.load, tuning.goal, pairs, winner.first.name)
        trial = replace(trial, tolerate_loss=tuning.tolerate_loss)
        self.note(winner=replace(winner.first, settings=proposal.wanted), trial=trial)

        def keep(trial: Trial) -> None:
            self.note(trial=trial)

        def tell(update: Progress) -> None:
            self._tell("trial", update, update.left)

        deadline = self._began + self._budget.last_moment(settings)
        await run_trial(session, proposal, trial, keep, tell, deadline, self._watch)
