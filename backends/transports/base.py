"""The seam between a platform and a host."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import Protocol

from ...core.errors import CannotWrite
from ...core.plan import Command, Run
from .requests import Answers, Reply, Request


class Access(StrEnum):
    ROOT = "root"
    SUDO = "sudo"  # a root shell is open
    SUDO_UNTRIED = "sudo untried"  # looking needs no root, so sudo waits for the first change
    NONE = "none"


class GuardState(StrEnum):
    PENDING = "pending"
    CONFIRMED = "confirmed"
    UNDOING = "undoing"
    UNDONE = "undone"
    UNDO_FAILED = "undo-failed"
    GONE = "gone"


class Guard(Protocol):
    """A timer on the host that runs a rescue script unless it is confirmed."""

    async def arm(self, rescue: str, seconds: int) -> None: ...

    async def change(self, command: Command) -> Reply:
        """Run a command and restart the timer. Nothing runs once the timer has fired."""

    async def state(self) -> GuardState: ...

    async def confirm(self) -> GuardState:
        """Stop the timer if it has not fired. Safe to repeat."""

    async def discard(self) -> None: ...


class Stream(Protocol):
    """A script on a channel of its own. Its processes end with it, and it ends when we fall silent."""

    @property
    def lines(self) -> Sequence[str]: ...

    @property
    def ended(self) -> bool: ...

    def divert(self, listener: Callable[[str], None]) -> None:
        """Hand over each line as it comes, instead of keeping it."""

    def run(self, line: str) -> None:
        """Run one more line of sh beside the script, in its folder."""

    async def close(self) -> None: ...


class Transport(ABC):
    """Read-only mode is enforced here, so that no screen or workflow can get around it."""

    user = ""
    ssh_addresses: tuple[str, str] | None = None  # ours and the host's, as the host sees them
    remote = False
    simulated = False
    partial = False  # a capture by another tool: what it lacks may well be on the host
    root_folder = "/run"  # where only root can create names: for the timer and detached jobs
    has_jobs = False  # whether the platform ever detaches a command

    def __init__(self, read_only: bool) -> None:
        self.read_only = read_only
        self.access = Access.NONE
        self._refusal = ""

    @property
    def refusal(self) -> str:
        """Why this session cannot write; empty if it can, or may yet."""
        if self.read_only:
            return "started with --read-only"
        return self._refusal if self.access is Access.NONE else ""

    def require_writable(self) -> None:
        if self.read_only:
            raise CannotWrite("This session is read-only.", "Start nictune without --read-only.")

    def require_root(self) -> None:
        self.require_writable()
        if self.access not in (Access.ROOT, Access.SUDO):
            reason = self._refusal or "sudo has not been started"
            raise CannotWrite(f"Cannot write: {reason}.", "Connect as root, or as a user with full sudo.")

    async def elevate(self, password: str | None = None) -> None:
        """Get ready to write, or raise PasswordNeeded or CannotWrite. A password is tried once."""
        self.require_root()

    async def change(self, command: Command) -> Reply:
        self.require_root()
        return await self._change(command)

    async def finish_job(self) -> None:  # noqa: B027 (most transports have nothing to wait for)
        """Wait for a detached command that is still running, whichever session began it."""

    async def follow(self, query: Run, wait: bool) -> Sequence[Reply]:
        """Keep asking a query that takes its time, beside all else. Returns what came since the last call.

        If nothing did, the latest reply stands. With `wait`, there is at least one.
        """
        reply = (await self.ask([query])).replies.get(query)
        return [reply] if reply else []

    def guard(self, name: str) -> Guard:
        raise CannotWrite("This kind of host cannot run a timer.")

    async def stream(self, script: str, most_seconds: int) -> Stream:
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
    """One that only answers: it has no connection of its own, and its `require_writable` always refuses."""

    async def _change(self, command: Command) -> Reply:
        raise AssertionError("require_writable has refused already")

    async def connect(self) -> None:
        pass

    async def close(self) -> None:
        pass
