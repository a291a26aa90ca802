"""Parsers for the statistics under /proc/net. A file that is cut short or garbled gives nothing."""

import re
from functools import lru_cache
from itertools import pairwise, repeat

from nictune.core.counters.keys import HOST, IPV6, Counted, cpu_subject

# The first three columns, and the thirteenth where there is one.
_SOFTNET_ROW = re.compile(r"\n([0-9a-f]{8}) ([0-9a-f]{8}) ([0-9a-f]{8})(?:.{81} ([0-9a-f]{8}))?")
_SIXES = re.compile(r"\n(Ip|Udp)6(?:Out(?=Forw))?(\w++)[ \t]++([0-9]{1,20})$", re.MULTILINE)
_UNLIKE_IPV4 = {"Ip.InDiscards": "Ip6.InDiscards", "Ip.InMcastPkts": "Ip6.InMcastPkts"}
_HEX = re.compile(r"[0-9a-f]{8,16}")


def parse_protocols(text: str, wanted: frozenset[str]) -> dict[str, int]:
    """snmp and netstat have a line of names and a line of counts for each protocol.

    A name comes out as `Tcp.ListenDrops`, whether it stood under Tcp or TcpExt.
    """
    counts: dict[str, int] = {}
    for heading, line in pairwise(text.split("\n")):
        if not heading.partition(" ")[2][:1].isalpha():
            continue
        label, width, places = _places(heading, wanted)
        if places and line.startswith(label) and len(cells := line.split()) == width:
            # Several add up, so a line counts whole or not at all.
            whole = all(_is_count(cells[i]) for _, i in places)
            counts |= {name: int(cells[i]) for name, i in places if whole}
    return counts


@lru_cache(maxsize=64)
def _places(heading: str, wanted: frozenset[str]) -> tuple[str, int, tuple[tuple[str, int], ...]]:
    label, *names = heading.split() or [""]
    protocol = label.removesuffix(":").removesuffix("Ext")
    places = ((f"{protocol}.{name}", place) for place, name in enumerate(names, 1))
    return label, len(names) + 1, tuple(place for place in places if place[0] in wanted)


def _is_count(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) <= 20


def parse_protocols6(text: str, wanted: frozenset[str]) -> dict[str, int]:
    """snmp6 has a line for each count. They get IPv4's names where they mean the same."""
    counts = {f"{protocol}.{name}": count for protocol, name, count in _SIXES.findall("\n" + text)}
    if "Udp.OutDatagrams" not in counts:  # it comes late in the file, in every kernel
        return {}
    renamed = ((_UNLIKE_IPV4.get(name, name), count) for name, count in counts.items())
    return {name: int(count) for name, count in renamed if name in wanted}


def parse_families(snmp: str, netstat: str, snmp6: str, wanted: frozenset[str]) -> dict[str, dict[str, int]]:
    """The counts are by subject. TCP's are all under the host, as the kernel does not keep them apart."""
    return {HOST: parse_protocols(f"{snmp}\n{netstat}", wanted), IPV6: parse_protocols6(snmp6, wanted)}


def both_families(families: Counted) -> dict[str, int]:
    four, six = families[HOST], families[IPV6]
    return {name: four.get(name, 0) + six.get(name, 0) for name in {*four, *six}}


def column_sum(text: str, name: str, cpus: int) -> int | None:
    """A file in /proc/net/stat has a row for each possible CPU, in hex."""
    names, cells = _cells(text)
    if name not in names or len(cells) % len(names) or len(cells) < max(1, cpus) * len(names):
        return None
    return _hex_sum(tuple(cells[names.index(name) :: len(names)]))


@lru_cache(maxsize=4)  # several entries read the same text
def _cells(text: str) -> tuple[list[str], list[str]]:
    heading, _, rows = text.partition("\n")
    return heading.split(), rows.split()


@lru_cache(maxsize=16)  # a column seldom moves
def _hex_sum(cells: tuple[str, ...]) -> int | None:
    return sum(map(int, cells, repeat(16))) if all(map(_HEX.fullmatch, cells)) else None


def softnet_column(text: str, column: int, online: tuple[int, ...]) -> dict[str, int]:
    """The columns from 0 hold each CPU's packets, its drops and its squeezes."""
    columns = _softnet_columns(text)
    return _by_cpu(columns[column], columns[-1], online) if columns else {}


@lru_cache(maxsize=1)
def _softnet_columns(text: str) -> list[tuple[str, ...]]:
    return list(zip(*_SOFTNET_ROW.findall("\n" + text), strict=True))


@lru_cache(maxsize=4)
def _by_cpu(counts: tuple[str, ...], labels: tuple[str, ...], online: tuple[int, ...]) -> dict[str, int]:
    """Older kernels do not say which CPU a row is for."""
    cpus = tuple(map(int, labels, repeat(16))) if all(labels) else online
    if len(cpus) != len(counts) or len(cpus) < len(online):
        return {}
    return dict(zip(map(cpu_subject, cpus), map(int, counts, repeat(16)), strict=True))


def receive_softirqs(text: str) -> dict[str, int]:
    """/proc/softirqs has a column for each CPU that the host can have."""
    cpus = re.findall(r"CPU([0-9]{1,5})", text.partition("\n")[0])
    counts = text.partition("NET_RX:")[2].partition("\n")[0].split()
    if len(counts) != len(cpus) or not all(map(_is_count, counts)):
        return {}
    return {cpu_subject(int(cpu)): int(count) for cpu, count in zip(cpus, counts, strict=True)}
