"""A pin that the work has not followed."""

from collections.abc import Iterator

from nictune.core.display.text import listed
from nictune.core.findings.finding import Finding, Severity
from nictune.core.findings.observation import Observation
from nictune.core.findings.words import cpu_words, doing
from nictune.core.host.cpulist import NONE, format_list
from nictune.core.host.keys import rps_key
from nictune.core.placement.stuck import stuck_queues


def stuck(seen: Observation) -> Iterator[Finding]:
    if not (found := list(stuck_queues(seen.host, seen.counts).values())):
        return
    cpus, queues = {each.cpu for each in found}, [each.queue for each in found]
    steering = {rps_key(each.queue.nic, each.queue.index): format_list(each.pinned) for each in found}
    fix = {key: to for key, to in steering.items() if seen.can_set(key) and seen.host.value(key) == NONE}
    yield Finding(
        "stuck",
        "",
        Severity.CRITICAL,
        f"{doing(queues, 'are', 'is')} still polled on {cpu_words(cpus)}, in spite of the pin",
        f"{listed([f'{each.queue.name} is {each.words}' for each in found], 2)}.{seen.load_words(cpus)}",
        "A queue moves at an interrupt that finds it at rest. A CPU that cannot keep up polls it without "
        "end, so the pin has no effect until the queue runs empty.",
        "Hand its work to the pinned CPU by RPS. It then runs empty and moves, and RPS can go off again."
        if fix
        else "A pause in the traffic would free it, and so would a reset of the link.",
        fix,
        cpus=frozenset(cpus),
    )
