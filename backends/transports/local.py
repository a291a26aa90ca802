"""This machine: files are read directly, and commands run in child shells."""

import asyncio
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property

import psutil

from nictune.core.change.command import Run

from .kernel import Kernel, contents, matches
from .logins import logins_here
from .posix import PosixTransport
from .requests import Answers, Find, Read, Request, Resolve
from .shell import Pipe

_EXIT_SECONDS = 2
_NEWLINE = ord("\n")


class LocalTransport(PosixTransport):
    @cached_property
    def _kernel(self) -> Kernel:
        return Kernel()

    def _prober(self) -> Kernel:
        return self._kernel

    async def _open_pipe(self, terminal: bool = False) -> Pipe:
        ends = os.openpty() if terminal else ()
        # The first terminal that a session's leader opens becomes its own.
        adopt = ["-c", ': <> "$0"; exec /bin/sh', os.ttyname(ends[1])] if ends else []
        # A session of its own: a load script ends its whole process group, which must not be ours.
        process = await asyncio.create_subprocess_exec(
            "/bin/sh",
            *adopt,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
            start_new_session=True,
        )
        return _ChildPipe(process, ends)

    async def find_logins(self) -> None:
        self.logins = await asyncio.to_thread(logins_here)

    async def _ask(self, requests: Sequence[Request]) -> Answers:
        looks = [request for request in requests if not isinstance(request, Run)]
        commands = [request for request in requests if isinstance(request, Run)]
        if any(map(self._batches.shortcut_for, commands)):  # the files and the probes share one turn
            looking = self._kernel.thread.submit(look, looks)
            replies = (await super()._ask(commands)).replies
            answers = looking.result() if looking.done() else await asyncio.wrap_future(looking)
        else:
            answers = await asyncio.to_thread(look, looks)
            replies = (await super()._ask(commands)).replies if commands else {}
        answers.replies = replies
        return answers


class _ChildPipe:
    expired = False

    def __init__(self, process: asyncio.subprocess.Process, terminal: Sequence[int]) -> None:
        self._terminal = list(terminal)
        assert process.stdin and process.stdout
        self._process, self._stdin, self._stdout = process, process.stdin, process.stdout

    def write(self, data: bytes) -> None:
        if not self._stdin.is_closing():
            self._stdin.write(data)

    async def read(self) -> bytes:
        return await self._stdout.read(1 << 20)

    def write_eof(self) -> None:
        self._stdin.close()

    async def close(self) -> None:
        self.write_eof()
        try:
            await asyncio.wait_for(self._process.wait(), _EXIT_SECONDS)
        except TimeoutError:
            self._kill_tree()
        while self._terminal:
            os.close(self._terminal.pop())

    def _kill_tree(self) -> None:
        with suppress(psutil.Error):
            shell = psutil.Process(self._process.pid)
            for process in [*shell.children(recursive=True), shell]:
                with suppress(psutil.Error):
                    process.kill()


def look(requests: Iterable[Read | Find | Resolve]) -> Answers:
    answers = Answers()
    for request in requests:
        for path in matches(request.pattern):
            if isinstance(request, Read):
                if (text := _text(path)) is not None:
                    answers.files[path] = text
            elif isinstance(request, Find):
                if os.path.exists(path):  # noqa: PTH110 (unlike Path.exists, it never raises)
                    answers.paths.add(path)
            elif os.path.isdir(path):  # noqa: PTH112
                answers.links[path] = os.path.realpath(path)
    return answers


def _text(path: str) -> str | None:
    try:
        data = contents(path)
    except (OSError, ValueError):  # sysfs refuses what does not apply, such as lo's speed
        return None
    return str(data[:-1] if data[-1] == _NEWLINE else data, "utf-8", "replace") if data else None
