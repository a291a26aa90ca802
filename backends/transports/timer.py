"""The console's side of the commit-confirm timer in guard.sh."""

import shlex
from collections.abc import Awaitable, Callable
from importlib.resources import files

from nictune.core.change.command import Command
from nictune.core.display.text import printable
from nictune.core.errors import HostError

from .base import TimerState
from .requests import AsRoot, Reply

_START_SECONDS = 20
_NO_FOLDER = 73
# Once its tracer has ended, a child of such a shell can start no program.
_TRACED = shlex.quote(
    "the root shell is traced, as by sudo's log_subcmds or intercept, so no timer would outlive it."
    " Log in as root, or turn that off for nictune"
)


class ShellTimer:
    def __init__(
        self, as_root: AsRoot, folder: str, carry_out: Callable[[Command, str], Awaitable[Reply]]
    ) -> None:
        """`carry_out` runs the script around a command in the way that the command needs."""
        self._as_root, self._carry_out = as_root, carry_out
        self._folder, self.name = shlex.quote(folder), folder.rpartition("/")[2]

    async def arm(self, rescue: str, seconds: int) -> None:
        folder = self._folder
        timer = (files(__package__) / "guard.sh").read_text()
        start = f"/bin/sh {folder}/guard {folder} {seconds}"
        # logind may kill whatever a closed session leaves behind, but not a unit of its own.
        # systemd has --collect only from version 236.
        # BusyBox may lack nohup, and the timer ignores a hangup by itself.
        # Anybody may see whether it has fired, but only root can read its script.
        reply = await self._as_root(f"""(
            umask 066 && mkdir {folder} || exit {_NO_FOLDER}
            cd {folder} || exit
            printf %s {shlex.quote(rescue)} > rescue && printf %s {shlex.quote(timer)} > guard || exit
            printf '' > beat && printf '' > new || exit
            [ -d /run/systemd/system ] && {{ systemd-run --quiet --collect {start} ||
                systemd-run --quiet {start}; }} 2>/dev/null || {{
                grep -qs '^TracerPid:[^0-9]*[1-9]' /proc/$$/status && {{ printf %s {_TRACED}; exit 1; }}
                $(command -v nohup >/dev/null && echo nohup) {start} </dev/null >/dev/null 2>&1 & }}
            n=0; until [ -e pending ] || [ $n -ge {_START_SECONDS} ]; do sleep 1; n=$((n + 1)); done
            [ -e pending ] )""")
        if not reply.ok:
            if reply.status != _NO_FOLDER:  # one that was already there may hold a running timer
                await self.discard()
            said = printable(reply.output).strip() or "it did not start"
            raise HostError(f"The rollback timer could not be armed: {said}.", "Nothing was changed.")

    async def rewrite(self, rescue: str) -> None:
        draft = f"{self._folder}/next"
        writing = f"umask 077; printf %s {shlex.quote(rescue)} > {draft} && mv {draft} {self._folder}/rescue"
        if not (reply := await self._as_root(self._while_held_back(writing))).ok:
            raise HostError(f"The timer on the host is not ready: {printable(reply.output).strip()}.")

    async def change(self, command: Command) -> Reply:
        return await self._carry_out(command, self._while_held_back(command.line))

    def _while_held_back(self, line: str) -> str:
        folder = self._folder
        return f"""(
            mv {folder}/pending {folder}/applying 2>/dev/null ||
                {{ printf 'not run: the rollback timer has fired'; exit 1; }}
            printf x >> {folder}/beat
            {line}
            status=$?
            printf x >> {folder}/beat
            mv {folder}/applying {folder}/pending 2>/dev/null || printf '' > {folder}/step-ended
            exit $status )"""

    async def state(self) -> TimerState:
        # In the order in which the token moves, so that a rename during the loop cannot hide it.
        names = "pending applying pending expired confirmed undoing undone undo-failed"
        reply = await self._as_root(f"for s in {names}; do [ -e {self._folder}/$s ] && printf '%s ' $s; done")
        found = reply.output.replace("applying", "pending").replace("expired", "undoing").split()
        return TimerState(found[-1]) if found else TimerState.GONE

    async def confirm(self) -> TimerState:
        await self._as_root(f"mv {self._folder}/pending {self._folder}/confirmed")
        return await self.state()

    async def expire(self) -> None:
        await self._as_root(f"mv {self._folder}/pending {self._folder}/expired")

    async def discard(self) -> None:
        await self._as_root(f"rm -rf {self._folder}")
