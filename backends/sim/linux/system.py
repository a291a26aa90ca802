"""Requests and commands, answered for a machine as its settings now stand."""

from collections.abc import Callable
from contextlib import suppress
from itertools import chain

from nictune.backends.sim.failure import Failure, Words
from nictune.backends.sim.machine import Machine
from nictune.backends.transports.requests import NOT_FOUND, Answers, Find, Read, Resolve
from nictune.core.change.command import Command, Run, Write

from . import bonds, commands, ethtool, hardware, irqs, procfs, protocols, qdiscs, sockets, sysfs
from .tree import Errno, SimTree

_TOOLS: dict[str, Callable[[Machine, Words], str]] = {
    "ethtool": ethtool.run,
    "ip": commands.ip,
    "perl": commands.perl,
    "pidof": commands.pidof,
    "ps": commands.ps,
    "sh": commands.sh,
    "ss": sockets.ss,
    "sysctl": commands.sysctl,
    "systemctl": commands.systemctl,
    "taskset": commands.taskset,
    "tc": qdiscs.tc,
}
_INSTALLED = (*(f"/usr/bin/{tool}" for tool in _TOOLS), "/usr/sbin/irqbalance", "/run/systemd/system")


class LinuxSystem:
    """Counters are live, but a change of settings calls for a new one."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        parts = bonds, hardware, irqs, procfs, protocols, sysfs
        entries = chain.from_iterable(part.entries(machine) for part in parts)
        self._tree = SimTree({**dict.fromkeys(_INSTALLED, ""), **dict(entries)})

    def look(self, request: Read | Find | Resolve, answers: Answers) -> None:
        for path, real in self._tree.matches(request.pattern).items():
            if isinstance(request, Find):
                answers.paths.add(path)
            elif isinstance(request, Resolve):
                if self._tree.is_folder(real):
                    answers.links[path] = real
            elif file := self._tree.file(real):
                with suppress(Errno):
                    if text := str(file.read()):
                        answers.files[path] = text

    def execute(self, command: Command) -> str:
        if not isinstance(command, Run):
            return self._write(command)
        name, *arguments = command.argv
        if name not in _TOOLS:
            raise Failure(f"sh: {name}: not found", NOT_FOUND)
        return _TOOLS[name](self._machine, arguments)

    def _write(self, command: Write) -> str:
        path = command.path
        real = None if "*" in path else self._tree.matches(path).get(path)
        file = self._tree.file(real) if real else None
        if not file or not file.write:
            folder_exists = self._tree.matches(path.rpartition("/")[0])
            reason = "Permission denied" if folder_exists else "Directory nonexistent"
            raise Failure(f"sh: cannot create {path}: {reason}", 2)
        try:
            file.write(command.text)
        except Errno as error:
            raise Failure(f"sh: echo: write error: {error}") from None
        return ""
