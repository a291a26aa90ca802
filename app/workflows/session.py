"""An open host: the connection, what is known of it, and what has been done to it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from ...backends.connection import Connection, Options, connect, offline
from ...backends.target import FileTarget, parse_target
from ...backends.transports.base import Access
from ...core.errors import CannotWrite, InputError
from ...core.frame import Frame
from ...core.host import Host
from ...core.restore import Entry
from ...core.snapshot import Snapshot
from ...core.totals import since_boot
from ..files.demos import DemoFiles
from ..files.journal import Journal
from ..files.snapshots import load_snapshot

# The parsers trust a kernel to keep to its formats, but anyone may have edited a capture.
MISREAD = (ValueError, LookupError, ArithmeticError, RecursionError)


class Session:
    def __init__(self, connection: Connection, host: Host, recording: Snapshot | None = None) -> None:
        self.connection = connection
        self.platform, self.transport, self.clock = (
            connection.platform,
            connection.transport,
            connection.clock,
        )
        self.recording, self.capture = recording, connection.capture
        self.journal = Journal.of(host)
        # Whoever replaces `host` holds `turn`, so that an older reading never overwrites a newer one.
        self.host = host
        self.turn = asyncio.Lock()

    @property
    def live(self) -> bool:
        """False for a recording and for a capture."""
        return not (self.recording or self.capture)

    async def totals(self) -> Frame:
        """The counts since boot: all that a capture has to show."""
        sample = await self.platform.sample(self.host, [nic.name for nic in self.host.nics])
        return since_boot(sample.counters)

    async def refresh(self) -> None:
        async with self.turn:
            await self.survey()

    async def survey(self) -> None:
        """For those who hold `turn`."""
        if self.live:
            self.host = await self.platform.survey(self.host)

    async def reconnect(self) -> None:
        """For those who hold `turn`."""
        await self.transport.connect()
        await self.survey()

    async def elevate(self, password: str | None = None) -> None:
        had_root = self.transport.access in (Access.ROOT, Access.SUDO)
        await self.transport.elevate(password)
        if not had_root:
            await self.refresh()  # some settings are for root's eyes only

    @property
    def sudo_would_show_more(self) -> bool:
        return (
            self.host.veiled and self.transport.access is Access.SUDO_UNTRIED and not self.transport.read_only
        )

    def entries(self) -> list[Entry]:
        """What was done to the host since it booted, or before that and has lasted. Oldest first."""
        if not self.live:
            return []
        boot_id = self.host.boot_id
        found = (e if e.boot_id == boot_id else e.after_reboot() for e in self.journal.entries())
        return [entry for entry in found if entry]

    def standing(self) -> list[Entry]:
        return [entry for entry in self.entries() if entry.standing]


def replay_session(snapshot: Snapshot) -> Session:
    return Session(offline(snapshot.host.platform), snapshot.host, snapshot)


async def _file_session(target: FileTarget, options: Options) -> Session:
    from ...backends.capture.opening import is_capture  # tarfile and the decompressors are slow to import

    if not is_capture(target.path):
        return replay_session(load_snapshot(target.path))
    try:
        connection = await connect(target, options, DemoFiles())
        session = Session(connection, await connection.platform.survey())
        await session.totals()
    except MISREAD as error:
        raise InputError(f"{target.path} is damaged: {error}.", "Capture the host again.") from None
    return session


@asynccontextmanager
async def open_session(target: str | None, options: Options) -> AsyncIterator[Session]:
    parsed = parse_target(target)
    if isinstance(parsed, FileTarget):
        yield await _file_session(parsed, options)
        return
    connection = await connect(parsed, options, DemoFiles())
    try:
        session = Session(connection, await connection.platform.survey())
        if session.sudo_would_show_more:
            with suppress(CannotWrite):  # a password is asked for only by those who can ask
                await session.elevate()
        yield session
    finally:
        await connection.transport.close()
