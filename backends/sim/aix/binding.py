"""bindintcpu, bindprocessor, and ps to see the result."""

from nictune.backends.sim.drivers import queue_irq
from nictune.backends.sim.failure import Failure, Words, not_simulated
from nictune.backends.sim.machine import Machine
from nictune.backends.sim.state import Channel

from .partition import configure


def _channel(machine: Machine, level: str) -> Channel:
    for card in (card for card in machine.scenario.nics if card.driver != "vioent"):
        for ring, channel in enumerate(machine.port(card).channels):
            if str(queue_irq(card, ring)) == level:
                return channel
    raise Failure(f"bindintcpu: interrupt level {level} cannot be bound")


def _cpus(machine: Machine, tool: str, words: Words) -> frozenset[int]:
    if not set(words) <= set(map(str, machine.scenario.processors.cpus)):
        raise Failure(f"{tool}: processor {' '.join(words)} is not available")
    return frozenset(map(int, words))


def bindintcpu(machine: Machine, arguments: Words) -> str:
    everywhere = frozenset(machine.scenario.processors.cpus)
    match arguments:
        case ["-q", level]:
            cpus = _channel(machine, level).affinity
            bound = f"bound to cpu(s): {' '.join(map(str, sorted(cpus)))}"
            return f"Interrupt level {level} is {'unbound' if cpus == everywhere else bound}"
        case ["-u", level]:
            cpus = everywhere
        case [level, *words] if words:
            cpus = _cpus(machine, "bindintcpu", words)
        case _:
            raise not_simulated("bindintcpu", arguments)
    channel = _channel(machine, level)
    if 0 in channel.affinity and channel.affinity != everywhere:
        raise Failure(f"bindintcpu: interrupt level {level} is bound to CPU 0 and cannot be moved")
    channel.affinity, channel.cpu = cpus, min(cpus)
    configure(machine.scenario, machine.state)
    return ""


def bindprocessor(machine: Machine, arguments: Words) -> str:
    application, bound = machine.scenario.application, machine.state.bound_threads
    match arguments:
        case ["-q"]:
            return f"The available processors are:  {' '.join(map(str, machine.scenario.processors.cpus))}"
        case ["-u", pid] if pid == str(application.pid):
            bound.clear()
        case [pid, cpu] if pid == str(application.pid):
            bound |= dict.fromkeys(application.threads, _cpus(machine, "bindprocessor", [cpu]))
        case _:
            raise Failure(f"bindprocessor: no such process: {' '.join(arguments)}")
    return ""


def ps(machine: Machine, arguments: Words) -> str:
    application = machine.scenario.application
    match arguments:
        case ["-A", "-o", "pid=", "-o", "comm="]:
            return f"{application.pid:8} {application.name}"
        case ["-p", pid, "-o", "ruser=", "-o", "comm="] if pid == str(application.pid):
            return f"    root {application.name}"
        case ["-m", "-p", pid, "-o", "THREAD"] if pid == str(application.pid):
            cpu = min(machine.state.bound_threads.get(application.pid, ()), default="-")
            lines = [
                "    USER      PID     PPID       TID ST  CP PRI SC    WCHAN        F     TT BND COMMAND",
                f"    root {pid:>8}        1         - A   40  60  9        *   240001      - {cpu:>3} "
                + application.name,
            ]
            thread = "       -        -        - {:9} R    5  60  1        -   400000      - {:>3} -"
            return "\n".join([*lines, *(thread.format(tid, cpu) for tid in application.threads)])
    raise Failure("")
