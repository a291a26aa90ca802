"""The processes that share a loaded CPU with the packets."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from nictune.core.display.text import listed

from .finding import Finding
from .words import cpu_words

_MOST_NAMED = 3


class Tenant(Struct, frozen=True):
    pid: int
    name: str
    cpus: frozenset[int]  # on which its active threads last ran
    bound: bool = False  # that is unknown, and `cpus` are those to which it is bound


def with_tenants(finding: Finding, tenants: Sequence[Tenant] | None) -> Finding:
    if not finding.cpus:
        return finding
    return replace(finding, evidence=f"{finding.evidence} {_words(finding.cpus, tenants)}")


def _words(cpus: frozenset[int], tenants: Sequence[Tenant] | None) -> str:
    there = [tenant for tenant in tenants or () if tenant.cpus & cpus]
    if there:
        names = listed([f"{tenant.name} (pid {tenant.pid})" for tenant in there], _MOST_NAMED)
        shared = cpu_words(cpu for tenant in there for cpu in tenant.cpus & cpus)
        verb = ("are" if len(there) > 1 else "is") + " bound to" if there[0].bound else "last ran on"
        return f"{names} {verb} {shared}."
    if tenants is None or any(tenant.bound for tenant in tenants):
        return f"Which processes run on {cpu_words(cpus)} is unknown."
    return f"No active process was seen on {cpu_words(cpus)}."
