"""A slow query, asked over and over on a shell of its own for as long as someone takes the replies.

One long-running command would do, but it might hold its output back in a pipe's buffer.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from nictune.core.errors import HostError

from .batch import QUERY_SECONDS
from .requests import Reply
from .shell import Shell

_IDLE_SECONDS = 15  # longer than the console's longest interval
_LEAST_SECONDS = 0.5  # a query that fails at once must not spin


class QueryLoop:
    def __init__(self, open_shell: Callable[[], Awaitable[Shell]], line: str) -> None:
        self._open_shell, self._line = open_shell, line
        self._task: asyncio.Task[None] | None = None
        self._fresh: list[Reply] = []
        self._latest: list[Reply] = []
        self._heard = asyncio.Event()
        self._wanted_until = 0.0

    async def take(self, wait: bool) -> list[Reply]:
        self._wanted_until = asyncio.get_running_loop().time() + _IDLE_SECONDS
        if self._task is None or self._task.done():
            self._fresh, self._latest, self._heard = [], [], asyncio.Event()
            self._task = asyncio.create_task(self._keep_asking())
        if wait:
            await self._heard.wait()
        replies, self._fresh = self._fresh or self._latest, []
        return replies

    async def _keep_asking(self) -> None:
        shell, now = None, asyncio.get_running_loop().time
        try:
            with suppress(HostError):  # the figures stay unknown, and the next `take` starts anew
                shell = await self._open_shell()
                while (began := now()) < self._wanted_until:
                    self._latest = await shell.run([self._line], QUERY_SECONDS)
                    self._fresh += self._latest
                    self._heard.set()
                    await asyncio.sleep(began + _LEAST_SECONDS - now())
        finally:
            self._heard.set()
            if shell:
                await shell.close()

    async def close(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])
            self._heard.set()
