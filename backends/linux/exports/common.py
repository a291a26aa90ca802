"""What the formats of other tools have in common."""

import re
from collections.abc import Iterator

from nictune.backends.linux import planner
from nictune.backends.site import Keeping, Sections
from nictune.backends.tunables.steps import new_values
from nictune.core.host.host import Host, NicKind
from nictune.core.host.settings import Values

_DROP_NUMBERS = ("mlx5_core", "bnxt_en")
_TRUTH = {"yes": "on", "true": "on", "1": "on", "no": "off", "false": "off", "0": "off"}


def port_part(host: Host, key: str) -> tuple[str, str]:
    """`eth2/ring/rx` gives eth2 and ring/rx. Both are empty unless the key is that of a port."""
    name, _, rest = key.partition("/")
    nic = host.find_nic(name)
    return (name, rest) if nic and nic.kind is NicKind.PORT and _owns(host, name, key) else ("", "")


def _owns(host: Host, nic: str, key: str) -> bool:
    """A NIC may be called sysctl or cpu."""
    return key not in host.settings or host.settings[key].subject == nic


def by_port(keeping: Keeping) -> dict[str, Values]:
    """An offload has the state that was asked for."""
    ports: dict[str, Values] = {}
    for key, value in keeping.values.items():
        nic, part = port_part(keeping.host, key)
        if nic:
            ports.setdefault(nic, {})[part] = re.sub(r".*\(requested (on|off)\)", r"\1", value)
    return ports


def sysctls(keeping: Keeping) -> Values:
    """They come in the order of applying, as some also write others."""
    own = {key: value for key, value in keeping.values.items() if key.startswith("sysctl/net.")}
    ordered = new_values(planner.ordered_steps(keeping.host, own, everything=True))
    return {key.removeprefix("sysctl/"): value for key, value in ordered.items()}


def coalescing_caveats(keeping: Keeping) -> Iterator[str]:
    for nic, values in by_port(keeping).items():
        switches = {part.startswith("coalesce/adaptive") for part in values if part.startswith("coalesce/")}
        if len(switches) == 2 and (driver := keeping.host.nic(nic).driver) in _DROP_NUMBERS:
            yield f"{driver} may ignore a coalescing number that comes together with its adaptive switch."
            yield f"Check {nic} after a boot. The boot script sets them one after the other."


def on_or_off(text: str) -> str:
    return _TRUTH.get(text.lower(), text.lower())


def sections_in(text: str) -> Sections:
    """systemd and tuned both let a later line replace an earlier one, and a section come twice."""
    sections: Sections = {}
    options: dict[str, str] = {}
    for line in map(str.strip, text.splitlines()):
        if heading := re.match(r"\[(.+?)\]", line):
            options = sections.setdefault(heading[1], {})
        elif "=" in line and line[0] not in "#;":
            name, _, value = line.partition("=")
            options[name.strip()] = value.partition(" #")[0].strip()
    return sections
