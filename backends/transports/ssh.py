"""A remote host over asyncssh. The host key is always checked."""

import asyncio
import math
import time
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress
from pathlib import Path

from nictune.backends.target import SshTarget
from nictune.core.errors import ConnectionLost, HostError

from .credentials import Credentials
from .login.connect import Connection, connect_to, reason, watch
from .login.library import asyncssh
from .login.route import Route, resolve
from .posix import PosixTransport
from .shell import Pipe, Restricted
from .waiting import APPROVAL_SECONDS, waiting

# Reconnecting is automatic, so a refused login must not be repeated until the account is locked.
_REFUSAL_STANDS_SECONDS = 60
_CLOSE_SECONDS = 2
# OpenSSH gives the first two at MaxSessions, depending on its version.
_NO_ROOM = (
    asyncssh.OPEN_CONNECT_FAILED,
    asyncssh.OPEN_ADMINISTRATIVELY_PROHIBITED,
    asyncssh.OPEN_RESOURCE_SHORTAGE,
)

# The login shell may be csh or fish, so it gets no syntax beyond single quotes.
_SHELL = "exec /bin/sh"
# Between two cats the shell has a terminal, as sudo may require, but never talks to it as to a person.
_SHELL_BEHIND_TERMINAL = (
    "exec /bin/sh -c 'stty raw -echo; cat -u | { /bin/sh 2>&1 | cat -u; kill -s HUP 0; }'"
)
# On a VIOS, this is padmin's way to a shell. That shell is root's, and reads its input.
_VIOS_SHELL = "oem_setup_env"
_RAW = dict.fromkeys((asyncssh.PTY_ECHO, asyncssh.PTY_ICANON, asyncssh.PTY_ISIG, asyncssh.PTY_OPOST), 0)


class SshTransport(PosixTransport):
    remote = True

    def __init__(
        self, target: SshTarget, config: Path | None, read_only: bool, credentials: Credentials | None = None
    ) -> None:
        super().__init__(read_only, credentials)
        self._target, self._config = target, config
        self._route: Route | None = None
        self._links: list[_Link] = []  # more than one only where MaxSessions leaves too few channels
        self._linking = asyncio.Lock()
        self._closing = AsyncExitStack()
        self._refused: tuple[float, HostError] | None = None
        self._has_worked = False
        self._shell = _SHELL

    async def connect(self) -> None:
        await self.close()
        self._links.append(await self._log_in())
        try:
            await super().connect()
        except Restricted:
            await self._connect_as_padmin()

    async def _log_in(self) -> "_Link":
        if self._refused and time.monotonic() < self._refused[0]:
            raise self._refused[1].with_traceback(None)
        self._route = self._route or await resolve(self._target, self._config)
        try:
            way = await connect_to(self._route, self._credentials, self._closing)
        except HostError as error:
            pause: float = _REFUSAL_STANDS_SECONDS
            if isinstance(error, ConnectionLost):
                remedy = f"Check that `{self._target.ssh_command(self._config)}` works."
                error, pause = ConnectionLost(error.cause, remedy), 0
            # A proxy that has never worked is not tried again: each try may be a failed login that we miss.
            if self._route.proxied and not self._has_worked:
                pause = math.inf
            self._refused = time.monotonic() + pause, error
            raise error from None
        self._has_worked = True
        return _Link(way, self._target)

    async def _connect_as_padmin(self) -> None:
        self._shell = _VIOS_SHELL
        try:
            await super().connect()
        except ConnectionLost:
            raise
        except HostError as error:
            self._shell = _SHELL
            cause = f"This account has a restricted shell, and {_VIOS_SHELL} gave no other. {error.cause}"
            remedy = "On a VIOS, log in as padmin. Elsewhere, use an account with an ordinary shell."
            raise HostError(cause, remedy) from None

    async def _open_pipe(self, terminal: bool = False) -> Pipe:
        async with self._linking:
            if pipe := await self._free_channel(terminal):
                return pipe
            await self._batches.prober.close()  # the reader is only a saving
            await asyncio.gather(*(link.settle() for link in self._links))
            return await self._free_channel(terminal) or await self._channel_of_new_link(terminal)

    async def _open_spare_pipe(self) -> Pipe:
        if not self._linking.locked() and (pipe := await self._free_channel(terminal=False)):
            return pipe
        raise HostError("No channel is to spare.")

    async def _free_channel(self, terminal: bool) -> Pipe | None:
        if not self._links:
            raise ConnectionLost("The connection was lost.")
        self._links[1:] = [link for link in self._links[1:] if link.is_up]
        for link in tuple(self._links):
            if pipe := await link.open(self._shell, terminal):
                return pipe
        return None

    async def _channel_of_new_link(self, terminal: bool) -> Pipe:
        first, cause = self._links[0], f"{self._target} refuses another session"
        if first.has_served:
            link = await self._log_in()
            if link.peer != first.peer:  # one name can stand for several hosts
                cause += ", and a second login has reached another address"
            elif first in self._links and (pipe := await link.open(self._shell, terminal)):
                self._links.append(link)
                return pipe
            link.close()
        raise HostError(f"{cause}.", "Raise MaxSessions in its sshd_config.")

    async def close(self) -> None:
        await super().close()
        self._links = []
        await self._closing.aclose()


