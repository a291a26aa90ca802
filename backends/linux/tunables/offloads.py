"""Work that the NIC, or an early stage of the stack, does in bulk.

A host can have hundreds of veths and taps, so a survey reads only ports and tunnels. The rest are looked up.
"""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from nictune.backends.linux import ethtool
from nictune.core.change.plan import Step
from nictune.core.host.host import Host, Nic, NicKind
from nictune.core.host.keys import key_matches
from nictune.core.host.settings import ON_OFF, Change, Fixed, Legal, Risk, Setting, Values

from .interface import below
from .port import PortTunable, reset_risk

# On a bond, a VLAN or a bridge, `offload` means the ports under it.
_OWN = "own-offload"

_CHECKSUMS = "Checksums in hardware are always worth it; off costs CPU for every byte"
# ethtool prints long names for the features that it takes by short ones.
_WELL_KNOWN = {
    "rx-checksumming": ("rx", f"{_CHECKSUMS}."),
    "tx-checksumming": ("tx", f"{_CHECKSUMS}, and takes TSO with it."),
    "scatter-gather": ("sg", "Sends from scattered buffers without a copy. Off takes TSO and GSO with it."),
    "tcp-segmentation-offload": ("tso", "The NIC cuts large TCP sends into packets: far less CPU, burstier."),
    "udp-fragmentation-offload": ("ufo", "The NIC fragments large UDP sends; gone from current kernels."),
    "generic-segmentation-offload": ("gso", "Cuts large sends as late as possible: less CPU, burstier."),
    "generic-receive-offload": ("gro", "Merges received packets: good for bulk TCP, can hurt a balancer."),
    "large-receive-offload": (
        "lro",
        "Merges received packets in hardware, losing detail: never on a router.",
    ),
    "rx-vlan-offload": ("rxvlan", "The NIC strips VLAN tags: a little less CPU, but captures may miss them."),
    "tx-vlan-offload": ("txvlan", "The NIC inserts VLAN tags, which saves a little CPU."),
    "ntuple-filters": ("ntuple", "Lets rules steer chosen flows to chosen queues, overriding the RSS hash."),
    "receive-hashing": ("rxhash", "Hands the NIC's flow hash to RPS and RFS, which otherwise compute it."),
}
_OTHER = "A feature of the driver or the stack. Features depend on each other, so others may follow it."


def shown_as(name: str) -> str:
    return next((shown for shown, (short, _) in _WELL_KNOWN.items() if short == name), name)


def _legal(nic: Nic, name: str, fixed: bool) -> Legal:
    if fixed:
        return Fixed("fixed by the driver")
    # The kernel hands LRO's off down to the devices below, but not its on, so this could not be undone.
    return Fixed("set it on the ports") if name == "lro" and nic.stands_for_ports else ON_OFF


def are_offloads(pattern: str) -> bool:
    return pattern.partition("/")[2].partition("/")[0] in (Offloads.kind, _OWN)


def devices_meant(host: Host, pattern: str) -> list[Nic]:
    """A name with `*` that matches a port means ports alone, so `*/offload/gro` spares the tunnels."""
    names, part, *_ = pattern.split("/")
    named = [nic for nic in host.nics if key_matches(names, nic.name)]
    if part == _OWN:
        return [nic for nic in named if nic.stands_for_ports]
    if "*" in names and (ports := [nic for nic in named if nic.kind is NicKind.PORT]):
        return ports
    meant = (host.ports(nic.name) if nic.stands_for_ports else (nic,) for nic in named)
    return list({device.name: device for devices in meant for device in devices}.values())


class Offloads(PortTunable):
    kind, query, on_request = "offload", ("-k",), True

    def subjects(self, host: Host) -> list[str]:
        """Lower devices come first, as a VLAN can have only the features of what it stands on."""
        asked_for = {setting.subject for setting in host.settings.values() if setting.kind == self.kind}
        others = (nic for nic in host.nics if nic.kind is not NicKind.PORT and "ethtool" in host.tools)
        read = [nic for nic in others if (nic.is_tunnel and nic.up) or nic.name in asked_for]
        upwards = sorted(read, key=lambda nic: len(below(host, nic)))
        return [*super().subjects(host), *(nic.name for nic in upwards)]

    def prefix(self, nic: Nic) -> str:
        return f"{nic.name}/{_OWN if nic.stands_for_ports else self.kind}"

    def parse(self, nic: Nic, text: str) -> Iterator[Setting]:
        features = ethtool.parse_features(text)
        for feature in features:
            parts = [part for part in features if part.group == feature.name]
            fixed = all(part.fixed for part in parts) if parts else feature.fixed
            if fixed and feature.name not in _WELL_KNOWN:
                continue
            name, about = _WELL_KNOWN.get(feature.name, (feature.name, _OTHER))
            # The request is kept in the value: an undo has to restore it, not just the state.
            value = f"{feature.state} (requested {feature.requested})" if feature.requested else feature.state
            setting = self.setting(nic, name, value, _legal(nic, name, fixed), about)
            effective = feature.state if feature.requested else None
            yield replace(setting, summary=bool(parts), effective=effective)

    def risks(self, nic: Nic, name: str) -> tuple[Risk, ...]:
        """GRO and GSO are done in software, but some drivers take their own GRO down with the first."""
        if nic.kind is not NicKind.PORT:
            return ()
        if name == "gro":
            return reset_risk(nic, name)
        return () if name == "gso" else (Risk.RESETS_LINK,)

    def argument(self, value: str) -> str:
        requested = re.search(r"requested (on|off)", value)
        return requested[1] if requested else value

    def steps(self, host: Host, subject: str, changes: Sequence[Change], wanted: Values) -> Iterator[Step]:
        groups_first = sorted(changes, key=lambda change: not host.settings[change.key].summary)
        return super().steps(host, subject, groups_first, wanted)
