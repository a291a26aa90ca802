"""What a demo needs from outside: a place for its settings, and a reader for a user's scenario."""

from pathlib import Path
from typing import Protocol

from .scenario import Scenario


class DemoStore(Protocol):
    """Where a demo host keeps its settings between commands."""

    def load(self, name: str) -> bytes | None: ...

    def save(self, name: str, state: bytes) -> None: ...

    def read_scenario(self, path: Path) -> Scenario: ...
