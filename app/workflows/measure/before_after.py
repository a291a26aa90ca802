"""A snapshot, a change and another snapshot, all under the same streams. A command runs once for each."""

from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack

from nictune.app.workflows.change.proposals import Proposal
from nictune.app.workflows.host.activity import OnProgress, Progress, RunPhase, within
from nictune.app.workflows.host.session import Session
from nictune.backends.load.base import LoadRun
from nictune.core.errors import HostError
from nictune.core.measure.load_spec import LoadSpec
from nictune.core.measure.snapshot import Snapshot

from .countdown import Countdown
from .harm_watch import RETURN_SECONDS, resets_of
from .load import NO_OBSERVER, lasting, running_load, warm_up
from .recorder import record

BEFORE, AFTER = "before", "after"
_RETURNED = 0.25  # of the packets before the change


async def record_around(
    session: Session,
    proposal: Proposal,
    apply: Callable[[], Awaitable[bool]],
    load: LoadSpec,
    run: LoadRun | None,
    keep: Callable[[Snapshot], None],
    progress: OnProgress,
) -> bool:
    """Unless `run` is flowing already, `load` is started and ended here. False means that `apply` failed."""
    countdown = Countdown(session.clock, 2, load)

    def tell(update: Progress) -> None:
        progress(countdown.timed(update))

    async with AsyncExitStack() as stack:
        if run is None and not (load.passive or load.is_command):
            run = await stack.enter_async_context(running_load(session, lasting(load), within(BEFORE, tell)))
        under = load if load.is_command else run
        keep(before := await record(session, BEFORE, load.seconds, under, within(BEFORE, tell)))
        if flaws := _flaws(before, run):
            raise HostError(f"Nothing was applied, as the first snapshot is invalid. {' '.join(flaws)}")
        countdown.ran()
        tell(Progress(RunPhase.CHANGING, load=run, parts=("apply",)))
        if not await apply():
            return False
        if resets_of(proposal.plan) and not load.is_command:
            await _await_traffic(session, before, run, within(AFTER, tell))
        await warm_up(session, load.warmup, run, within(AFTER, tell), NO_OBSERVER)
        keep(await record(session, proposal.title or AFTER, load.seconds, under, within(AFTER, tell)))
        countdown.ran()
    return True


def _flaws(snapshot: Snapshot, run: LoadRun | None) -> tuple[str, ...]:
    return snapshot.invalid or (("Its load had ended.",) if run and not snapshot.load else ())


async def _await_traffic(
    session: Session, before: Snapshot, run: LoadRun | None, progress: OnProgress
) -> None:
    """The pause of a link reset is no part of the change's effect."""
    usual = before.figures().get("pps", 0)
    with session.monitor.subscribe() as subscription:
        await subscription.read()
        for _ in range(RETURN_SECONDS):
            progress(Progress(RunPhase.WAITING, "to return", run))
            await session.clock.sleep(1)
            traffic = frame.traffic(before.ports) if (frame := await subscription.read()) else None
            if traffic and traffic.rx.packets + traffic.tx.packets >= _RETURNED * usual:
                return
