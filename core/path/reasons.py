"""The kernel's own reasons for the packets that it dropped."""

from msgspec import Struct
from msgspec.structs import replace

from nictune.core.display.text import counted
from nictune.core.errors import HostError

from .stages import CountKind


class Reason(Struct, frozen=True):
    name: str  # as the host spells it; empty on a kernel that gives no reasons
    where: str  # the kernel's function; empty if the host cannot name it
    count: int
    stage: str | None  # a key of STAGES
    kind: CountKind  # what is not known to be harmless or meant counts as loss
    words: str


class ReasonCounts(Struct, frozen=True):
    """These are a trace's running totals. No two reasons have the same name and place."""

    reasons: tuple[Reason, ...]
    overflow: int  # the drops for which the kernel's table had no room


class DropReasons(Struct, frozen=True):
    reasons: tuple[Reason, ...]  # the gravest kind comes first, and within it the largest count
    seconds: float
    caveats: tuple[str, ...] = ()


def between(
    first: ReasonCounts, last: ReasonCounts, seconds: float, caveats: tuple[str, ...] = ()
) -> DropReasons:
    before = {(reason.name, reason.where): reason.count for reason in first.reasons}
    risen = [replace(r, count=r.count - before.pop((r.name, r.where), 0)) for r in last.reasons]
    overflow = last.overflow - first.overflow
    if before or overflow < 0 or any(reason.count < 0 for reason in risen):
        raise HostError("The kernel's counts of drops went backwards, so they are unknown.", "Ask again.")
    if overflow:
        missing = counted(overflow, "more drop")
        caveats = (*caveats, f"The kernel's table of reasons was full, so it has no reason for {missing}.")
    kinds = list(CountKind)
    risen.sort(key=lambda reason: (kinds.index(reason.kind), -reason.count, reason.name, reason.where))
    return DropReasons(tuple(reason for reason in risen if reason.count), seconds, caveats)
