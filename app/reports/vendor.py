"""What a vendor's support asks for: the system, the cards, the counters that moved and every setting."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct

from nictune.backends.connection import offline
from nictune.core.display.text import counted, link_speed, listed, natural
from nictune.core.host.evidence import Evidence, Facts
from nictune.core.host.host import Host, Nic, NicKind, queue_named_in
from nictune.core.host.keys import split_key
from nictune.core.host.settings import Setting
from nictune.core.measure.incident import Incident

from .document import Block, Code, Folded, Notes, Prose, Section, Table
from .numbers import figure
from .table import Rows

_NOT_GATHERED = "the firmware, the slots and the kernel's messages (this recording was saved without them)"
_CARDS_ABREAST, _OPEN_ROWS, _MOST_ROWS = 4, 12, 150
_OF_A_QUEUE = re.compile(r"[0-9]+(?=[^0-9]*(?:packets|pkts|bytes)$)")


class Moved(Struct):
    """A driver's counter rose so far in the seconds for which it was read."""

    count: float = 0
    peak: float = 0  # a second


class DriverCounts(Struct, frozen=True):
    moved: Mapping[tuple[str, str], Moved]  # by NIC and name
    seconds: Mapping[str, float]  # for which each NIC's were read
    whole: float  # the seconds of the recording


def vendor_section(
    host: Host, incident: Incident, counts: DriverCounts | None = None, losing: str = ""
) -> Section:
    evidence = incident.evidence or Evidence(unread=(_NOT_GATHERED,))
    system = {"Kernel": host.release} if not evidence.system else evidence.system
    system = system | ({"Gathered": incident.gathered.replace("T", " ")} if incident.gathered else {})
    blocks: list[Block] = [Table([("system", ""), *system.items()], left=2), *_cards(host, evidence, losing)]
    blocks += _counters(host, counts) if counts else ()
    if (log := evidence.log) and log.lines:
        blocks.append(Code(f"{log.title} ({log.command})", log.lines, wide=True))
    elif log:
        blocks.append(Prose("The kernel's log holds no message about these cards."))
    settings = _setting_rows(host)
    table = Table([("setting", "of", "value"), *settings], left=3)
    blocks.append(Folded(f"Every setting ({len(host.settings)})", [table]))
    for nic in dict.fromkeys(output.nic for output in evidence.outputs):
        its = [output for output in evidence.outputs if output.nic == nic]
        title = f"{nic or 'The host'}: {listed([output.title for output in its], len(its))}"
        blocks.append(Folded(title, [Code(output.command, output.lines, wide=True) for output in its]))
    gaps = [*host.warnings, *(f"Could not read {what}." for what in evidence.unread)]
    return Section("For the vendor", [*blocks, Notes(gaps)] if gaps else blocks)


def _card(nic: Nic, gathered: Facts) -> Facts:
    known = {"Driver": nic.driver or "", "Bus address": nic.bus or ""}
    link = {
        "Link": f"up, {link_speed(nic.speed)}" if nic.up else "down",
        "Queues": str(len(nic.queues) or ""),
    }
    facts = gathered | {name: fact for name, fact in known.items() if name not in gathered} | link
    return {name: fact for name, fact in facts.items() if fact} | (
        {} if nic.node is None else {"NUMA node": str(nic.node)}
    )


def _cards(host: Host, evidence: Evidence, losing: str) -> Iterator[Block]:
    """The cards that matter most come first, and those that do not fit beside them are folded."""
    ports = [nic for nic in host.nics if nic.kind is NicKind.PORT or nic.name in evidence.cards]
    order = [losing, *evidence.cards]
    ports.sort(key=lambda nic: order.index(nic.name) if nic.name in order else len(order))
    tables = []
    for start in range(0, len(ports), _CARDS_ABREAST):
        nics = ports[start : start + _CARDS_ABREAST]
        cards = [_card(nic, evidence.cards.get(nic.name, {})) for nic in nics]
        names = dict.fromkeys(name for card in sorted(cards, key=len, reverse=True) for name in card)
        rows = [(name, *(card.get(name, "unknown") for card in cards)) for name in names]
        tables.append(Table([("card", *(nic.name for nic in nics)), *rows], left=len(nics) + 1))
    yield from tables[:1]
    if tables[1:]:
        yield Folded(counted(len(ports) - _CARDS_ABREAST, "more card"), tables[1:])


