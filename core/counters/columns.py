"""A host gives the same thousands of counters at every reading, so their names are kept only once."""

import sys
from array import array
from collections.abc import (
    Callable,
    Collection,
    ItemsView,
    Iterable,
    Iterator,
    KeysView,
    Mapping,
    Sequence,
    ValuesView,
)
from functools import cached_property, lru_cache
from operator import itemgetter, sub
from typing import Any, TypeVar

Key = TypeVar("Key")
Picker = Callable[[Sequence[Any]], Sequence[Any]]

_ROUNDER = 2.0**52  # a float this large has no fraction: adding it rounds, faster than a call
_HIGHEST_BYTE = 7 if sys.byteorder == "little" else 0  # of a 64-bit number


class Column(Mapping[Key, int]):
    __slots__ = ("numbers", "places")

    def __init__(self, places: Mapping[Key, int], numbers: Sequence[int]) -> None:
        """`places` says where each key's number is. It comes from `places_of`, and is shared."""
        self.places, self.numbers = places, numbers

    def __getitem__(self, key: Key) -> int:
        return self.numbers[self.places[key]]

    def __contains__(self, key: object) -> bool:
        return key in self.places

    def __iter__(self) -> Iterator[Key]:
        return iter(self.places)

    def __len__(self) -> int:
        return len(self.places)

    def __repr__(self) -> str:
        return repr(dict(self))


@lru_cache(maxsize=256)
def places_of(keys: tuple[Key, ...]) -> Mapping[Key, int]:
    return {key: place for place, key in enumerate(keys)}


def as_column(counts: Mapping[Key, int]) -> Column[Key]:
    return Column(places_of(tuple(counts)), list(counts.values()))


def picker(places: Sequence[int]) -> Picker:
    """It takes these places out of a sequence. Evenly spaced ones are one slice, which stays packed."""
    first, last = (places[0], places[-1]) if places else (0, -1)
    step = max(1, places[1] - first) if len(places) > 1 else 1
    is_even = list(places) == list(range(first, last + 1, step))
    return itemgetter(slice(first, last + 1, step)) if is_even else itemgetter(*places)


def _paired(
    old: Mapping[Key, int], new: Mapping[Key, int]
) -> tuple[Collection[Key], Sequence[int], Sequence[int]]:
    """The keys that both have come with their old and their new values."""
    if isinstance(old, Column) and isinstance(new, Column) and old.places is new.places:
        return new.places, old.numbers, new.numbers
    keys = [key for key in new if key in old]
    return keys, [old[key] for key in keys], [new[key] for key in keys]


class Steps(Mapping[Key, float]):
    """It reads as rates, which are worked out only then: most frames are kept, but never looked into."""

    def __init__(self, names: Collection[Key], steps: Sequence[float], seconds: float) -> None:
        self.names, self.steps, self.seconds = names, steps, seconds

    @property
    def rates(self) -> list[float]:
        return as_rates(self.steps, self.seconds)

    @cached_property
    def _by_name(self) -> dict[Key, float]:
        return dict(zip(self.names, self.rates, strict=True))

    def __getitem__(self, key: Key) -> float:
        return self._by_name[key]

    def get(self, key: Key, default: Any = None) -> Any:
        return self._by_name.get(key, default)

    def keys(self) -> KeysView[Key]:
        return self._by_name.keys()

    def values(self) -> ValuesView[float]:
        return self._by_name.values()

    def items(self) -> ItemsView[Key, float]:
        return self._by_name.items()

    def __iter__(self) -> Iterator[Key]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        return repr(self._by_name)


def as_rates(steps: Iterable[float], seconds: float) -> list[float]:
    """They have two decimals."""
    scale, rounder = 100 / seconds, _ROUNDER
    return [(scale * step + rounder - rounder) / 100.0 if step else 0.0 for step in steps]


def steps_of(old: Mapping[Key, int], new: Mapping[Key, int], seconds: float) -> Steps[Key]:
    """A driver's counters are of no known width, so one that went back has no rate. Nor has a new one."""
    names, then, now = _paired(old, new)
    if isinstance(then, array) and isinstance(now, array) and (packed := _packed_steps(then, now)):
        return Steps(names, packed, seconds)
    steps = list(map(sub, now, then))
    if steps and min(steps) < 0:
        kept = {name: step for name, step in zip(names, steps, strict=True) if step >= 0}
        names, steps = kept.keys(), list(kept.values())
    return Steps(names, steps, seconds)


def as_steps(rates: Mapping[Key, float]) -> Steps[Key]:
    """That spares working out rates which are summed. Plain rates are the steps of one second."""
    return rates if isinstance(rates, Steps) else Steps(places_of(tuple(rates)), list(rates.values()), 1)


def _packed_steps(old: "array[int]", new: "array[int]") -> "array[int] | None":
    """All are subtracted at once, as the digits of one long number. None means that one may have borrowed."""
    difference = int.from_bytes(new, sys.byteorder) - int.from_bytes(old, sys.byteorder)
    if difference < 0:
        return None
    steps = difference.to_bytes(len(new) * new.itemsize, sys.byteorder)
    return array("Q", steps) if _are_small(steps) and _are_small(old.tobytes()) else None


def _are_small(numbers: bytes) -> bool:
    """None of these 64-bit numbers has its highest bit set."""
    return numbers[_HIGHEST_BYTE::8].isascii()
