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
