"""Requests as shell lines, and their output as answers.

What costs a host is processes, not files: one grep reads every file, and the rest is shell built-ins.
While a host is watched, a prober takes the place of that grep and of a tick's commands, if it can.
What costs the network is /proc/interrupts, megabytes of zeros on a large host, so that goes through gzip.
"""

import asyncio
import re
import secrets
import shlex
import zlib
from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter

from nictune.core.change.command import Run

from .probes import Ask, Probe, Prober, Shortcut, ShortcutFor, answer, probe_for
from .requests import Answers, Find, Read, Reply, Request, Resolve
from .shell import Shell, decode

QUERY_SECONDS = 60
BULKY = 64 * 1024  # a file of this size is worth a process to compress it
_PACK = "gzip -4"  # the quickest level that is good at long runs
_MOST_UNPACKED = 1 << 30


class Batches:
    """The host's gzip does the packing, as sshd may refuse to compress, and would spend more on it."""

    def __init__(self, prober: Prober, may_pack: bool) -> None:
        self.prober, self._may_pack = prober, may_pack
        self.shortcut_for: ShortcutFor = lambda query: None
        self.is_direct = False  # the last batch that had shortcuts needed the command of none
        self._probing = asyncio.Lock()
        self._bulky: set[Request] = set()

    async def ask(self, shell: Shell, requests: Sequence[Request], answers: Answers) -> None:
        looks = {request: probe for request in requests if (probe := probe_for(request))}
        shortcuts = {r: each for r in requests if isinstance(r, Run) and (each := self.shortcut_for(r))}
        # Only a tick is followed by more of its kind. A survey has patterns.
        is_tick = bool(shortcuts) and {probe.ask for probe in looks.values()} == {Ask.FILE}
        if (looks or shortcuts) and await self.prober.is_ready(worth_starting=is_tick):
            await self._ask_both(shell, requests, looks, shortcuts, answers)
        else:
            self.is_direct &= not shortcuts
            await self._ask_shell(shell, requests, answers)
        self._bulky.update(Read(path) for path, text in answers.files.items() if len(text) >= BULKY)

    async def _ask_both(
        self,
        shell: Shell,
        requests: Sequence[Request],
        looks: dict[Request, Probe],
        shortcuts: dict[Run, Shortcut],
        answers: Answers,
    ) -> None:
        async def probe() -> bool:
            async with self._probing:
                return await answer(self.prober, list(looks.values()), shortcuts, answers)

        if rest := [request for request in requests if request not in looks and request not in shortcuts]:
            has_worked, _ = await asyncio.gather(probe(), self._ask_shell(shell, rest, answers))
        else:
            has_worked = await probe()
        left = [query for query in shortcuts if query not in answers.replies]
        self.is_direct = not left if shortcuts else self.is_direct
        await self._ask_shell(shell, left if has_worked else [*looks, *left], answers)
        for query in left if has_worked else ():
            shortcuts[query].hear(answers.replies[query])

    async def _ask_shell(self, shell: Shell, requests: Sequence[Request], answers: Answers) -> None:
        if not requests:
            return
        commands = list(dict.fromkeys(request for request in requests if isinstance(request, Run)))
        looks = {kind: sh.format(words) for kind, sh in _LOOKS.items() if (words := _words(requests, kind))}
        lines = [*looks.values(), *(command.line for command in commands)]
        replies = None
        if self._may_pack and not self._bulky.isdisjoint(requests):
            replies = await _run_packed(shell, lines)
            self._may_pack = replies is not None  # every request only looks, so it can be asked again
        replies = replies or await shell.run(lines, QUERY_SECONDS)
        seen = {kind: reply.output for kind, reply in zip(looks, replies, strict=False)}
        answers.files |= _split_files(seen.get(Read, ""))
        answers.paths.update(filter(None, seen.get(Find, "").split("\n")))
        links = seen.get(Resolve, "").split("\n")
        answers.links |= dict(line.split("\t", 1) for line in links if "\t" in line)
        answers.replies |= dict(zip(commands, replies[len(looks) :], strict=True))


_LOOKS: dict[type[Read | Find | Resolve], str] = {
    Read: "grep -s '' /dev/null {}",
    Find: """for f in {}; do [ -e "$f" ] && printf '%s\\n' "$f"; done""",
    Resolve: """for f in {}; do cd -P "$f" 2>/dev/null && printf '%s\\t%s\\n' "$f" "$PWD"; done; cd /""",
}


def _words(requests: Sequence[Request], kind: type[Read | Find | Resolve]) -> str:
    patterns = dict.fromkeys(request.pattern for request in requests if isinstance(request, kind))
    return " ".join("*".join(part and shlex.quote(part) for part in p.split("*")) for p in patterns)


async def _run_packed(shell: Shell, lines: Sequence[str]) -> list[Reply] | None:
    """None means that the host has no working gzip."""
    token = secrets.token_hex(8)
    script = "".join(f"{{ {line}\n}}; printf '\\n%s %s\\n' {token} $?\n" for line in lines)
    ((_, packed),) = await shell.run_raw([f"{{ {script}}} 2>&1 | {_PACK} 2>/dev/null"], QUERY_SECONDS)
    unpacker = zlib.decompressobj(wbits=31)
    try:
        parts = re.split(rf"\n{token} ([0-9]+)\n", decode(unpacker.decompress(packed, _MOST_UNPACKED)))
    except zlib.error:
        return None
    replies = [Reply(int(status), output) for output, status in zip(parts[::2], parts[1::2], strict=False)]
    return replies if len(replies) == len(lines) else None


def _split_files(labelled: str) -> dict[str, str]:
    """grep puts `path:` before each line. No path that we read has a colon, as no NIC's name can."""
    lines = (line.partition(":") for line in labelled.split("\n") if ":" in line)
    return {path: "\n".join(text for _, _, text in group) for path, group in groupby(lines, itemgetter(0))}
