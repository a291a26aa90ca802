"""The ports' links, which a reading follows without a survey."""

from collections import Counter

from msgspec.structs import replace

from nictune.backends.linux.nics import NET, UP
from nictune.backends.transports.requests import Answers, Read
from nictune.core.host.host import Host, Nic, NicKind


def _paths(host: Host, file: str) -> dict[str, str]:
    return {nic.name: f"{NET}/{nic.name}/{file}" for nic in host.own_nics if nic.kind is NicKind.PORT}


class Links:
    def __init__(self) -> None:
        self._ours: Counter[str] = Counter()

    def requests(self, host: Host) -> list[Read]:
        return [
            Read(path) for file in ("carrier_changes", "operstate") for path in _paths(host, file).values()
        ]

    def flaps(self, host: Host, answers: Answers) -> dict[str, int]:
        return {nic: count - self._ours[nic] for nic, count in _changes(host, answers).items()}

    def excuse(self, before: Host, after: Host) -> None:
        """A link that one of our own steps has reset has not flapped."""
        for nic in after.own_nics:
            was = before.find_nic(nic.name)
            if was and was.link_changes is not None and nic.link_changes is not None:
                self._ours[nic.name] += nic.link_changes - was.link_changes


def _changes(host: Host, answers: Answers) -> dict[str, int]:
    counts = ((nic, answers.number(path)) for nic, path in _paths(host, "carrier_changes").items())
    return {nic: count for nic, count in counts if count is not None}


def came_up(host: Host, answers: Answers) -> bool:
    """A driver requests its IRQs seconds before the link is up, so no new row tells of the link."""
    paths = _paths(host, "operstate")
    return any(not nic.up and answers.files.get(paths.get(nic.name, "")) == "up" for nic in host.own_nics)


def with_links(host: Host, answers: Answers) -> Host:
    """Ports that have lost their link are marked. If nothing changed, the very same host comes back."""
    changes, paths = _changes(host, answers), _paths(host, "operstate")

    def current(nic: Nic) -> Nic:
        up = nic.up and answers.files.get(paths[nic.name], "up") in UP
        return replace(nic, up=up, link_changes=changes.get(nic.name, nic.link_changes))

    ports = {nic.name: now for nic in host.own_nics if nic.name in paths and (now := current(nic)) != nic}
    return replace(host, nics=tuple(ports.get(nic.name, nic) for nic in host.nics)) if ports else host
