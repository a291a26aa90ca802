"""Commands, answered for a machine as its settings now stand. nictune reads no file on AIX."""

from collections.abc import Callable, Sequence

from nictune.backends.sim.failure import Failure, not_simulated
from nictune.backends.sim.machine import Machine
from nictune.backends.transports.requests import NOT_FOUND, Answers, Find, Read, Reply, Resolve
from nictune.core.change.command import Command, Run

from . import binding, devices, entstat, partition, statistics, tunables

_TOOLS: dict[str, Callable[[Machine, Sequence[str]], str]] = {
    "bindintcpu": binding.bindintcpu,
    "bindprocessor": binding.bindprocessor,
    "chdev": devices.chdev,
    "entstat": entstat.entstat,
    "env": partition.env,
    "ifconfig": devices.ifconfig,
    "lparstat": partition.lparstat,
    "lsattr": devices.lsattr,
    "lscfg": devices.lscfg,
    "lsdev": devices.lsdev,
    "lssrad": partition.lssrad,
    "mpstat": statistics.mpstat,
    "oslevel": partition.oslevel,
    "ps": binding.ps,
    "smtctl": partition.smtctl,
    "uname": partition.uname,
    "vmstat": statistics.vmstat,
}


class AixSystem:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine

    def look(self, request: Read | Find | Resolve, answers: Answers) -> None:
        pass

    def run(self, command: Command) -> Reply:
        try:
            return Reply(0, self._execute(command))
        except Failure as failure:
            return Reply(failure.status, failure.output)

    def _execute(self, command: Command) -> str:
        if not isinstance(command, Run):
            raise not_simulated("echo", [command.path])
        name, *arguments = command.argv
        if name in ("no", "schedo"):
            return tunables.run(self._machine, name, arguments, command.answers)
        if name not in _TOOLS:
            raise Failure(f"ksh: {name}:  not found", NOT_FOUND)
        return _TOOLS[name](self._machine, arguments)
