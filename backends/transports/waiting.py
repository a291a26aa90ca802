"""What opening a host is waiting for, and for how much longer, for whoever shows it to the user."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

APPROVAL_SECONDS = 120  # for PAM, which may wait for a push to be approved or for a home to be mounted
_EARLY_SECONDS = 0.05  # by which a timer may fire before its time


class Wait:
    def __init__(self) -> None:
        self.phase, self.deadline = "starting", math.inf

    @property
    def timed_out(self) -> bool:
        return time.monotonic() >= self.deadline - _EARLY_SECONDS

    def describe(self) -> str:
        left = max(0, self.deadline - time.monotonic())
        return self.phase if math.isinf(left) else f"{self.phase}, {math.ceil(left)} s left"


_WATCHED: ContextVar[Wait | None] = ContextVar("wait", default=None)


@contextmanager
def watching() -> Iterator[Wait]:
    """The wait follows all that is done inside, also in the tasks that are started there."""
    token = _WATCHED.set(wait := Wait())
    try:
        yield wait
    finally:
        _WATCHED.reset(token)


def waiting(phase: str = "", seconds: float = math.inf) -> None:
    """A timeout of `seconds` has just begun. Without a `phase`, the present one goes on."""
    if wait := _WATCHED.get():
        wait.phase, wait.deadline = phase or wait.phase, time.monotonic() + seconds
