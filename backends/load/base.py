"""What the workflows need from a load tool."""

from typing import Protocol

from ...core.load import LoadResult


class LoadRun(Protocol):
    async def start(self) -> None:
        """Return once traffic flows. On failure, raise and leave nothing running."""

    def result(self) -> LoadResult:
        """How things stand now."""

    async def stop(self) -> None:
        """End every stream and the server. Safe to repeat."""
