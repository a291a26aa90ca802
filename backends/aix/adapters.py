"""Ethernet adapters as NICs: their kind, members, interfaces and interrupt levels."""

import re
from collections.abc import Collection, Iterator

from nictune.backends.transports.requests import Answers
from nictune.core.change.command import Run
from nictune.core.display.text import natural
from nictune.core.host.host import Direction, Nic, NicKind, Queue

from . import devices, entstat, statistics
from .devices import Attribute
from .entstat import Level, Report
from .errors import quote_reply

REQUESTS = (devices.ADAPTERS, devices.INTERFACES, statistics.LEVELS)

# The attributes that name the adapters below one, and what that makes it.
_MEMBERS = {
    NicKind.BOND: ("adapter_names", "backup_adapter"),
    NicKind.BRIDGE: ("real_adapter", "virt_adapters", "ctl_chan"),
    NicKind.VLAN: ("base_adapter",),
}

_FIRST_VIRTUAL_LEVEL = 0xA0000  # that of slot 0, as far as published outputs show

Shape = tuple[NicKind, tuple[str, ...]]  # the kind and the members


def _names(answers: Answers) -> list[str]:
    return sorted(devices.parse_adapters(answers.output(devices.ADAPTERS)), key=natural)


def detail_queries(answers: Answers) -> Iterator[Run]:
    for name in _names(answers):
        yield from (devices.saved_query(name), devices.card_query(name))


def report_queries(answers: Answers, recorded: bool = False) -> list[Run]:
    """The details must be in `answers`. entstat opens a closed port, which can log an error in errpt.

    Asking a recording does no harm, and it may hold such a port's report.
    """
    used = _used(_shapes(answers, {}), answers)
    return [entstat.query(name) for name in _names(answers) if recorded or name in used]


def _reports(answers: Answers) -> dict[str, dict[str, Report]]:
    return {name: entstat.parse(answers.output(entstat.query(name))) for name in _names(answers)}


def _attributes(answers: Answers, name: str) -> dict[str, Attribute]:
    return devices.parse_attributes(answers.output(devices.saved_query(name)))


def _shapes(answers: Answers, reports: dict[str, dict[str, Report]]) -> dict[str, Shape]:
    seas = devices.parse_seas(answers.output(devices.ADAPTERS))
    return {
        name: _shape(name, _attributes(answers, name), reports.get(name, {}), name in seas)
        for name in _names(answers)
    }


def _interfaces(adapter: str, attached: Collection[str]) -> tuple[str, ...]:
    return tuple(name for name in (f"en{adapter[3:]}", f"et{adapter[3:]}") if name in attached)


def _used(shapes: dict[str, Shape], answers: Answers) -> set[str]:
    """An adapter is in use if it has an interface, is a SEA (which needs none), or is below either."""
    attached = devices.parse_interfaces(answers.output(devices.INTERFACES))
    used: set[str] = set()
    waiting = [n for n, (kind, _) in shapes.items() if kind is NicKind.BRIDGE or _interfaces(n, attached)]
    while waiting:
        if (name := waiting.pop()) in shapes and name not in used:
            used.add(name)
            waiting += shapes[name][1]
    return used


def report_sources(answers: Answers) -> dict[str, str]:
    """Each adapter maps to the one to ask entstat about, which is the one with the fullest report on it.

    A member may answer only through its parent, and only that report has its state in the channel.
    """
    reports = _reports(answers)
    return {
        member: name for name in sorted(reports, key=lambda n: len(reports[n])) for member in reports[name]
    }


