"""How findings speak of queues and CPUs."""

from collections.abc import Iterable, Sequence

from nictune.core.display.text import counted, listed
from nictune.core.host.cpulist import format_list
from nictune.core.host.host import Queue
from nictune.core.host.keys import rps_key

from .observation import Observation


def named(queues: Sequence[Queue]) -> str:
    """The text is like `eth2 q0 and q1`, or a count where the names are too many."""
    nics = list(dict.fromkeys(queue.nic for queue in queues))
    if len(queues) > (4 if len(nics) == 1 else 2):
        ports = listed(nics) if len(nics) <= 3 else f"{len(nics)} ports"
        return f"{counted(len(queues), 'queue')} of {ports}"
    if len(nics) == 1:
        return f"{nics[0]} {listed([queue.name for queue in queues])}"
    return listed([f"{queue.nic} {queue.name}" for queue in queues])


def doing(queues: Sequence[Queue], plural: str, singular: str = "") -> str:
    """The queues become the subject of the verb."""
    return f"{named(queues)} {plural if len(queues) > 1 else singular or plural + 's'}"


def cpu_words(cpus: Iterable[int]) -> str:
    ids = set(cpus)
    if len(text := format_list(ids)) > 32:
        return f"{len(ids)} CPUs from {min(ids)} to {max(ids)}"
    return f"CPUs {text}" if len(ids) > 1 else f"CPU {text}"


def carrying(seen: Observation, queues: Sequence[Queue]) -> str:
    """The text gives the queues' traffic, and the load on their busiest CPU."""
    ways = (seen.packets, "handle", "packets"), (seen.interrupts, "raise", "interrupts")
    for measure, verb, noun in ways:
        if counts := [count for count in map(measure, queues) if count]:
            who = "They" if len(queues) > 1 else "It"
            verb += "d" if seen.since_boot else "s" if len(queues) == 1 else ""
            return f"{who} {verb} {seen.amount(sum(counts), noun)}.{seen.load_words(seen.cpus_of(queues))}"
    return "No traffic was seen."


def steered_to(seen: Observation, cpus: Iterable[int]) -> str:
    """The sentence starts with a space, and is empty unless RPS hands packets to these CPUs."""
    ids = set(cpus)

    def steers(nic: str, rings: int) -> bool:
        return any(seen.host.cpus(rps_key(nic, ring)) & ids for ring in range(rings))

    nics = [nic.name for nic in seen.host.nics if steers(nic.name, nic.rx_rings)]
    return f" RPS sends {'them' if len(ids) > 1 else 'it'} the packets of {listed(nics, 3)}." if nics else ""
