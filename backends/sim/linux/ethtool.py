"""ethtool's command line, and the changes that it makes or refuses."""

import re
from collections.abc import Callable, Collection
from itertools import accumulate

from nictune.backends.sim.drivers import MIN_RING, RING_STEP, RSS_SLOTS, driver_of
from nictune.backends.sim.failure import Failure, Words, not_simulated
from nictune.backends.sim.machine import Machine
from nictune.backends.sim.scenario import NicSpec
from nictune.backends.sim.state import even_table

from . import coalescing, hardware, offloads
from . import ethtool_queries as queries
from .tree import INVALID, Errno

_USAGE = "ethtool: bad command line argument(s)\nFor more information run ethtool -h"
_FLOWS = ("tcp4", "tcp6", "udp4", "udp6")
_RINGS_FAILED = 81


def run(machine: Machine, arguments: Words) -> str:
    flag, *rest = arguments if arguments and arguments[0].startswith("-") else ("", *arguments)
    if flag not in _QUERIES and flag not in _WITH_OPTIONS:
        raise not_simulated("ethtool", arguments)
    if not rest or (flag in _QUERIES and rest[1:]):
        raise Failure(_USAGE)
    if not (card := machine.scenario.card(rest[0])):
        raise _netlink("no device matches name (offset 24)", "No such device")
    if flag in _QUERIES:
        return _QUERIES[flag](machine, card)
    return _WITH_OPTIONS[flag](machine, card, rest[1:]) or ""


def _netlink(detail: str = "", error: str = INVALID, status: int = 1) -> Failure:
    return Failure("\n".join(f"netlink error: {line}" for line in (detail, error) if line), status)


def _options(flag: str, words: Words, values: str, known: Collection[str] | None = None) -> dict[str, str]:
    if len(words) % 2:
        raise Failure(f"ethtool ({flag}): no value for parameter '{words[-1]}'")
    options = dict(zip(words[::2], words[1::2], strict=True))
    for name, value in options.items():
        if known is not None and name not in known:
            raise Failure(f"ethtool ({flag}): unknown parameter '{name}'")
        if not re.fullmatch(values, value):
            raise Failure(f"ethtool ({flag}): invalid value '{value}' for parameter '{name}'")
    return options


def _numbers(flag: str, words: Words, known: Collection[str]) -> dict[str, int]:
    return {name: int(value) for name, value in _options(flag, words, "[0-9]{1,10}", known).items()}


def _switches(flag: str, words: Words, known: Collection[str] | None = None) -> dict[str, bool]:
    return {name: value == "on" for name, value in _options(flag, words, "on|off", known).items()}


def _set_channels(machine: Machine, card: NicSpec, words: Words) -> None:
    port, most = machine.port(card), {"rx": 0, "tx": 0, "other": 1, "combined": card.max_channels}
    asked = _numbers("-L", words, most)
    count = asked.get("combined", len(port.channels))
    if any(number > most[name] for name, number in asked.items()):
        raise _netlink("requested channel count exceeds maximum (offset 36)")
    if not count:
        raise _netlink("requested channel counts would result in no RX or TX channel being configured")
    if port.user_rss and max(port.user_rss) >= count:
        raise _netlink("requested channel counts are too low for existing indirection table settings")
    if asked.get("other") == 0:
        raise _netlink(error=INVALID)
    if count != len(port.channels):
        machine.set_channels(card, count)


def _set_rings(machine: Machine, card: NicSpec, words: Words) -> None:
    port, largest = machine.port(card), driver_of(card).max_ring
    most = {"rx": largest, "tx": largest, "rx-mini": 0, "rx-jumbo": 0}
    asked = _numbers("-G", words, most)
    if any(size > most[name] for name, size in asked.items()):
        raise _netlink("requested ring size exceeds maximum (offset 36)", status=_RINGS_FAILED)
    wanted = asked.get("rx", port.rx_ring), asked.get("tx", port.tx_ring)
    rx, tx = (max(MIN_RING, size + -size % RING_STEP) for size in wanted)
    if (rx, tx) != (port.rx_ring, port.tx_ring):
        port.rx_ring, port.tx_ring = rx, tx
        machine.reset_link(card)


