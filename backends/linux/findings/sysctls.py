"""How findings speak of sysctls, and raise them."""

from nictune.core.display.text import listed
from nictune.core.findings.observation import Observation
from nictune.core.host.settings import Values


def _name(key: str) -> str:
    return key.rpartition(".")[2]


def raising(fix: Values) -> str:
    """The sentence is empty if the fix is."""
    raised = dict.fromkeys(f"{_name(key)} to {value}" for key, value in fix.items())
    return f"Raise {listed(list(raised))}." if fix else ""


def stating(seen: Observation, *keys: str) -> str:
    """The sentence gives those values that are known."""
    known = [f"{_name(key)} is {value}" for key in keys if (value := seen.host.value(key))]
    return f"{listed(known)}." if known else ""


def doubled(seen: Observation, key: str, first: int = 0) -> Values:
    """The value is three numbers. Those from the `first` on are doubled."""
    numbers = (seen.host.value(key) or "").split()
    if not (seen.can_set(key) and len(numbers) == 3 and all(map(str.isdecimal, numbers))):
        return {}
    higher = [*numbers[:first], *(str(min(2 * int(number), 2**31 - 1)) for number in numbers[first:])]
    return {key: " ".join(higher)} if higher != numbers else {}
