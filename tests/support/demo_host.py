"""Driving a demo host, and reading its state without going through the platform."""

import json

from nictune.app.files.demos import DemoFiles
from nictune.app.workflows.change import proposals
from nictune.app.workflows.change.apply import carry_out
from nictune.app.workflows.change.undo import propose_undo
from nictune.app.workflows.host.activity import RunPhase
from nictune.app.workflows.host.session import open_session
from nictune.backends.connection import Options
from nictune.backends.sim.state import SYSCTLS
from nictune.core.change.plan import Policy

STOP = "systemctl stop irqbalance"


def pin(irq, cpus):
    return f"echo {cpus} > /proc/irq/{irq}/smp_affinity_list"


def demo(name="server"):
    return open_session(f"demo:{name}", Options(hurry=True))


async def proposed(session, *assignments, policy=None):
    pairs = [tuple(assignment.split("=")) for assignment in assignments]
    staged = await proposals.assign_all(session, proposals.Staged(policy=policy or Policy()), pairs)
    return proposals.propose(session, staged)


async def apply(session, *assignments, policy=None):
    return await carry_out(session, await proposed(session, *assignments, policy=policy))


async def undo_all(session):
    return await carry_out(session, await propose_undo(session, session.standing()))


def stored(name="server"):
    """The simulator's own file."""
    return json.loads(DemoFiles().load(name))


def whole_state(name="server"):
    """`stored`, in which a default that was written reads like one that was never touched."""
    state = stored(name)
    state["sysctls"] = {key: list(value) for key, value in SYSCTLS.items()} | state["sysctls"]
    state["bound_threads"] = {tid: cpus for tid, cpus in state["bound_threads"].items() if len(cpus) < 16}
    for port in state["ports"].values():
        port["pause"] = {name for name, on in port["pause"].items() if not on}
        del port["features"]  # wishes; `offloads` reads what is in force
        for channel in port["channels"]:
            channel.update({mask: set(channel[mask]) for mask in ("affinity", "rps", "xps")})
    return state


def record_commands(session, before=lambda command: None, after=lambda command: None):
    """The lines that reach the transport. The hooks may raise."""
    sent, change = [], session.transport._change

    async def recording(command):
        before(command)
        sent.append(command.line)
        reply = await change(command)
        after(command)
        return reply

    session.transport._change = recording
    return sent


def has_reached(progress, part="", phase=RunPhase.RECORDING, second=None):
    """`part` is of the experiment, as in "run 2/". `second` is of the recording, whatever it is part of."""
    return (
        progress.phase is phase
        and (not part or any(part in each for each in progress.parts))
        and (second is None or progress.detail.startswith(f"{second}/"))
    )


def at(action, *moment, **named):
    """A listener that acts once, when the progress has reached the moment."""
    pending = [action]
    return lambda progress: pending.pop()() if pending and has_reached(progress, *moment, **named) else None


def count_samples(session):
    """The list grows by the time of each reading of the host's counters."""
    times, sample = [], session.platform.sample

    async def counting(*arguments, **named):
        times.append(session.clock.now())
        return await sample(*arguments, **named)

    session.platform.sample = counting
    return times
