"""Requests as shell lines, and their output as answers.

What costs a host is processes, not files: one grep reads every file, and the rest is shell built-ins.
While a host is watched, a resident reader takes the place of that grep if it can.
What costs the network is /proc/interrupts, megabytes of zeros on a large host, so that goes through gzip.
"""

import asyncio
import re
import secrets
import shlex
import zlib
from collections.abc import Awaitable, Callable, Sequence
from itertools import groupby
from operator import itemgetter

from nictune.core.change.command import Run

from .reader import Reader
from .requests import Answers, Find, Read, Reply, Request, Resolve
from .shell import Shell, decode

QUERY_SECONDS = 60
BULKY = 64 * 1024  # a file of this size is worth a process to compress it
_PACK = "gzip -4"  # the quickest level that is good at long runs
_MOST_UNPACKED = 1 << 30


class Batches:
    """The host's gzip does the packing, as sshd may refuse to compress, and would spend more on it."""

    def __init__(self, open_shell: Callable[[], Awaitable[Shell]] | None = None) -> None:
        """`open_shell` is for a remote host, where neither bytes nor processes are to be wasted."""
        self._may_pack = open_shell is not None
        self._reader = Reader(open_shell) if open_shell else None
        self._bulky: set[Request] = set()

    async def ask(self, shell: Shell, requests: Sequence[Request], answers: Answers) -> None:
        paths = _plain_paths(requests) if self._bulky.isdisjoint(requests) else []
        if paths and self._reader and self._reader.is_due():
            rest = [request for request in requests if not isinstance(request, Read)]
            files, _ = await asyncio.gather(self._reader.read(paths), self._ask_shell(shell, rest, answers))
            answers.files |= files or {}
            requests = list(map(Read, paths)) if files is None else []
        await self._ask_shell(shell, requests, answers)
        self._bulky.update(Read(path) for path, text in answers.files.items() if len(text) >= BULKY)

    async def close(self) -> None:
        if self._reader:
            await self._reader.close()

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
    # Thousands of interfaces are more than one command can take, and the shell then gives 126 or more.
    Read: "set -- {}; grep -s '' /dev/null \"$@\" 2>/dev/null || [ $? -lt 126 ] ||"
    """ printf '%s\\0' "$@" | xargs -0 grep -s '' /dev/null; set --""",
    Find: """for f in {}; do [ -e "$f" ] && printf '%s\\n' "$f"; done""",
    Resolve: """for f in {}; do cd -P "$f" 2>/dev/null && printf '%s\\t%s\\n' "$f" "$PWD"; done; cd /""",
}


def _plain_paths(requests: Sequence[Request]) -> list[str]:
    """The list is empty if a pattern needs the shell."""
    paths = list(dict.fromkeys(request.pattern for request in requests if isinstance(request, Read)))
    return paths if all(p.startswith("/") and "*" not in p and "\n" not in p for p in paths) else []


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
