"""A user's own scenario. What it leaves out is taken from the demo that it is `like`, or is made up."""

from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct, structs
from msgspec.structs import asdict, replace

from nictune.backends.scenarios import BondSpec, NicSpec, Objection, Scenario, load_scenario, objections
from nictune.core.errors import InputError
from nictune.core.yaml.text import Field
from nictune.core.yaml.typed import convert_fields

from .disk import file_name_for, read_yaml
from .lessons import exercise_from, lesson_from
from .loads import load_from_field

VERSION = 1

Part = TypeVar("Part", bound=Struct)

_KEYS = ("like", *(key for key in Scenario.__struct_fields__ if key not in ("aix", "noise_seed")))
_AMENDED = ("processors", "costs", "disk", "application")  # key by key; most others are replaced whole
_IRQS_APART = 200


def read_scenario(path: Path) -> Scenario:
    root = read_yaml(path, "scenario")
    root.check_version(VERSION)
    given = root.fields(_KEYS)
    given.pop("version", None)
    base = _base(root, given)
    usual: dict[str, Any] = asdict(base) | {"hostname": f"demo-{file_name_for(path.stem)[:50]}"}
    for name in _AMENDED:
        if field := given.pop(name, None):
            usual[name] = _amended(field, type(usual[name]), asdict(usual[name]))
    if nics := given.pop("nics", None):
        usual["nics"] = tuple(_card(position, entry, base) for position, entry in enumerate(nics.items()))
    if bonds := given.pop("bonds", None):
        entries = enumerate([] if bonds.empty else bonds.items())
        usual["bonds"] = tuple(_bond(position, entry) for position, entry in entries)
    if load := given.pop("load", None):
        usual |= {"load": load_from_field(load), "goal": None}
    if exercise := given.pop("exercise", None):
        usual["exercise"] = exercise_from(exercise)
    if lesson := given.pop("lesson", None):
        usual["lesson"] = lesson_from(lesson)
    scenario = Scenario(**usual | convert_fields(given, Scenario))
    for objection in objections(scenario):
        raise _error(root, objection)
    return scenario


def _amended(field: Field, kind: type[Part], usual: dict[str, Any]) -> Part:
    needed = [part.name for part in structs.fields(kind) if part.required and part.name not in usual]
    return kind(**usual | convert_fields(field.fields(kind.__struct_fields__, needed), kind))


def _base(root: Field, given: dict[str, Field]) -> Scenario:
    if like := given.pop("like", None):
        name = like.text().removeprefix("demo:")
        try:
            return load_scenario(name)
        except InputError as error:
            raise like.error(error.cause, error.remedy) from None
    if "nics" not in given:
        raise root.error("the scenario lacks `nics`.", "Add it, or begin with `like: server`.")
    server = load_scenario("server")
    idle = replace(server, description="", irqbalance=False, nics=(), traffic=(), load=None, goal=None)
    return replace(idle, disk=replace(server.disk, cpus=(0,), interrupts=40.0))


def _card(position: int, entry: Field, base: Scenario) -> NicSpec:
    """An entry with the name of an inherited card amends it."""
    given = entry.fields(NicSpec.__struct_fields__)
    name = given["name"].text() if "name" in given else f"eth{position}"
    if inherited := base.card(name):
        return _amended(entry, NicSpec, asdict(inherited))
    made_up = {
        "name": name,
        "driver": "ixgbe",
        "bus": f"0000:{0xA0 + position:02x}:00.0",
        "node": 0,
        "speed": 10_000,
        "address": f"198.18.{position}.2",
        "first_irq": 1000 + _IRQS_APART * position,
        "max_channels": min(128, max(16, len(given["cpus"].items()))) if "cpus" in given else 16,
    }
    return _amended(entry, NicSpec, made_up)


def _bond(position: int, entry: Field) -> BondSpec:
    return _amended(entry, BondSpec, {"name": f"bond{position}", "address": f"198.19.{position % 256}.2"})


def _error(root: Field, objection: Objection) -> InputError:
    """It points at the innermost part that the file has. The rest was inherited or made up."""
    top, *inner = objection.where
    if not (field := root.fields(_KEYS).get(str(top))):
        return root.error(objection.cause, f"{objection.remedy} Its `{top}` comes from `like`.".strip())
    for key in inner:
        field = field.items()[key] if isinstance(key, int) else field.fields().get(key, field)
    return field.error(objection.cause, objection.remedy)
