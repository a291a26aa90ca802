"""What follows `demo:`. It is a scenario, and after an `@` the noise to run it with."""

import re

from msgspec.structs import replace

from ...core.errors import InputError
from .scenario import Scenario, load_scenario

_EXACT = "exact"


def find_demo(text: str) -> tuple[str, Scenario]:
    """The name under which its settings are kept, whatever the noise, and the scenario."""
    name, at, noise = text.partition("@")
    scenario = load_scenario(name)
    return name, _with_noise(scenario, noise) if at else scenario


def _with_noise(scenario: Scenario, noise: str) -> Scenario:
    if noise == _EXACT:
        return replace(scenario, noise=0.0, swell=0.0)
    if not re.fullmatch(r"[0-9]{1,9}", noise):
        raise InputError(
            f"{noise!r} is not a seed.", f"After @, give a whole number, or {_EXACT} for no noise."
        )
    return replace(scenario, noise_seed=int(noise))
