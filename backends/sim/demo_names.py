"""What follows `demo:`. It is a scenario's name or file, and after an `@` the noise to run it with."""

import hashlib
import os
import re
from pathlib import Path

import msgspec
from msgspec.structs import replace

from nictune.backends.demos import MYSTERY
from nictune.core.errors import InputError

from .scenario import Scenario, load_scenario
from .store import DemoStore

_EXACT, _SEED = "exact", "[0-9]{1,9}"
# These keys are left out of a scenario's name while unused, as they are in the names that 0.1.0 saved.
_UNUSED = re.compile(
    rb',"(faults|bonds|exercise|lesson|peers|rx_ring|rss_queues|rps|offloads_off)":(\[\]|null)'
    rb'|,"command":"","figures":\[\],"failure":"","timeout":null'
)


def is_file_name(text: str) -> bool:
    return text.lower().endswith((".yaml", ".yml"))


def find_demo(text: str, store: DemoStore) -> tuple[str, Scenario]:
    """The settings are kept under the returned name, whatever the noise. Each mystery has its own."""
    name, noise = text.rsplit("@", 1) if "@" in text and not is_file_name(text) else (text, None)
    if name == MYSTERY:
        from .mystery import mystery  # the other demos start sooner without it

        seed = _mystery_seed(noise)
        return f"{MYSTERY}-{seed}", mystery(seed)
    if is_file_name(name):
        scenario = store.read_scenario(Path(os.path.expanduser(name)))  # noqa: PTH111 (it never raises)
        # Known by what it says of the host: an edited file starts afresh, and a moved one does not.
        said = _UNUSED.sub(b"", msgspec.json.encode(replace(scenario, exercise=None, lesson=None)))
        name = f"own-{hashlib.sha256(said).hexdigest()[:16]}"
    else:
        scenario = load_scenario(name)
    return name, scenario if noise is None else _with_noise(scenario, noise)


def _mystery_seed(text: str | None) -> int:
    if text is None or not re.fullmatch(_SEED, text):
        cause = "A mystery needs a seed." if text is None else f"{text!r} is not a mystery's seed."
        raise InputError(cause, f"Give a whole number of up to nine digits, as in demo:{MYSTERY}@7.")
    return int(text)


def _with_noise(scenario: Scenario, noise: str) -> Scenario:
    if noise == _EXACT:
        return replace(scenario, noise=0.0, swell=0.0)
    if not re.fullmatch(_SEED, noise):
        remedy = f"After @, give a whole number, or {_EXACT} for no noise."
        raise InputError(f"{noise!r} is not a seed.", remedy)
    return replace(scenario, noise_seed=int(noise))
