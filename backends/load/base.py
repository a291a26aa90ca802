"""What the workflows need from a load tool."""

from typing import Protocol

from nictune.core.measure.load_result import LoadResult, Window


class LoadRun(Protocol):
    """The streams flow until they are ended, so that the window can begin when the last has started."""

    async def check(self) -> None:
        """Start the servers and prove each client's path, or raise one error that names all that is amiss."""

    async def start(self) -> None:
        """Check, and launch the streams. The state turns to RUNNING when all of them flow."""

    def result(self, window: Window | None = None, whole_life: bool = True) -> LoadResult:
        """The figures cover the window, or else the last moment.

        Some are known only for the streams' whole life. Without `whole_life` they are left out.
        """

    async def finish(self) -> None:
        """End the streams in good order, and wait for their last figures."""

    async def stop(self) -> None:
        """End every stream and server. It must always be called, and is safe to repeat."""
