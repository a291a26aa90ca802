"""`ethtool -S`, by the ioctl that ethtool itself uses."""

import struct
from array import array
from collections.abc import Iterator, Mapping

from nictune.backends.linux.ethtool import parse_statistics
from nictune.backends.linux.nics import NET
from nictune.backends.transports.probes import OUR_ORDER, Ask, Found, Probe, Shortcut
from nictune.backends.transports.requests import Figures, Reply
from nictune.backends.transports.shell import decode
from nictune.core.counters.columns import Column, places_of

from . import netlink

_NAME_BYTES = 32
_NONE = Reply(94, "no stats available\n")
# From Linux 6.9, virtio_net keeps its packets by queue for netlink. They get the names that they had before.
_SIGN_OF_VIRTIO = b"rx0_kicks\0"
_FIRST_RING_BYTES = 128 * _NAME_BYTES  # only its totals come before that name, and they are fewer than 60
_CONTROLLER, _GET_FAMILY, _FAMILY_ID, _FAMILY_NAME = 16, 3, 1, 2
_GET_QUEUES, _INTERFACE, _WAY, _QUEUE, _SCOPE = 12, 1, 2, 3, 4
_COUNTS = {0: ("rx", {8: "packets", 9: "bytes"}), 1: ("tx", {10: "packets", 11: "bytes"})}


class Statistics(Shortcut):
    def __init__(self, nic: str) -> None:
        self._probe, self._index = Probe(Ask.STATISTICS, nic), Probe(Ask.FILE, f"{NET}/{nic}/ifindex")
        self._names: tuple[bytes, tuple[str, ...]] = b"", ()
        self._template, self._places = _layout(*self._names)
        # What was found last time is assumed, so that one exchange is enough.
        self._is_virtio, self._interface = False, 0
        self._family: int | None = None  # 0 where the kernel has none

    def probes(self, found: Found, byte_order: str) -> list[Probe]:
        if self._probe in found:
            self._is_virtio = _SIGN_OF_VIRTIO in found[self._probe][:_FIRST_RING_BYTES]
        if not self._is_virtio:
            return [self._probe]
        if self._index in found:
            self._interface = int(index) if (index := found[self._index].strip()).isdigit() else 0
        if (family := _family_probe(byte_order)) in found:
            self._family = _family_in(byte_order, found[family])
        if self._family is None:
            return [self._probe, self._index, family]
        return [self._probe, self._index, *self._queue_probes(byte_order)]

    def _queue_probes(self, order: str) -> list[Probe]:
        if not (self._is_virtio and self._family and self._interface):
            return []
        asked = ((_INTERFACE, self._interface), (_SCOPE, 1))
        body = b"".join(netlink.attribute(order, kind, struct.pack(f"{order}I", n)) for kind, n in asked)
        return [
            netlink.request(order, netlink.GENERIC, self._family, netlink.DUMP, _command(_GET_QUEUES) + body)
        ]

    def reply(self, found: Found, byte_order: str) -> Reply | None:
        data = found[self._probe]
        count = netlink.number(byte_order, data[:4])
        if len(data) != 4 + (_NAME_BYTES + 8) * count:
            return None
        if not count:
            return _NONE
        dumps = (netlink.bodies(byte_order, found[probe]) or () for probe in self._queue_probes(byte_order))
        queues = dict(pair for dump in dumps for body in dump for pair in _queue_counts(byte_order, body))
        if (names := (data[4 : -8 * count], tuple(queues))) != self._names:
            self._names, (self._template, self._places) = names, _layout(*names)
        numbers = array("Q", data[-8 * count :])
        if byte_order != OUR_ORDER:
            numbers.byteswap()
        numbers.extend(queues.values())
        if self._places is None:
            return Reply(0, self._template % tuple(numbers))
        return Reply(0, Figures(self._template, Column(self._places, numbers)))


def _layout(packed: bytes, more: tuple[str, ...]) -> tuple[str, Mapping[str, int] | None]:
    """A name can fill all its bytes. Where one occurs twice or heads a section, only the text will do."""
    each = (packed[at : at + _NAME_BYTES].partition(b"\0")[0] for at in range(0, len(packed), _NAME_BYTES))
    names = [*map(decode, each), *more]
    template = "NIC statistics:\n" + "".join(f"     {name.replace('%', '%%')}: %d\n" for name in names)
    places = parse_statistics(template % tuple(range(len(names))))
    return template, places_of(tuple(places)) if list(places.values()) == list(range(len(names))) else None


def _command(number: int) -> bytes:
    return bytes((number, 1, 0, 0))


def _family_probe(order: str) -> Probe:
    body = _command(_GET_FAMILY) + netlink.attribute(order, _FAMILY_NAME, b"netdev\0")
    return netlink.request(order, netlink.GENERIC, _CONTROLLER, netlink.ONE, body)


def _family_in(order: str, replies: bytes) -> int:
    (body, *_) = netlink.bodies(order, replies) or [b""]
    return netlink.number(order, netlink.attributes(order, body[4:]).get(_FAMILY_ID, b""))


def _queue_counts(order: str, body: bytes) -> Iterator[tuple[str, int]]:
    told = {kind: netlink.number(order, value) for kind, value in netlink.attributes(order, body[4:]).items()}
    if _QUEUE in told and told.get(_WAY) in _COUNTS:
        way, counts = _COUNTS[told[_WAY]]
        for kind in (kind for kind in counts if kind in told):
            yield f"{way}_queue_{told[_QUEUE]}_{counts[kind]}", told[kind]
