"""Load files. The console's form is checked by the same rules."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
import yaml

from ...backends.target import parse_target
from ...core import load
from ...core.errors import InputError
from ...core.load import Client, LoadSpec
from ...core.settings import Choices, Integers
from ...core.topology import Topology
from .disk import write_atomically
from .yamlfile import Field, check_yaml_version, read_yaml

VERSION = 1
_NO_CPUS = Topology(())


def _number(low: int, high: int, unit: str = "") -> Callable[[str], int]:
    return lambda text: int(Integers(low, high).check(text.lower().removesuffix(unit).strip(), _NO_CPUS))


def parse_seconds(text: str) -> int:
    found = re.fullmatch(r"([0-9]{1,9}) ?(s|m|min|h)?", text.lower())
    seconds = int(found[1]) * {"m": 60, "min": 60, "h": 3600}.get(found[2], 1) if found else 0
    if not 1 <= seconds <= load.MAX_SECONDS:
        raise InputError(f"{text!r} is not a duration from 1 s to a day.", "Write it as 10, 10s or 5m.")
    return seconds


def _address(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9:][A-Za-z0-9.:%_-]*", text):
        raise InputError(f"{text!r} is not an address.", "Give the one at which the clients reach the host.")
    return text


def _host(text: str) -> str:
    parse_target(text)
    return text


_RULES: dict[str, Callable[[str], Any]] = {
    "tool": lambda text: Choices(load.TOOLS).check(text, _NO_CPUS),
    "test": lambda text: Choices(load.TESTS).check(text, _NO_CPUS),
    "size": _number(1, 16 << 20, "b"),
    "seconds": parse_seconds,
    "address": _address,
    "port": _number(1024, 65535),
}
_CLIENT_RULES: dict[str, Callable[[str], Any]] = {"host": _host, "streams": _number(1, load.MAX_STREAMS)}


def _checked(name: str, text: str) -> Any:
    try:
        return (_RULES | _CLIENT_RULES)[name](text.strip())
    except InputError as error:
        raise InputError(f"{name}: {error.cause}", error.remedy) from None


def _from_fields(fields: dict[str, Field]) -> dict[str, Any]:
    values = {}
    for name, field in fields.items():
        text = field.text()
        try:
            values[name] = _checked(name, text)
        except InputError as error:
            raise field.error(error.cause, error.remedy) from None
    return values


def read_load(path: Path) -> LoadSpec:
    root = read_yaml(path, "load file")
    check_yaml_version(root, VERSION)
    fields = root.fields(["version", *_RULES, "clients"], needed=["address", "clients"])
    fields.pop("version", None)
    entries = (listing := fields.pop("clients")).items()
    if not 1 <= len(entries) <= load.MAX_CLIENTS:
        raise listing.error(f"a load needs 1 to {load.MAX_CLIENTS} clients.")
    clients = (Client(**_from_fields(entry.fields(_CLIENT_RULES, needed=["host"]))) for entry in entries)
    return LoadSpec(clients=tuple(clients), **_from_fields(fields))


def load_from_form(values: dict[str, str], clients: str) -> LoadSpec:
    """`clients` reads like `client1 x100, client2 x60`."""
    entries = [re.fullmatch(r"(\S+)(?:\s+[x×*]?\s*(\S+))?", part.strip()) for part in clients.split(",")]
    if not all(entries) or len(entries) > load.MAX_CLIENTS:
        raise InputError(
            "clients: give each one's host and streams.", "For example: client1 x100, client2 x60"
        )
    found = (Client(_checked("host", e[1]), _checked("streams", e[2] or "1")) for e in entries if e)
    return LoadSpec(clients=tuple(found), **{name: _checked(name, text) for name, text in values.items()})


def save_load(path: Path, spec: LoadSpec) -> None:
    document = {"version": VERSION, **msgspec.json.decode(msgspec.json.encode(spec))}
    write_atomically(path, yaml.safe_dump(document, sort_keys=False, default_flow_style=None).encode())
