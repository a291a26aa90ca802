"""Workflows take their time from a clock, so that a simulated host need not be waited for."""

import asyncio
import time
from typing import Protocol


class Clock(Protocol):
    def now(self) -> float: ...

    async def sleep(self, seconds: float) -> None: ...

    async def wait_until(self, moment: float) -> None:
        """This is for those who only watch: unlike `sleep`, it does not hurry a simulated time along."""


class RealClock:
    def now(self) -> float:
        return time.monotonic()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def wait_until(self, moment: float) -> None:
        await asyncio.sleep(moment - self.now())


class FastClock:
    """Time passes only when someone sleeps, and then at once."""

    def __init__(self) -> None:
        self._now = 0.0
        self._moved = asyncio.Event()

    def now(self) -> float:
        return self._now

    async def sleep(self, seconds: float) -> None:
        self._now += max(0.0, seconds)
        self._moved.set()
        await asyncio.sleep(0)

    async def wait_until(self, moment: float) -> None:
        while self._now < moment - 1e-9:
            self._moved.clear()
            await self._moved.wait()
