"""A demo host's record of changes, its lock and its timers.

No process runs on a demo host, so a timer that is due fires when somebody next looks. It does not run its
script, but puts back the settings from the moment at which it was given that script.
"""

import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Literal

import msgspec
from msgspec import Struct

from nictune.backends.transports.base import Busy, Ledger, LedgerPage, TimerState
from nictune.backends.transports.requests import Reply
from nictune.core.change.command import Command
from nictune.core.errors import NictuneError

from .store import DemoStore

_PART = "run"


class _SavedTimer(Struct):
    seconds: int
    beat: float = 0.0  # by the wall clock, which all processes share
    settings: bytes | None = None
    state: TimerState = TimerState.PENDING

    def is_due(self) -> bool:
        return self.state is TimerState.PENDING and time.time() > self.beat + self.seconds


class _Folder(Struct):
    version: Literal[1] = 1
    record: str | None = None
    holder: str = ""
    timers: dict[str, _SavedTimer] = {}


class SimLedger(Ledger):
    """No timer fires while the lock is held, so none needs to be fed."""

    def __init__(self, name: str, store: DemoStore) -> None:
        self._name, self._store = name, store
        self._held: ExitStack | None = None

    def load(self) -> _Folder:
        try:
            return msgspec.json.decode(self._store.load(self._name, _PART) or b"{}", type=_Folder)
        except (msgspec.DecodeError, UnicodeDecodeError):
            return _Folder()

    @contextmanager
    def edited(self) -> Iterator[_Folder]:
        yield (folder := self.load())
        self._store.save(self._name, msgspec.json.encode(folder), _PART)

    def fire_due_timers(self) -> None:
        with ExitStack() as held:
            any_due = any(timer.is_due() for timer in self.load().timers.values())
            if any_due and self._store.lock(self._name, held, 0):
                with self.edited() as folder:
                    for timer in filter(_SavedTimer.is_due, folder.timers.values()):
                        self.fire(timer)

    def fire(self, timer: _SavedTimer) -> None:
        if timer.settings and _boot_id(timer.settings) == _boot_id(self.settings()):
            self._store.save(self._name, timer.settings)
        timer.state = TimerState.UNDONE

    def settings(self) -> bytes | None:
        return self._store.load(self._name)

    async def read(self) -> LedgerPage:
        self.fire_due_timers()
        folder = self.load()
        with ExitStack() as held:
            is_held = folder.holder and not self._held and not self._store.lock(self._name, held, 0)
        restored = tuple(name for name, timer in folder.timers.items() if timer.state is TimerState.UNDONE)
        holder = folder.holder if is_held else ""
        return LedgerPage(folder.record, holder=holder, timers=tuple(folder.timers), restored=restored)

    async def lock(self, holder: str) -> None:
        self.fire_due_timers()
        held = ExitStack()
        if not self._store.lock(self._name, held, 0.25):  # a reader holds it for far less
            raise Busy(self.load().holder)
        self._held = held
        with self.edited() as folder:
            folder.holder = holder

    async def write(self, text: str | None, private: bool) -> None:
        with self.edited() as folder:
            folder.record = text

    async def unlock(self) -> None:
        held, self._held = self._held, None
        if held:
            with held, suppress(NictuneError), self.edited() as folder:  # the release must not fail
                folder.holder = ""


def _boot_id(settings: bytes | None) -> str:
    """A reboot ends every timer."""

    class Booted(Struct):
        boot_id: str = ""

    try:
        return msgspec.json.decode(settings or b"", type=Booted).boot_id
    except (msgspec.DecodeError, UnicodeDecodeError):
        return ""


class SimTimer:
    def __init__(self, name: str, ledger: SimLedger, change: Callable[[Command], Awaitable[Reply]]) -> None:
        self.name, self._ledger, self._change = name, ledger, change

    async def change(self, command: Command) -> Reply:
        return await self._change(command)

    async def arm(self, rescue: str, seconds: int) -> None:
        with self._ledger.edited() as folder:
            folder.timers[self.name] = _SavedTimer(seconds)
        await self.rewrite(rescue)

    async def rewrite(self, rescue: str) -> None:
        with self._ledger.edited() as folder:
            timer = folder.timers[self.name]
            timer.beat, timer.settings = time.time(), self._ledger.settings() if rescue else None

    async def state(self) -> TimerState:
        timer = self._ledger.load().timers.get(self.name)
        return timer.state if timer else TimerState.GONE

    async def confirm(self) -> TimerState:
        if await self.state() is TimerState.PENDING:
            with self._ledger.edited() as folder:
                folder.timers[self.name].state = TimerState.CONFIRMED
        return await self.state()

    async def expire(self) -> None:
        with self._ledger.edited() as folder:
            self._ledger.fire(folder.timers[self.name])

    async def discard(self) -> None:
        with self._ledger.edited() as folder:
            folder.timers.pop(self.name, None)
