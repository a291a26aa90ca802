"""What every platform checks and settles about a plan's steps."""

from collections.abc import Iterable

from nictune.core.change.plan import Plan, Step
from nictune.core.errors import InputError
from nictune.core.host.host import Host, NicKind, queue_named_in
from nictune.core.host.settings import Values

from .base import last_part


def new_values(steps: Iterable[Step]) -> Values:
    return {change.key: change.new or "" for step in steps for change in step.changes}


def rescue_values(host: Host, plan: Plan) -> tuple[Values, Values]:
    """The pair holds the values that a plan sets, and the present ones of all that it touches."""
    wanted = {change.key: change.new for change in plan.changes if change.new is not None}
    return wanted, {k: v for k, v in host.restorable().items() if any(s.touches(k) for s in plan.steps)}


def late_values(host: Host, step: Step) -> Values:
    """A late step's values go to the queues that serve its own by now."""
    wanted: Values = {}
    for change in step.changes:
        asked, part = queue_named_in(change.key), last_part(change.key)
        serving = [queue for queue in host.queues if asked and queue.serves(asked)]
        if not asked:
            wanted[change.key] = change.new or ""
        elif not serving:
            raise InputError(f"{change.key.rpartition('/')[0]} has no IRQ after the steps before it.")
        wanted |= {f"{queue.id}/{part}": change.new or "" for queue in serving}
    return wanted


def carries_connection(host: Host, nic: str) -> bool:
    """Where we cannot tell, the interface is taken to carry our connection.

    A tunnel, or a port of Open vSwitch, does not say which physical port it stands on.
    """
    ours = {port.name: port.kind for name in host.via for port in host.ports(name)}
    is_known = set(ours.values()) == {NicKind.PORT}
    return not is_known or any(port.name in ours for port in host.ports(nic))
