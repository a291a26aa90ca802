"""The CPU time that our processes have used on a Linux host, by the kernel's own account."""

import re
from collections.abc import Awaitable, Callable, Sequence

from .requests import Answers, Read, Request

Ask = Callable[[Sequence[Request]], Awaitable[Answers]]

WHO = "echo $$ $PPID"
_USER_HZ = 100
# The four numbers are its own user and system time, and those of its children that have ended.
_STAT = re.compile(r"[0-9]+ \((.*)\) \S(?: -?[0-9]+){10}((?: [0-9]{1,20}){4}) ", re.DOTALL)
_OWN_SERVERS = ("sshd", "dropbear")  # each has a process for each login; any other also works for others


class Spending:
    """Once it is `due`, the next batch takes an account along."""

    def __init__(self) -> None:
        self.due = False
        self._seconds: float | None = None
        self.forget()

    def forget(self) -> None:
        self._shells: list[int] = []
        self._server: int | None = None
        self._ticks: dict[int, int] = {}  # by pid, as last read

    def add_shell(self, who: str) -> None:
        """`who` is what the shell has answered to WHO. The first one's parent serves our login."""
        if found := re.fullmatch(r"([0-9]{1,10}) ([0-9]{1,10})\n?", who):
            self._shells.append(int(found[1]))
            self._server = self._server or int(found[2])

    def take(self) -> float | None:
        """The seconds between the last two accounts are given once."""
        seconds, self._seconds = self._seconds, None
        return seconds

    async def along_with(self, ask: Ask, requests: Sequence[Request], prober: int | None) -> Answers:
        self.due = False
        paths = {pid: f"/proc/{pid}/stat" for pid in (*self._shells, self._server, prober) if pid}
        answers = await ask([*requests, *map(Read, paths.values())])
        stats = {
            pid: stat for pid, path in paths.items() if (stat := _STAT.match(answers.files.get(path, "")))
        }
        ticks = {
            pid: sum(map(int, stat[2].split()))
            for pid, stat in stats.items()
            if pid in (*self._shells, prober) or stat[1].startswith(_OWN_SERVERS)
        }
        before, self._ticks = self._ticks, ticks
        self._shells = [pid for pid in self._shells if pid in ticks or pid not in paths]
        if before and before.keys() == ticks.keys():  # the time of one that has ended goes to its parent
            self._seconds = (sum(ticks.values()) - sum(before.values())) / _USER_HZ
        return answers
