"""The demo hosts, as far as the rest of nictune needs to know them."""

from typing import Protocol

from .sim.boot import booted
from .sim.scenario import load_scenario, scenario_names
from .sim.state import decode_state, encode_state


class DemoStore(Protocol):
    """Where a demo host keeps its settings between commands."""

    def load(self, name: str) -> bytes | None: ...

    def save(self, name: str, state: bytes) -> None: ...


def list_demos() -> dict[str, str]:
    """Each demo's name, and one line about it."""
    return {name: load_scenario(name).description for name in scenario_names()}


def reboot_demo(name: str, store: DemoStore) -> None:
    scenario = load_scenario(name)
    store.save(name, encode_state(booted(scenario, decode_state(store.load(name) or b"", scenario))))
