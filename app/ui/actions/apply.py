"""The conversations that end in a change to the host: apply, undo, and leaving."""

import asyncio
import signal
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from rich.text import Text
from textual.screen import Screen

from nictune.app.ui.dialogs.base import Form, PlanDialog, Question
from nictune.app.ui.jobs import tell
from nictune.app.ui.view import HostView
from nictune.app.workflows.change.apply import GUARD_SECONDS, ApplyControl, carry_out
from nictune.app.workflows.change.proposals import Proposal
from nictune.app.workflows.change.undo import propose_undo, reversal
from nictune.app.workflows.host.activity import EXPERIMENTS
from nictune.app.workflows.host.session import Session
from nictune.app.workflows.shutdown import on_stop_signals
from nictune.core.change.undo import Entry
from nictune.core.display.text import counted, listed
from nictune.core.errors import InputError, NictuneError, PasswordNeeded
from nictune.core.host.keys import running_key
from nictune.widgets.keyhints import hint
from nictune.widgets.palette import palette_of
from nictune.widgets.preview import plan_lines


class ApplyActions:
    def __init__(self, screen: Screen[None], view: HostView) -> None:
        self._screen, self._view, self._session = screen, view, view.session

    async def apply(self) -> None:
        view = self._view
        self._session.transport.require_writable()
        view.activity.require_no(*EXPERIMENTS)
        if not view.staged.wanted:
            raise InputError("Nothing is staged.", "Drag a queue, choose a preset or edit a tunable first.")
        if not await self.become_root(self._session):
            return
        proposal, problem = view.proposal()
        if problem or not proposal.plan.steps:
            raise InputError(problem or "The host already has the staged values.")
        await self.apply_proposal(proposal)

    async def apply_proposal(self, proposal: Proposal) -> None:
        if await self._confirm("Apply", proposal) and await self._run("Applying", proposal):
            self._view.stage(
                self._view.staged.without([*proposal.wanted, *map(running_key, proposal.wanted)])
            )

    async def undo(self, entries: Sequence[Entry]) -> bool:
        """True means that the undo ran in full."""
        self._session.transport.require_writable()
        self._view.activity.require_no(*EXPERIMENTS)
        if entries and not await self.become_root(self._session):
            return False
        proposal = await propose_undo(self._session, entries)
        forced = reversal(self._session, entries, force=True)
        other = {"f": "Restore those too"} if forced.plan.lines != proposal.plan.lines else {}
        answer = await self._confirm("Undo", proposal, other)
        if answer == "f":  # its commands have not been shown yet
            proposal, answer = forced, await self._confirm("Undo", forced)
        return bool(answer) and await self._run("Undoing", proposal)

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
        keys = listed(list(dict.fromkeys(key for entry in ours for key in entry.wanted)))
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
                await session.elevate(password)
                return True
            except PasswordNeeded as need:
                about = f"{need.cause} It is sent once, over this connection, and never saved."
                form = Form(
                    f"sudo for {session.transport.user} on {session.host.name}", about, {"password": ""}
                )
                if (answer := await form.ask()) is None:
                    return False
                password = answer["password"]

    async def _confirm(
        self, verb: str, proposal: Proposal, other: dict[str, str] | None = None
    ) -> str | None:
        plan = proposal.plan
        lines = plan_lines(plan, palette_of(self._screen))
        lines += [] if plan.steps else [Text("No command is needed.")]
        title = f"{verb}: run {counted(len(plan.steps), 'command')} on {self._view.host.name}?"
        answer = await Question(title, lines, {"y": verb, **(other or {}), "n": "Cancel"}).ask()
        return None if answer == "n" else answer

    async def _run(self, title: str, proposal: Proposal) -> bool:
        view, closed = self._view, asyncio.Event()
        dialog = PlanDialog(f"{title} on {view.host.name}")
        await self._screen.app.push_screen(dialog, lambda _: closed.set())
        control = ApplyControl(confirm=self._still_there)
        try:
            with self._ending_on_signals(control.stop):
                outcome = await carry_out(self._session, proposal, dialog.add, control)
            ok, verdict = outcome.ok, outcome.summary
        except NictuneError as error:
            ok, verdict = False, str(error)
        view.check_drift()
        dialog.finish(verdict, ok)
        await closed.wait()
        return ok

    async def _still_there(self) -> bool:
        story = f"That could have cut your login. Without an answer in {GUARD_SECONDS} s, it is taken back."
        return await Question("Keep it?", [story], {"k": "Keep", "n": "Take it back"}).ask() == "k"

    @contextmanager
    def _ending_on_signals(self, stop: asyncio.Event) -> Iterator[None]:
        """The console ends once the host is in order. Till then it draws nothing, which could block."""
        app, caught = self._screen.app, []

        def on_signal(number: signal.Signals) -> None:
            caught.append(number)
            undrawn.enter_context(app.batch_update())
            stop.set()

        with ExitStack() as undrawn:
            try:
                with on_stop_signals(on_signal):
                    yield
            finally:
                if signal.SIGHUP in caught:
                    signal.raise_signal(signal.SIGHUP)
                if caught:
                    app.exit()
