"""The one placement that all placement findings offer, and words for queues and CPUs."""

from collections.abc import Iterable, Sequence

from ..cpulist import format_list
from ..host import Queue
from ..settings import Values
from ..text import counted, listed
from .layout import Seat, settled
from .scene import Scene


def better_pins(scene: Scene) -> Values:
    """While irqbalance runs, the queues that stay are named too, so that they are protected with the rest."""
    host = scene.host
    places = settled(host.topology, scene.seats)
    pins = {q.cpus_key: str(cpu) for seat, cpu in places.items() if seat.movable for q in seat.queues}
    changed = [key for key, cpu in pins.items() if cpu != host.value(key)]
    kept = pins if changed and host.value("irqbalance") == "running" else set(changed)
    return {queue.cpus_key: pins[queue.cpus_key] for queue in host.queues if queue.cpus_key in kept}


def pinning_words(scene: Scene, pins: Values) -> str:
    moves = [queue for queue in scene.host.queues if pins.get(queue.cpus_key) not in _stays(scene, queue)]
    targets = {int(pins[queue.cpus_key]) for queue in moves}
    return f"Move {named(moves)} to {cpu_words(targets)}."


def _stays(scene: Scene, queue: Queue) -> tuple[str | None, ...]:
    return None, scene.host.value(queue.cpus_key)


def queues_of(seats: Iterable[Seat]) -> list[Queue]:
    return [queue for seat in seats for queue in seat.queues]


def named(queues: Sequence[Queue]) -> str:
    """`eth2 q0 and q1`, or a count where the names would be too many."""
    nics = list(dict.fromkeys(queue.nic for queue in queues))
    if len(queues) > (4 if len(nics) == 1 else 2):
        return (
            f"{counted(len(queues), 'queue')} of {listed(nics) if len(nics) <= 3 else f'{len(nics)} ports'}"
        )
    if len(nics) == 1:
        return f"{nics[0]} {listed([queue.name for queue in queues])}"
    return listed([f"{queue.nic} {queue.name}" for queue in queues])


def doing(queues: Sequence[Queue], plural: str, singular: str = "") -> str:
    """The queues as the subject of a verb."""
    return f"{named(queues)} {plural if len(queues) > 1 else singular or plural + 's'}"


def cpu_words(cpus: Iterable[int]) -> str:
    ids = set(cpus)
    if len(text := format_list(ids)) > 32:
        return f"{len(ids)} CPUs from {min(ids)} to {max(ids)}"
    return f"CPU{'s' * (len(ids) > 1)} {text}"


def carrying(scene: Scene, queues: Sequence[Queue]) -> str:
    """A sentence on what some queues carry, and what that costs the worst off of their CPUs."""
    for measure, verb, noun in (
        (scene.packets, "handle", "packets"),
        (scene.interrupts, "raise", "interrupts"),
    ):
        if counts := [count for count in map(measure, queues) if count]:
            who = "They" if len(queues) > 1 else "It"
            verb += "d" if scene.since_boot else "s" * (len(queues) == 1)
            return f"{who} {verb} {scene.amount(sum(counts), noun)}.{scene.load_words(scene.cpus_of(queues))}"
    return "No traffic was seen."
