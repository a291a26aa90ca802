"""How busy queues are polled, and how fast and awake their CPUs are."""

from collections.abc import Iterator

from nictune.backends.linux.tunables import power, threads
from nictune.backends.linux.tunables.napi import DEFER, FLUSH_TIMEOUT
from nictune.core.counters.keys import RING
from nictune.core.findings.finding import Finding, Severity
from nictune.core.findings.observation import LOADED, WORKING, Observation
from nictune.core.findings.words import cpu_words, named
from nictune.core.host.host import Direction, Nic
from nictune.core.host.keys import threaded_key

_LIGHT_SLEEP = 20  # µs to wake
_USUAL_TIMEOUT = 20_000  # ns, as the kernel gives to drivers that defer by default


def _working_cpus(seen: Observation, *nics: Nic) -> set[int]:
    return seen.cpus_of(queue for nic in nics for queue in nic.queues if queue.id in seen.busy)


def _is_held_down(seen: Observation, cpu: int) -> bool:
    governor = seen.host.settings.get(power.governor_key(cpu))
    return governor is not None and power.holds_down(governor)


def slow_clock(seen: Observation) -> Iterator[Finding]:
    cpus = sorted(cpu for cpu in _working_cpus(seen, *seen.busy_ports) if _is_held_down(seen, cpu))
    if cpus and seen.over(seen.load(cpus), WORKING):
        yield Finding(
            "slow-clock",
            "",
            seen.severity_on(cpus),
            f"Busy queues run at the lowest clock, on {cpu_words(cpus)}",
            f"The governor is powersave.{seen.load_words(cpus)}",
            "With this host's frequency driver, powersave keeps a CPU at its lowest clock whatever its load.",
            f"Set the governor of {cpu_words(cpus)} to performance. It costs power.",
            {power.governor_key(cpu): "performance" for cpu in cpus},
            cpus=seen.working(cpus),
        )


def deep_sleep(seen: Observation) -> Iterator[Finding]:
    """Nearly every server may sleep deeply, so only a loss with CPU time to spare makes it news."""
    deepest = seen.number(power.DEEPEST_KEY) or 0

    def may_sleep(cpu: int) -> bool:
        limit = seen.number(power.wake_key(cpu))
        return seen.can_set(power.wake_key(cpu)) and (limit is None or limit >= deepest)

    for nic in seen.busy_ports if deepest >= power.DEEP_SLEEP and not seen.since_boot else ():
        lost, working = seen.counts.events.get(RING, {}).get(nic.name), _working_cpus(seen, nic)
        cpus, load = sorted(filter(may_sleep, working)), seen.load(working)
        if cpus and seen.over(lost, 1) and load is not None and load < LOADED:
            yield Finding(
                "deep-sleep",
                nic.name,
                Severity.NOTE,
                f"Deep sleep may add to {nic.name}'s loss",
                f"Its rings lose {seen.amount(lost or 0, 'packets')} with CPU time to spare, and "
                f"{cpu_words(cpus)} may take up to {deepest} µs to wake.",
                "A burst fills the ring while its CPU wakes. A trial can tell whether that is the cause.",
                f"Limit the wake latency of {cpu_words(cpus)} to {_LIGHT_SLEEP} µs. It costs power.",
                {power.wake_key(cpu): str(_LIGHT_SLEEP) for cpu in cpus},
            )


def defer_without_timeout(seen: Observation) -> Iterator[Finding]:
    for nic in seen.busy_ports:
        count, key = seen.number(DEFER.key(nic.name)), FLUSH_TIMEOUT.key(nic.name)
        if count and seen.number(key) == 0:
            yield Finding(
                "defer-unused",
                nic.name,
                Severity.NOTE,
                f"{nic.name} is set to defer interrupts, but does not",
                f"napi/defer is {count}, and napi/flush-timeout is 0.",
                "The kernel keeps an interrupt off only while a timer stands by to poll the queue.",
                f"Set the timeout to {_USUAL_TIMEOUT} ns. It adds up to that much latency.",
                {key: str(_USUAL_TIMEOUT)},
            )


def unknown_threads(seen: Observation) -> Iterator[Finding]:
    settings = seen.host.settings
    for nic in seen.busy_ports:
        busy = (
            queue for queue in nic.queues if queue.id in seen.busy and queue.direction is not Direction.TX
        )
        lost = [
            q for q in busy if q.thread_key in settings and settings[q.thread_key].legal == threads.UNKNOWN
        ]
        if lost and not seen.since_boot:
            yield Finding(
                "unknown-threads",
                nic.name,
                Severity.NOTE,
                f"A pin does not move the work of {named(lost)}",
                f"{threaded_key(nic.name)} is on, and it is not known which thread polls which queue.",
                "Under threaded NAPI the work runs where the scheduler puts each thread, wherever its "
                "interrupt lands. Threads that this account cannot see are missing from the load too.",
                f"Switch {threaded_key(nic.name)} off, or bind the napi/{nic.name} threads by hand.",
            )
