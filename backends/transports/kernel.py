"""This machine's kernel answers probes, by the same calls that reader.pl makes on a host."""

import asyncio
import fcntl
import glob
import os
import socket
import struct
import sys
import threading
from array import array
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property

from .probes import OUR_ORDER, PROCESSES, Ask, Found, Probe

_SIOCETHTOOL, _COUNT, _NAMES, _VALUES, _STATISTICS_SET = 0x8946, 0x37, 0x1B, 0x1D, 1
_DRIVER_INFO, _DRIVER_INFO_BYTES = 3, 196
_MOST_COUNTERS, _NAME_BYTES = 65536, 32
_AF_NETLINK, _LAST_MESSAGES, _NETLINK_SECONDS = 16, (2, 3), 30
_PAGE, _MOST = 4096, 1 << 19  # bytes asked for at a time
_IN_ONE_PIECE = ("/proc/irq/", "/sys/class/net/")  # a short read of these files is the last
_kept = threading.local()  # a buffer for each thread: fresh megabytes cost more than reading into them


def matches(pattern: str) -> list[str]:
    if "*" not in pattern:
        return [pattern]
    return glob.glob("*".join(map(glob.escape, pattern.split("*"))))  # noqa: PTH207


def contents(path: str) -> bytes | memoryview:
    """A tick reads hundreds of tiny files, so it uses bare system calls. A view lasts until the next."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        first = os.read(descriptor, _PAGE)
        if path.startswith(_IN_ONE_PIECE) and len(first) < _PAGE:
            return first
        second = first and os.read(descriptor, _PAGE)
        return _with_rest(first + second, descriptor) if second else first
    finally:
        os.close(descriptor)


def _with_rest(start: bytes, descriptor: int) -> memoryview:
    """Files in /proc have no size, and come a page or so at a time. Some refuse a very large read."""
    buffer, size = vars(_kept).get("buffer") or bytearray(_MOST), len(start)
    buffer[:size] = start
    while count := os.readv(descriptor, [memoryview(buffer)[size : size + min(_MOST, 4 * size)]]):
        size += count
        if size == len(buffer):
            buffer = buffer + bytes(size)
    _kept.buffer = buffer
    return memoryview(buffer)[:size]


def _file(path: str) -> bytes:
    return bytes(contents(path))


def _of_processes(rest: str) -> list[str]:
    threads = set()
    with suppress(OSError):
        if _file("/proc/2/comm") == b"kthreadd\n":
            threads = set(_file("/proc/2/task/2/children").decode().split())
    pids = (name for name in os.listdir("/proc") if name.isdecimal())  # noqa: PTH208
    return [f"/proc/{pid}{rest}" for pid in pids if pid not in threads]


def _each(pattern: str, look: Callable[[str], bytes]) -> Iterator[tuple[bytes, bytes]]:
    for path in _of_processes(pattern[1:]) if pattern.startswith(PROCESSES) else matches(pattern):
        with suppress(OSError):
            yield os.fsencode(path), look(path)


def _files(pattern: str) -> bytes:
    parts = (part for pair in _each(pattern, _file) if pair[1] for part in pair)
    return b"".join(len(part).to_bytes(4) + part for part in parts)


def _inodes(pattern: str) -> bytes:
    found = _each(pattern, lambda path: b"%d" % os.stat(path).st_ino)  # noqa: PTH116
    return b"".join(b"%b %b\n" % (inode, path) for path, inode in found)


def _netlink(about: str) -> bytes:
    protocol, request = about.split()
    replies = []
    with socket.socket(_AF_NETLINK, socket.SOCK_RAW, int(protocol)) as kernel:
        kernel.settimeout(_NETLINK_SECONDS)
        kernel.send(bytes.fromhex(request))
        while datagram := kernel.recv(65536):
            at = 0
            while at < len(datagram):
                length, kind = struct.unpack_from("=IH", datagram, at)
                replies.append(datagram[at : at + length] + b"\n")
                if kind in _LAST_MESSAGES:
                    return b"".join(replies)
                at += max(4, length + 3 & ~3)
    return b""


def _ethtool(inet: socket.socket, nic: str, buffer: "array[int]") -> None:
    if len(name := os.fsencode(nic)) >= 16:
        raise OSError("the kernel would cut the name short")
    fcntl.ioctl(inet, _SIOCETHTOOL, struct.pack("16sP24x", name, buffer.buffer_info()[0]))


def _driver(nic: str) -> bytes:
    info = array("B", struct.pack("=I", _DRIVER_INFO).ljust(_DRIVER_INFO_BYTES, b"\0"))
    with socket.socket(type=socket.SOCK_DGRAM) as inet:
        _ethtool(inet, nic, info)
    return info[4 : 4 + _NAME_BYTES].tobytes().partition(b"\0")[0]


class Kernel:
    byte_order = OUR_ORDER

    def __init__(self) -> None:
        self.pid: int | None = os.getpid()
        self._buffer, self._buffer_turn = array("B"), threading.Lock()
        self._inet: socket.socket | None = None
        self._answers: dict[Ask, Callable[[str], bytes]] = {
            Ask.FILE: _file,
            Ask.FILES: _files,
            Ask.INODES: _inodes,
            Ask.DRIVER: _driver,
            Ask.STATISTICS: self._statistics,
            Ask.NAME: lambda index: os.fsencode(socket.if_indextoname(int(index))),
            Ask.NETLINK: _netlink,
        }

    async def is_ready(self, worth_starting: bool) -> bool:
        return True

    @cached_property
    def thread(self) -> ThreadPoolExecutor:
        """Whatever is handed to it just before a probe is done in the same turn."""
        return ThreadPoolExecutor(1)

    async def close(self) -> None:
        if thread := vars(self).pop("thread", None):
            thread.submit(self._close_socket)
            thread.shutdown(wait=False)

    def _close_socket(self) -> None:
        with self._buffer_turn:
            if self._inet:
                self._inet.close()
            self._inet = None

    async def probe(self, probes: Sequence[Probe]) -> Found:
        """A driver can take its time, as while it resets."""
        return await asyncio.wrap_future(
            self.thread.submit(lambda: {each: self._answer(each) for each in probes})
        )

    def _answer(self, probe: Probe) -> bytes:
        try:
            return self._answers[probe.ask](probe.about)
        except OSError:
            return b""

    def _statistics(self, nic: str) -> bytes:
        """Older kernels fill the buffer whatever its size, so it has twice the room that is needed."""
        with self._buffer_turn:
            inet = self._inet = self._inet or socket.socket(type=socket.SOCK_DGRAM)
            self._buffer = self._buffer or array("B", [0]) * (2 * _MOST_COUNTERS * _NAME_BYTES)
            buffer = memoryview(self._buffer)

            def ask(count_at: int, layout: str, *request: int) -> int:
                struct.pack_into(layout, buffer, 0, *request)
                _ethtool(inet, nic, self._buffer)
                return int.from_bytes(buffer[count_at : count_at + 4], sys.byteorder)

            if not (count := ask(16, "=IIQI", _COUNT, 0, 1 << _STATISTICS_SET, 0)):
                return bytes(4)
            if count > _MOST_COUNTERS or ask(8, "=III", _NAMES, _STATISTICS_SET, count) != count:
                return b""
            names = bytes(buffer[8 : 12 + _NAME_BYTES * count])
            return names + buffer[8 : 8 + 8 * count] if ask(4, "=II", _VALUES, count) == count else b""
