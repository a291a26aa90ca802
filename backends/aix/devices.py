"""What lsdev, lscfg, lsattr and ifconfig say of devices."""

import re

from msgspec import Struct

from nictune.core.change.command import Run
from nictune.core.host.settings import Choices, Integers

ADAPTERS = Run(("lsdev", "-Cc", "adapter", "-S", "a", "-F", "name:type:description"))
INTERFACES = Run(("ifconfig", "-a"))

_ATTRIBUTE = re.compile(r"^(\w+) +(\S.*?) +(True\+?|False) *$", re.MULTILINE)
_RANGE = re.compile(r"(-?\d+)\.\.\.(-?\d+) \(\+([1-9]\d*)\)")


class Attribute(Struct, frozen=True):
    value: str
    description: str
    settable: bool
    live: bool  # it can change while the device is in use


class AdapterCard(Struct, frozen=True):
    location: str
    description: str
    feature: str = ""  # IBM's code for the model, such as EN0S

    @property
    def place(self) -> str:
        slot = re.search(r"-(C\d+)(?:-|$)", self.location)
        return f"{slot[1]} ({self.location})" if slot else self.location


def saved_query(device: str) -> Run:
    """The database holds what the device gets at the next boot."""
    return Run(("lsattr", "-El", device))


def running_query(device: str) -> Run:
    return Run(("lsattr", "-Pl", device))


def default_query(device: str) -> Run:
    return Run(("lsattr", "-Dl", device))


def range_query(device: str, attribute: str) -> Run:
    return Run(("lsattr", "-Rl", device, "-a", attribute))


def card_query(adapter: str) -> Run:
    return Run(("lscfg", "-vpl", adapter))


def parse_adapters(text: str) -> dict[str, str]:
    """Each Ethernet adapter maps to its description."""
    return dict(re.findall(r"^(ent\d+):[^:\n]*:(.*?) *$", text, re.MULTILINE))


def parse_seas(text: str) -> list[str]:
    """A SEA is a Shared Ethernet Adapter."""
    return re.findall(r"^(ent\d+):(?:sea:|[^:\n]*:Shared Ethernet)", text, re.MULTILINE)


def parse_virtual(text: str) -> list[str]:
    return re.findall(r"^(ent\d+):.*l-lan", text, re.MULTILINE)


def parse_cards(text: str) -> dict[str, AdapterCard]:
    _, *parts = re.split(r"^ *(ent\d+) +(\S+) +(.*?) *$", text, flags=re.MULTILINE)
    cards = {}
    for start in range(0, len(parts), 4):
        name, location, description, details = parts[start : start + 4]
        feature = re.search(r"Feature Code/Marketing ID\.+(\w+)", details)
        cards[name] = AdapterCard(location, description, feature[1] if feature else "")
    return cards


def parse_attributes(text: str) -> dict[str, Attribute]:
    """A value can be empty, which only the alignment of the columns shows."""
    rows = list(_ATTRIBUTE.finditer(text))
    aligned = len({row.start(3) - row.start() for row in rows}) == 1
    column = max((len(row[1]) for row in rows), default=0) + 1
    column = max(column, min((row.start(2) - row.start() for row in rows), default=0))
    attributes = {}
    for row in rows:
        empty = aligned and row.start(2) - row.start() > column
        value, _, description = ("", "", row[2]) if empty else row[2].partition(" ")
        attributes[row[1]] = Attribute(value, description.strip(), row[3] != "False", row[3] == "True+")
    return attributes


def parse_range(text: str) -> Integers | Choices | None:
    if found := _RANGE.fullmatch(text.strip()):
        return Integers(int(found[1]), int(found[2]), int(found[3]))
    values = [line.strip() for line in text.splitlines() if line.strip()]
    return Choices(tuple(values)) if values and all(re.fullmatch(r"[\w.+-]+", v) for v in values) else None


def parse_options(text: str) -> dict[str, dict[str, str]]:
    """Each interface maps to the TCP options that it runs with, whoever set them."""
    _, *parts = re.split(r"^(\w+): flags=", text, flags=re.MULTILINE)
    option = r"\b(rfc1323|tcp_(?:nodelay|sendspace|recvspace|mssdflt)) (\d+)"
    return {name: dict(re.findall(option, body)) for name, body in zip(parts[::2], parts[1::2], strict=True)}


def parse_interfaces(text: str) -> dict[str, tuple[str, ...]]:
    """Each attached interface maps to its addresses."""
    _, *parts = re.split(r"^(\w+): flags=", text, flags=re.MULTILINE)
    return {
        name: tuple(re.findall(r"^\s+inet6? ([0-9a-f.:]+)", body, re.MULTILINE))
        for name, body in zip(parts[::2], parts[1::2], strict=True)
    }
