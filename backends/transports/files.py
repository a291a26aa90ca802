"""Requests for files, answered from this machine's own."""

import glob
import os
import threading
from collections.abc import Iterable

from .requests import Answers, Find, Read, Resolve

_PAGE, _MOST = 4096, 1 << 19  # bytes asked for at a time
_kept = threading.local()  # a buffer for each thread: fresh megabytes cost more than reading into them


def look(requests: Iterable[Read | Find | Resolve]) -> Answers:
    answers, buffer = Answers(), vars(_kept).setdefault("buffer", bytearray())
    for request in requests:
        for path in _matches(request.pattern):
            if isinstance(request, Read):
                if (text := _text(path, buffer)) is not None:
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


def _text(path: str, buffer: bytearray) -> str | None:
    """It uses bare system calls, since a tick reads hundreds of tiny files."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            size = _fill(buffer, descriptor)
        finally:
            os.close(descriptor)
    except (OSError, ValueError):  # sysfs refuses what does not apply, such as lo's speed
        return None
    with memoryview(buffer) as view:
        return str(view[: size - (buffer[size - 1] == ord("\n"))], "utf-8", "replace") if size else None


def _fill(buffer: bytearray, descriptor: int) -> int:
    """Files in /proc have no size, and come a page or so at a time. Some refuse a very large read."""
    size = 0
    while True:
        room = min(_MOST, max(_PAGE, 4 * size))
        if len(buffer) < size + room:
            buffer.extend(bytes(size + room - len(buffer)))
        if not (count := os.readv(descriptor, [memoryview(buffer)[size : size + room]])):
            return size
        size += count
