"""Load files. The console's form is checked by the same rules."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
import yaml

from nictune.backends.target import parse_target
from nictune.core.errors import InputError
from nictune.core.host.settings import Choices, Integers
from nictune.core.host.topology import Topology
from nictune.core.measure import load_spec
from nictune.core.measure.load_spec import Client, LoadSpec
from nictune.core.yaml.text import Field

from .disk import write_atomically
from .yamlfile import read_yaml

VERSION = 1
_NO_CPUS = Topology(())


def _number(low: int, high: int, unit: str = "") -> Callable[[str], int]:
    return lambda text: int(Integers(low, high).check(text.lower().removesuffix(unit).strip(), _NO_CPUS))


def parse_seconds(text: str) -> int:
    found = re.fullmatch(r"([0-9]{1,9}) ?(s|m|min|h)?", text.lower())
    seconds = int(found[1]) * {"m": 60, "min": 60, "h": 3600}.get(found[2], 1) if found else 0
    if not 1 <= seconds <= load_spec.MAX_SECONDS:
        raise InputError(f"{text!r} is not a duration from 1 s to a day.", "Write it as 10, 10s or 5m.")
    return seconds


def _warmup(text: str) -> int:
    return 0 if re.fullmatch(r"0 ?s?", text) else parse_seconds(text)


def _rate(text: str) -> int:
    """Unlike sizes, rates count in thousands."""
    found = re.fullmatch(r"([0-9]{1,10}(?:\.[0-9]{1,6})?) ?([km]?)(?:/s)?", text.lower())
    if not found or (rate := round(float(found[1]) * 1000 ** " km".index(found[2] or " "))) < 1:
        raise InputError(f"{text!r} is not a rate.", "Give messages a second, as in 5000, 700k or 1.6M.")
    return int(rate)


def _choice(values: tuple[str, ...]) -> Callable[[str], str]:
    return lambda text: Choices(values).check(text, _NO_CPUS)


def _test(text: str) -> str:
    """iperf3 knows its tests as TCP and UDP."""
    return _choice(load_spec.TESTS)(f"{text}_STREAM" if text.upper() in ("TCP", "UDP") else text)


def _address(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9:][A-Za-z0-9.:%_-]*", text):
        raise InputError(f"{text!r} is not an address.", "Give the one at which the clients reach the host.")
    return text


def _host(text: str) -> str:
    parse_target(text)
    return text


_RULES: dict[str, Callable[[str], Any]] = {
    "tool": _choice(load_spec.TOOLS),
    "test": _test,
    "direction": _choice(load_spec.DIRECTIONS),
    "size": _number(1, load_spec.MAX_SIZE, "b"),
    "reply": _number(1, load_spec.MAX_SIZE, "b"),
    "rate": _rate,
    "warmup": _warmup,
    "bind": lambda text: _choice(("true", "false", "yes", "no"))(text) in ("true", "yes"),
    "seconds": parse_seconds,
    "address": _address,
    "listen": _address,
    "port": _number(1024, 65535),
}
_CLIENT_OPTIONS = ("size", "reply", "address", "port", "listen")
_CLIENT_RULES: dict[str, Callable[[str], Any]] = {
    "host": _host,
    "streams": _number(1, load_spec.MAX_STREAMS),
    **{name: _RULES[name] for name in _CLIENT_OPTIONS},
}


def checked_field(name: str, text: str) -> Any:
    try:
        return (_RULES | _CLIENT_RULES)[name](text.strip())
    except InputError as error:
        raise InputError(f"{name}: {error.cause}", error.remedy) from None


def _from_fields(fields: dict[str, Field]) -> dict[str, Any]:
    values = {}
    for name, field in fields.items():
        text = field.text()
        try:
            values[name] = checked_field(name, text)
        except InputError as error:
            raise field.error(error.cause, error.remedy) from None
    return values


def _spec(clients: tuple[Client, ...], fields: dict[str, Any]) -> LoadSpec:
    usual: dict[str, Any] = {"test": "TCP_STREAM"} if fields.get("tool") == load_spec.IPERF3 else {}
    return LoadSpec(clients=clients, **usual | fields).checked()


def read_load(path: Path) -> LoadSpec:
    root = read_yaml(path, "load file")
    root.check_version(VERSION)
    return load_from_field(root)


def load_from_field(root: Field) -> LoadSpec:
    fields = root.fields(["version", *_RULES, "clients"])
    fields.pop("version", None)
    listing, values = fields.pop("clients", None), _from_fields(fields)
    if values.get("tool") == load_spec.NO_TOOL:
        return _spec((), values)
    if listing is None:
        raise root.error(f"{root.name} lacks `clients`.", "Add it, or `tool: none` to run no load.")
    if not 1 <= len(entries := listing.items()) <= load_spec.MAX_CLIENTS:
        raise listing.error(f"a load needs 1 to {load_spec.MAX_CLIENTS} clients.")
    clients = tuple(Client(**_from_fields(entry.fields(_CLIENT_RULES, needed=["host"]))) for entry in entries)
    if "address" not in values and not all(client.address for client in clients):
        raise root.error(f"{root.name} lacks `address`.", "Add it.")
    try:
        return _spec(clients, values)
    except InputError as error:
        raise InputError(f"{root.source}: {error.cause}", error.remedy) from None


def load_from_form(values: dict[str, str], clients: str) -> LoadSpec:
    """`clients` reads like `client1 x100, client2 x60 size=1400`. A field left empty has its default."""
    fields = {name: checked_field(name, text) for name, text in values.items() if text.strip()}
    if fields.get("tool") == load_spec.NO_TOOL:
        return _spec((), fields)
    parts = clients.split(",")
    if len(parts) > load_spec.MAX_CLIENTS:
        raise InputError(f"clients: a load takes at most {load_spec.MAX_CLIENTS}.")
    return _spec(tuple(map(_client_from_form, parts)), fields)


def _client_from_form(text: str) -> Client:
    found = re.fullmatch(r"(\S+)(?:\s+[x×*]?\s*([^\s=]+))?((?:\s+\w+=\S+)*)", text.strip())
    options = dict(word.split("=", 1) for word in found[3].split()) if found else {}
    if not found or not options.keys() <= set(_CLIENT_OPTIONS):
        remedy = "For example: client1 x100, client2 x60 size=1400 address=10.0.1.2 port=5201"
        raise InputError("clients: give each one's host and streams.", remedy)
    fields = {"host": found[1], "streams": found[2] or "1", **options}
    return Client(**{name: checked_field(name, value) for name, value in fields.items()})


def clients_for_form(spec: LoadSpec) -> str:
    def text(client: Client) -> str:
        options = (f" {name}={value}" for name in _CLIENT_OPTIONS if (value := getattr(client, name)))
        return f"{client.host} x{client.streams}{''.join(options)}"

    return ", ".join(map(text, spec.clients))


def save_load(path: Path, spec: LoadSpec) -> None:
    fields = msgspec.json.decode(msgspec.json.encode(spec))
    document = {"version": VERSION, **{name: v for name, v in fields.items() if v not in (None, "", [])}}
    write_atomically(path, yaml.safe_dump(document, sort_keys=False, default_flow_style=None).encode())