def _set_coalescing(machine: Machine, card: NicSpec, words: Words) -> None:
    known, given = coalescing.present(machine, card), _options("-C", words, ".*")
    if given.keys() - known.keys():
        raise _netlink("cannot modify an unsupported parameter (offset 36)")
    asked: dict[str, int] = {}
    for pair in given.items():
        asked |= _switches("-C", pair) if pair[0].startswith("adaptive") else _numbers("-C", pair, known)
    try:
        coalescing.change(machine, card, {name: int(value) for name, value in asked.items()})
    except Errno as error:
        raise _netlink(error=str(error)) from None


def _set_pause(machine: Machine, card: NicSpec, words: Words) -> None:
    port, asked = machine.port(card), _switches("-A", words, ("autoneg", "rx", "tx"))
    if any(port.pause.get(name, True) != on for name, on in asked.items()):
        port.pause |= asked
        machine.reset_link(card)


def _set_offloads(machine: Machine, card: NicSpec, words: Words) -> str:
    return offloads.change(machine, card, _switches("-K", words))


def _set_rss_table(machine: Machine, card: NicSpec, words: Words) -> None:
    if not re.fullmatch(r"default|equal [1-9][0-9]{0,8}|weight( [0-9]{1,9})+", " ".join(words)):
        raise Failure(_USAGE)
    port, numbers = machine.port(card), list(map(int, words[1:]))
    table = None if not numbers else even_table(numbers[0]) if words[0] == "equal" else _weighted(numbers)
    if table and max(table) >= len(port.channels):
        raise Failure(f"Cannot set RX flow hash configuration: {INVALID}")
    port.user_rss = table
    if driver_of(card).restarts_for_rss:
        machine.reset_link(card)


def _weighted(weights: list[int]) -> tuple[int, ...]:
    total, bounds = sum(weights), list(accumulate(weights))
    if not total:
        raise Failure("At least one weight must be non-zero", 2)
    if total > RSS_SLOTS:
        raise Failure("Total weight exceeds the size of the indirection table", 2)
    return tuple(sum(slot >= RSS_SLOTS * bound // total for bound in bounds) for slot in range(RSS_SLOTS))


def _flow(flag: str, words: Words, length: int) -> str:
    if len(words) != length or words[0] != "rx-flow-hash" or words[1] not in _FLOWS:
        raise not_simulated("ethtool", [flag, *words])
    return words[1]


def _show_hash_fields(machine: Machine, card: NicSpec, words: Words) -> str:
    return queries.hash_fields(machine, card, _flow("-n", words, 2))


def _set_hash_fields(machine: Machine, card: NicSpec, words: Words) -> None:
    port, flow, fields = machine.port(card), _flow("-N", words, 3), set(words[2])
    before = port.udp_ports_hashed
    if fields == set("sd") and flow.startswith("udp"):
        port.udp_ports_hashed -= {flow}
    elif fields != set("sdfn"):
        raise Failure(f"Cannot change RX network flow hashing options: {INVALID}")
    elif flow.startswith("udp"):
        port.udp_ports_hashed |= {flow}
    if port.udp_ports_hashed != before and driver_of(card).restarts_for_rss:
        machine.reset_link(card)


_QUERIES: dict[str, Callable[[Machine, NicSpec], str]] = {
    "": queries.link,
    "-a": queries.pause,
    "-c": coalescing.show,
    "-g": queries.rings,
    "-i": queries.identity,
    "-k": offloads.show,
    "-l": queries.channels,
    "-S": queries.statistics,
    "-x": queries.rss_table,
    **dict.fromkeys(("-m", "--show-fec", "--show-priv-flags"), hardware.not_offered),
}
_WITH_OPTIONS: dict[str, Callable[[Machine, NicSpec, Words], str | None]] = {
    "-A": _set_pause,
    "-C": _set_coalescing,
    "-G": _set_rings,
    "-K": _set_offloads,
    "-L": _set_channels,
    "-n": _show_hash_fields,
    "-N": _set_hash_fields,
    "-X": _set_rss_table,
}
