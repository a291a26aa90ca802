"""What a session is running on its host, how far that has got, and how it is stopped."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from nictune.backends.load.base import LoadRun
from nictune.core.display.text import minutes_text
from nictune.core.errors import InputError


class Task(StrEnum):
    LOAD = "load"
    RECORDING = "recording"
    TRIAL = "trial"
    SWEEP = "sweep"
    SEARCH = "search"


EXPERIMENTS = (Task.TRIAL, Task.SWEEP, Task.SEARCH)
_POLL_SECONDS = 0.02


class RunPhase(StrEnum):
    PREPARING = "preparing"  # an experiment that has yet to be confirmed
    STARTING = "starting"
    READING = "reading the settings"
    CHECKING = "checking the clients"
    LOOKING = "looking at the traffic"
    CHANGING = "changing the host"
    WAITING = "waiting for the traffic"
    WARMING = "warming up"
    RUNNING = "running"  # a load, until it is stopped
    RECORDING = "recording"
    COLLECTING = "collecting results"
    RESTORING = "restoring"
    STOPPING = "stopping"


class TimeLeft(Struct, frozen=True):
    seconds: float
    spent: float
    hedge: str = ""  # such as "about"

    @property
    def share_done(self) -> float:
        return self.spent / (self.spent + self.seconds) if self.spent else 0.0

    def __str__(self) -> str:
        return f"{self.hedge} {minutes_text(self.seconds)} left".lstrip()


class Progress(Struct, frozen=True):
    phase: RunPhase
    detail: str = ""  # goes on from the phase's words
    load: LoadRun | None = None
    parts: tuple[str, ...] = ()  # where in an experiment this is, from the outside in
    left: TimeLeft | None = None  # of the whole task

    def within(self, part: str) -> "Progress":
        return replace(self, parts=(part, *self.parts))

    @property
    def doing(self) -> str:
        return ": ".join((*self.parts, f"{self.phase} {self.detail}".rstrip()))

    @property
    def text(self) -> str:
        return f"{self.doing}, {self.left}" if self.left else self.doing

    def wordings(self, task: Task) -> tuple[str, ...]:
        """These are for a status line, from the longest to the shortest."""
        if self.phase is RunPhase.RUNNING:
            return f"{task} running {self.detail}", f"{task} {self.detail}"
        name, left = self.parts[0] if self.parts else task, f", {self.left}" if self.left else ""
        whole = self.phase if name == self.phase else f"{name}: {self.phase}"
        return f"{whole}{left}", f"{name}{left}", name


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
        self._reports: dict[Task, OnProgress] = {}
        self.progress: dict[Task, Progress] = {}  # a task has none while it asks its questions

    def is_running(self, *tasks: Task) -> bool:
        return any(task in self._running for task in tasks)

    @property
    def experiment(self) -> Progress | None:
        """While there is one, the host's settings and traffic are not its usual ones."""
        running = (self.progress[task] for task in EXPERIMENTS if task in self.progress)
        return next((progress for progress in running if progress.phase is not RunPhase.PREPARING), None)

    @property
    def load(self) -> LoadRun | None:
        """This is the load that was started for its own sake, once it flows and is warm."""
        progress = self.progress.get(Task.LOAD)
        return progress.load if progress and progress.phase is RunPhase.RUNNING else None

    async def flowing(self) -> None:
        """A load that was started just now is waited for, until it flows or has failed."""
        await asyncio.sleep(_POLL_SECONDS)
        while self.is_running(Task.LOAD) and not self.load:
            await asyncio.sleep(_POLL_SECONDS)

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

        self._running[task], self._reports[task] = worker, report
        try:
            yield report
        finally:
            del self._running[task], self._reports[task]
            report(None)

    async def stop(self, *tasks: Task) -> None:
        """The call returns when each has cleaned up."""
        for task in tasks:
            if worker := self._running.get(task):
                if not worker.cancelling():  # a second cancellation would cut the clean-up short
                    worker.cancel()
                    if (now := self.progress.get(task)) and now.phase is not RunPhase.PREPARING:
                        self._reports[task](Progress(RunPhase.STOPPING))
                await asyncio.wait([worker])
