"""Finding counters among a driver's hundreds. Its names last, so each search is made only once."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from nictune.core.counters.columns import Column, picker, places_of
from nictune.core.counters.reading import DriverCounters

from .drivers import LIKELY_RING_FULL, Driver, rings_named

_NUMBER = re.compile("[0-9]+")


class RingNames:
    """A driver prints the same hundreds of names at every tick, so they are matched to rings only once."""

    def __init__(self, driver: Driver, places: Mapping[str, int]) -> None:
        self.places, self._names = places, _as_set(tuple(places))
        drops = [name for name in (*driver.drops, *driver.counting.templates) if "#" in name]
        templates = _packet_templates(driver, "rx"), _packet_templates(driver, "tx"), drops
        self._sums = [_RingSums(each, places) for each in templates]

    def sorted_out(self, counters: Column[str]) -> DriverCounters:
        rx, tx, drops = (each.of(counters.numbers) for each in self._sums)
        return DriverCounters(counters, rx, tx, drops, self._names)


class _RingSums:
    """Most drivers have one counter for each ring, and some have several that add up."""

    def __init__(self, templates: Sequence[str], places: Mapping[str, int]) -> None:
        parts: dict[int, list[int]] = {}
        for template in templates:
            for name, ring in rings_named(template, tuple(places)):
                parts.setdefault(ring, []).append(places[name])
        self._rings, self._parts = places_of(tuple(parts)), list(parts.values())
        each = [place for part in self._parts for place in part]
        self._pick = picker(each) if len(each) == len(parts) else None

    def of(self, numbers: Sequence[int]) -> Column[int]:
        if self._pick:
            return Column(self._rings, self._pick(numbers))
        return Column(self._rings, [sum([numbers[place] for place in part]) for part in self._parts])


@lru_cache(maxsize=64)
def _as_set(names: tuple[str, ...]) -> frozenset[str]:
    """Ports with the same names share one set, which is then compared at once."""
    return frozenset(names)


def _packet_templates(driver: Driver, way: str) -> list[str]:
    foreign = {"rx": "xmit", "tx": "rcv"}[way]  # qede's words for the other way
    return [name.format(way, way) for name in driver.packets if foreign not in name]


@lru_cache(maxsize=512)
def chosen(choices: tuple[str, ...], names: frozenset[str]) -> list[str]:
    """The first choice that has any counts. It lists names with `|`, where `#` stands for any number."""
    by_form = _by_form(names)
    found = ([name for form in choice.split("|") for name in by_form.get(form, ())] for choice in choices)
    return next(filter(None, found), [])


@lru_cache(maxsize=64)
def _by_form(names: frozenset[str]) -> dict[str, list[str]]:
    forms: dict[str, list[str]] = {}
    for name in names:
        forms.setdefault(_NUMBER.sub("#", name), []).append(name)
    return forms


@lru_cache(maxsize=64)
def likely_ring(names: frozenset[str]) -> list[str]:
    """The packets of rx_no_buffer_count only waited."""
    return [
        name for name in filter(LIKELY_RING_FULL.search, names) if not name.startswith("rx_no_buffer_count")
    ]