def parse_nics(answers: Answers) -> tuple[Nic, ...]:
    reports, sources = _reports(answers), report_sources(answers)
    attributes = {name: _attributes(answers, name) for name in reports}
    shapes = _shapes(answers, reports)
    used = _used(shapes, answers)
    # A SEA's virtual side carries the same packets as its real one, and must not be counted with it.
    bridged = {m for kind, members in shapes.values() if kind is NicKind.BRIDGE for m in members[1:]}
    attached = devices.parse_interfaces(answers.output(devices.INTERFACES))
    counts = statistics.parse_levels(answers.output(statistics.LEVELS))
    own = {name: reports[source][name] for name, source in sources.items()}
    cards = {
        name: devices.parse_cards(answers.output(devices.card_query(name))).get(name) for name in reports
    }
    # lsdev knows an open virtual adapter even if entstat does not report it.
    l_lans = used.intersection(devices.parse_virtual(answers.output(devices.ADAPTERS)))
    l_lans.update(name for name, report in own.items() if report.is_virtual)
    virtual = _virtual_levels({name: card for name, card in cards.items() if name in l_lans}, counts)

    def nic(name: str) -> Nic:
        kind, members = shapes[name]
        report, card = own.get(name), cards[name]
        is_known = report is not None or name not in used
        levels = (report.levels if report else ()) or _listed_levels(attributes[name])
        levels = levels if is_known and not members else ()
        queues = entstat.queues_of(name, levels)
        if report and not queues and not members:
            queues = _shown_only(name, virtual.get(name, []), len(report.driver.rx_packets))
        driver = next((counts[level.number].driver for level in levels if level.number in counts), None)
        interfaces = _interfaces(name, attached)
        mode = attributes[name].get("mode") if kind is NicKind.BOND else None
        return Nic(
            name,
            NicKind.VIRTUAL if name in bridged else kind,
            driver=entstat.VIRTUAL if name in virtual else entstat.SEA if kind is NicKind.BRIDGE else driver,
            bus=card.location if card and card.location.startswith("U") else None,
            speed=report.speed if report else None,
            up=kind is NicKind.BRIDGE or (name in used and not (report and report.link_down)),
            queues=queues,
            rx_rings=len(report.driver.rx_packets) if report else 0,
            tx_rings=len(report.driver.tx_packets) if report else 0,
            members=tuple(member for member in members if member in reports),
            mode=mode.value if mode else None,
            addresses=tuple(address for interface in interfaces for address in attached[interface]),
            link_changes=report.driver.named.get("Adapter Reset Count") if report else None,
            interfaces=interfaces,
            why_no_queues="" if queues or members else _why_no_queues(name, report, name in used, answers),
        )

    return tuple(map(nic, reports))


def _virtual_levels(
    cards: dict[str, devices.AdapterCard | None], counts: dict[int, statistics.LevelCount]
) -> dict[str, list[int]]:
    """vmstat names only a level's driver. So one virtual adapter has them all, and several go by slot."""
    levels = [level for level, count in counts.items() if count.driver == entstat.VIRTUAL]
    if len(cards) == 1:
        return dict.fromkeys(cards, levels)
    slots = {
        name: re.search(r"-V\d+-C(\d+)", card.location) if card else None for name, card in cards.items()
    }
    guessed = {name: _FIRST_VIRTUAL_LEVEL + int(slot[1]) for name, slot in slots.items() if slot}
    sure = {name: level for name, level in guessed.items() if list(guessed.values()).count(level) == 1}
    return {name: [level for level in levels if level == sure.get(name)] for name in cards}


def _shown_only(name: str, levels: list[int], rings: int) -> tuple[Queue, ...]:
    """These cannot be bound: the level is a virtual adapter's, or only the packets are known."""
    if len(levels) > 1 or (levels and rings > 1):
        return tuple(Queue(name, Direction.UNLABELLED, n, irq, managed=True) for n, irq in enumerate(levels))
    return tuple(Queue(name, Direction.RX, n, min(levels, default=None), managed=True) for n in range(rings))


def _shape(name: str, attributes: dict[str, Attribute], reports: dict[str, Report], is_sea: bool) -> Shape:
    for kind, names in _MEMBERS.items():
        if names[0] in attributes:
            listed = " ".join(attributes[each].value for each in names if each in attributes)
            return kind, tuple(member for member in re.findall(r"ent\d+", listed) if member != name)
    if is_sea or (name in reports and "Shared Ethernet" in reports[name].device_type):
        return NicKind.BRIDGE, tuple(member for member in reports if member != name)
    return NicKind.PORT, ()


def _listed_levels(attributes: dict[str, Attribute]) -> tuple[Level, ...]:
    """Older cards show their levels in lsattr."""
    values = (found.value for name, found in attributes.items() if re.fullmatch(r"busintr\d*", name))
    return tuple(Level(int(value), "") for value in values if value.isdecimal())


def _why_no_queues(name: str, report: Report | None, is_used: bool, answers: Answers) -> str:
    if report is None and not is_used:
        return f"{name} has no rows: it is not in use, and entstat would log an error if it has no link."
    if report is None:
        return f"{name} has no rows: {quote_reply(answers, entstat.query(name))}"
    return f"{name} has no rows: neither entstat nor lsattr lists interrupt levels for it."
