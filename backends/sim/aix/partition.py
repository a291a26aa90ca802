"""The commands that say what the partition is."""

import zlib
from collections.abc import Sequence
from datetime import datetime, timedelta

from nictune.backends.sim.failure import not_simulated
from nictune.backends.sim.machine import Machine
from nictune.backends.sim.scenario import AixSpec
from nictune.backends.sim.state import Partition
from nictune.core.host.cpulist import format_list

Words = Sequence[str]

_MINUTES_A_YEAR = 525_600


def specification(machine: Machine) -> AixSpec:
    assert machine.scenario.aix
    return machine.scenario.aix


def values(machine: Machine) -> Partition:
    assert machine.state.aix
    return machine.state.aix


def expect(tool: str, arguments: Words, line: str) -> None:
    if list(arguments) != line.split():
        raise not_simulated(tool, arguments)


def uname(machine: Machine, arguments: Words) -> str:
    names = {"-s": "AIX", "-n": machine.scenario.hostname, "-m": "00F000004C00"}
    if " ".join(arguments) not in names:
        raise not_simulated("uname", arguments)
    return names[arguments[0]]


def oslevel(machine: Machine, arguments: Words) -> str:
    expect("oslevel", arguments, "-s")
    return specification(machine).release


def env(machine: Machine, arguments: Words) -> str:
    """Only `who -b` is simulated. Each boot has a made-up time of its own."""
    expect("env", arguments, "TZ=UTC0 who -b")
    minutes = zlib.crc32(machine.state.boot_id.encode()) % _MINUTES_A_YEAR
    return f"   .        system boot {datetime(2019, 1, 1) + timedelta(minutes=minutes):%b %d %H:%M}"


def smtctl(machine: Machine, arguments: Words) -> str:
    expect("smtctl", arguments, "")
    processors = machine.scenario.processors
    lines = ["This system is SMT capable.", "SMT is currently enabled."]
    for first in processors.cpus[:: processors.threads_per_core]:
        lines += ["", f"proc{first} has {processors.threads_per_core} SMT threads."]
        lines += (f"Bind processor {cpu} is bound with proc{first}" for cpu in processors.core_threads(first))
    return "\n".join(lines)


def lssrad(machine: Machine, arguments: Words) -> str:
    expect("lssrad", arguments, "-av")
    processors = machine.scenario.processors
    domains = (
        f"{n:11}   39936.00      {format_list(processors.on_node(n))}" for n in range(processors.nodes)
    )
    return "\n".join(["REF1   SRAD        MEM      CPU", "0", *domains])


def lparstat(machine: Machine, arguments: Words) -> str:
    if list(arguments) == ["-x"]:
        return "LPAR Speculative Execution Mode      : 2"
    expect("lparstat", arguments, "-i")
    processors = machine.scenario.processors
    facts = {
        "Node Name": machine.scenario.hostname,
        "Type": f"Dedicated-SMT-{processors.threads_per_core}",
        "Mode": "Capped",
        "Entitled Capacity": f"{processors.cores:.2f}",
    }
    return "\n".join(f"{name:<43}: {value}" for name, value in facts.items())
