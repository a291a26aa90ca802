"""What a demo needs from outside: a place for its settings, and a reader for a user's scenario."""

from contextlib import ExitStack
from pathlib import Path
from typing import Protocol

from .scenario import Scenario


class DemoStore(Protocol):
    """Where a demo host keeps its settings between commands."""

    def load(self, name: str, part: str = "json") -> bytes | None: ...

    def save(self, name: str, state: bytes, part: str = "json") -> None: ...

    def lock(self, name: str, held: ExitStack, patience: float) -> bool:
        """False if it is another's. It is let go when `held` closes, or when its process dies."""

    def read_scenario(self, path: Path) -> Scenario: ...
