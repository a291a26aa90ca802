"""nictune's own folder on a host: the record of what is in force, the lock, and the timers.

Whoever wants the lock puts down a file of its own and then looks for another's, so two can never both win.
A file whose root shell has ended, or whose heartbeat has stopped, is removed. Every change checks for its
holder's file first, so a holder that comes back after that can do no harm.
"""

import asyncio
import secrets
import shlex
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from nictune.core.change.command import Run
from nictune.core.display.text import printable
from nictune.core.errors import NictuneError

from .base import Busy, Ledger, LedgerPage, LedgerUnwritable
from .requests import Answers, AsRoot, Find, Reply, Request

HEARTBEAT_SECONDS = 3.0
SILENCE_SECONDS = 45  # longer than a lease, so the host has restored itself before the next one comes
_PATIENCE_SECONDS = 3  # for a killed holder's shell to end, or for a rival that came at the same instant
_RECORD, _LOCK, _TIMER = "changes.json", "lock.", "guard-"
_HELD = 75

# A lock file holds its root shell's pid and its last heartbeat, and then a line on who it is.
_STAMP = """printf '%10s %12s\\n' $$ "$(date +%s)" """
_IS_HELD = f"""is_held() {{
    {{ read -r pid beat && read -r who; }} 2>/dev/null < "$1" && [ -d "/proc/$pid" ] || return
    age=$(($(date +%s) - beat))
    [ "${{age#-}}" -le {SILENCE_SECONDS} ]
}}"""


class ShellLedger(Ledger):
    def __init__(
        self, ask: Callable[[Sequence[Request]], Awaitable[Answers]], as_root: AsRoot, folder: str
    ) -> None:
        self._ask, self._as_root, self.folder = ask, as_root, folder
        self._ours = ""  # the path of our lock file, while we hold the lock
        self._heartbeat: asyncio.Task[None] | None = None
        self._fed: set[str] = set()

    def _path(self, name: str) -> str:
        return shlex.quote(f"{self.folder}/{name}")

    async def read(self) -> LedgerPage:
        paths = (await self._ask([Find(f"{self.folder}/*"), Find(f"{self.folder}/{_TIMER}*/undone")])).paths
        names = sorted(path.removeprefix(f"{self.folder}/") for path in paths if path != self._ours)
        # While our own file stands, any other is that of a rival who asks for the lock and will be refused.
        others = () if self._ours in paths else names
        locks = [f"{self.folder}/{name}" for name in others if name.startswith(_LOCK)]
        record = Run(("cat", f"{self.folder}/{_RECORD}"), root=True)
        script = f'{_IS_HELD}\nfor file; do is_held "$file" && printf %s "$who" && break; done; :'
        holder = Run(("sh", "-c", script, "sh", *locks), root=True)
        queries = [query for query, due in ((record, _RECORD in names), (holder, locks)) if due]
        answers = await self._ask(queries) if queries else Answers()
        unread = record in answers.replies and not answers.replies[record].ok
        return LedgerPage(
            text=answers.output(record) if record in answers.replies and not unread else None,
            unreadable=unread and bool((await self._ask([Find(record.argv[1])])).paths),
            holder=printable(answers.output(holder)),
            timers=tuple(name for name in names if name.startswith(_TIMER) and "/" not in name),
            restored=tuple(name.removesuffix("/undone") for name in names if name.endswith("/undone")),
        )

    async def lock(self, holder: str) -> None:
        loop, name = asyncio.get_running_loop(), _LOCK + secrets.token_hex(6)
        deadline = loop.time() + _PATIENCE_SECONDS
        while not (reply := await self._as_root(self._locking(name, holder))).ok:
            if loop.time() > deadline:
                raise Busy(reply.output) if reply.status == _HELD else self._unwritable(reply)
            await asyncio.sleep(0.1 + secrets.randbelow(300) / 1000)
        self._ours, self._heartbeat = f"{self.folder}/{name}", asyncio.create_task(self._beat())

    def _locking(self, name: str, holder: str) -> str:
        return f"""(
            umask 022; mkdir -p {shlex.quote(self.folder)} && cd {shlex.quote(self.folder)} || exit
            {{ {_STAMP} && printf '%s\\n' {shlex.quote(printable(holder))}; }} > .{name} &&
                mv .{name} {name} || {{ rm -f .{name}; exit 1; }}
            {_IS_HELD}
            for file in {_LOCK}*; do
                [ "$file" = {name} ] && continue
                is_held "$file" && {{ rm -f {name}; printf %s "$who"; exit {_HELD}; }}
                rm -f "$file"
            done; : )"""

    def _unwritable(self, reply: Reply) -> LedgerUnwritable:
        return LedgerUnwritable(self.folder, printable(reply.output).strip().rpartition(": ")[2])

    def fenced(self, script: str) -> str:
        """The script will run only while the lock is still ours."""
        if not self._ours:
            return script
        refusal = "printf 'not run: another nictune has taken over the lock'; false"
        return f"if [ -e {shlex.quote(self._ours)} ]; then\n{script}\nelse {refusal}; fi"

    def feed(self, timer: str) -> None:
        self._fed.add(timer)

    async def _beat(self) -> None:
        while True:
            await asyncio.sleep(HEARTBEAT_SECONDS)
            beats = "".join(f"printf x >> {self._path(timer)}/beat; " for timer in self._fed)
            with suppress(NictuneError):  # a missed beat is itself the signal
                # The stamp has one width and is written in place, so a reader never finds the file empty.
                await self._as_root(self.fenced(f"( {beats}{_STAMP} 1<> {shlex.quote(self._ours)} )"))

    async def write(self, text: str | None, private: bool) -> None:
        record, draft = self._path(_RECORD), self._path(f".{_RECORD}")
        writing = f"""(
            umask {"077" if private else "022"}; rm -f {draft}
            printf %s {shlex.quote(text or "")} > {draft} && mv {draft} {record} ||
                {{ rm -f {draft}; exit 1; }} )"""
        if not (reply := await self._as_root(self.fenced(writing if text else f"rm -f {record}"))).ok:
            raise self._unwritable(reply)

    async def unlock(self) -> None:
        if self._heartbeat:
            self._heartbeat.cancel()
        ours, self._ours, self._heartbeat, self._fed = self._ours, "", None, set()
        if ours:
            with suppress(NictuneError):  # a lock that we cannot give back lapses
                await self._as_root(f"rm -f {shlex.quote(ours)}; rmdir {shlex.quote(self.folder)}")
