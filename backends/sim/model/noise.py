"""All that chance adds to a second or a run. The same seed always gives the same."""

import math
from random import Random

from msgspec import Struct
from msgspec.structs import replace

from nictune.backends.sim.scenario import Scenario

SWELL_SECONDS = 70
_DRIFT_SECONDS = 23


class Noise(Struct, frozen=True):
    """The factors lie around 1."""

    appeal: list[float]  # how much the scheduler likes each CPU
    traffic: dict[str, list[float]]  # of the paced traffic, by NIC and ring
    drag: float  # of the time that all work takes
    lag: float  # of the round trip
    random: Random  # for cosmetic figures


def noise_at(scenario: Scenario, second: int) -> Noise:
    seed = _seed(scenario)
    random, cpus = Random(f"{seed} second {second}"), scenario.processors.cpus
    appeal = [1.0 if scenario.exact else _appeal(cpu, second, random) for cpu in cpus]
    phase = 0.0 if scenario.noise_seed is None else Random(seed).random()
    swell = 1 + scenario.swell * math.sin(math.tau * (second / SWELL_SECONDS + phase))

    def jitter(share: float = 1.0) -> float:
        return max(0.1, random.gauss(1, scenario.noise * share))

    traffic = {card.name: [swell * jitter() for _ in range(card.max_channels)] for card in scenario.nics}
    return Noise(appeal, traffic, jitter(0.5), swell * jitter(), random)


def no_noise(scenario: Scenario) -> Noise:
    return noise_at(replace(scenario, noise=0.0, swell=0.0), 0)


def run_variation(scenario: Scenario, number: int) -> float:
    return max(0.1, Random(f"{_seed(scenario)} run {number}").gauss(1, scenario.noise))


def _seed(scenario: Scenario) -> int:
    return scenario.seed if scenario.noise_seed is None else scenario.noise_seed


def _appeal(cpu: int, second: int, random: Random) -> float:
    """The scheduler's favourites drift, each CPU out of step with its neighbours."""
    return 1 + 0.45 * math.sin(math.tau * second / _DRIFT_SECONDS + 2.4 * cpu) + random.uniform(-0.15, 0.15)
