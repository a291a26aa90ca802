"""AIX's commands by name, and those that say what the partition is."""

import shlex
import zlib
from collections.abc import Callable
from datetime import datetime, timedelta

from nictune.backends.sim.failure import Failure, Words, not_simulated
from nictune.backends.sim.machine import Machine
from nictune.backends.transports.requests import NOT_FOUND
from nictune.core.change.command import Command, Run
from nictune.core.host.cpulist import format_list

from . import binding, devices, statistics, tunables
from .netstat import netstat
from .partition import specification

_MINUTES_A_YEAR = 525_600
_SYSTEM = """\
modelname IBM,DEMO-001  Machine name                         False
fwversion IBM,DEMO_0001 Firmware version and revision levels False"""


def _boot_time(machine: Machine) -> str:
    """Each boot has a made-up time of its own."""
    minutes = zlib.crc32(machine.state.boot_id.encode()) % _MINUTES_A_YEAR
    return f"   .        system boot {datetime(2019, 1, 1) + timedelta(minutes=minutes):%b %d %H:%M}"


def _smtctl(machine: Machine) -> str:
    processors = machine.scenario.processors
    lines = ["This system is SMT capable.", "SMT is currently enabled."]
    for first in processors.cpus[:: processors.threads_per_core]:
        lines += ["", f"proc{first} has {processors.threads_per_core} SMT threads."]
        lines += (f"Bind processor {cpu} is bound with proc{first}" for cpu in processors.core_threads(first))
    return "\n".join(lines)


def _lssrad(machine: Machine) -> str:
    processors = machine.scenario.processors
    domains = (
        f"{n:11}   39936.00      {format_list(processors.on_node(n))}" for n in range(processors.nodes)
    )
    return "\n".join(["REF1   SRAD        MEM      CPU", "0", *domains])


def _lparstat(machine: Machine) -> str:
    processors = machine.scenario.processors
    facts = {
        "Node Name": machine.scenario.hostname,
        "Type": f"Dedicated-SMT-{processors.threads_per_core}",
        "Mode": "Capped",
        "Entitled Capacity": f"{processors.cores:.2f}",
    }
    if entitlement := specification(machine).entitlement:
        facts["Type"] = f"Shared-SMT-{processors.threads_per_core}"
        facts |= {"Mode": "Uncapped", "Entitled Capacity": f"{entitlement:.2f}"}
    return "\n".join(f"{name:<43}: {value}" for name, value in facts.items())


# These commands are simulated only with these very arguments.
_REPORTS: dict[str, Callable[[Machine], str]] = {
    "env TZ=UTC0 who -b": _boot_time,
    "ifconfig -a": devices.ifconfig,
    "lsattr -El sys0 -a modelname -a fwversion": lambda _: _SYSTEM,
    "lparstat -i": _lparstat,
    "lparstat -x": lambda _: "LPAR Speculative Execution Mode      : 2",
    "lsdev -Cc adapter -S a -F name:type:description": devices.lsdev,
    "lssrad -av": _lssrad,
    "mpstat -a": lambda machine: statistics.mpstat(machine, machine.totals),
    # An interval's report comes at once, and is of the second that has just passed.
    "mpstat -a 1 1": lambda machine: statistics.mpstat(machine, machine.latest),
    "netstat -s": netstat,
    "oslevel -s": lambda machine: specification(machine).release,
    "smtctl": _smtctl,
    "uname -m": lambda _: "00F000004C00",
    "uname -n": lambda machine: machine.scenario.hostname,
    "uname -s": lambda _: "AIX",
    "vmstat -i": statistics.vmstat,
}
_TOOLS: dict[str, Callable[[Machine, Words], str]] = {
    "bindintcpu": binding.bindintcpu,
    "bindprocessor": binding.bindprocessor,
    "chdev": devices.chdev,
    "entstat": statistics.entstat,
    "errpt": lambda *_: "",  # a demo logs no errors
    "ethchan_config": devices.ethchan_config,
    "lsattr": devices.lsattr,
    "lscfg": devices.lscfg,
    "ps": binding.ps,
}


def execute(machine: Machine, command: Command) -> str:
    if not isinstance(command, Run):
        raise not_simulated("echo", [command.path])
    name, *arguments = command.argv
    if report := _REPORTS.get(shlex.join(command.argv)):
        return report(machine)
    if name in _TOOLS:
        return _TOOLS[name](machine, arguments)
    if name in ("no", "schedo"):
        return tunables.run(machine, name, arguments, command.answers)
    if name in (line.split()[0] for line in _REPORTS):
        raise not_simulated(name, arguments)
    raise Failure(f"ksh: {name}:  not found", NOT_FOUND)
