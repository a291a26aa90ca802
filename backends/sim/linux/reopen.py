"""A driver that closes its device, frees its IRQs and opens it again."""

from nictune.backends.sim.drivers import driver_of
from nictune.backends.sim.machine import Machine
from nictune.backends.sim.scenario import NicSpec


def reopen(machine: Machine, card: NicSpec) -> None:
    if driver_of(card).pins_on_open:
        local = machine.scenario.processors.on_node(card.node)
        for ring, channel in enumerate(machine.port(card).channels):
            channel.pin(local[ring % len(local)])
    machine.reset_link(card)
