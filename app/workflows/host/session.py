"""An open host: the connection, what is known of it, and what has been done to it."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from nictune.app.files.demos import DemoFiles
from nictune.app.files.journal import Journal
from nictune.app.files.ledger import HostRecord, parse_record
from nictune.backends.connection import Connection, Options, connect, offline
from nictune.backends.counter_table import Depth
from nictune.backends.site import Site
from nictune.backends.target import FileTarget, parse_target
from nictune.backends.transports.base import Access, LedgerPage
from nictune.core.change.plan import Step
from nictune.core.change.undo import Entry, expected_values
from nictune.core.counters.reading import Counters
from nictune.core.display.text import listed
from nictune.core.errors import CannotWrite, InputError, NictuneError
from nictune.core.host.changes import SettingChanges
from nictune.core.host.host import Host, follow_containers
from nictune.core.placement.stuck import Stuck

from .activity import Activity

if TYPE_CHECKING:
    from nictune.core.measure.snapshot import Snapshot

    from .monitor import Monitor

# The parsers trust a kernel to keep to its formats, but anyone may have edited a capture.
MISREAD = (ValueError, LookupError, ArithmeticError, RecursionError)


class Session:
    def __init__(self, connection: Connection, host: Host, recording: "Snapshot | None" = None) -> None:
        self.connection = connection
        self.platform, self.transport, self.clock = (
            connection.platform,
            connection.transport,
            connection.clock,
        )
        self.recording, self.capture = recording, connection.capture
        self.journal = Journal.of(host)
        self.activity = Activity()
        self._host = host
        self.turn = asyncio.Lock()
        self.ledger, self.record = LedgerPage(), HostRecord()  # as the host last showed them
        self.record_problem: NictuneError | None = None  # why what is in force there is unknown
        self.locked_for = ""  # what we hold the host's lock for
        self.begun: set[str] = set()  # the ids of the entries that this session made
        self.unmoved: dict[str, Stuck] = {}  # by queue id: our pins that the work has not followed
        self.changes = SettingChanges()
        self.site = Site()  # it is read when a change is at hand
        self.refreshes = 0  # that are under way
        self.surveyed_at = self.clock.now()  # when every setting was last read
        self._read_at: dict[str, float] = {}  # by key, for those that were read since
        self._epoch = time.time() - self.clock.now()
        connection.options.on_survey(host)

    @property
    def host(self) -> Host:
        return self._host

    def _take(self, host: Host) -> None:
        assert self.turn.locked(), "without the turn, an older reading could overwrite a newer one"
        rebooted = host.boot_id != self._host.boot_id  # what that resets is nobody's doing
        self.changes.note(self._host, host, expected=bool(self.locked_for) or rebooted)
        self._host = host

    def wall_time(self) -> float:
        """These seconds since the epoch never go back. They include any time that this machine was asleep."""
        if not self.host.simulated:  # a demo's clock can be hurried, or stand still
            self._epoch = max(self._epoch, time.time() - self.clock.now())
        return self._epoch + self.clock.now()

    def age_of(self, key: str) -> float:
        """The setting's value was read at most so many seconds ago."""
        return self.clock.now() - self._read_at.get(key, self.surveyed_at)

    @cached_property
    def monitor(self) -> "Monitor":
        from .monitor import Monitor

        return Monitor(self)

    @property
    def live(self) -> bool:
        """A recording and a capture are not live."""
        return not (self.recording or self.capture)

    @property
    def came_from(self) -> dict[str, int]:
        return {queue: stuck.cpu for queue, stuck in self.unmoved.items()}

    async def refresh(self, began: Callable[[], None] = lambda: None) -> None:
        """It can take seconds, so `began` may show that it is under way."""
        self.refreshes += 1
        try:
            began()
            async with self.turn:
                await self.survey()
        finally:
            self.refreshes -= 1

    async def survey(self) -> None:
        """The caller must hold `turn`."""
        if self.live:
            await self.transport.find_logins()
            self._take(await self.platform.survey(self.host))
            self.surveyed_at, self._read_at = self.clock.now(), {}
            await self.read_ledger()
            if self.host.container_names:  # one that is not read would pass for gone, and so for undone
                await self._recall(
                    [key for key in self._keys_of(self.standing()) if self.host.is_of_container(key)]
                )

    async def sample(self, ports: Sequence[str], keys: Iterable[str], depth: Depth) -> Counters:
        """Only the monitor calls this, and it holds `turn`."""
        sample = await self.platform.sample(self.host, ports, keys, depth)
        if sample.reshaped:
            await self.survey()
            sample = await self.platform.sample(self.host, ports, (), depth)
        changed = sample.host is not self.host
        self._take(sample.host)
        # Only then can another nictune's doings matter, so a quiet tick asks nothing more.
        if self.live and not self.locked_for and (changed or self.ledger.in_flux):
            await self.read_ledger()
        return sample.counters

    async def settle(self, step: Step) -> None:
        """The caller must hold `turn`."""
        self._take(await self.platform.settle(self.host, step))

    async def reread(self, keys: Iterable[str]) -> None:
        """The caller must hold `turn`."""
        self._take(await self.platform.reread(self.host, keys))

    async def keep_fresh(self, keys: Sequence[str]) -> None:
        """These settings are read again for somebody who is looking at them."""
        async with self.turn:
            before = self.host
            await self.reread(keys)
            self._read_at |= dict.fromkeys(keys, self.clock.now())
            if self.host is not before and not self.locked_for:
                await self.read_ledger()  # another nictune may have changed them

    async def read_site(self) -> Site:
        if not self.recording:
            async with self.turn:
                self.site = await self.platform.site(self.host)
        return self.site

    async def look_up(self, pattern: str) -> Sequence[str]:
        """The key patterns that are meant are returned. The caller must hold `turn`."""
        host, patterns = await self.platform.look_up(self.host, pattern)
        self._take(host)
        return patterns

    async def open_interfaces(self, names: Collection[str] | None = None) -> None:
        """The settings of these container interfaces are read from now on. None means all of them."""
        async with self.turn:
            self._take(await self.platform.open_interfaces(self.host, names))

    async def open_interface(self, name: str) -> None:
        """The user has chosen this container interface from a list, which may be outdated."""
        await self.open_interfaces([name])
        if self.live and name not in self.host.containers_read | self.host.own_names:
            raise InputError(f"{name} went away.")

    def forget(self, key: str) -> None:
        """A setting that was looked up is read and shown no more. The caller must hold `turn`."""
        self._take(replace(self.host, settings={k: s for k, s in self.host.settings.items() if k != key}))

    async def read_ledger(self) -> None:
        """The caller must hold `turn`."""
        ledger = self.transport.ledger
        self.ledger, self.record_problem = await ledger.read(), None
        source = f"The record of changes in {ledger.folder} on {self.host.name}"
        if self.ledger.unreadable:
            self.record_problem = CannotWrite(f"{source} can be read only by root.")
        try:
            self.record = HostRecord() if self.ledger.text is None else parse_record(self.ledger.text, source)
        except InputError as error:
            self.record, self.record_problem = HostRecord(), error
        if self.ledger.restored:
            await self.recall([entry for entry in self.history() if entry.guard in self.ledger.restored])

    async def recall(self, entries: Sequence[Entry]) -> None:
        """It reads the processes and sysctls that other sessions looked up. The caller must hold `turn`."""
        await self._recall(self._keys_of(entries))

    def _keys_of(self, entries: Sequence[Entry]) -> list[str]:
        wanted = (follow_containers(e.wanted, e.identities, self.host) for e in entries if not e.undone)
        return sorted({key for values in wanted for key in values})

    async def _recall(self, keys: Sequence[str]) -> None:
        if unread := {key.partition("/")[0] for key in keys if key not in self.host.settings}:
            self._take(await self.platform.open_interfaces(self.host, unread))  # in one go
        for key in keys:
            if key not in self.host.settings:
                await self.look_up(key)

    async def reconnect(self) -> None:
        """The caller must hold `turn`."""
        await self.transport.connect()
        await self.survey()

    async def elevate(self, password: str | None = None, asked_of: str = "") -> None:
        had_root = self.transport.access in (Access.ROOT, Access.SUDO)
        await self.transport.elevate(password, asked_of)
        if not had_root:
            await self.refresh()  # only root can read some settings

    @property
    def sudo_would_show_more(self) -> bool:
        return (
            self.host.veiled and self.transport.access is Access.SUDO_UNTRIED and not self.transport.read_only
        )

    def history(self) -> list[Entry]:
        """Our journal is merged with the host's record. Entries in force come oldest first."""
        if not self.live:
            return []
        entries = self.record.merged(self.journal.entries(), self.journal.undone, self.journal.remnants)
        return [replace(entry, undone=True) if self._has_lapsed(entry) else entry for entry in entries]

    def _has_lapsed(self, entry: Entry) -> bool:
        """The timer's own word is not enough: the values must be gone."""
        return (
            bool(entry.experiment)
            and entry.guard in self.ledger.restored
            and not entry.is_in_force(self.host)
        )

    def entries(self) -> list[Entry]:
        """An entry from before the last boot counts only if it has lasted."""
        boot_id = self.host.boot_id
        found = (e if e.boot_id == boot_id else e.after_reboot() for e in self.history())
        return [entry for entry in found if entry]

    def standing(self) -> list[Entry]:
        """The oldest comes first."""
        return [entry for entry in self.entries() if entry.standing]

    def unrest(self) -> str:
        """The text says why the host's settings may be ones that nobody means to keep."""
        if self.ledger.holder:
            return f"Another nictune is changing {self.host.name}: {self.ledger.holder}."
        if self.locked_for:
            return self._lost_values()
        if leftover := next((entry for entry in self.standing() if entry.experiment), None):
            return f"{leftover.left_behind()} `nictune undo --unfinished` takes it back."
        return ""

    def _lost_values(self) -> str:
        """Our own lease may have run out while we were suspended or cut off."""
        ours = [e for e in self.journal.entries() if e.id in self.begun and e.experiment and e.standing]
        tried = expected_values(ours, self.host)
        lost = [key for key, value in tried.items() if self.host.value(key) not in (value, None)]
        return f"What was to be measured is no longer in force: {listed(lost, 3)}." if lost else ""

    def caution(self) -> str:
        """Every command prints this first."""
        if self.recording and self.recording.caution:
            return self.recording.caution
        return self.unrest() or str(self.problem or self.journal.note)

    @property
    def problem(self) -> NictuneError | None:
        """If there is one, more may be in force than `standing` shows."""
        if self.live:
            self.journal.entries()
        return self.record_problem or self.journal.problem


