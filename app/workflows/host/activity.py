"""What a session is running on its host, how far that has got, and how it is stopped."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from nictune.backends.load.base import LoadRun
from nictune.core.errors import InputError


class Task(StrEnum):
    LOAD = "load"
    RECORDING = "recording"
    TRIAL = "trial"
    SWEEP = "sweep"
    SEARCH = "search"


EXPERIMENTS = (Task.TRIAL, Task.SWEEP, Task.SEARCH)


class RunPhase(StrEnum):
    STARTING = "starting"
    CHECKING = "checking the clients"
    LOOKING = "looking at the traffic"
    CHANGING = "changing the host"
    WAITING = "waiting for the traffic"
    WARMING = "warming up"
    RECORDING = "recording"
    COLLECTING = "collecting results"
    RESTORING = "restoring"


class Progress(Struct, frozen=True):
    phase: RunPhase
    detail: str = ""  # goes on from the phase's words
    load: LoadRun | None = None
    parts: tuple[str, ...] = ()  # where in an experiment this is, from the outside in
    seconds: float = 0  # spent of a recording's length, or of a search's budget

    def within(self, part: str) -> "Progress":
        return replace(self, parts=(part, *self.parts))

    @property
    def text(self) -> str:
        return ": ".join((*self.parts, f"{self.phase} {self.detail}".rstrip()))


OnProgress = Callable[[Progress], None]


def ignore_progress(update: Progress) -> None:
    pass


def within(part: str, progress: OnProgress) -> OnProgress:
    return lambda update: progress(update.within(part))


class Occupied(InputError):
    def __init__(self, task: Task) -> None:
        super().__init__(f"A {task} is running.", "Wait for it, or stop it.")
        self.task = task


class Activity:
    """One task runs at a time, except that a recording may begin under a load."""

    def __init__(self) -> None:
        self._running: dict[Task, asyncio.Task[object]] = {}
        self.progress: dict[Task, Progress] = {}  # a task has none while it asks its questions

    def is_running(self, *tasks: Task) -> bool:
        return any(task in self._running for task in tasks)

    @property
    def experiment(self) -> Progress | None:
        """While there is one, the host's settings and traffic are not its usual ones."""
        return next((self.progress[task] for task in EXPERIMENTS if task in self.progress), None)

    @property
    def load(self) -> LoadRun | None:
        """This is the load that was started for its own sake, once it flows and is warm."""
        progress = self.progress.get(Task.LOAD)
        return progress.load if progress and progress.phase is RunPhase.RECORDING else None

    def require_no(self, *tasks: Task) -> None:
        for task in tasks:
            if task in self._running:
                raise Occupied(task)

    @contextmanager
    def doing(self, task: Task, changed: Callable[[], None]) -> Iterator[Callable[[Progress | None], None]]:
        """The block reports its progress to the function given, and `stop` cancels it."""
        self.require_no(*(other for other in Task if (task, other) != (Task.RECORDING, Task.LOAD)))
        worker = asyncio.current_task()
        assert worker

        def report(progress: Progress | None) -> None:
            if progress:
                self.progress[task] = progress
            else:
                self.progress.pop(task, None)
            changed()

        self._running[task] = worker
        try:
            yield report
        finally:
            del self._running[task]
            report(None)

    async def stop(self, *tasks: Task) -> None:
        """The call returns when each has cleaned up."""
        for task in tasks:
            if worker := self._running.get(task):
                if not worker.cancelling():  # a second cancellation would cut the clean-up short
                    worker.cancel()
                await asyncio.wait([worker])
