"""Parsers for ethtool's text. JSON is not an option: most versions lack it for most queries."""

import re
from collections import Counter

from msgspec import Struct


def parse_fields(text: str) -> dict[str, str]:
    """Names are spelled as in ethtool's options: `RX Mini` becomes `rx-mini`."""
    pairs = (line.partition(":") for line in text.split("\n"))
    return {"-".join(name.lower().split()): value.strip() for name, _, value in pairs if value.strip()}


def parse_limits(text: str) -> dict[str, tuple[int, int]]:
    """-l and -g give the current value and the maximum of each field that the driver has."""
    maximums, _, current = text.partition("Current hardware settings:")
    most, now = parse_fields(maximums), parse_fields(current)
    return {
        name.replace("-buff-", "-buf-"): (int(now[name]), int(value))  # as the option is spelled
        for name, value in most.items()
        if value.isdecimal() and int(value) > 0 and now.get(name, "").isdecimal()
    }


def parse_ring_counts(text: str) -> tuple[int, int] | None:
    """-l gives the receive and the transmit rings in use."""
    now = parse_fields(text.partition("Current hardware settings:")[2])
    combined, rx, tx = (int(n) if (n := now.get(k, "")).isdecimal() else 0 for k in ("combined", "rx", "tx"))
    return (combined + rx, combined + tx) if combined + rx else None


def parse_coalesce(text: str) -> dict[str, str]:
    values = {}
    if adaptive := re.search(r"Adaptive RX: (\S+)\s+TX: (\S+)", text):
        switches = {"adaptive-rx": adaptive[1], "adaptive-tx": adaptive[2]}
        values = {name: value for name, value in switches.items() if value in ("on", "off")}
    numbers = ((name, value) for name, value in parse_fields(text).items() if value.isdecimal())
    # Most versions print rx-frame-low for the option rx-frames-low.
    return values | {name.replace("-frame-", "-frames-"): value for name, value in numbers}


class Feature(Struct, frozen=True):
    name: str
    state: str
    fixed: bool
    requested: str | None  # where it differs from the state, because another feature forbids it
    group: str | None  # the heading under which it is indented


def parse_features(text: str) -> list[Feature]:
    features: list[Feature] = []
    heading = None
    pattern = r"^([ \t]*)([\w-]+): (on|off)(?: \[(fixed|requested (on|off))\])?[ \t]*$"
    for indent, name, state, remark, requested in re.findall(pattern, text, re.MULTILINE):
        group = heading if indent else None
        features.append(Feature(name, state, remark == "fixed", requested or None, group))
        heading = heading if indent else name
    return features


def parse_private_flags(text: str) -> dict[str, str]:
    return dict(re.findall(r"^(\S[^:\n]*?) *: (on|off)$", text, re.MULTILINE))


class RssTable(Struct, frozen=True):
    rings: int
    entries: tuple[int, ...]

    def spread(self) -> str:
        """These `ethtool -X` arguments make this very table. `custom` means that none do."""
        used = max(self.entries) + 1
        if all(ring == slot % used for slot, ring in enumerate(self.entries)):
            return "default" if used == self.rings else f"equal {used}"
        if list(self.entries) != sorted(self.entries):
            return "custom"
        slots = Counter(self.entries)
        weights = [slots[ring] for ring in range(used)]
        if len(set(weights)) == 1:
            weights = [1] * used
        return "weight " + " ".join(map(str, weights))


def parse_rss_table(text: str) -> RssTable | None:
    rings = re.search(r"with ([0-9]+) RX ring", text)
    rows = re.findall(r"^ *[0-9]+:((?: +[0-9]+)+) *$", text, re.MULTILINE)
    entries = tuple(int(ring) for row in rows for ring in row.split())
    return RssTable(int(rings[1]), entries) if rings and entries else None


_HASH_FIELDS = {
    "L2DA": "m",
    "VLAN tag": "v",
    "L3 proto": "t",
    "IP SA": "s",
    "IP DA": "d",
    "L4 bytes 0 & 1": "f",
    "L4 bytes 2 & 3": "n",
}


def parse_hash_fields(text: str) -> str | None:
    """The output of -n rx-flow-hash becomes the letters that -N takes."""
    return "".join(letter for name, letter in _HASH_FIELDS.items() if name in text) or None


def parse_statistics(text: str) -> dict[str, int]:
    """In -S, vmxnet3 repeats its names under `Rx Queue#: N`. Those become `rxN: name`."""
    counters: dict[str, int] = {}
    section = ""
    for line in text.split("\n"):
        label, _, value = line.rpartition(":")
        name, value = label.strip(), value.strip()
        if not name or not value.isdecimal():
            continue
        if name in ("Rx Queue#", "Tx Queue#"):
            section = f"{name[:2].lower()}{value}: "
        else:
            name = section + name if label.startswith(" " * 6) else name
            counters[name] = counters.get(name, 0) + int(value)
    return counters