class _Link:
    """One login to the host, with the connections to the jump hosts on its way."""

    def __init__(self, way: Sequence[Connection], target: SshTarget) -> None:
        self._way, self._connection, self._target = way, way[-1], target
        self._processes: list[asyncssh.SSHClientProcess[bytes]] = []
        self.peer = (self._connection.get_extra_info("peername") or ())[:1]
        self.has_served = False

    @property
    def is_up(self) -> bool:
        return not self._connection.is_closed()

    async def open(self, shell: str, terminal: bool) -> Pipe | None:
        """None means that the host has refused the channel."""
        if not self.has_served:
            waiting("starting a shell", APPROVAL_SECONDS)
        try:
            async with asyncio.timeout(APPROVAL_SECONDS):
                process: asyncssh.SSHClientProcess[bytes] = await self._connection.create_process(
                    _SHELL_BEHIND_TERMINAL if terminal else shell,
                    encoding=None,
                    stderr=asyncssh.STDOUT,
                    request_pty="force" if terminal else False,
                    term_type="dumb",
                    term_modes=_RAW,
                )
        except (OSError, asyncssh.Error) as error:
            if self.is_up and isinstance(error, asyncssh.ChannelOpenError) and error.code in _NO_ROOM:
                return None
            why = (
                f"no answer within {APPROVAL_SECONDS} s" if isinstance(error, TimeoutError) else reason(error)
            )
            raise ConnectionLost(f"Cannot open a session on {self._target}: {why}.") from None
        watch(self._way)
        self.has_served = True
        self._processes = [*(each for each in self._processes if each.returncode is None), process]
        return _ChannelPipe(process, self)

    async def settle(self) -> None:
        """A channel that we have closed counts against MaxSessions until sshd has closed it too."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_CLOSE_SECONDS):
                for process in [each for each in self._processes if each.is_closing()]:
                    await process.wait_closed()

    def close(self) -> None:
        for connection in reversed(self._way):
            connection.close()


class _ChannelPipe:
    def __init__(self, process: "asyncssh.SSHClientProcess[bytes]", link: _Link) -> None:
        self._process, self._link = process, link

    @property
    def expired(self) -> bool:
        return self._link.is_up and self._process.is_closing()

    def write(self, data: bytes) -> None:
        with suppress(OSError, asyncssh.Error):  # the next read reports the loss
            self._process.stdin.write(data)

    async def read(self) -> bytes:
        try:
            return await self._process.stdout.read(1 << 20)
        except (OSError, asyncssh.Error):
            return b""

    def write_eof(self) -> None:
        with suppress(OSError, asyncssh.Error):
            self._process.stdin.write_eof()

    async def close(self) -> None:
        self.write_eof()
        self._process.close()