def _counters(host: Host, counts: DriverCounts) -> Iterator[Block]:
    platform = offline(host.platform).platform

    def counts_drops(nic: str, name: str) -> bool:
        return bool((port := host.find_nic(nic)) and platform.counts_drops(port, name))

    def row(nic: str, name: str, moved: Moved) -> tuple[str, ...]:
        return nic, name, f"{moved.count:,.0f}", figure(moved.peak, "/s")

    moved = counts.moved if len(counts.moved) <= _MOST_ROWS else _summed_over_queues(counts.moved)
    keys = sorted(moved, key=lambda key: (natural(key[0]), natural(key[1])))
    of_traffic = {key for key in keys if re.search("packets|pkts|bytes", key[1], re.IGNORECASE)}
    telling = [key for key in keys if counts_drops(*key)]
    telling += [key for key in keys if key not in of_traffic and not counts_drops(*key)]
    heading, first = ("port", "driver's counter", "rose by", "at most"), telling[:_OPEN_ROWS]
    if first:
        yield Table([heading, *(row(*key, moved[key]) for key in first)], left=2)
    elif counts.seconds:
        yield Prose(f"No driver's counter moved{', except those of packets and bytes' if keys else ''}.")
    if rest := [key for key in keys if key not in first]:
        table = Table([heading, *(row(*key, moved[key]) for key in rest)], left=2)
        yield Folded(f"The {'other ' if first else ''}counters that moved ({len(rest)})", [table])
    ports = [nic.name for nic in host.nics if nic.kind is NicKind.PORT and nic.up]
    if unread := [port for port in ports if port not in counts.seconds]:
        yield Prose(f"The driver's counters of {listed(unread)} were not read.")
    if partly := [nic for nic, seconds in counts.seconds.items() if seconds < 0.9 * counts.whole]:
        yield Prose(f"The driver's counters of {listed(partly)} were read for only a part of the time.")


def _summed_over_queues(moved: Mapping[tuple[str, str], Moved]) -> dict[tuple[str, str], Moved]:
    """The peak is then that of the busiest queue."""
    sums: dict[tuple[str, str], Moved] = defaultdict(Moved)
    for (nic, name), each in moved.items():
        total = sums[nic, _OF_A_QUEUE.sub("*", name, count=1)]
        total.count, total.peak = total.count + each.count, max(total.peak, each.peak)
    return sums


def _value(setting: Setting) -> str:
    if setting.value is None:
        return "unknown"
    in_force = setting.effective not in (None, setting.value)
    return f"{setting.value} (in force: {setting.effective})" if in_force else setting.value


def _setting_rows(host: Host) -> Rows:
    """A value that several ports have takes one row, and so does a setting of all the queues of a port."""
    nics = {nic.name for nic in host.nics}
    values: dict[tuple[str, str], list[tuple[str, str]]] = defaultdict(list)  # by name and NIC
    for key in sorted(host.settings, key=natural):
        before, nic, rest = split_key(key)
        value = _value(host.settings[key])
        if queue := queue_named_in(key):
            values[f"{queue.direction}*/{key.rpartition('/')[2]}", nic].append((queue.name, value))
        elif nic in nics:
            values[f"{before}*{rest}" if before else rest.removeprefix("/"), nic].append(("", value))
        else:
            values[key, ""].append(("", value))
    owners: dict[tuple[str, str], list[str]] = defaultdict(list)
    for (name, nic), its in values.items():
        owners[name, _of_queues(its)].append(nic)
    rows = [(name, host.named(whose), value) for (name, value), whose in owners.items()]
    return sorted(rows, key=lambda row: (not row[1], natural(row[0])))


def _of_queues(values: Sequence[tuple[str, str]]) -> str:
    if len({value for _, value in values}) == 1:
        return values[0][1]
    return "; ".join(f"{queue}: {value}" for queue, value in values)
