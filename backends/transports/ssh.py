"""A remote host over asyncssh. The host key is always checked."""

import math
import time
from contextlib import AsyncExitStack, suppress
from pathlib import Path

from nictune.backends.target import SshTarget
from nictune.core.errors import ConnectionLost, HostError

from .credentials import Credentials
from .login.connect import connect_to, reason
from .login.library import asyncssh
from .login.route import Route, resolve
from .posix import PosixTransport
from .shell import Pipe, Restricted
from .waiting import waiting

# Reconnecting is automatic, so a refused login must not be repeated until the account is locked.
_REFUSAL_STANDS_SECONDS = 60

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
        super().__init__(read_only)
        self._target, self._config, self._credentials = target, config, credentials or Credentials()
        self._route: Route | None = None
        self._connection: asyncssh.SSHClientConnection | None = None
        self._closing = AsyncExitStack()
        self._refused: tuple[float, HostError] | None = None
        self._has_worked = False
        self._shell = _SHELL

    async def connect(self) -> None:
        await self.close()
        if self._refused and time.monotonic() < self._refused[0]:
            raise self._refused[1].with_traceback(None)
        self._route = self._route or await resolve(self._target, self._config)
        try:
            self._connection = await connect_to(self._route, self._credentials, self._closing)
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
        waiting("starting a shell")
        try:
            await super().connect()
        except Restricted:
            await self._connect_as_padmin()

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
        if self._connection is None:
            raise ConnectionLost("The connection was lost.")
        try:
            process: asyncssh.SSHClientProcess[bytes] = await self._connection.create_process(
                _SHELL_BEHIND_TERMINAL if terminal else self._shell,
                encoding=None,
                stderr=asyncssh.STDOUT,
                request_pty="force" if terminal else False,
                term_type="dumb",
                term_modes=_RAW,
            )
        except (OSError, asyncssh.Error) as error:
            raise ConnectionLost(f"Cannot open a session on {self._target}: {reason(error)}.") from None
        return _ChannelPipe(process)

    async def close(self) -> None:
        await super().close()
        self._connection = None
        await self._closing.aclose()


class _ChannelPipe:
    def __init__(self, process: "asyncssh.SSHClientProcess[bytes]") -> None:
        self._process = process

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
