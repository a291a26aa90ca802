"""`tc -s qdisc show`, as far as the path reads it, by the netlink dump that tc itself uses."""

import re
import struct
from functools import lru_cache

from msgspec import Struct

from nictune.backends.linux.inventory import NET_DEV
from nictune.backends.linux.procfs import net_dev_rows
from nictune.backends.transports.probes import Ask, Found, Probe, Shortcut
from nictune.backends.transports.requests import Reply
from nictune.backends.transports.shell import decode

from . import netlink

_GET_QDISCS, _ROOT, _INGRESS = 38, 0xFFFFFFFF, 0xFFFFFFF1
_BODY, _INTERFACE, _PARENT = 20, slice(4, 8), slice(12, 16)
_KIND, _OPTIONS, _STATISTICS, _QUEUE, _DROPS = 1, 2, 7, 3, slice(8, 12)
_HEADING = re.compile(r"^(qdisc \S+ [0-9a-f]+: dev \S+ (?:root|parent \S+))(.*)", re.MULTILINE)
_LISTED = Probe(Ask.FILE, NET_DEV)


class _Qdisc(Struct, frozen=True):
    interface: int
    handle: int
    parent: int
    kind: str
    options: bytes
    dropped: int

    def heading(self, nic: str) -> str:
        major, minor = (f"{half:x}" if half else "" for half in divmod(self.parent, 1 << 16))
        place = "root" if self.parent == _ROOT else f"parent {major}:{minor}"
        return f"qdisc {self.kind} {self.handle >> 16:x}: dev {nic} {place}"


def _parse(order: str, body: bytes) -> _Qdisc:
    told = netlink.attributes(order, body[_BODY:])
    queue = netlink.attributes(order, told.get(_STATISTICS, b"")).get(_QUEUE, b"")
    interface, handle, parent = struct.unpack_from(f"{order}4xiII", body)
    kind, dropped = decode(told.get(_KIND, b"").rstrip(b"\0")), netlink.number(order, queue[_DROPS])
    return _Qdisc(interface, handle, parent, kind, told.get(_OPTIONS, b""), dropped)


@lru_cache(maxsize=1)
def _qdiscs(order: str, replies: bytes) -> list[_Qdisc] | None:
    """A root counts its children's drops too, so they matter only if it has any. Each ring can have one."""
    if (bodies := netlink.bodies(order, replies)) is None:
        return None
    tops = {struct.pack(f"{order}I", parent) for parent in (_ROOT, _INGRESS)}
    found = [_parse(order, body) for body in bodies if body[_PARENT] in tops]
    dropping = {struct.pack(f"{order}i", qdisc.interface) for qdisc in found if qdisc.dropped}
    children = (body for body in bodies if body[_INTERFACE] in dropping and body[_PARENT] not in tops)
    return [*found, *(_parse(order, body) for body in children if len(body) >= _BODY)]


def _dump(order: str) -> Probe:
    return netlink.request(order, netlink.ROUTE, _GET_QDISCS, netlink.DUMP, bytes(_BODY))


class Qdiscs(Shortcut):
    """Only tc can put options into words. So it is run when a qdisc that drops has some that are new."""

    def __init__(self) -> None:
        self._names: dict[int, str] = {}
        self._dropping: dict[str, _Qdisc] = {}  # by heading
        self._words: dict[tuple[str, bytes], str] = {}  # by heading and options

    def probes(self, found: Found, byte_order: str) -> list[Probe]:
        """An interface can be renamed, so one whose count matters is asked for its name every time."""
        dump = _dump(byte_order)
        if dump not in found:
            return [dump, _LISTED, *(Probe(Ask.NAME, str(q.interface)) for q in self._dropping.values())]
        listed = net_dev_rows(decode(found[_LISTED].removesuffix(b"\n")))
        qdiscs = _qdiscs(byte_order, found[dump]) or ()
        told = {decode(name) for (ask, _), name in found.items() if ask is Ask.NAME}
        sure = listed.keys() - told  # a name that another has just given may have been taken over
        doubtful = (q for q in qdiscs if q.dropped or self._names.get(q.interface) not in sure)
        return [Probe(Ask.NAME, str(qdisc.interface)) for qdisc in doubtful]

    def reply(self, found: Found, byte_order: str) -> Reply | None:
        if (qdiscs := _qdiscs(byte_order, found[_dump(byte_order)])) is None:
            return None
        names = self._names | {
            int(about): decode(name) for (ask, about), name in found.items() if ask is Ask.NAME
        }
        self._names = {q.interface: names[q.interface] for q in qdiscs if names[q.interface]}
        named = {q.heading(self._names[q.interface]): q for q in qdiscs if q.interface in self._names}
        self._dropping = {heading: qdisc for heading, qdisc in named.items() if qdisc.dropped}
        if any((heading, qdisc.options) not in self._words for heading, qdisc in self._dropping.items()):
            return None
        words = self._words
        lines = (f"{h}{words.get((h, q.options), '')}\n (dropped {q.dropped},\n" for h, q in named.items())
        return Reply(0, "".join(lines))

    def hear(self, reply: Reply) -> None:
        words = dict(_HEADING.findall(reply.output))
        self._words = {(heading, q.options): words.get(heading, "") for heading, q in self._dropping.items()}