def replay_session(snapshot: "Snapshot") -> Session:
    return Session(offline(snapshot.host.platform), snapshot.host, snapshot)


async def open_file(target: FileTarget, options: Options) -> Session:
    from nictune.app.files.snapshots import load_snapshot
    from nictune.backends.capture.formats import (
        is_capture,  # tarfile and the decompressors are slow to import
    )

    if not is_capture(target.path):
        return replay_session(load_snapshot(target.path))
    try:
        connection = await connect(target, options, DemoFiles())
        session = Session(connection, await connection.platform.survey())
        await session.monitor.totals()
    except MISREAD as error:
        raise InputError(f"{target.path} is damaged: {error}.", "Capture the host again.") from None
    return session


@asynccontextmanager
async def open_session(target: str | None, options: Options) -> AsyncIterator[Session]:
    parsed = parse_target(target)
    if isinstance(parsed, FileTarget):
        yield await open_file(parsed, options)
        return
    connection = await connect(parsed, options, DemoFiles())
    try:
        session = Session(connection, await connection.platform.survey())
        async with session.turn:
            await session.read_ledger()
        if session.sudo_would_show_more:
            with suppress(CannotWrite):  # a password is asked for only by those who can ask
                await session.elevate()
        yield session
    finally:
        await connection.transport.close()
