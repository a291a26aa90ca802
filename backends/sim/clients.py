"""A demo's load clients, as hosts with settings of their own. They last as long as the connection."""

from contextlib import ExitStack
from functools import cache
from importlib.resources import files
from pathlib import Path

from msgspec.structs import replace

from .machine import Machine
from .model.queues import interrupt_gap
from .model.sources import Peer
from .scenario import Scenario, shipped


class Memory:
    """This store keeps nothing for the next command."""

    def __init__(self) -> None:
        self._states: dict[tuple[str, str], bytes] = {}

    def load(self, name: str, part: str = "json") -> bytes | None:
        return self._states.get((name, part))

    def save(self, name: str, state: bytes, part: str = "json") -> None:
        self._states[name, part] = state

    def lock(self, name: str, held: ExitStack, patience: float) -> bool:
        return True  # nobody else can reach it

    def read_scenario(self, path: Path) -> Scenario:
        raise AssertionError("a client's scenario is built in")


@cache
def client_scenario(name: str, rx_usecs: int | None) -> Scenario:
    scenario = shipped(files(__package__) / "client.yaml")
    (card,) = scenario.nics
    return replace(scenario, hostname=name, nics=(replace(card, rx_usecs=rx_usecs),))


def peer_of(client: Machine) -> Peer:
    (card,) = client.scenario.nics
    (scaling,) = client.state.sysctl("net.ipv4.tcp_window_scaling")
    gap, bulk_gap = (interrupt_gap(card, client.port(card), packets=0, bulk=bulk) for bulk in (0, 1))
    return Peer(gap, bulk_gap, bool(scaling))
