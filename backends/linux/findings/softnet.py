"""The kernel's own limits on packet processing: each CPU's backlog, and the budget of a softirq run."""

from collections.abc import Iterator

from nictune.core.counters.keys import BACKLOG, BUDGET
from nictune.core.display.text import listed
from nictune.core.findings.finding import Finding, Severity
from nictune.core.findings.observation import SATURATED, Observation
from nictune.core.findings.words import cpu_words
from nictune.core.host.settings import Values
from nictune.core.path.stages import CountKind

from .sysctls import raising, stating

_BACKLOG = "sysctl/net.core.netdev_max_backlog"
_BUDGET, _BUDGET_USECS = "sysctl/net.core.netdev_budget", "sysctl/net.core.netdev_budget_usecs"
_USUAL_BACKLOG, _LONGEST_BACKLOG, _LARGEST_BUDGET, _LONGEST_RUN = 1000, 64_000, 2400, 20_000
_DROPS, _DROPS_SINCE_BOOT = 1, 1000
_SQUEEZES, _SQUEEZES_SINCE_BOOT = 10, 100_000


def _remedy(seen: Observation, cpus: dict[int, float], fix: Values) -> tuple[str, Values]:
    if seen.over(seen.load(cpus), SATURATED):
        return "The CPU has no time left, so a higher limit would not help. Spread the work.", {}
    otherwise = "The limit is high already, or cannot be read. Spread the work over more CPUs."
    return raising(fix) or otherwise, fix


def _steering(seen: Observation, cpus: dict[int, float]) -> str:
    def steers(nic: str, rings: int) -> bool:
        return any(seen.host.cpus(f"{nic}/rx{ring}/rps") & cpus.keys() for ring in range(rings))

    nics = [nic.name for nic in seen.host.nics if steers(nic.name, nic.rx_rings)]
    return f" RPS sends it the packets of {listed(nics, 3)}." if nics else ""


def backlog_drops(seen: Observation) -> Iterator[Finding]:
    cpus = {cpu: count for cpu, count in seen.counts.by_cpu(BACKLOG).items() if count}
    if seen.over(total := sum(cpus.values()), _DROPS_SINCE_BOOT if seen.since_boot else _DROPS):
        yield Finding(
            "backlog-drops",
            "",
            Severity.NOTE if seen.since_boot else Severity.CRITICAL,
            f"The backlog of {cpu_words(cpus)} {'has overflowed' if seen.since_boot else 'overflows'}",
            f"It lost {seen.amount(total, 'packets')}. {stating(seen, _BACKLOG)}".strip()
            + f"{_steering(seen, cpus)}{seen.load_words(cpus)}",
            "Packets from RPS, loopback and virtual devices wait in a CPU's backlog. What does not fit is "
            "thrown away, after the work of receiving it was done.",
            *_remedy(seen, cpus, seen.raised(_BACKLOG, 4, _LONGEST_BACKLOG, _USUAL_BACKLOG)),
            stage="backlog",
        )


def squeezed(seen: Observation) -> Iterator[Finding]:
    """A squeeze only puts work off. It costs something once a ring or a backlog overflows meanwhile."""
    threshold = _SQUEEZES_SINCE_BOOT if seen.since_boot else _SQUEEZES
    cpus = seen.counts.by_cpu(BUDGET)
    if cpus := {cpu: count for cpu, count in cpus.items() if seen.over(count, threshold)}:
        fix = seen.raised(_BUDGET, 2, _LARGEST_BUDGET) | seen.raised(_BUDGET_USECS, 2, _LONGEST_RUN)
        times = seen.amount(sum(cpus.values()), "times")
        losing = any(seen.path.at(stage).of_kind(CountKind.LOSS) for stage in ("ring", "backlog"))
        yield Finding(
            "squeeze",
            "",
            Severity.WARNING if losing and not seen.since_boot else Severity.NOTE,
            f"Packet processing runs out of budget on {cpu_words(cpus)}",
            f"It stopped with work left {times}. {stating(seen, _BUDGET)}".strip() + seen.load_words(cpus),
            "One softirq run may take only so many packets and microseconds. The rest wait for the next, "
            "while the ring fills. A larger budget keeps applications waiting instead.",
            *_remedy(seen, cpus, fix),
            stage="backlog",
        )
