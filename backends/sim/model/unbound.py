"""What AIX adds to the model: levels that land anywhere, lock spinning and empty acknowledgements.

A level's handler runs on one CPU at a time. So an unbound one is computed on a spare CPU with cold caches,
and its time and interrupts are then dealt out to all.
"""

from random import Random

from msgspec.structs import replace

from nictune.backends.sim.scenario import Costs, Scenario
from nictune.backends.sim.state import Channel, Port, State

from .meters import Meter, Readings
from .packets import Footprint, Packets
from .sources import Exchange

_ACK_BYTES = 66


def is_unbound(channel: Channel) -> bool:
    return len(channel.affinity) > 1


def sending_card(scenario: Scenario, state: State, nic: str) -> str:
    """A hash that leaves out the clients' ports gives all of them the EtherChannel's first member.

    Any other shares the flows as evenly as the switch does, so they leave where they came in.
    """
    if not (scenario.channel and state.aix):
        return nic
    mode, hashing = (state.aix.running[f"{scenario.channel}/{name}"] for name in ("mode", "hash_mode"))
    return nic if mode == "round_robin" or hashing.endswith("dst_port") else scenario.nics[0].name


def on_aix(
    each: Footprint, exchange: Exchange, state: State, port: Port, channel: Channel, costs: Costs
) -> Footprint:
    if state.aix is None:
        return each
    running = state.aix.running
    if running["no/tcp_nodelayack"] != "0" and exchange.protocol == "tcp":
        tx = Packets(each.tx.count + each.rx.count, each.tx.bytes + each.rx.count * _ACK_BYTES)
        transmit = each.transmit * tx.count / each.tx.count
        each = replace(each, tx=tx, transmit=transmit, stack=each.stack * (1 + costs.empty_ack))
    spinning = 1 + costs.spinning * (len(port.channels) - 1) if running["schedo/krlock_enable"] == "0" else 1
    cold = 1 + costs.unbound if is_unbound(channel) else 1
    return replace(
        each, receive=each.receive * cold, stack=each.stack * cold * spinning, transmit=each.transmit * cold
    )


def spread_unbound(rates: Readings, scenario: Scenario, state: State, random: Random) -> None:
    bias = [random.uniform(0.85, 1.15) for _ in scenario.processors.cpus]
    for nic, port in state.ports.items() if state.aix else ():
        for ring, channel in enumerate(port.channels):
            if is_unbound(channel):
                total = sum(bias[cpu] for cpu in channel.affinity)
                _move(rates, (nic, ring), channel.cpu, {cpu: bias[cpu] / total for cpu in channel.affinity})


def _move(rates: Readings, queue: tuple[str, int], home: int, shares: dict[int, float]) -> None:
    interrupts = rates.pop((Meter.QUEUE_INTERRUPTS, *queue, home), 0.0)
    seconds = rates.pop((Meter.SOFTIRQ, home), 0.0) + rates.pop((Meter.HARDIRQ, home), 0.0)
    rates[Meter.IDLE, home] += seconds
    for cpu, share in shares.items():
        rates[Meter.QUEUE_INTERRUPTS, *queue, cpu] = interrupts * share
        taken = min(seconds * share, rates[Meter.IDLE, cpu])
        rates[Meter.SYSTEM, cpu] += taken
        rates[Meter.IDLE, cpu] -= taken
