"""Settings of any interface, stacked or not: the MTU, and a bond's transmit hash."""

import re
from collections.abc import Iterator, Sequence

from nictune.backends.linux.nics import NET
from nictune.backends.transports.requests import Answers, Read
from nictune.backends.tunables.base import Tunable, risks_of, was
from nictune.core.change.command import Run, Write
from nictune.core.change.plan import Step
from nictune.core.host.host import Host, Nic, NicKind
from nictune.core.host.settings import Change, Choices, Fixed, Integers, Setting, Values

from .port import lost_on_reopen, reset_risk

_LIMITS = Run(("ip", "-d", "-o", "link", "show"))
_HASH_FILE = "bonding/xmit_hash_policy"
_MTU_ABOUT = "Larger packets cost less CPU per byte, but every device on the path must accept the same size."


def _below(host: Host, nic: Nic) -> set[str]:
    members = [member for name in nic.members if (member := host.find_nic(name))]
    return {name for member in members for name in (member.name, *_below(host, member))}


def sharing_mtu(host: Host, name: str) -> list[str]:
    """A bond hands its MTU down; VLANs and bridges above follow theirs."""
    nic = host.nic(name)
    above = [other.name for other in host.nics if name in _below(host, other)]
    return above + (sorted(_below(host, nic)) if nic.kind is NicKind.BOND else [])


class Mtu(Tunable):
    kind = "mtu"

    def subjects(self, host: Host) -> list[str]:
        # From the ports upwards: a VLAN's MTU cannot exceed that of what it stands on.
        return [nic.name for nic in sorted(host.nics, key=lambda nic: len(_below(host, nic)))]

    def requests(self, host: Host, subject: str) -> list[Read | Run]:
        return [Read(f"{NET}/{subject}/mtu"), _LIMITS]

    def settings(self, host: Host, subject: str, answers: Answers) -> Iterator[Setting]:
        line = rf"^[0-9]+: {re.escape(subject)}[:@].* minmtu ([0-9]+) maxmtu ([1-9][0-9]*)"
        limits = re.search(line, answers.output(_LIMITS), re.MULTILINE)
        legal = Integers(max(68, int(limits[1])), int(limits[2])) if limits else Integers(68, 65535)
        if mtu := answers.files.get(f"{NET}/{subject}/mtu"):
            risks = reset_risk(host.nic(subject), self.kind)
            yield Setting(f"{subject}/mtu", mtu, legal, _MTU_ABOUT, self.kind, subject, risks)

    def steps(self, host: Host, subject: str, changes: Sequence[Change], wanted: Values) -> Iterator[Step]:
        nic, risks = host.nic(subject), risks_of(host, changes)
        reopened = host.ports(subject) if nic.kind in (NicKind.BOND, NicKind.PORT) else ()
        disturbs = [f"{name}/mtu" for name in sharing_mtu(host, subject)]
        disturbs += [pattern for port in reopened for pattern in lost_on_reopen(port, risks)]
        command = Run.for_nic(("ip", "link", "set", "dev"), subject, ("mtu", wanted[f"{subject}/mtu"]))
        yield Step(command, tuple(changes), was(changes), risks, tuple(disturbs), subject)


class BondHash(Tunable):
    kind = "bond"

    def subjects(self, host: Host) -> list[str]:
        return [nic.name for nic in host.nics if nic.kind is NicKind.BOND]

    def requests(self, host: Host, subject: str) -> list[Read]:
        return [Read(f"{NET}/{subject}/{_HASH_FILE}")]

    def settings(self, host: Host, subject: str, answers: Answers) -> Iterator[Setting]:
        about = "How the bond shares traffic among its members. It cannot change while the bond has any."
        mode, key = host.nic(subject).mode, f"{subject}/bond/xmit_hash_policy"
        yield Setting(f"{subject}/bond/mode", mode, Fixed("shown only"), about, self.kind, subject)
        about = (
            "What picks the member for outgoing packets. layer3+4 spreads even two hosts' flows, "
            "but does not fully comply with 802.3ad."
        )
        policies = Choices(("layer2", "layer2+3", "layer3+4", "encap2+3", "encap3+4", "vlan+srcmac"))
        if text := answers.files.get(f"{NET}/{subject}/{_HASH_FILE}"):
            yield Setting(key, text.split()[0], policies, about, self.kind, subject)

    def steps(self, host: Host, subject: str, changes: Sequence[Change], wanted: Values) -> Iterator[Step]:
        command = Write.for_nic(NET, subject, _HASH_FILE, wanted[changes[0].key])
        yield Step(command, tuple(changes), was(changes), nic=subject)
