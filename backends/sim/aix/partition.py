"""A partition's attributes and bindings, and the ports that the model computes with, which follow them."""

import uuid
from collections.abc import Mapping

from nictune.backends.sim import features
from nictune.backends.sim.machine import Machine
from nictune.backends.sim.model.unbound import is_unbound
from nictune.backends.sim.scenario import AixSpec, NicSpec, Scenario
from nictune.backends.sim.state import Channel, Partition, Port, State, even_table


def specification(machine: Machine) -> AixSpec:
    assert machine.scenario.aix
    return machine.scenario.aix


def values(machine: Machine) -> Partition:
    assert machine.state.aix
    return machine.state.aix


def boot(scenario: Scenario, saved: Mapping[str, str] | None = None) -> State:
    """Bindings are gone, and what was saved is running."""
    assert scenario.aix
    initial = dict(saved or scenario.aix.initial_values())
    everywhere = frozenset(scenario.processors.cpus)
    ports = {}
    for card in scenario.nics:
        count = max(queue_counts(card, initial))
        ports[card.name] = Port([Channel(everywhere, 0) for _ in range(count)], 1024, 1024, 0)
    state = State(1, str(uuid.uuid4()), ports, irqbalance=False, aix=Partition(initial, dict(initial)))
    configure(scenario, state)
    return state


def queue_counts(card: NicSpec, running: Mapping[str, str]) -> tuple[int, int]:
    return int(running.get(f"{card.name}/queues_rx", 1)), int(running.get(f"{card.name}/queues_tx", 1))


def _as_physical(own: Mapping[str, str], bypass: str | None) -> dict[str, str]:
    """A virtual adapter's small buffers are its ring. Its pool grows too late for a burst."""
    ring = {"queues_rx": "1", "rx_max_pkts": own["min_buf_small"], "intr_time": "0"}
    offloads = {"jumbo_frames": "yes", "large_receive": "no", "large_send": "yes" if bypass == "on" else "no"}
    return {**own, **ring, **offloads}


def configure(scenario: Scenario, state: State) -> None:
    """It must be called when a running value or a binding has changed."""
    assert state.aix
    running = state.aix.running
    for card in scenario.nics:
        port = state.ports[card.name]
        own = {key.partition("/")[2]: v for key, v in running.items() if key.startswith(f"{card.name}/")}
        interface = f"en{(scenario.channel or card.name)[3:]}"
        if card.driver == "vioent":
            own = _as_physical(own, running.get(f"{interface}/mtu_bypass"))
        port.user_rss = even_table(int(own["queues_rx"]))
        port.rx_ring, port.rx_usecs = int(own["rx_max_pkts"]), int(own["intr_time"])
        port.mtu = min(int(running[f"{interface}/mtu"]), 9000 if own["jumbo_frames"] == "yes" else 1500)
        port.features = {
            features.GRO: own["large_receive"] == "yes",
            features.TSO: own["large_send"] == "yes",
            features.RX_CHECKSUM: own["chksum_offload"] == "yes",
            features.TX_CHECKSUM: own["chksum_offload"] == "yes",
        }
    _place_unbound(scenario, state)


def _place_unbound(scenario: Scenario, state: State) -> None:
    """Each level gets a CPU of its own and, if possible, a core of its own."""
    channels = [channel for port in state.ports.values() for channel in port.channels]
    taken = {channel.cpu for channel in channels if not is_unbound(channel)}
    processors = scenario.processors
    for channel in filter(is_unbound, channels):
        spare = (cpu for cpu in reversed(processors.cpus) if cpu not in taken)
        channel.cpu = min(spare, key=lambda cpu: len(taken & set(processors.core_threads(cpu))))
        taken.add(channel.cpu)
