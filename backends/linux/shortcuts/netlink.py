"""The framing of netlink's requests and replies."""

import struct
from collections.abc import Mapping

from nictune.backends.transports.probes import Ask, Probe

ROUTE, GENERIC = 0, 16
DUMP, ONE = 0x301, 0x5  # a single reply is acknowledged, so that it too has a last message
_ERROR, _DONE, _HEADER, _INTERRUPTED = 2, 3, 16, 0x10


def request(order: str, protocol: int, kind: int, flags: int, body: bytes) -> Probe:
    header = struct.pack(f"{order}IHHII", _HEADER + len(body), kind, flags, 1, 0)
    return Probe(Ask.NETLINK, f"{protocol} {(header + body).hex()}")


def attribute(order: str, kind: int, value: bytes) -> bytes:
    return struct.pack(f"{order}HH", 4 + len(value), kind) + value + bytes(-len(value) % 4)


def bodies(order: str, replies: bytes) -> list[bytes] | None:
    """None means that the kernel has refused. A dump says so inside its last message."""
    found, at, read = list[bytes](), 0, struct.Struct(f"{order}IHH8xi").unpack_from
    while at + _HEADER + 4 <= len(replies):
        length, kind, flags, status = read(replies, at)
        if kind in (_ERROR, _DONE):
            return None if status or flags & _INTERRUPTED else found
        found.append(replies[at + _HEADER : at + length])
        at += length + 1
    return None


def attributes(order: str, data: bytes) -> Mapping[int, bytes]:
    found, at, header = {}, 0, f"{order}HH"
    while at + 4 <= len(data):
        length, kind = struct.unpack_from(header, data, at)
        found[kind & 0x3FFF] = data[at + 4 : at + length]
        at += max(4, length + 3 & ~3)
    return found


def number(order: str, value: bytes) -> int:
    """A count takes four bytes or eight, as its size needs."""
    return int.from_bytes(value, "little" if order == "<" else "big")
