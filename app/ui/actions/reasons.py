"""Asking the kernel why it drops packets."""

from collections.abc import Awaitable, Callable

from rich.text import Text

from nictune.app.reports.path import reason_lines
from nictune.app.ui.dialogs.base import Question
from nictune.app.ui.view import HostView
from nictune.app.workflows.host.activity import EXPERIMENTS, Task
from nictune.app.workflows.host.findings import WINDOW_SECONDS
from nictune.app.workflows.host.reasons import propose_trace, require_traceable, tracing
from nictune.app.workflows.host.session import Session
from nictune.widgets.palette import Palette
from nictune.widgets.preview import plan_lines


async def ask_kernel(
    view: HostView, palette: Palette, become_root: Callable[[Session], Awaitable[bool]]
) -> None:
    session = view.session
    require_traceable(session)
    view.activity.require_no(Task.RECORDING, *EXPERIMENTS)
    if not await become_root(session):
        return
    proposal = await propose_trace(session)
    title = f"Ask the kernel of {view.host.name} why it drops packets, for {WINDOW_SECONDS} s?"
    if await Question(title, plan_lines(proposal.plan, palette), {"y": "Ask", "n": "Cancel"}).ask() != "y":
        return
    with view.waiting_for(f"the kernel counts for {WINDOW_SECONDS} s"):
        async with tracing(session, proposal) as trace:
            await session.clock.sleep(WINDOW_SECONDS)
            reasons = await trace.read()
    heading, *lines = reason_lines(reasons)
    await Question(
        "The kernel's reasons", [Text(heading, palette.ink("muted")), *lines], {"n": "Close"}
    ).ask()
