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
from nictune.core.measure.benchmarks import BENCHMARKS, Benchmark
from nictune.core.measure.load_spec import (
    IPERF3,
    MAX_CLIENTS,
    NETPERF,
    NO_TOOL,
    Asked,
    Client,
    LoadSpec,
    is_command,
)
from nictune.core.yaml.text import Field, parse_yaml, typed_in
from nictune.core.yaml.typed import convert_fields

from .disk import read_yaml, write_atomically
from .load_figures import command_in, figure_entries, figures_in, figures_text, pattern_in

VERSION = 1

Texts = Mapping[str, str]  # what the form holds, by the name of each field

# Each field has its type first, and then its marks.
_FIELDS = {field.name: get_args(field.type) for field in structs.fields(LoadSpec)}
ASKED = {name: mark for name, marks in _FIELDS.items() for mark in marks if isinstance(mark, Asked)}
_CLIENT_OPTIONS = [name for name in Client.__struct_fields__ if name in ASKED]
_OWN_READERS = {"command": command_in, "figures": figures_in, "failure": pattern_in}
_NO_BENCHMARK = Benchmark("", ())


def read_load(path: Path) -> LoadSpec:
    root = read_yaml(path, "load file")
    root.check_version(VERSION)
    return load_from_field(root)


def load_from_field(root: Field, **more: Field) -> LoadSpec:
    given = root.fields(["version", *ASKED]) | more
    given.pop("version", None)
    listing = given.pop("clients", None)
    values = convert_fields(
        {name: each for name, each in given.items() if name not in _OWN_READERS}, LoadSpec
    )
    if (tool := values.get("tool", NETPERF)) == NO_TOOL:
        return LoadSpec(**values)
    _refuse_foreign_keys(given, tool)
    values |= _command_values(given, tool, values) if is_command(tool) else {}
    if listing is None:
        raise root.error(f"{root.name} lacks `clients`.", "Add it, or `tool: none` to run no load.")
    if not 1 <= len(entries := listing.items()) <= MAX_CLIENTS:
        raise listing.error(f"a load needs 1 to {MAX_CLIENTS} clients.")
    clients = tuple(map(_client, entries))
    if not is_command(tool) and "address" not in values and not all(client.address for client in clients):
        raise root.error(f"{root.name} lacks `address`.", "Add it.")
    if values.get("tool") == IPERF3:
        values.setdefault("test", "TCP_STREAM")
    try:
        return LoadSpec(clients=clients, **values).checked()
    except InputError as error:
        raise root.error(error.cause, error.remedy) from None


def _refuse_foreign_keys(given: Mapping[str, Field], tool: str) -> None:
    for name, field in given.items():
        if is_command(tool) and not (ASKED[name].applies(tool, "") or name == "listen"):
            raise field.error(
                f"{name} is for netperf and iperf3.", "Leave it out, or write it into a `command`."
            )
        if not is_command(tool) and ASKED[name].applies is is_command:
            raise field.error(f"{name} is not for {tool}.", "Add `tool: command`.")


def _command_values(given: Mapping[str, Field], tool: str, values: Mapping[str, Any]) -> dict[str, Any]:
    """What is given replaces the benchmark's own. A command warms up only if asked, as it may be short."""
    own = {name: read(given[name]) for name, read in _OWN_READERS.items() if name in given}
    return structs.asdict(BENCHMARKS.get(tool, _NO_BENCHMARK)) | own | {"warmup": values.get("warmup", 0)}


def _as_written(spec: LoadSpec) -> LoadSpec:
    """What a benchmark's name implies is left out."""
    usual = structs.asdict(BENCHMARKS.get(spec.tool, _NO_BENCHMARK))
    implied = (name for name, value in usual.items() if getattr(spec, name) == value)
    return structs.replace(spec, **{name: getattr(_NO_BENCHMARK, name) for name in implied})


def _client(entry: Field) -> Client:
    given = entry.fields(Client.__struct_fields__, needed=["host"])
    given["host"].parsed(parse_target)
    return Client(**convert_fields(given, Client))


def save_load(path: Path, spec: LoadSpec) -> None:
    spec = _as_written(spec)
    fields = msgspec.json.decode(msgspec.json.encode(spec)) | {"figures": figure_entries(spec.figures)}
    if spec.is_command:
        fields = {
            name: v for name, v in fields.items() if name in ASKED and ASKED[name].applies(spec.tool, "")
        }
        fields["listen"] = spec.listen
    document = {"version": VERSION, **{name: v for name, v in fields.items() if v not in (None, "", [], {})}}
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
    figures = given.pop("figures", None) and parse_yaml(
        texts["figures"].encode(), "figures", "list of figures"
    )
    return load_from_field(
        typed_in("The load", given), **({"figures": figures} if isinstance(figures, Field) else {})
    )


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
    spec = _as_written(spec)
    texts = {name: _text(getattr(spec, name)) for name in ASKED if name != "figures"}
    return texts | {"figures": figures_text(spec.figures)}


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
