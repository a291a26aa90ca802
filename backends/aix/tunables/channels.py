"""An EtherChannel's hash mode, which ethchan_config changes while the channel runs."""

from nictune.backends.aix import entstat
from nictune.backends.transports.requests import Answers
from nictune.core.change.command import Run
from nictune.core.host.host import Host, Nic, NicKind

HASH_MODE, PROGRAM = "hash_mode", "ethchan_config"


def parents_of(host: Host, name: str) -> list[Nic]:
    """The EtherChannels, SEAs and VLANs above an adapter come nearest first."""
    above = [nic for nic in host.nics if name in nic.members]
    return [*above, *(higher for nic in above for higher in parents_of(host, nic.name))]


def is_running_channel(host: Host, device: str) -> bool:
    nic = host.find_nic(device)
    return bool(nic and nic.kind is NicKind.BOND and (nic.interfaces or parents_of(host, device)))


def _seas(host: Host, channel: str) -> list[str]:
    return [nic.name for nic in parents_of(host, channel) if nic.kind is NicKind.BRIDGE][:1]


def report_queries(host: Host, device: str) -> list[Run]:
    """Below a SEA, a channel may answer only through that."""
    is_open = is_running_channel(host, device) and host.nic(device).up
    return [entstat.query(min(_seas(host, device), default=device))] if is_open else []


def running_hash(
    host: Host, device: str, answers: Answers, listed: str | None, saved: str | None
) -> str | None:
    """The driver's own word counts, since `listed`, from `lsattr -P`, may not follow ethchan_config."""
    reports = (entstat.parse(answers.output(query)).get(device) for query in report_queries(host, device))
    told = next((report.hash_mode for report in reports if report), None)
    if told == entstat.OTHER_HASH:
        return next((value for value in (saved, listed) if value != "default"), None)
    return told or listed


def change_hash(host: Host, channel: str, value: str) -> Run:
    parent = (word for sea in _seas(host, channel) for word in ("-p", sea))
    return Run((PROGRAM, "-c", *parent, channel, HASH_MODE, value), detached=True)
