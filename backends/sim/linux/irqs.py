"""/proc/interrupts and /proc/irq."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import cast

from msgspec import Struct

from nictune.backends.sim.drivers import driver_of, link_irq, queue_irq
from nictune.backends.sim.machine import Machine
from nictune.backends.sim.model.meters import Meter
from nictune.backends.sim.scenario import NicSpec
from nictune.backends.sim.state import Channel
from nictune.core.host.cpulist import format_list

from .tree import INVALID, Entries, Errno, SimFile
from .values import read_list, read_mask, show_mask

WRAP = 2**32

QueueCounts = dict[tuple[object, ...], dict[int, int]]  # by NIC and ring, then CPU

_PER_CPU = (
    ("NMI", None, "Non-maskable interrupts"),
    ("LOC", Meter.TIMER_TICKS, "Local timer interrupts"),
    ("RES", Meter.RESCHEDULES, "Rescheduling interrupts"),
    ("CAL", Meter.STEERING_CALLS, "Function call interrupts"),
)


class Vector(Struct, frozen=True):
    irq: int
    chip: str
    action: str
    counts: Callable[[QueueCounts], dict[int, int]]  # by CPU; a missing one is zero
    channel: Channel
    card: NicSpec | None = None  # only a queue's vector can be moved


def _vectors(machine: Machine) -> Iterator[Vector]:
    disk = machine.scenario.disk
    yield _fixed(0, "IR-IO-APIC    2-edge", "timer", 0, lambda: 38)
    yield _fixed(disk.first_irq, _msix(disk.bus, 0), "nvme0q0", 0, lambda: 61)
    for entry, cpu in enumerate(disk.cpus, 1):
        count = partial(machine.count, Meter.DISK_INTERRUPTS, cpu)
        yield _fixed(disk.first_irq + entry, _msix(disk.bus, entry), f"nvme0q{entry}", cpu, count)
    for card in machine.scenario.nics:
        channels = machine.port(card).channels
        yield from (_queue_vector(card, ring, channel) for ring, channel in enumerate(channels))
        irq = link_irq(card, len(channels))
        action = driver_of(card).link_vector.format(nic=card.name, bus=card.bus)
        yield _fixed(irq, _msix(card.bus, irq - card.first_irq), action, 0, lambda: 2)


def _msix(bus: str, entry: int) -> str:
    return f"IR-PCI-MSIX-{bus} {entry:4}-edge"


def _fixed(irq: int, chip: str, action: str, home: int, count: Callable[[], int]) -> Vector:
    return Vector(irq, chip, action, lambda _: {home: count()}, Channel(frozenset({home}), home))


def _queue_vector(card: NicSpec, ring: int, channel: Channel) -> Vector:
    irq = queue_irq(card, ring)
    chip = _msix(card.bus, irq - card.first_irq)
    action = driver_of(card).vector.format(nic=card.name, ring=ring, bus=card.bus)
    return Vector(irq, chip, action, lambda counts: counts.get((card.name, ring), {}), channel, card)


def entries(machine: Machine) -> Entries:
    found = sorted(_vectors(machine), key=lambda vector: vector.irq)
    yield "/proc/interrupts", SimFile(lambda: _interrupts(machine, found))
    for vector in found:
        yield from _affinity_files(machine, vector)


def _queue_counts(machine: Machine) -> QueueCounts:
    """A big host's table is nearly all zeros, so this goes by the counters that exist."""
    counts: QueueCounts = {}
    for key, total in machine.totals.items():
        if key[0] is Meter.QUEUE_INTERRUPTS:
            counts.setdefault(key[1:3], {})[cast(int, key[3])] = int(total)
    return counts


def _interrupts(machine: Machine, found: list[Vector]) -> str:
    cpus, queues = machine.scenario.processors.cpus, _queue_counts(machine)

    def row(label: object, counts: dict[int, int], description: str) -> str:
        cells = [f"{0:10} "] * len(cpus)
        for cpu, count in counts.items():
            cells[cpu] = f"{count % WRAP:10} "
        return f"{label:>4}: {''.join(cells)} {description}"

    lines = [" " * 12 + "".join(f"CPU{cpu:<8}" for cpu in cpus)]
    lines += (row(v.irq, v.counts(queues), f"{v.chip}      {v.action}") for v in found)
    for label, meter, name in _PER_CPU:
        counts = {cpu: machine.count(meter, cpu) for cpu in cpus} if meter else {}
        lines.append(row(label, counts, f" {name}"))
    return "\n".join([*lines, f" ERR: {0:10}", f" MIS: {0:10}"])


def _affinity_files(machine: Machine, vector: Vector) -> Entries:
    folder, channel, width = f"/proc/irq/{vector.irq}", vector.channel, len(machine.scenario.processors.cpus)

    def move(text: str, parse: Callable[[str, int], frozenset[int]]) -> None:
        if vector.card is None:
            raise Errno("Operation not permitted")
        if not (cpus := parse(text, width)):
            raise Errno(INVALID)
        machine.set_affinity(vector.card, channel, cpus)

    as_mask = SimFile(lambda: show_mask(channel.affinity, width), lambda text: move(text, read_mask))
    as_list = SimFile(lambda: format_list(channel.affinity), lambda text: move(text, read_list))
    yield f"{folder}/smp_affinity", as_mask
    yield f"{folder}/smp_affinity_list", as_list
    yield f"{folder}/effective_affinity", SimFile(lambda: show_mask([channel.cpu], width))
    yield f"{folder}/effective_affinity_list", SimFile(lambda: channel.cpu)
