"""Ending in good order: signals become requests, and some work is not cut short by one."""

import asyncio
import signal
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import copy_context
from functools import partial
from typing import TypeVar

Result = TypeVar("Result")

# Every signal that would end the program and can be caught, apart from those of a fault in the interpreter.
_ENDING = "INT TERM HUP QUIT ABRT ALRM USR1 USR2 VTALRM PROF XCPU IO PWR STKFLT SYS TRAP"
_REAL_TIME = range(getattr(signal, "SIGRTMIN", 1), getattr(signal, "SIGRTMAX", 0) + 1)
_ASKED_FOR = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_stops: list[Callable[[int], object]] = []


def ending_signals() -> list[int]:
    """One that is ignored, as under nohup, stays so, and so does one that a profiler or a timer uses."""
    named = (getattr(signal, f"SIG{name}", 0) for name in _ENDING.split())
    handlers = {number: signal.getsignal(number) for number in (*named, *_REAL_TIME) if number}
    return [
        number
        for number, handler in handlers.items()
        if handler == signal.SIG_DFL or (number in _ASKED_FOR and callable(handler))
    ]


@contextmanager
def on_stop_signals(stop: Callable[[int], object]) -> Iterator[None]:
    """A signal only calls `stop`, however often it comes. Where these nest, it calls the innermost."""
    loop = asyncio.get_running_loop()
    before = {} if _stops else {number: signal.getsignal(number) for number in ending_signals()}
    for number in before:
        _listen(loop, number)
    _stops.append(stop)
    try:
        yield
    finally:
        _stops.remove(stop)
        for number, handler in before.items():
            loop.remove_signal_handler(number)
            signal.signal(number, handler)


def _listen(loop: asyncio.AbstractEventLoop, number: int) -> None:
    """asyncio is slow to add a handler, and there are dozens. With one, any signal wakes its loop."""
    if number in _ASKED_FOR:
        loop.add_signal_handler(number, _stop_innermost, number)
    else:
        stop = partial(loop.call_soon_threadsafe, _stop_innermost, number, context=copy_context())
        signal.signal(number, lambda *_: stop())


def _stop_innermost(number: int) -> None:
    if _stops:
        _stops[-1](number)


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
