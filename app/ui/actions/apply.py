"""The conversations that end in a change to the host: apply, undo, and leaving."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from msgspec.structs import replace
from rich.text import Text
from textual.screen import Screen

from nictune.app.ui.dialogs.base import Form, Question
from nictune.app.ui.dialogs.plan import FRAME_COLUMNS, PlanProgress, PlanQuestion
from nictune.app.ui.jobs import is_whole, tell
from nictune.app.ui.view import HostView
from nictune.app.workflows.change.apply import GUARD_SECONDS, ApplyControl, Outcome, carry_out
from nictune.app.workflows.change.proposals import Proposal
from nictune.app.workflows.change.undo import propose_undo, reversal
from nictune.app.workflows.host.activity import EXPERIMENTS, Task
from nictune.app.workflows.host.session import Session
from nictune.app.workflows.shutdown import on_stop_signals
from nictune.core.change.effect import effect_of
from nictune.core.change.plan import StepResult
from nictune.core.change.undo import Entry
from nictune.core.display.text import counted, listed, printable
from nictune.core.errors import InputError, NictuneError, PasswordNeeded
from nictune.core.findings.observation import Observation
from nictune.core.host.host import Host
from nictune.core.host.keys import running_key
from nictune.widgets.keyhints import hint
from nictune.widgets.palette import palette_of
from nictune.widgets.preview import Preview, plan_lines

_COVERED_SECONDS = 0.1


class ApplyActions:
    def __init__(self, screen: Screen[None], view: HostView) -> None:
        self._screen, self._view, self._session = screen, view, view.session

    async def apply(self) -> None:
        if proposal := await self.confirm_staged():
            await self.run_confirmed(proposal)

    async def apply_proposal(self, proposal: Proposal) -> None:
        if await self._confirm("Apply", proposal):
            await self.run_confirmed(proposal)

    async def confirm_staged(self, notes: Sequence[str] = ()) -> Proposal | None:
        """This is the first half of an apply. `notes` go above the commands, and None is a no."""
        view = self._view
        self._session.transport.require_writable()
        view.activity.require_no(*EXPERIMENTS)
        if not view.staged.wanted:
            raise InputError("Nothing is staged.", "Drag a queue, choose a preset or edit a tunable first.")
        if not await self.become_root(self._session):
            return None
        await self._session.read_site()
        proposal, problem = view.proposal()
        if problem or not proposal.plan.steps:
            raise InputError(problem or "The host already has the staged values.")
        return proposal if await self._confirm("Apply", proposal, notes=notes) else None

    async def run_confirmed(self, proposal: Proposal) -> bool:
        """This is the second half, and also runs an undo. True means that all of it ran."""
        view, undoing, old = self._view, bool(proposal.undoes), self._view.host
        closed, stop = asyncio.Event(), asyncio.Event()
        preview = self._screen.query_one(Preview)
        rows = self._screen.size.height - preview.region.y if preview.is_in_view else 0
        title = f"{'Undoing' if undoing else 'Applying'} on {old.name}"
        sheet = PlanProgress(title, None if undoing else stop, rows)

        def report(result: StepResult) -> None:
            if not sheet.results:
                view.changes.note_change()
            sheet.results.append(result)

        await self._screen.app.push_screen(sheet, lambda _: closed.set())
        control = ApplyControl(stop=stop, confirm=self._still_there, announce=sheet.announce)
        try:
            with self._ending_on_signals(stop):
                outcome = await carry_out(self._session, proposal, report, control)
        except NictuneError as error:
            outcome = Outcome("", False, str(error), ())
        if outcome.ok:
            self._show_effect(old, proposal, outcome)
        view.check_drift()
        keys = {result.key for result in outcome.results}
        if outcome.ok and not any(each.queue.cpus_key in keys for each in self._session.unmoved.values()):
            await self._close(sheet)
            if not preview.is_in_view:
                caveats = view.effect.caveats(view.host, {}) if view.effect else []
                tell(" ".join([outcome.summary, *(f"Note: {each}." for each in caveats)]))
        elif is_whole(sheet):
            sheet.finish(outcome.summary)
            await closed.wait()
        else:
            tell(outcome.summary, "error")
        return outcome.ok

    async def _close(self, sheet: PlanProgress) -> None:
        """A login's question may still lie over it."""
        while sheet.is_attached and not sheet.is_active:
            await asyncio.sleep(_COVERED_SECONDS)
        if sheet.is_attached:
            sheet.dismiss()

    def _show_effect(self, old: Host, proposal: Proposal, outcome: Outcome) -> None:
        view, undoing = self._view, bool(proposal.undoes)
        seen = Observation(old, view.changes.before) if view.changes.before else Observation(old)
        effect = effect_of(seen, view.host, proposal.plan, outcome.results, outcome.summary, undoing)
        ports = [port.name for nic in effect.ports for port in view.host.ports(nic)]
        shown = [port.name for port in view.ports]
        done = {*proposal.wanted, *map(running_key, proposal.wanted)}
        staged = view.staged if undoing else view.staged.without(done)
        view.show_effect(replace(effect, ports=tuple(dict.fromkeys(ports or shown))), staged)

    async def undo(self, entries: Sequence[Entry]) -> bool:
        """True means that the undo ran in full."""
        self._session.transport.require_writable()
        self._view.activity.require_no(*EXPERIMENTS)
        if entries and not await self.become_root(self._session):
            return False
        with self._view.waiting_for("reading the host for the undo"):
            proposal = await propose_undo(self._session, entries)
        forced = reversal(self._session, entries, force=True)
        other = {"f": "Restore those too"} if forced.plan.lines != proposal.plan.lines else {}
        answer = await self._confirm("Undo", proposal, other)
        if answer == "f":  # its commands have not been shown yet
            proposal, answer = forced, await self._confirm("Undo", forced)
        return bool(answer) and await self.run_confirmed(proposal)

    async def reboot_demo(self) -> None:
        from nictune.backends.demos import reboot_running_demo

        session = self._session
        if not (session.live and session.host.simulated):
            raise InputError("nictune reboots only its demo hosts.", "Reboot a real host yourself.")
        session.transport.require_writable()
        session.activity.require_no(Task.RECORDING, *EXPERIMENTS)
        story = "Only the values that are saved for the next boot last. A running load ends."
        if (
            await Question(f"Reboot {session.host.name}?", [story], {"y": "Reboot", "n": "Cancel"}).ask()
            != "y"
        ):
            return
        session.activity.require_no(Task.RECORDING, *EXPERIMENTS)
        await session.activity.stop(Task.LOAD)
        async with session.turn:
            reboot_running_demo(session.transport)
            self._view.changes.note_change()
            await session.survey()
        self._view.check_drift()
        tell(f"{session.host.name} has rebooted.")

    async def offer_recovery(self) -> None:
        """A new connection offers to read as root, and reports what an earlier session left behind."""
        session = self._session
        if session.sudo_would_show_more:
            await self.become_root(session)
            self._view.changed()
        standing = [] if session.ledger.holder else session.standing()
        if (broken := [entry for entry in standing if entry.unfinished]) and not session.transport.refusal:
            story = broken[-1].left_behind()
            answers = {"u": "Preview its undo", "n": "Not now"}
            if await Question("An unfinished change", [story], answers).ask() == "u":
                await self.undo(broken)
        elif standing:
            changes = counted(len(standing), "earlier change")
            how = hint("{undo=u} undoes the last, {undo_all=U} all.")
            tell(f"This host still has {changes} from nictune. {how}")

    async def may_leave(self) -> bool:
        view = self._view
        ours = [entry for entry in self._session.standing() if entry.id in self._session.begun]
        if not ours:
            return True
        keys = listed(list(dict.fromkeys(key for entry in ours for key in entry.changed or entry.wanted)))
        lines = [
            f"Applied to {view.host.name} in this session: {keys}.",
            "",
            "`nictune undo` also works later.",
        ]
        answers = {"k": "Keep them", "u": "Undo them", "n": "Stay"}
        answer = await Question("Keep the changes?", lines, answers).ask()
        return answer == "k" or (answer == "u" and await self.undo(ours))

    async def become_root(self, session: Session) -> bool:
        """False means that the user gave no password. Each typed password is tried once."""
        password = None
        while True:
            try:
                with self._view.waiting_for("asking sudo"):
                    await session.elevate(password, session.transport.sudo_account)
                return True
            except PasswordNeeded as need:
                about = f"{need.cause} It is sent once, over this connection, and never saved."
                title = f"sudo for {session.transport.sudo_account} on {session.host.name}"
                if (answer := await Form(title, about, {"password": ""}).ask()) is None:
                    return False
                password = answer["password"]

    async def _confirm(
        self, verb: str, proposal: Proposal, other: dict[str, str] | None = None, notes: Sequence[str] = ()
    ) -> str | None:
        plan = proposal.plan
        lines = [Text(printable(note)) for note in notes]
        lines += plan_lines(plan, palette_of(self._screen), room=self._screen.size.width - FRAME_COLUMNS)
        lines += [] if plan.steps else [Text("No command is needed.")]
        title = f"{verb}: run {counted(len(plan.steps), 'command')} on {self._view.host.name}?"
        answer = await PlanQuestion(title, lines, {"y": verb, **(other or {}), "n": "Cancel"}).ask()
        return None if answer == "n" else answer

    async def _still_there(self) -> bool:
        story = f"That could have cut your login. Without an answer in {GUARD_SECONDS} s, it is taken back."
        return await Question("Keep it?", [story], {"k": "Keep", "n": "Take it back"}).ask() == "k"

    @contextmanager
    def _ending_on_signals(self, stop: asyncio.Event) -> Iterator[None]:
        """The console ends once the host is in order. Till then it draws nothing, which could block."""
        app, caught = self._screen.app, []

        def on_signal(number: int) -> None:
            caught.append(number)
            undrawn.enter_context(app.batch_update())
            stop.set()

        with ExitStack() as undrawn:
            try:
                with on_stop_signals(on_signal):
                    yield
            finally:
                if caught:
                    app.exit(return_code=128 + caught[0])
