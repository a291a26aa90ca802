"""Requests for files, answered from this machine's own."""

import glob
import os
from collections.abc import Iterable

from .requests import Answers, Find, Read, Resolve

_SMALL, _LARGE = 4096, 65536  # bytes asked for at a time


def look(requests: Iterable[Read | Find | Resolve]) -> Answers:
    answers = Answers()
    for request in requests:
        for path in _matches(request.pattern):
            if isinstance(request, Read):
                if (text := _text(path)) is not None:
                    answers.files[path] = text
            elif isinstance(request, Find):
                if os.path.exists(path):  # noqa: PTH110 (unlike Path.exists, it never raises)
                    answers.paths.add(path)
            elif os.path.isdir(path):  # noqa: PTH112
                answers.links[path] = os.path.realpath(path)
    return answers


def _matches(pattern: str) -> list[str]:
    if "*" not in pattern:
        return [pattern]
    return glob.glob("*".join(map(glob.escape, pattern.split("*"))))  # noqa: PTH207


def _text(path: str) -> str | None:
    """By system calls alone, since a tick reads hundreds of files of a few bytes."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            data = _bytes(descriptor)
        finally:
            os.close(descriptor)
    except (OSError, ValueError):  # sysfs refuses what does not apply, such as lo's speed
        return None
    return str(memoryview(data)[: len(data) - data.endswith(b"\n")], "utf-8", "replace") if data else None


def _bytes(descriptor: int) -> bytes:
    """Files in /proc have no size, and come a page or so at a time."""
    parts, size = [], _SMALL
    while part := os.read(descriptor, size):
        parts.append(part)
        size = _LARGE if len(part) > _SMALL // 2 else size
    return b"".join(parts)
