"""The seam between a platform and a host."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, Protocol

from msgspec import Struct

from nictune.core.change.command import Command, Run
from nictune.core.display.text import printable
from nictune.core.errors import CannotWrite, HostError, NictuneError

from .requests import Answers, Reply, Request
from .stream import Stream

if TYPE_CHECKING:
    from .probes import ShortcutFor
    from .spending import Spending

MOST_LOGINS = 8  # whose routes are looked up, and whose peers are probed


class Login(Struct, frozen=True):
    """Both ends are as the host sees them."""

    peer: str
    address: str


def parse_login(ssh_connection: str) -> Login | None:
    ends = ssh_connection.split()
    return Login(ends[0], ends[2]) if len(ends) == 4 else None


class Access(StrEnum):
    ROOT = "root"
    SUDO = "sudo"  # a root shell is open
    SUDO_UNTRIED = "sudo untried"  # looking needs no root, so sudo waits for the first change
    NONE = "none"


class TimerState(StrEnum):
    PENDING = "pending"
    CONFIRMED = "confirmed"
    UNDOING = "undoing"
    UNDONE = "undone"
    UNDO_FAILED = "undo-failed"
    GONE = "gone"


class RollbackTimer(Protocol):
    """The timer runs a rescue script on the host unless it is confirmed."""

    name: str

    async def arm(self, rescue: str, seconds: int) -> None: ...

    async def rewrite(self, rescue: str) -> None:
        """Give a running timer another script, or raise if it has fired."""

    async def change(self, command: Command) -> Reply:
        """Run a command and restart the timer. Nothing runs once the timer has fired."""

    async def state(self) -> TimerState: ...

    async def confirm(self) -> TimerState:
        """Stop the timer if it has not fired. It is safe to repeat."""

    async def expire(self) -> None:
        """Make the timer fire now. No confirmation can come after this."""

    async def discard(self) -> None: ...


class Busy(NictuneError):
    def __init__(self, holder: str) -> None:
        super().__init__(
            f"Another nictune is changing this host: {printable(holder) or 'it has just begun'}.",
            "Try again when it is done. If it has lost its connection, its lock lapses within a minute.",
        )


class LedgerUnwritable(HostError):
    def __init__(self, folder: str, reason: str) -> None:
        cause = f"Cannot keep the lock and the record of changes in {folder} on the host: {reason}."
        super().__init__(cause, "No change is made without them.")


class LedgerPage(Struct, frozen=True):
    text: str | None = None  # of the record of changes, if there is one
    unreadable: bool = False
    holder: str = ""  # who else holds the lock
    timers: tuple[str, ...] = ()
    restored: tuple[str, ...] = ()  # the timers that have fired, and whose scripts went well

    @property
    def in_flux(self) -> bool:
        """Another nictune, or a timer that one has left, may change the host at any moment."""
        return bool(self.holder) or len(self.timers) > len(self.restored)


class Ledger:
    """Every account and machine can see what nictune keeps on a host. Reading it writes nothing.

    This one is for a host that cannot be changed, and so is always empty.
    """

    folder = "/run/nictune"

    async def read(self) -> LedgerPage:
        return LedgerPage()

    async def lock(self, holder: str) -> None:
        """A held lock raises Busy. Ours lasts until `unlock`, or until we die or fall silent."""
        raise CannotWrite("This kind of host cannot be locked.")

    def feed(self, timer: str) -> None:
        """Keep a timer from firing for as long as we hold the lock and are heard."""

    async def write(self, text: str | None, private: bool) -> None:
        raise CannotWrite("This kind of host keeps no record of changes.")

    async def unlock(self) -> None:
        pass


class Transport(ABC):
    """Read-only mode is enforced here, so that no screen or workflow can get around it."""

    user = ""
    logins: tuple[Login, ...] = ()  # that a change must not cut: ours or, on the host itself, everybody's
    remote = False
    simulated = False
    recorded = False  # a capture: no query reaches a host
    partial = False  # a capture by another tool: what it lacks may well be on the host
    spending: "Spending | None" = None  # only a real Linux host has an account of it
    gaps: tuple[str, ...] = ()  # sentences on what such a capture leaves unknown

    def __init__(self, read_only: bool) -> None:
        self.read_only = read_only
        self.access = Access.NONE
        self._refusal = self._sudo_account = ""
        self._root_folder, self._has_jobs = "/run", False

    def adapt(self, root_folder: str, has_jobs: bool) -> None:
        """Once the platform is known, it says where the ledger and any detached jobs are kept."""
        self._root_folder, self._has_jobs = root_folder, has_jobs

    def take_shortcuts(self, shortcut_for: "ShortcutFor") -> None:  # noqa: B027 (it takes a real kernel)
        """Linux says which of its queries the kernel can answer without a process."""

    @property
    def is_direct(self) -> bool:
        """Those shortcuts work, so their queries cost the host next to nothing."""
        return False

    @property
    def refusal(self) -> str:
        """The reason is empty if this session can write, or may yet."""
        if self.read_only:
            return "started with --read-only"
        return self._refusal if self.access is Access.NONE else ""

    @property
    def sudo_account(self) -> str:
        """sudo wants this account's password, as far as we know."""
        return self._sudo_account or self.user

    @property
    def can_be_cut(self) -> bool:
        """A change can lock out whoever is making it."""
        return self.remote or bool(self.logins)

    async def find_logins(self) -> None:  # noqa: B027 (only those on this machine come and go)
        pass

    def require_writable(self) -> None:
        if self.read_only:
            raise CannotWrite("This session is read-only.", "Start nictune without --read-only.")

    def require_root(self) -> None:
        self.require_writable()
        if self.access not in (Access.ROOT, Access.SUDO):
            reason = self._refusal or "sudo has not been started"
            raise CannotWrite(f"Cannot write: {reason}.", "Connect as root, or as a user with full sudo.")

    async def elevate(self, password: str | None = None, asked_of: str = "") -> None:
        """Get ready to write, or raise PasswordNeeded or CannotWrite. A password is tried once.

        If the user was asked for that of one account and sudo wants another's, the user is asked again.
        """
        self.require_root()

    async def change(self, command: Command) -> Reply:
        self.require_root()
        return await self._change(command)

    async def finish_job(self) -> None:  # noqa: B027 (most transports have nothing to wait for)
        """Wait for a detached command that is still running, whichever session began it."""

    async def ask_aside(self, query: Run, seconds: float) -> Reply | None:
        """A query that can take minutes holds up no other. None means that it is still running."""
        return (await self.ask([query])).replies.get(query) or Reply(1, "")

    async def follow(self, query: Run, wait: bool) -> Sequence[Reply]:
        """Keep asking a slow query in the background, and return what came since the last call.

        If nothing did, the latest reply stands. With `wait`, there is at least one.
        """
        reply = (await self.ask([query])).replies.get(query)
        return [reply] if reply else []

    @property
    def ledger(self) -> Ledger:
        return Ledger()

    def guard(self, name: str) -> RollbackTimer:
        raise CannotWrite("This kind of host cannot run a timer.")

    async def stream(self, script: str, most_seconds: int, listener: Callable[[str], None]) -> Stream:
        """Run a script on a channel of its own, and give the listener each line that it prints."""
        raise CannotWrite("This kind of host cannot run programs.")

    @abstractmethod
    async def ask(self, requests: Sequence[Request]) -> Answers: ...

    @abstractmethod
    async def _change(self, command: Command) -> Reply: ...

    @abstractmethod
    async def connect(self) -> None:
        """Connect, or connect anew after a loss."""

    @abstractmethod
    async def close(self) -> None: ...


class Passive(Transport):
    """It only answers: it has no connection of its own, and its `require_writable` always refuses."""

    async def _change(self, command: Command) -> Reply:
        raise AssertionError("require_writable has refused already")

    async def connect(self) -> None:
        pass

    async def close(self) -> None:
        pass
