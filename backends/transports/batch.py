"""Requests as shell lines, and their output as answers.

What costs a host is processes, not files: one grep reads every file, and the rest is shell built-ins.
"""

import shlex
from collections import defaultdict
from collections.abc import Sequence

from ...core.plan import Run
from .requests import Answers, Find, Read, Request, Resolve
from .shell import Shell

QUERY_SECONDS = 60


def _words(requests: Sequence[Request], kind: type[Read | Find | Resolve]) -> str:
    patterns = dict.fromkeys(request.pattern for request in requests if isinstance(request, kind))
    return " ".join("*".join(part and shlex.quote(part) for part in p.split("*")) for p in patterns)


class Batches:
    def __init__(self, may_pack: bool) -> None:
        self._may_pack = may_pack

    async def ask(self, shell: Shell, requests: Sequence[Request], answers: Answers) -> None:
        await ask_shell(shell, requests, answers)


async def ask_shell(shell: Shell, requests: Sequence[Request], answers: Answers) -> None:
    reads, finds, resolves = (_words(requests, kind) for kind in (Read, Find, Resolve))
    commands = list(dict.fromkeys(request for request in requests if isinstance(request, Run)))
    lines = [
        f"grep -s '' /dev/null {reads}" if reads else ":",
        f"""for f in {finds}; do [ -e "$f" ] && printf '%s\\n' "$f"; done""" if finds else ":",
        f"""for f in {resolves}; do cd -P "$f" 2>/dev/null && printf '%s\\t%s\\n' "$f" "$PWD"; done; cd /"""
        if resolves
        else ":",
        *(command.line for command in commands),
    ]
    files, paths, links, *replies = await shell.run(lines, QUERY_SECONDS)
    answers.files |= _split_files(files.output)
    answers.paths.update(filter(None, paths.output.split("\n")))
    answers.links |= dict(line.split("\t", 1) for line in links.output.split("\n") if "\t" in line)
    answers.replies |= dict(zip(commands, replies, strict=True))


def _split_files(labelled: str) -> dict[str, str]:
    """grep puts `path:` before each line. No path that we read has a colon, as no NIC's name can."""
    lines: dict[str, list[str]] = defaultdict(list)
    for line in labelled.split("\n"):
        path, colon, text = line.partition(":")
        if colon:
            lines[path].append(text)
    return {path: "\n".join(texts) for path, texts in lines.items()}
