"""Findings on EtherChannels that hide a failure, and on hops that disagree about large send."""

from collections.abc import Iterator

from nictune.core.display.text import listed
from nictune.core.findings.finding import Finding, Severity
from nictune.core.findings.observation import Observation, Rule
from nictune.core.host.host import Nic, NicKind
from nictune.core.host.keys import boot_key

from .counters import state_key
from .tunables.attributes import attribute_key

_MEMBER_FAULTS = {
    "not-distributing": "is not distributing",
    "out-of-sync": "is out of sync",
    "partner-out-of-sync": "has a partner that is out of sync",
    "in-limbo": "is in Limbo, as its driver tries to recover",
}
_OPPOSITES = {"no": "yes", "off": "on", "0": "1"}


def _is(seen: Observation, nic: str, fault: str) -> bool:
    return bool(seen.counts.levels.get(state_key(fault), {}).get(nic))


def _channels(seen: Observation) -> Iterator[Nic]:
    return (nic for nic in seen.host.nics if nic.kind is NicKind.BOND)


def failed_member(seen: Observation) -> Iterator[Finding]:
    """A member without a link has a finding of its own, and a backup takes no part in LACP."""
    for channel in _channels(seen):
        backup = (seen.host.value(attribute_key(channel, "backup_adapter")) or "").split(",")
        members = (name for name in channel.members if name not in backup and seen.host.nic(name).up)
        faults = {name: [w for f, w in _MEMBER_FAULTS.items() if _is(seen, name, f)] for name in members}
        failed = [name for name, words in faults.items() if words]
        evidence = [f"{name} {listed(faults[name], len(_MEMBER_FAULTS))}." for name in failed]
        if _is(seen, channel.name, "not-aggregated"):
            evidence.append(f"The aggregation status of {channel.name} is not Aggregated.")
        if evidence:
            yield Finding(
                "channel-member",
                channel.name,
                Severity.WARNING,
                f"EtherChannel {channel.name} cannot use {listed(failed) if failed else 'all its members'}",
                " ".join(evidence),
                "A member carries traffic only once both ends have agreed on it. The channel hides the "
                "failure: it works on, with less bandwidth and less to spare.",
                "Check that these switch ports are in one group, with LACP on. `errpt` says when it began.",
                stage="link",
            )


def on_backup(seen: Observation) -> Iterator[Finding]:
    for channel in _channels(seen):
        if _is(seen, channel.name, "on-backup"):
            yield Finding(
                "channel-backup",
                channel.name,
                Severity.WARNING,
                f"EtherChannel {channel.name} runs on its backup",
                "entstat gives the backup as the active channel.",
                "The primary channel has failed, or was switched over and never switched back. The backup "
                "is often slower, and nothing may be left to take over from it.",
                f"`errpt` says why. Once the primary is sound, `ethchan_config -f {channel.name}` goes back.",
                stage="link",
            )


def _hops(seen: Observation, nic: Nic) -> dict[str, str]:
    """The switches for large send from an adapter down to its ports come with their next-boot values."""

    def saved(key: str) -> str:
        return seen.host.value(boot_key(key)) or seen.host.value(key) or ""

    # mtu_bypass is off by default and only virtual Ethernet needs it, so off is no disagreement.
    keys = [key for name in nic.interfaces if saved(key := f"{name}/attr/mtu_bypass") == "on"]
    keys += [attribute_key(nic, "largesend")] if nic.kind is NicKind.BRIDGE else []
    keys += (attribute_key(port, "large_send") for port in seen.host.ports(nic.name))
    return {key: saved(key) for key in keys if saved(key)}


def large_send(seen: Observation) -> Iterator[Finding]:
    below = {member for nic in seen.host.nics if nic.kind is not NicKind.VLAN for member in nic.members}
    for nic in (nic for nic in seen.host.nics if nic.up and nic.name not in below):
        hops = _hops(seen, nic)
        off = [key for key, value in hops.items() if value in _OPPOSITES]
        if 0 < len(off) < len(hops):
            yield Finding(
                "large-send",
                nic.name,
                Severity.NOTE,
                f"Large send is on at one hop of {nic.name} and off at the next",
                f"{listed([f'{key} is {value}' for key, value in hops.items()], len(hops))}.",
                "A large send saves CPU only if every hop passes it on whole. Where it is off, a CPU cuts "
                "each stream into packets.",
                "Switch it on at every hop, unless it is off to work around a fault.",
                {key: _OPPOSITES[hops[key]] for key in off if seen.can_set(key)},
            )


RULES: tuple[Rule, ...] = (on_backup, failed_member, large_send)
