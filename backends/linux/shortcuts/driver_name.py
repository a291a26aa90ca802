"""The first line of `ethtool --driver`, by the ioctl that ethtool itself uses."""

from nictune.backends.transports.probes import Ask, Found, Probe, Shortcut
from nictune.backends.transports.requests import Reply
from nictune.backends.transports.shell import decode

_UNKNOWN = Reply(71, "Cannot get driver information\n")


class DriverName(Shortcut):
    def __init__(self, nic: str) -> None:
        self._probe = Probe(Ask.DRIVER, nic)

    def probes(self, found: Found, byte_order: str) -> list[Probe]:
        return [self._probe]

    def reply(self, found: Found, byte_order: str) -> Reply:
        return Reply(0, f"driver: {decode(name)}\n") if (name := found[self._probe]) else _UNKNOWN
