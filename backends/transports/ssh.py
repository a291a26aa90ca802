"""A remote host over asyncssh. The host key is always checked."""

import os
import socket
import struct
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...core.errors import ConnectionLost, HostError, InputError
from ...core.text import printable
from ..target import SshTarget
from .posix import PosixTransport
from .shell import Pipe

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", message=".*DSA is deprecated")
    import asyncssh

CONNECT_SECONDS = 20
# A dead link is noticed after 2 x (3 + 1) = 8 s, which outlasts the stall of most link resets.
_KEEPALIVE_SECONDS, _KEEPALIVE_MISSES = 2, 3


class SshTransport(PosixTransport):
    remote = True

    def __init__(self, target: SshTarget, config: Path | None, read_only: bool) -> None:
        super().__init__(read_only)
        self._target, self._config = target, config
        self._connection: asyncssh.SSHClientConnection | None = None

    async def connect(self) -> None:
        await self.close()
        witness = _KeyWitness()
        try:
            self._connection = await asyncssh.connect(
                self._target.host,
                client_factory=lambda: witness,
                connect_timeout=CONNECT_SECONDS,
                keepalive_interval=_KEEPALIVE_SECONDS,
                keepalive_count_max=_KEEPALIVE_MISSES,
                agent_forwarding=False,
                **self._options(),
            )
        except (OSError, ValueError, asyncssh.Error) as error:
            raise self._explain(error, witness) from None
        # Without this, a command written during a cut stays in our kernel and runs when the link is back.
        if sock := self._connection.get_extra_info("socket"):
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        await super().connect()

    def _options(self) -> dict[str, Any]:
        """Only what the user gave, so that the ssh configuration decides the rest."""
        config = [self._config] if self._config else None
        given = {"username": self._target.user, "port": self._target.port, "config": config}
        return {name: value for name, value in given.items() if value}

    def _explain(self, error: Exception, witness: "_KeyWitness") -> HostError | InputError:
        target, ssh = self._target, self._target.ssh_command(self._config)
        if isinstance(error, asyncssh.HostKeyNotVerifiable):
            key = f"The host key of {target.host} ({witness.fingerprint or printable(error.reason)})"
            if witness.knew_another:
                remedy = f"Someone may be in between. Find out why it changed; `{ssh}` shows the old entry."
                return HostError(f"{key} has changed: known_hosts holds another.", remedy)
            remedy = f"Run `{ssh}` once to check the fingerprint and record it."
            return HostError(f"{key} is not in known_hosts.", remedy)
        if isinstance(error, asyncssh.PermissionDenied):
            remedy = f"Check the user name, and that `{ssh}` logs in with a key or an agent."
            return HostError(f"{target} refused the login.", remedy)
        if isinstance(error, ValueError | FileNotFoundError | PermissionError | IsADirectoryError):
            cause = f"The ssh settings for {target.host} cannot be used: {printable(str(error))}."
            return InputError(cause, "Mend that file, or name another configuration with -F.")
        return ConnectionLost(f"Cannot reach {target}: {_reason(error)}.", f"Check that `{ssh}` works.")

    async def _open_pipe(self) -> Pipe:
        if self._connection is None:
            raise ConnectionLost("The connection was lost.")
        try:
            # The login shell may be csh or fish, so it gets no syntax beyond this.
            process: asyncssh.SSHClientProcess[bytes] = await self._connection.create_process(
                "exec /bin/sh", encoding=None, stderr=asyncssh.STDOUT, request_pty=False
            )
        except (OSError, asyncssh.Error) as error:
            raise ConnectionLost(f"Cannot open a session on {self._target}: {_reason(error)}.") from None
        return _ChannelPipe(process)

    async def close(self) -> None:
        await super().close()
        if connection := self._connection:
            self._connection = None
            connection.close()
            await connection.wait_closed()


def _reason(error: Exception) -> str:
    if isinstance(error, socket.gaierror):
        return "the name is not known"
    if isinstance(error, OSError) and error.errno:
        return os.strerror(error.errno).lower()
    return printable(str(error)) or f"no answer within {CONNECT_SECONDS} s"


class _KeyWitness(asyncssh.SSHClient):
    """Notes the fingerprint of a key that known_hosts does not vouch for, and refuses it."""

    fingerprint = ""
    knew_another = False
    _connection: asyncssh.SSHClientConnection | None = None

    def connection_made(self, conn: asyncssh.SSHClientConnection) -> None:
        self._connection = conn

    def validate_host_public_key(self, host: str, addr: str, port: int, key: asyncssh.SSHKey) -> bool:
        self.fingerprint = key.get_fingerprint()
        # asyncssh raises the same error for both cases, and has no public way to tell them apart.
        self.knew_another = bool(getattr(self._connection, "_trusted_host_keys", None))
        return False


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
