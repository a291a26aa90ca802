"""Ending in good order: signals become requests, and some work is not cut short by one."""

import asyncio
import signal
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

Result = TypeVar("Result")


@contextmanager
def on_stop_signals(stop: Callable[[signal.Signals], object]) -> Iterator[None]:
    """A signal only calls `stop`, however often it comes. One that is ignored, as under nohup, stays so."""
    loop = asyncio.get_running_loop()
    signals = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    before = {
        number: handler for number in signals if (handler := signal.getsignal(number)) != signal.SIG_IGN
    }
    for number in before:
        loop.add_signal_handler(number, stop, number)
    try:
        yield
    finally:
        for number, handler in before.items():
            loop.remove_signal_handler(number)
            signal.signal(number, handler)


async def uninterrupted(work: Awaitable[Result], hurry: Callable[[], object] = lambda: None) -> Result:
    """A cancellation calls `hurry`, and is passed on when the work is done, unless that has failed."""
    task, cancelled = asyncio.ensure_future(work), False
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError:
            cancelled = True
            hurry()
    result = task.result()
    if cancelled:
        raise asyncio.CancelledError
    return result


def end_if_stopped() -> None:
    """Work that fails hides a cancellation from `uninterrupted`'s caller, who may have gone on since."""
    if (task := asyncio.current_task()) and task.cancelling():
        raise asyncio.CancelledError
