"""Loads as people write them: in a file, or as the texts of the console's form."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

import msgspec
import yaml
from msgspec import structs

from nictune.backends.target import parse_target
from nictune.core.errors import InputError
from nictune.core.measure.load_spec import IPERF3, MAX_CLIENTS, NO_TOOL, Asked, Client, LoadSpec
from nictune.core.yaml.text import Field, typed_in
from nictune.core.yaml.typed import convert_fields

from .disk import read_yaml, write_atomically

VERSION = 1

Texts = Mapping[str, str]  # what the form holds, by the name of each field

# Each field has its type first, and then its marks.
_FIELDS = {field.name: get_args(field.type) for field in structs.fields(LoadSpec)}
ASKED = {name: mark for name, marks in _FIELDS.items() for mark in marks if isinstance(mark, Asked)}
_CLIENT_OPTIONS = [name for name in Client.__struct_fields__ if name in ASKED]


def read_load(path: Path) -> LoadSpec:
    root = read_yaml(path, "load file")
    root.check_version(VERSION)
    return load_from_field(root)


def load_from_field(root: Field) -> LoadSpec:
    given = root.fields(["version", *ASKED])
    given.pop("version", None)
    listing, values = given.pop("clients", None), convert_fields(given, LoadSpec)
    if values.get("tool") == NO_TOOL:
        return LoadSpec(**values)
    if listing is None:
        raise root.error(f"{root.name} lacks `clients`.", "Add it, or `tool: none` to run no load.")
    if not 1 <= len(entries := listing.items()) <= MAX_CLIENTS:
        raise listing.error(f"a load needs 1 to {MAX_CLIENTS} clients.")
    clients = tuple(map(_client, entries))
    if "address" not in values and not all(client.address for client in clients):
        raise root.error(f"{root.name} lacks `address`.", "Add it.")
    if values.get("tool") == IPERF3:
        values.setdefault("test", "TCP_STREAM")
    try:
        return LoadSpec(clients=clients, **values).checked()
    except InputError as error:
        raise root.error(error.cause, error.remedy) from None


def _client(entry: Field) -> Client:
    given = entry.fields(Client.__struct_fields__, needed=["host"])
    given["host"].parsed(parse_target)
    return Client(**convert_fields(given, Client))


def save_load(path: Path, spec: LoadSpec) -> None:
    fields = msgspec.json.decode(msgspec.json.encode(spec))
    document = {"version": VERSION, **{name: v for name, v in fields.items() if v not in (None, "", [])}}
    write_atomically(path, yaml.safe_dump(document, sort_keys=False, default_flow_style=None).encode())


def checked_field(name: str, text: str) -> Any:
    """The field is one of a client's, such as `size` or `streams`."""
    return convert_fields({name: typed_in(name, text)}, Client)[name]


def choices(name: str) -> tuple[str, ...]:
    """There are none if the field's text is typed freely."""
    kind = _FIELDS[name][0]
    return ("no", "yes") if kind is bool else tuple(each for each in get_args(kind) if isinstance(each, str))


def applying(texts: Texts) -> Texts:
    """A form hides the fields that its tool and test have no use for, so what they hold must not count."""
    return {
        name: text if ASKED[name].applies(texts["tool"], texts["test"]) else ""
        for name, text in texts.items()
    }


def load_from_form(texts: Texts) -> LoadSpec:
    """A field that is left empty has its default."""
    given: dict[str, object] = {name: text for name, text in texts.items() if text.strip()}
    if texts.get("tool") != NO_TOOL:
        given["clients"] = [_client_texts(part) for part in texts["clients"].split(",")]
    return load_from_field(typed_in("The load", given))


def load_or_passive(texts: Texts) -> LoadSpec:
    """A form with no client gives a passive load, which only measures."""
    return load_from_form(texts if texts["clients"].strip() else {**texts, "tool": NO_TOOL})


def _client_texts(text: str) -> Texts:
    """The text reads like `client2 x60 size=1400`."""
    found = re.fullmatch(r"(\S+)(?:\s+[x×*]?\s*([^\s=]+))?((?:\s+\w+=\S+)*)", text.strip())
    options = dict(word.split("=", 1) for word in found[3].split()) if found else {}
    if not found or not options.keys() <= set(_CLIENT_OPTIONS):
        remedy = "For example: client1 x100, client2 x60 size=1400 address=10.0.1.2 port=5201"
        raise InputError("clients: give each one's host and streams.", remedy)
    return {"host": found[1], "streams": found[2] or "1", **options}


def form_texts(spec: LoadSpec) -> dict[str, str]:
    return {name: _text(getattr(spec, name)) for name in ASKED}


def _text(value: object) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case tuple():
            return ", ".join(map(_text, value))
        case Client():
            options = (f" {name}={own}" for name in _CLIENT_OPTIONS if (own := getattr(value, name)))
            return f"{value.host} x{value.streams}{''.join(options)}"
    return "" if value is None else str(value)
