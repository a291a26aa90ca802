"""What the records of the compact format hold. A frame's names are written once, apart from its numbers."""

from collections.abc import Collection, Mapping
from functools import reduce
from itertools import chain, islice
from operator import iadd
from typing import Any, Generic, TypeVar, cast

from msgspec import Struct, defstruct
from msgspec.structs import astuple, fields, replace

from nictune.core.counters.columns import Steps, as_rates
from nictune.core.counters.frame import TABLES, CpuLoad, Frame
from nictune.core.counters.interrupts import flat
from nictune.core.history.events import Event
from nictune.core.host.host import Host
from nictune.core.host.settings import Setting
from nictune.core.measure.snapshot import Snapshot
from nictune.core.remembering import while_same

Key = TypeVar("Key")
_Numbers = tuple[list[float], list[float]]  # with their seconds, as in `Column`

# The types of the keys in each of the frame's fields that are kept as columns.
NESTED: dict[str, type] = {"interrupts": int, **dict.fromkeys(TABLES, str)}
FLAT: dict[str, type] = {"other_interrupts": int, "packets": str, "cpus": int}

_LOAD_FIELDS = fields(CpuLoad)
_Loads: Any = defstruct("_Loads", [(f.name, list[f.type], []) for f in _LOAD_FIELDS], omit_defaults=True)  # type: ignore[name-defined]
COVER_FIELDS = [field for field in fields(Snapshot) if field.name not in ("host", "frames")]
About: Any = defstruct(
    "About",
    [(f.name, f.type) if f.required else (f.name, f.type, f.default) for f in COVER_FIELDS],
    omit_defaults=True,
)


class Cover(Struct, omit_defaults=True):
    """The last one counts. It has all of a snapshot but its host and its frames."""

    about: About
    host_name: str
    host: int
    finished: bool = False


class Names(Struct, Generic[Key], omit_defaults=True):
    keys: list[Key]
    tables: list[str] = []  # where a field has several, each takes so many of the keys:
    sizes: list[int] = []


class Column(Struct, array_like=True, omit_defaults=True):
    names: int
    numbers: list[float]
    seconds: list[float] = []  # if any, the numbers are counts, and took so long: in all, or by table


class FrameBody(Struct, omit_defaults=True):
    host: int
    rest: Frame  # without what the columns hold
    columns: dict[str, Column]
    loads: _Loads
    ongoing: list[Event] = []  # these would be lost with the recorder, as they are noted only when they end


class EventsBody(Struct):
    earlier: int
    events: list[Event]


class HostChanges(Struct, omit_defaults=True):
    """They are all that differ from the whole host at `base`."""

    base: int
    settings: list[Setting]
    rest: Host | None = None  # without its settings


def about(snapshot: Snapshot) -> Any:
    return About(**{field.name: getattr(snapshot, field.name) for field in COVER_FIELDS})


def split(frame: Frame) -> tuple[Frame, dict[str, tuple[Names[Any], _Numbers]], Any]:
    """The rest of the frame comes with each column's names and numbers, and with the CPUs' loads."""
    columns: dict[str, tuple[Names[Any], _Numbers]] = {}
    if rows := flat(frame.interrupts):
        numbers = rows.numbers, [rows.seconds] if rows.seconds else []
        columns["interrupts"] = Names(rows.cpus, rows.names, rows.sizes), numbers
    for name in TABLES:
        if tables := getattr(frame, name):
            each = tables.values()
            columns[name] = Names(_keys(each), list(tables), list(map(len, each))), _numbers(each)
    for name in FLAT:
        if (table := getattr(frame, name)) is not None:
            columns[name] = Names(list(table)), ([], []) if name == "cpus" else _numbers([table])
    loads = zip(_LOAD_FIELDS, zip(*map(astuple, frame.cpus.values()), strict=True), strict=False)
    telling = {f.name: its for f, its in loads if f.required or its.count(f.default) < len(its)}
    return replace(frame, **{name: {} for name in (*NESTED, *columns)}), columns, _Loads(**telling)


def _keys(tables: Collection[Mapping[str, float]]) -> list[str]:
    """The drivers' thousands of names are the same objects in frame after frame."""
    lasting = [table.names for table in tables if isinstance(table, Steps)]
    return _chained(*lasting) if len(lasting) == len(tables) else list(chain.from_iterable(tables))


@while_same
def _chained(*names: Collection[str]) -> list[str]:
    return list(chain.from_iterable(names))


def _numbers(tables: Collection[Mapping[Any, float]]) -> _Numbers:
    """Whole counts are shorter than their rates, and quicker to write."""
    if all(isinstance(table, Steps) for table in tables):
        counted = cast(Collection[Steps[Any]], tables)
        return reduce(iadd, (each.steps for each in counted), []), [each.seconds for each in counted]
    return [rate for table in tables for rate in table.values()], []


def joined(body: FrameBody, names: Mapping[str, Names[Any]]) -> Frame:
    """A ValueError means that the names do not fit the numbers."""
    tables: dict[str, Any] = {}
    for name, its in names.items():
        column = body.columns[name]
        values = _loads(body.loads, len(its.keys)) if name == "cpus" else _rates(column, its.sizes)
        pairs = zip(its.keys, values, strict=True)
        if name in FLAT:
            tables[name] = dict(pairs)
        elif sum(its.sizes) == len(values) == len(its.keys):
            sizes = zip(its.tables, its.sizes, strict=True)
            tables[name] = {table: dict(islice(pairs, size)) for table, size in sizes}
        else:
            raise ValueError(name)
    return replace(body.rest, **tables)


def _rates(column: Column, sizes: list[int]) -> list[float]:
    if not column.seconds:
        return column.numbers
    if min(column.seconds) <= 0:
        raise ValueError
    if len(column.seconds) == 1:
        return as_rates(column.numbers, column.seconds[0])
    if sum(sizes) != len(column.numbers):
        raise ValueError
    counts, tables = iter(column.numbers), zip(sizes, column.seconds, strict=True)
    return [rate for size, seconds in tables for rate in as_rates(islice(counts, size), seconds)]


def _loads(loads: Any, count: int) -> list[Any]:
    columns = (getattr(loads, f.name) or ([] if f.required else [f.default] * count) for f in _LOAD_FIELDS)
    return [CpuLoad(*row) for row in zip(*columns, strict=True)]


def host_changes(base: Host, offset: int, host: Host) -> HostChanges | None:
    """There are none where the whole host is better written again."""
    if list(base.settings) != list(host.settings):
        return None
    pairs = zip(base.settings.values(), host.settings.values(), strict=True)
    changed = [new for old, new in pairs if old is not new and old != new]
    if len(changed) > len(host.settings) // 4:
        return None
    rest = replace(host, settings={})
    return HostChanges(offset, changed, None if rest == replace(base, settings={}) else rest)


def changed_host(base: Host, changes: HostChanges) -> Host:
    return replace(changes.rest or base, settings=base.settings).with_settings(changes.settings)
