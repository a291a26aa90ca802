"""A driver that closes its device, frees its IRQs and opens it again."""

from ..drivers import driver_of
from ..machine import Machine
from ..scenario import Card


def reopen(machine: Machine, card: Card) -> None:
    if driver_of(card).pins_on_open:
        local = machine.scenario.processors.on_node(card.node)
        for ring, channel in enumerate(machine.port(card).channels):
            channel.pin(local[ring % len(local)])
    machine.reset_link(card)
