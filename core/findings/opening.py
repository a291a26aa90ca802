"""The NIC on which the console should open."""

from collections.abc import Collection, Sequence

from nictune.core.host.host import NicKind

from .finding import Finding, Severity
from .observation import Observation
from .subjects import nics_of

_AS_BUSY = 0.5  # of the busiest port's traffic: with this much, the port on show stays


def troubled_nic(
    seen: Observation, found: Sequence[Finding], shown: Collection[str], waiting: Collection[str] = ()
) -> str | None:
    """It has the gravest finding, or else the most traffic. None means that what is `shown` should stay.

    A port in `waiting` has not been checked yet. If it may be in worse trouble, the choice waits for it.
    """
    warnings = (each for each in found if each.severity.rank <= Severity.WARNING.rank)
    # The map has nothing to show of a container's interface.
    about = {each.id: [n for n in nics_of(each, seen.host) if n in seen.host.own_names] for each in warnings}
    grave = [each for each in found if about.get(each.id)]
    severity = grave[0].severity if grave else None
    if severity is not Severity.CRITICAL and any(_may_lose(seen, port) for port in waiting):
        return None
    if grave:
        names = (name for each in grave if each.severity is severity for name in about[each.id])
        return _choice(list(dict.fromkeys(names)), shown)
    ports = (nic for nic in seen.host.nics if nic.kind is NicKind.PORT and seen.workload.is_in_use(nic))
    traffic = {nic.name: seen.workload.traffic(nic) for nic in ports}
    busiest = sorted(traffic, key=traffic.__getitem__, reverse=True)
    return _choice([name for name in busiest if traffic[name] >= _AS_BUSY * traffic[busiest[0]]], shown)


def _may_lose(seen: Observation, port: str) -> bool:
    rates = seen.counts.nics.get(port)
    return rates is None or rates.drops >= 1


def _choice(equals: Sequence[str], shown: Collection[str]) -> str | None:
    """Several ports stay on show together unless just one of them stands out."""
    if not equals or (any(name in shown for name in equals) and (len(shown) == 1 or len(equals) > 1)):
        return None
    return equals[0]
