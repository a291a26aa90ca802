"""What a demo needs from outside: a place for its settings, and a reader for a user's scenario."""

from contextlib import ExitStack
from pathlib import Path
from typing import Protocol

from .scenario import Scenario


class DemoStore(Protocol):
    def load(self, name: str, part: str = "json") -> bytes | None: ...

    def save(self, name: str, state: bytes, part: str = "json") -> None: ...

    def lock(self, name: str, held: ExitStack, patience: float) -> bool:
        """False means that another holds it. It is released when `held` closes or its process dies."""

    def read_scenario(self, path: Path) -> Scenario: ...


class Memory:
    """This store is for a demo's load clients, which last only as long as the connection."""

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
