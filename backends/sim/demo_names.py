"""What follows `demo:`. It is a scenario's name or file, and after an `@` the noise to run it with."""

import hashlib
import os
import re
from pathlib import Path

import msgspec
from msgspec.structs import replace

from nictune.core.errors import InputError

from .scenario import Scenario, load_scenario
from .store import DemoStore

_NO_COMMAND = b',"command":"","figures":[],"failure":"","timeout":null'
_EXACT = "exact"


def is_file_name(text: str) -> bool:
    return text.lower().endswith((".yaml", ".yml"))


def find_demo(text: str, store: DemoStore) -> tuple[str, Scenario]:
    """The settings are kept under the returned name, whatever the noise."""
    name, noise = text.rsplit("@", 1) if "@" in text and not is_file_name(text) else (text, None)
    if is_file_name(name):
        scenario = store.read_scenario(Path(os.path.expanduser(name)))  # noqa: PTH111 (it never raises)
        # Known by what it says, so that an edited file starts afresh and a moved one does not.
        # Empty newer fields are left out, as they are in the names that earlier versions saved.
        said = msgspec.json.encode(scenario).replace(b',"faults":[]}', b"}").replace(_NO_COMMAND, b"")
        name = f"own-{hashlib.sha256(said).hexdigest()[:16]}"
    else:
        scenario = load_scenario(name)
    return name, scenario if noise is None else _with_noise(scenario, noise)


def _with_noise(scenario: Scenario, noise: str) -> Scenario:
    if noise == _EXACT:
        return replace(scenario, noise=0.0, swell=0.0)
    if not re.fullmatch(r"[0-9]{1,9}", noise):
        remedy = f"After @, give a whole number, or {_EXACT} for no noise."
        raise InputError(f"{noise!r} is not a seed.", remedy)
    return replace(scenario, noise_seed=int(noise))
