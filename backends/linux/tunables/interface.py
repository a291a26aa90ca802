"""Settings of any interface, stacked or not: the MTU, the transmit queue, and a bond's transmit hash."""

from collections.abc import Iterator, Sequence

from nictune.backends.linux.nics import NET
from nictune.backends.linux.poller import FileTunable
from nictune.backends.transports.requests import Answers, Read
from nictune.backends.tunables.base import Pace, Tunable, risks_of, was
from nictune.core.change.command import Run, Write
from nictune.core.change.plan import Step
from nictune.core.display.text import natural
from nictune.core.host.host import Host, Nic, NicKind
from nictune.core.host.settings import Change, Choices, Fixed, Integers, Setting, Values

from .port import lost_on_reopen, reset_risk

_HASH_FILE = "bonding/xmit_hash_policy"
_MTU_ABOUT = "Larger packets cost less CPU per byte, but every device on the path must accept the same size."
_QUEUE_ABOUT = (
    "Packets that can wait to be sent, in a tap or under pfifo_fast; fq and fq_codel keep their own limits. "
    "More rides out bursts, but adds latency. A change drops what is waiting."
)
_LONGEST_QUEUE = 2**20  # the kernel allocates every slot at once, for each transmit ring


def below(host: Host, nic: Nic) -> set[str]:
    members = [member for name in nic.members if (member := host.find_nic(name))]
    return {name for member in members for name in (member.name, *below(host, member))}


def sharing_mtu(host: Host, name: str) -> list[str]:
    """A bond hands its MTU down; VLANs and bridges above follow theirs."""
    nic, above = host.nic(name), sorted(host.above(name), key=natural)
    return above + (sorted(below(host, nic)) if nic.kind is NicKind.BOND else [])


class Mtu(FileTunable):
    kind, pace = "mtu", Pace.ON_THE_MAP  # a wrong one loses packets that no counter shows

    def subjects(self, host: Host) -> list[str]:
        # From the ports upwards: a VLAN's MTU cannot exceed that of what it stands on.
        return [nic.name for nic in sorted(host.nics, key=lambda nic: len(below(host, nic)))]

    def files(self, host: Host, subject: str) -> dict[str, tuple[str, ...]]:
        return {f"{subject}/mtu": (f"{NET}/{subject}/mtu",)}

    def values(self, paths: tuple[str, ...], answers: Answers) -> tuple[str | None, None]:
        text = answers.files.get(paths[0], "")
        return text if text.isdecimal() else None, None

    def requests(self, host: Host, subject: str) -> list[Read]:
        return [Read(f"{NET}/{subject}/mtu")]

    def settings(self, host: Host, subject: str, answers: Answers) -> Iterator[Setting]:
        least, most = host.nic(subject).mtu_limits or (68, 65535)
        legal = Integers(max(68, least), most)
        if mtu := answers.files.get(f"{NET}/{subject}/mtu"):
            risks = reset_risk(host.nic(subject), self.kind)
            yield Setting(f"{subject}/mtu", mtu, legal, _MTU_ABOUT, self.kind, subject, risks)

    def steps(self, host: Host, subject: str, changes: Sequence[Change], wanted: Values) -> Iterator[Step]:
        nic, risks = host.nic(subject), risks_of(host, changes)
        reopened = host.ports(subject) if nic.kind in (NicKind.BOND, NicKind.PORT) else ()
        disturbs = [f"{name}/mtu" for name in sharing_mtu(host, subject)]
        disturbs += [pattern for port in reopened for pattern in lost_on_reopen(host, port, risks)]
        command = Run.for_nic(("ip", "link", "set", "dev"), subject, ("mtu", wanted[f"{subject}/mtu"]))
        yield Step(command, tuple(changes), was(changes), risks, tuple(disturbs), subject)


class TransmitQueue(Tunable):
    kind = "txqueuelen"

    def subjects(self, host: Host) -> list[str]:
        return [nic.name for nic in host.nics]

    def requests(self, host: Host, subject: str) -> list[Read]:
        return [Read(f"{NET}/{subject}/tx_queue_len")]

    def settings(self, host: Host, subject: str, answers: Answers) -> Iterator[Setting]:
        """Most virtual devices need no queue. A port or a tap with no room in it drops every packet."""
        nic = host.nic(subject)
        legal = Integers(int(nic.kind is NicKind.PORT or nic.driver in ("tun", "macvtap")), _LONGEST_QUEUE)
        if length := answers.files.get(f"{NET}/{subject}/tx_queue_len"):
            yield Setting(f"{subject}/{self.kind}", length, legal, _QUEUE_ABOUT, self.kind, subject)

    def steps(self, host: Host, subject: str, changes: Sequence[Change], wanted: Values) -> Iterator[Step]:
        command = Run.for_nic(("ip", "link", "set", "dev"), subject, (self.kind, wanted[changes[0].key]))
        yield Step(command, tuple(changes), was(changes), nic=subject)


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
