"""A mistyped command or file name is not dialled: it would go to DNS, and end in a misleading error."""

import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from itertools import islice
from pathlib import Path

from nictune.app.files.recent import read_recent
from nictune.backends.capture.manifest import MANIFEST
from nictune.backends.target import ARCHIVE_ENDINGS, FileTarget, SshTarget, parse_target
from nictune.backends.transports.credentials import Credentials
from nictune.backends.transports.login.aliases import ssh_aliases
from nictune.core.display.addresses import is_address
from nictune.core.errors import InputError

_NEAR = 0.75  # two letters swapped in a word of four
_MOST_FILES = 5000
_ENDING = re.compile(r"(\.tar)?\.\w+$")


async def check_meant(
    text: str | None, ssh_config: Path | None, commands: Callable[[], Iterable[str]] = list
) -> None:
    """`commands` are those that could stand in the target's place."""
    target = parse_target(text)
    if isinstance(target, FileTarget) and not os.path.lexists(target.path):
        near = _near_file(target.path.name, target.path.parent)
        remedy = f"Did you mean {target.path.with_name(near)}?" if near else "Check the path."
        raise InputError(f"Cannot read {target.path}: No such file or directory.", remedy)
    if not isinstance(target, SshTarget) or target.host != text or is_address(target.host):
        return
    word = target.host
    if word in (*ssh_aliases(ssh_config), *(_host_of(visited) for visited in read_recent().hosts)):
        return
    file = _near_file(word, Path())
    meant = _nearest(word, commands()) or (f"./{file}" if file else None)
    if meant and not await _has_known_key(target, ssh_config):
        remedy = f"Did you mean {meant}? For a host of that name, write USER@{word} or {word}:22."
        raise InputError(f"{word!r} is not a known host.", remedy)


def _host_of(visited: str) -> str:
    return visited.rpartition("@")[2].partition(":")[0]


def _nearest(word: str, names: Iterable[str]) -> str | None:
    return next(iter(get_close_matches(word.lower(), list(names), 1, _NEAR)), None)


def _near_file(word: str, folder: Path) -> str | None:
    """Only files that could be a target are matched, with their ending or without."""
    spellings: dict[str, str] = {}
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in filter(_could_be_a_target, islice(entries, _MOST_FILES)):
            spellings |= dict.fromkeys((entry.name.lower(), _ENDING.sub("", entry.name.lower())), entry.name)
    # web02 is no slip for web01.json, but its neighbour.
    digits = re.findall(r"\d+", word)
    nearest = _nearest(
        word, (name for name in spellings if re.findall(r"\d+", name)[: len(digits)] == digits)
    )
    return spellings[nearest] if nearest else None


def _could_be_a_target(entry: os.DirEntry[str]) -> bool:
    if entry.name.lower().endswith((".json", *ARCHIVE_ENDINGS)):
        return True
    return any(os.path.lexists(Path(entry.path, name)) for name in (MANIFEST, "proc/interrupts"))


async def _has_known_key(target: SshTarget, ssh_config: Path | None) -> bool:
    from nictune.backends.transports.login.hostkeys import known_keys  # asyncssh is slow to import
    from nictune.backends.transports.login.route import resolve

    route = await resolve(target, ssh_config)
    if target.host.lower() not in route.hostname.lower():  # `Host *` sends every word to that one host
        route = replace(route, options={**route.options, "hostname": [target.host], "hostkeyalias": [""]})
    known = known_keys(route, Credentials())
    return bool(known.keys or known.authorities)
