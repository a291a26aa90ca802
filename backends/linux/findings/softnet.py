"""The kernel's own limits on packet processing: each CPU's backlog, and the budget of a softirq run."""

from collections.abc import Iterator

from nictune.core.counters.keys import BACKLOG, BUDGET
from nictune.core.display.text import listed
from nictune.core.findings.finding import Finding, Severity
from nictune.core.findings.observation import SATURATED, Observation
from nictune.core.findings.words import cpu_words
from nictune.core.host.settings import Values

_BACKLOG = "sysctl/net.core.netdev_max_backlog"
_BUDGET, _BUDGET_USECS = "sysctl/net.core.netdev_budget", "sysctl/net.core.netdev_budget_usecs"
_LONGEST_BACKLOG, _LARGEST_BUDGET, _LONGEST_RUN = 64_000, 2400, 20_000
_DROPS, _DROPS_SINCE_BOOT = 1, 1000
_SQUEEZES, _SQUEEZES_SINCE_BOOT = 10, 100_000


def _remedy(seen: Observation, cpus: dict[int, float], fix: Values) -> tuple[str, Values]:
    if seen.over(seen.load(cpus), SATURATED):
        return "The CPU has no time left, so a higher limit would not help. Spread the work.", {}
    if not fix:
        return "The limit is high already, or cannot be read. Spread the work over more CPUs.", {}
    return f"Raise {listed([f'{_name(key)} to {value}' for key, value in fix.items()])}.", fix


def _name(key: str) -> str:
    return key.rpartition(".")[2]


def _limit_words(seen: Observation, key: str) -> str:
    return f" {_name(key)} is {value}." if (value := seen.host.value(key)) else ""


def backlog_drops(seen: Observation) -> Iterator[Finding]:
    cpus = {cpu: count for cpu, count in seen.counts.by_cpu(BACKLOG).items() if count}
    if seen.over(total := sum(cpus.values()), _DROPS_SINCE_BOOT if seen.since_boot else _DROPS):
        yield Finding(
            "backlog-drops",
            "",
            Severity.NOTE if seen.since_boot else Severity.CRITICAL,
            f"The backlog of {cpu_words(cpus)} {'has overflowed' if seen.since_boot else 'overflows'}",
            f"It lost {seen.amount(total, 'packets')}.{_limit_words(seen, _BACKLOG)}{seen.load_words(cpus)}",
            "Packets from RPS, loopback and virtual devices wait in a CPU's backlog. What does not fit is "
            "thrown away, after the work of receiving it was done.",
            *_remedy(seen, cpus, seen.raised(_BACKLOG, 4, _LONGEST_BACKLOG)),
        )


def squeezed(seen: Observation) -> Iterator[Finding]:
    threshold = _SQUEEZES_SINCE_BOOT if seen.since_boot else _SQUEEZES
    cpus = seen.counts.by_cpu(BUDGET)
    if cpus := {cpu: count for cpu, count in cpus.items() if seen.over(count, threshold)}:
        fix = seen.raised(_BUDGET, 2, _LARGEST_BUDGET) | seen.raised(_BUDGET_USECS, 2, _LONGEST_RUN)
        yield Finding(
            "squeeze",
            "",
            Severity.NOTE if seen.since_boot else Severity.WARNING,
            f"Packet processing runs out of budget on {cpu_words(cpus)}",
            f"It stopped with work left {seen.amount(sum(cpus.values()), 'times')}."
            f"{_limit_words(seen, _BUDGET)}{seen.load_words(cpus)}",
            "One softirq run may take only so many packets and microseconds. The rest wait for the next, "
            "while the ring fills. A larger budget keeps applications waiting instead.",
            *_remedy(seen, cpus, fix),
        )
