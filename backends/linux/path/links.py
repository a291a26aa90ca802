"""The ports' links, which a reading follows without a survey."""

from collections import Counter

from msgspec.structs import replace

from nictune.backends.linux.nics import NET, UP
from nictune.backends.transports.requests import Answers, Read
from nictune.core.host.host import Host, Nic, NicKind
from nictune.core.remembering import while_same


@while_same
def _ports(host: Host) -> list[tuple[Nic, str, str]]:
    """Each comes with the paths of its link's changes and of its state."""
    ports = (nic for nic in host.own_nics if nic.kind is NicKind.PORT)
    return [(nic, f"{NET}/{nic.name}/carrier_changes", f"{NET}/{nic.name}/operstate") for nic in ports]


class Links:
    def __init__(self) -> None:
        self._ours: Counter[str] = Counter()

    def requests(self, host: Host) -> list[Read]:
        return [Read(path) for _, *paths in _ports(host) for path in paths]

    def flaps(self, host: Host, answers: Answers) -> dict[str, int]:
        counts = ((nic.name, answers.number(changes)) for nic, changes, _ in _ports(host))
        return {name: count - self._ours.get(name, 0) for name, count in counts if count is not None}

    def excuse(self, before: Host, after: Host) -> None:
        """A link that one of our own steps has reset has not flapped."""
        for nic in after.own_nics:
            was = before.find_nic(nic.name)
            if was and was.link_changes is not None and nic.link_changes is not None:
                self._ours[nic.name] += nic.link_changes - was.link_changes


def came_up(host: Host, answers: Answers) -> bool:
    """A driver requests its IRQs seconds before the link is up, so no new row tells of the link."""
    return any(not nic.up and answers.files.get(state) == "up" for nic, _, state in _ports(host))


def with_links(host: Host, answers: Answers) -> Host:
    """Ports that have lost their link are marked. If nothing changed, the very same host comes back."""
    ports = {}
    for nic, changes, state in _ports(host):
        up, count = nic.up and answers.files.get(state, "up") in UP, answers.number(changes)
        if up != nic.up or count not in (None, nic.link_changes):
            ports[nic.name] = replace(nic, up=up, link_changes=nic.link_changes if count is None else count)
    return replace(host, nics=tuple(ports.get(nic.name, nic) for nic in host.nics)) if ports else host
