"""What demo hosts are made of, and how their model behaves. This brings the simulator along."""

from .sim.checks import Objection as Objection
from .sim.checks import objections as objections
from .sim.demo_names import find_demo as find_demo
from .sim.machine import BALANCE_SECONDS as BALANCE_SECONDS
from .sim.model.noise import SWELL_SECONDS as SWELL_SECONDS
from .sim.scenario import BondSpec as BondSpec
from .sim.scenario import NicSpec as NicSpec
from .sim.scenario import Scenario as Scenario
from .sim.scenario import load_scenario as load_scenario
from .sim.state import decode_state, encode_state
from .sim.store import DemoStore
from .sim.transport import booted


def reboot_demo(name: str, store: DemoStore) -> None:
    name, scenario = find_demo(name, store)
    store.save(name, encode_state(booted(scenario, decode_state(store.load(name) or b"", scenario))))
