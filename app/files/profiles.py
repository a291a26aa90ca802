"""A profile is a set of wanted values, with a record of the NICs and CPUs that they were made for."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import yaml
from msgspec.structs import asdict

from nictune.core.errors import InputError
from nictune.core.host.cpulist import format_list, parse_list
from nictune.core.host.origin import Card, Core, Origin
from nictune.core.host.settings import Values
from nictune.core.yaml.text import Field

from .disk import read_yaml

VERSION = 2
NO_SETTINGS = "no_settings"  # the key for why a profile is empty
_MOST_THREADS = 64  # in one core


@dataclass(frozen=True)
class Profile:
    settings: Values
    origin: Origin = field(default_factory=Origin)
    typed: Mapping[str, Field] = field(default_factory=dict, compare=False)  # where each setting stands


def read_profile(path: Path) -> Profile:
    return profile_in(read_yaml(path, "profile"), str(path))


def profile_in(root: Field, path: str) -> Profile:
    root.check_version(VERSION)
    if reason := root.fields().get(NO_SETTINGS):
        raise InputError(f"{path} holds no settings.", reason.text())
    fields = root.fields(["version", "machine", "nics", "cores", "settings"], needed=["settings"])
    settings, nics = (fields[name].fields() if name in fields else {} for name in ("settings", "nics"))
    origin = Origin(
        fields["machine"].text() if "machine" in fields else "",
        {name: _card(entry) for name, entry in nics.items()},
        tuple(map(_core, fields["cores"].items())) if "cores" in fields else (),
    )
    return Profile({key: value.text() for key, value in settings.items()}, origin, settings)


def _card(entry: Field) -> Card:
    """A bus address can stand alone, as it always does in version 1."""
    if isinstance(entry.node, yaml.ScalarNode):
        return Card(entry.text())
    fields = entry.fields(["bus", "driver", "node"], needed=["bus"])
    return Card(fields["bus"].text(), fields["driver"].text() if "driver" in fields else None, _node(fields))


def _core(entry: Field) -> Core:
    fields = entry.fields(["cpus", "node"], needed=["cpus"])
    text = fields["cpus"].text()
    try:
        cpus = parse_list(text)
    except InputError as error:
        raise fields["cpus"].error(error.cause, error.remedy) from None
    if len(cpus) > _MOST_THREADS:
        raise fields["cpus"].error(f"A core has at most {_MOST_THREADS} CPUs.", "Give each core an entry.")
    return Core(cpus, _node(fields))


def _node(fields: Mapping[str, Field]) -> int | None:
    if "node" not in fields:
        return None
    if not re.fullmatch(r"[0-9]{1,5}", fields["node"].text()):
        raise fields["node"].error("node must be a whole number.")
    return int(fields["node"].text())


def profile_text(profile: Profile) -> str:
    origin = profile.origin
    record = {
        "version": VERSION,
        "machine": origin.machine,
        "nics": {name: _known(asdict(card)) for name, card in origin.cards.items()},
        "cores": [_known({"cpus": _plain(format_list(c.cpus)), "node": c.node}) for c in origin.cores],
    }
    settings = {key: _plain(value) for key, value in profile.settings.items()}
    head = {name: part for name, part in record.items() if part}
    return yaml.safe_dump(head | {"settings": settings}, sort_keys=False)


def _known(fields: Mapping[str, object]) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value is not None}


def _plain(text: str) -> int | str:
    """A number is written without quotes."""
    return int(text) if text.isdecimal() and str(int(text)) == text else text
