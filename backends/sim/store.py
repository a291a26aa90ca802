"""What a demo needs from outside: a place for its settings."""

from typing import Protocol


class DemoStore(Protocol):
    """Where a demo host keeps its settings between commands."""

    def load(self, name: str) -> bytes | None: ...

    def save(self, name: str, state: bytes) -> None: ...
