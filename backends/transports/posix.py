"""What the local and SSH transports share: one shell for looking, and one with root for changes."""

import asyncio
import logging
from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property

from nictune.core.change.command import Command, Run
from nictune.core.display.text import printable
from nictune.core.errors import CannotWrite, ConnectionLost, HostError, PasswordNeeded

from .base import Access, RollbackTimer, Transport, parse_login
from .batch import Batches
from .credentials import Credentials
from .job import DetachedJobs
from .ledger import ShellLedger
from .probes import Prober, ShortcutFor
from .query_loop import QueryLoop
from .reader import Reader
from .requests import Answers, Reply, Request
from .shell import HANDSHAKE_SECONDS, Pipe, Shell, greeted
from .spending import WHO, Spending
from .stream import Stream
from .sudo import NeedsTerminal, Password, sudo
from .timer import ShellTimer

CHANGE_SECONDS = 120
_ASIDE_SECONDS = 600
# dash's own echo calls every failed write "I/O error". The program names the real cause.
_EXTERNAL_ECHO = 'if [ -x /bin/echo ]; then echo() { /bin/echo "$@"; }; fi'

_log = logging.getLogger(__name__)


class PosixTransport(Transport):
    def __init__(self, read_only: bool, credentials: Credentials | None = None) -> None:
        super().__init__(read_only)
        self._credentials = credentials or Credentials()
        self._sampler: Shell | None = None
        self._root: Shell | None = None
        self._opening = asyncio.Lock()  # two callers must not each try the password
        self._renewing = asyncio.Lock()
        self._password: Password | None = None  # kept in memory only, to get root back after a reconnect
        self._sudo_needs_terminal = False
        self._followers: dict[Run, QueryLoop] = {}
        self._aside: dict[Run, asyncio.Task[Reply]] = {}
        self._batches = Batches(self._prober(), may_pack=self.remote)
        self._spending = Spending()

    @abstractmethod
    async def _open_pipe(self, terminal: bool = False) -> Pipe:
        """With `terminal` the shell has a controlling terminal, but still talks through pipes."""

    def _prober(self) -> Prober:
        return Reader(self._open_spare_shell)

    def take_shortcuts(self, shortcut_for: ShortcutFor) -> None:
        self._batches.shortcut_for, self.spending = shortcut_for, self._spending

    @property
    def is_direct(self) -> bool:
        return self._batches.is_direct

    async def _open_spare_pipe(self) -> Pipe:
        """It is for work that we can do without, which is worth no further login."""
        return await self._open_pipe()

    async def _open_shell(self, terminal: bool = False) -> Shell:
        return await greeted(await self._open_pipe(terminal))

    async def _open_spare_shell(self) -> Shell:
        return await greeted(await self._open_spare_pipe())

    async def _sampler_shell(self) -> Shell:
        async with self._renewing:
            if self._sampler is None:
                raise ConnectionLost("The connection was lost.")
            if self._sampler.has_expired:
                self._sampler = await self._open_shell()
                self._spending.add_shell((await self._sampler.run([WHO], HANDSHAKE_SECONDS))[0].output)
            return self._sampler

    async def connect(self) -> None:
        await self._close_shells()
        self._sampler = await self._open_shell()
        lines = ["id -u", "id -un", "command -v sudo", 'printf %s "$SSH_CONNECTION"', WHO]
        uid, name, has_sudo, connection, who = await self._sampler.run(lines, HANDSHAKE_SECONDS)
        self._spending.forget()
        self._spending.add_shell(who.output)
        self.user = printable(name.output if name.ok else uid.output).strip()
        self.logins = (login,) if (login := parse_login(connection.output)) else ()
        await self.find_logins()
        if uid.output.strip() == "0":
            self.access = Access.ROOT
        elif not has_sudo.ok:
            self._refusal = f"{self.user} is not root, and sudo is not installed"
        elif self.access is Access.NONE and not self._refusal:
            self.access = Access.SUDO_UNTRIED

    async def elevate(self, password: str | None = None, asked_of: str = "") -> None:
        self.require_writable()
        if self.access is Access.SUDO_UNTRIED:
            self._password = None if password is None else Password(password, asked_of)
            await self._root_shell()
        self.require_root()

    async def _root_shell(self) -> Shell:
        async with self._opening:
            if self._root is None or self._root.has_expired:
                self._root = None
                try:
                    self._root = await self._open_root_shell()
                except NeedsTerminal:
                    self._sudo_needs_terminal = True
                    self._root = await self._open_root_shell()
            return self._root

    async def _open_root_shell(self) -> Shell:
        shell = await self._open_shell(self._sudo_needs_terminal)
        try:
            if self.access is not Access.ROOT:
                await self._sudo(shell)
            who, _ = await shell.run([WHO, _EXTERNAL_ECHO], HANDSHAKE_SECONDS)
            self._spending.add_shell(who.output)
        except BaseException:
            await shell.close()
            raise
        return shell

    async def _sudo(self, shell: Shell) -> None:
        try:
            self._password = await sudo(shell, self._password, self._answer_sudo)
        except PasswordNeeded as need:
            self._sudo_account = need.account or self._sudo_account
            self.access, self._password = Access.SUDO_UNTRIED, None
            raise
        except CannotWrite as refusal:
            if isinstance(refusal, NeedsTerminal) and not self._sudo_needs_terminal:
                raise
            self.access, self._password, self._refusal = Access.NONE, None, refusal.cause
            self.require_root()
        self.access = Access.SUDO

    async def _answer_sudo(self, question: str) -> str | None:
        return await self._credentials.answer("sudo", question, hidden=True)

    async def ask(self, requests: Sequence[Request]) -> Answers:
        if self._spending.due:
            return await self._spending.along_with(self._ask, requests, self._batches.prober.pid)
        return await self._ask(requests)

    async def _ask(self, requests: Sequence[Request]) -> Answers:
        sampler = await self._sampler_shell()
        for_root = [r for r in requests if isinstance(r, Run) and r.root and self.access is Access.SUDO]
        answers = Answers()
        await self._batches.ask(sampler, [r for r in requests if r not in for_root], answers)
        if for_root:
            await self._batches.ask(await self._root_shell(), for_root, answers)
        _log.debug("%d requests gave %d files", len(requests), len(answers.files))
        for query, reply in answers.replies.items():
            if not reply.ok:
                _log.debug("%s: status %d: %.200r", query.line, reply.status, reply.output)
        return answers

    async def _as_root(self, line: str) -> Reply:
        self.require_root()
        _log.debug("as root: %s", line)
        (reply,) = await (await self._root_shell()).run([line], CHANGE_SECONDS)
        _log.debug("status %d: %.500r", reply.status, reply.output)
        return reply

    async def _change(self, command: Command) -> Reply:
        return await self._carry_out(command, command.line)

    async def _carry_out(self, command: Command, script: str) -> Reply:
        script = self.ledger.fenced(script)
        detached = isinstance(command, Run) and command.detached
        return await (self._jobs.run(script) if detached else self._as_root(script))

    @property
    def _jobs(self) -> DetachedJobs:
        return DetachedJobs(self._as_root, f"{self._root_folder}/nictune-job")

    async def finish_job(self) -> None:
        if self._has_jobs:
            await self._jobs.wait()

    async def ask_aside(self, query: Run, seconds: float) -> Reply | None:
        if query not in self._aside:
            self._aside[query] = asyncio.create_task(self._in_own_shell(query))
        if seconds:
            await asyncio.wait([self._aside[query]], timeout=seconds)
        task = self._aside.get(query)
        return task.result() if task and task.done() else None

    async def _in_own_shell(self, query: Run) -> Reply:
        try:
            shell = await self._open_shell()
            try:
                return (await shell.run([query.line], _ASIDE_SECONDS))[0]
            finally:
                await shell.close()
        except HostError as error:
            return Reply(1, error.cause)

    async def follow(self, query: Run, wait: bool) -> Sequence[Reply]:
        if query not in self._followers:
            self._followers[query] = QueryLoop(self._open_shell, query.line)
        return await self._followers[query].take(wait)

    @cached_property
    def ledger(self) -> ShellLedger:
        return ShellLedger(self.ask, self._as_root, f"{self._root_folder}/nictune")

    def guard(self, name: str) -> RollbackTimer:
        return ShellTimer(self._as_root, f"{self.ledger.folder}/{name}", self._carry_out)

    async def stream(self, script: str, most_seconds: int, listener: Callable[[str], None]) -> Stream:
        self.require_writable()
        shell = await self._open_shell()
        return Stream(shell.pipe, script, most_seconds, listener)

    async def _close_shells(self) -> None:
        await self._batches.prober.close()
        while self._aside:
            (task := self._aside.popitem()[1]).cancel()
            await asyncio.wait([task])
        while self._followers:
            await self._followers.popitem()[1].close()
        shells, self._sampler, self._root = (self._sampler, self._root), None, None
        for shell in filter(None, shells):
            await shell.close()

    async def close(self) -> None:
        await self._close_shells()
