"""The demo hosts, as far as the rest of nictune needs to know them. A real host never loads the simulator."""

from typing import TYPE_CHECKING, cast

from nictune.core.measure.load_spec import LoadSpec

from .transports.base import Transport

if TYPE_CHECKING:
    from .sim.scenario import Scenario
    from .sim.transport import SimTransport

MYSTERY = "mystery"


class DemoTransport(Transport):
    """The simulator's transport is known by this base."""

    simulated = True


def list_demos() -> dict[str, str]:
    from .sim.scenario import load_scenario, scenario_names

    return {name: load_scenario(name).description for name in scenario_names()}


def as_demo(transport: Transport) -> "SimTransport | None":
    return cast("SimTransport", transport) if isinstance(transport, DemoTransport) else None


def _demo(transport: Transport) -> "SimTransport":
    demo = as_demo(transport)
    assert demo
    return demo


def own_scenario(transport: Transport) -> "Scenario | None":
    return demo.scenario if (demo := as_demo(transport)) else None


def own_load(transport: Transport) -> LoadSpec | None:
    """Only a demo comes with a load."""
    return scenario.load if (scenario := own_scenario(transport)) else None


def own_goal(transport: Transport) -> str | None:
    return scenario.goal if (scenario := own_scenario(transport)) else None


def own_seed(transport: Transport) -> int | None:
    """A demo has a seed only if `@SEED` or `@exact` asked it to repeat itself."""
    if not (scenario := own_scenario(transport)):
        return None
    return scenario.seed if scenario.exact and scenario.noise_seed is None else scenario.noise_seed


def demo_name(transport: Transport) -> str:
    """Its settings are kept under this name. That of a user's file is like no other demo's."""
    return _demo(transport).name


def demo_settings(transport: Transport) -> bytes:
    return _demo(transport).settings()


def boot_demo_with(transport: Transport, settings: bytes) -> None:
    _demo(transport).boot_with(settings)


def reboot_running_demo(transport: Transport) -> None:
    if demo := as_demo(transport):
        demo.reboot()
