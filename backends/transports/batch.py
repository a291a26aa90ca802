"""Requests as shell lines, and their output as answers.

What costs a host is processes, not files: one grep reads every file, and the rest is shell built-ins.
What costs the network is /proc/interrupts, megabytes of zeros on a large host, so that goes through gzip.
"""

import re
import secrets
import shlex
import zlib
from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter

from ...core.plan import Run
from .requests import Answers, Find, Read, Reply, Request, Resolve
from .shell import Shell, decode

QUERY_SECONDS = 60
BULKY = 64 * 1024  # a file of this size is worth a process to compress it
_PACK = "gzip -4"  # the quickest level that is good at long runs
_MOST_UNPACKED = 1 << 30


class Batches:
    """The host's gzip does the packing, as sshd may refuse to compress, and would spend more on it."""

    def __init__(self, may_pack: bool) -> None:
        self._may_pack = may_pack
        self._bulky: set[Request] = set()

    async def ask(self, shell: Shell, requests: Sequence[Request], answers: Answers) -> None:
        commands = list(dict.fromkeys(request for request in requests if isinstance(request, Run)))
        looks = _looks(requests)
        lines = [*looks.values(), *(command.line for command in commands)]
        replies = None
        if self._may_pack and not self._bulky.isdisjoint(requests):
            replies = await _run_packed(shell, lines)
            self._may_pack = replies is not None  # every request only looks, so it can be asked again
        replies = replies or await shell.run(lines, QUERY_SECONDS)
        seen = {kind: reply.output for kind, reply in zip(looks, replies, strict=False)}
        files = _split_files(seen.get(Read, ""))
        self._bulky.update(Read(path) for path, text in files.items() if len(text) >= BULKY)
        answers.files |= files
        answers.paths.update(filter(None, seen.get(Find, "").split("\n")))
        answers.links |= dict(
            line.split("\t", 1) for line in seen.get(Resolve, "").split("\n") if "\t" in line
        )
        answers.replies |= dict(zip(commands, replies[len(looks) :], strict=True))


_LOOKS: dict[type[Read | Find | Resolve], str] = {
    Read: "grep -s '' /dev/null {}",
    Find: """for f in {}; do [ -e "$f" ] && printf '%s\\n' "$f"; done""",
    Resolve: """for f in {}; do cd -P "$f" 2>/dev/null && printf '%s\\t%s\\n' "$f" "$PWD"; done; cd /""",
}


def _looks(requests: Sequence[Request]) -> dict[type, str]:
    """One line for each kind of request that there is."""
    return {kind: line.format(words) for kind, line in _LOOKS.items() if (words := _words(requests, kind))}


def _words(requests: Sequence[Request], kind: type[Read | Find | Resolve]) -> str:
    patterns = dict.fromkeys(request.pattern for request in requests if isinstance(request, kind))
    return " ".join("*".join(part and shlex.quote(part) for part in p.split("*")) for p in patterns)


async def _run_packed(shell: Shell, lines: Sequence[str]) -> list[Reply] | None:
    """None if the host has no gzip that works."""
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
