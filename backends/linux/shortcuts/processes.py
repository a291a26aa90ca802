"""`ls -i` and `pidof`, by reading /proc."""

import re
from collections.abc import Sequence

from nictune.backends.transports.probes import PROCESSES, Ask, Found, Probe, Shortcut, files_in
from nictune.backends.transports.requests import Reply
from nictune.backends.transports.shell import decode

_NAMES = Probe(Ask.FILES, f"{PROCESSES}/comm")


class Inodes(Shortcut):
    def __init__(self, patterns: Sequence[str]) -> None:
        self._probes = [Probe(Ask.INODES, pattern) for pattern in patterns]

    def probes(self, found: Found, byte_order: str) -> list[Probe]:
        return self._probes

    def reply(self, found: Found, byte_order: str) -> Reply:
        return Reply(0, decode(b"".join(found[probe] for probe in self._probes)))


class PidOf(Shortcut):
    """While a process that was found lives, no other is looked for."""

    def __init__(self, name: str) -> None:
        self._name = name.encode()
        self._alive = re.compile(rb"([0-9]+) \(%b\) [^ZX]" % re.escape(self._name))
        self._known: list[Probe] = []

    def _pids(self, found: Found) -> list[bytes]:
        return [stat[1] for probe in self._known if (stat := self._alive.match(found[probe]))]

    def probes(self, found: Found, byte_order: str) -> list[Probe]:
        if _NAMES in found:
            paths = (path for path, name in files_in(found[_NAMES]).items() if name[:-1] == self._name)
            self._known = [Probe(Ask.FILE, path.removesuffix("comm") + "stat") for path in paths]
            return self._known
        if not all(probe in found for probe in self._known):
            return self._known
        return [] if self._pids(found) else [_NAMES]

    def reply(self, found: Found, byte_order: str) -> Reply | None:
        if pids := self._pids(found):
            return Reply(0, decode(b" ".join(pids)) + "\n")
        return Reply(1, "") if found[_NAMES] else None
