"""The names that an ssh configuration gives to hosts. ssh itself cannot list them."""

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path

_MOST_INCLUDES_DEEP = 16  # as in ssh
_ENTRY = re.compile(r"^\s*(host|include)[\s=]+(.*)", re.IGNORECASE | re.MULTILINE)
_WORD = re.compile(r'"([^"]*)"|#.*|(\S+)')


def ssh_aliases(config: Path | None) -> list[str]:
    """The files' order is kept. Patterns are left out, since one cannot connect to them."""
    names = _names(config or Path.home() / ".ssh/config", set(), 0)
    return list(dict.fromkeys(name for name in names if re.fullmatch(r"\w[\w.-]*", name)))


def _names(path: Path, seen: set[Path], depth: int) -> Iterator[str]:
    if path in seen or depth > _MOST_INCLUDES_DEEP:
        return
    seen.add(path)
    try:
        text = path.read_text(errors="replace")
    except OSError:
        return
    for keyword, rest in _ENTRY.findall(text):
        for word in filter(None, map("".join, _WORD.findall(rest))):
            if keyword.lower() == "host":
                yield word
                continue
            pattern = Path.home() / ".ssh" / os.path.expanduser(word)  # noqa: PTH111
            for included in sorted(glob.glob(str(pattern))):  # noqa: PTH207
                yield from _names(Path(included), seen, depth + 1)
