"""The demo hosts, as far as the rest of nictune needs to know them."""

from nictune.core.measure.load_spec import LoadSpec

from .sim.checks import Objection as Objection
from .sim.checks import objections as objections
from .sim.demo_names import find_demo as find_demo
from .sim.machine import BALANCE_SECONDS as BALANCE_SECONDS
from .sim.model.noise import SWELL_SECONDS as SWELL_SECONDS
from .sim.mystery import MYSTERY as MYSTERY
from .sim.scenario import BondSpec as BondSpec
from .sim.scenario import NicSpec as NicSpec
from .sim.scenario import Scenario as Scenario
from .sim.scenario import load_scenario as load_scenario
from .sim.scenario import scenario_names
from .sim.state import decode_state, encode_state
from .sim.store import DemoStore as DemoStore
from .sim.transport import SimTransport, booted
from .transports.base import Transport


def list_demos() -> dict[str, str]:
    return {name: load_scenario(name).description for name in scenario_names()}


def own_load(transport: Transport) -> LoadSpec | None:
    """Only a demo comes with a load."""
    return transport.scenario.load if isinstance(transport, SimTransport) else None


def own_goal(transport: Transport) -> str | None:
    return transport.scenario.goal if isinstance(transport, SimTransport) else None


def own_seed(transport: Transport) -> int | None:
    """A demo has a seed only if `@SEED` or `@exact` asked it to repeat itself."""
    if not isinstance(transport, SimTransport):
        return None
    scenario = transport.scenario
    return scenario.seed if scenario.exact and scenario.noise_seed is None else scenario.noise_seed


def own_scenario(transport: Transport) -> Scenario | None:
    return transport.scenario if isinstance(transport, SimTransport) else None


def demo_name(transport: Transport) -> str:
    """Its settings are kept under this name. That of a user's file is like no other demo's."""
    assert isinstance(transport, SimTransport)
    return transport.name


def demo_settings(transport: Transport) -> bytes:
    assert isinstance(transport, SimTransport)
    return transport.settings()


def boot_demo_with(transport: Transport, settings: bytes) -> None:
    assert isinstance(transport, SimTransport)
    transport.boot_with(settings)


def reboot_running_demo(transport: Transport) -> None:
    if isinstance(transport, SimTransport):
        transport.reboot()


def reboot_demo(name: str, store: DemoStore) -> None:
    name, scenario = find_demo(name, store)
    store.save(name, encode_state(booted(scenario, decode_state(store.load(name) or b"", scenario))))
