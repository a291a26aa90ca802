"""The commands beside ethtool. Each takes its arguments and returns its output, or raises Failure."""

import re

from nictune.backends.sim.drivers import MIN_MTU, driver_of
from nictune.backends.sim.failure import Failure, Words, not_simulated
from nictune.backends.sim.machine import Machine
from nictune.backends.sim.scenario import NicSpec
from nictune.backends.sim.state import SYSCTLS
from nictune.backends.transports.requests import NOT_FOUND
from nictune.core.host.cpulist import format_list

from . import bonds, hardware
from .procfs import allowed_cpus, last_cpu, sysctl_path, write_sysctl
from .protocols import kernel_log
from .qdiscs import shaper
from .tree import INVALID, NO_FILE, Errno
from .values import parse_list

_IRQBALANCE_PID, _SHELL_PID = 655, 690
_SNMP_INODE = 4026532009


def ip(machine: Machine, arguments: Words) -> str:
    state = machine.state
    match arguments:
        case ["-o", "addr", "show"]:
            lines = ["1: lo    inet 127.0.0.1/8 scope host lo"]
            indexes = {name: index for index, name in enumerate((*state.ports, *state.bonds), 2)}
            addresses = machine.scenario.addresses.items()
            lines += (f"{indexes[nic]}: {nic}    inet {own}/24 scope global {nic}" for nic, own in addresses)
            return "\n".join(f"{line}\\       valid_lft forever preferred_lft forever" for line in lines)
        case ["-d", "-o", "link", "show"]:
            lines = [_link_line(machine, *card) for card in enumerate(machine.scenario.nics, 2)]
            return "\n".join([*lines, *(bonds.link_line(machine, *bond) for bond in bonds.numbered(machine))])
        case ["-s", "-s", "link", "show", "dev", name]:
            return hardware.link_counters(machine, name)
        case ["link", "set", "dev", name, "mtu", mtu]:
            return _set_mtu(machine, name, _link_value(machine, name, "mtu", mtu))
        case ["link", "set", "dev", name, "txqueuelen", text]:
            length = _link_value(machine, name, "txqueuelen", text)
            (state.bonds.get(name) or state.ports[name]).tx_queue_len = length
            return ""
    raise not_simulated("ip", arguments)


def _link_line(machine: Machine, index: int, card: NicSpec) -> str:
    port, up = machine.port(card), machine.has_link(card.name)
    flags = "BROADCAST,MULTICAST,UP,LOWER_UP" if up else "NO-CARRIER,BROADCAST,MULTICAST,UP"
    qdisc = "tbf" if shaper(machine, card.name) else "mq"
    return (
        f"{index}: {card.name}: <{flags}> mtu {port.mtu} qdisc {qdisc} "
        f"state {'UP' if up else 'DOWN'} mode DEFAULT group default qlen {port.tx_queue_len}\\    "
        f"link/ether 02:00:00:00:00:{index:02x} brd ff:ff:ff:ff:ff:ff promiscuity 0 "
        f"minmtu {MIN_MTU} maxmtu {driver_of(card).max_mtu} parentbus pci parentdev {card.bus}"
    )


def _link_value(machine: Machine, name: str, option: str, text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,10}", text) or int(text) >= 2**31:
        raise Failure(f'Error: argument "{text}" is wrong: Invalid "{option}" value', 255)
    if not machine.scenario.cards_of(name):
        raise Failure(f'Cannot find device "{name}"')
    return int(text)


def _set_mtu(machine: Machine, name: str, mtu: int) -> str:
    """A bond hands its MTU down."""
    cards = machine.scenario.cards_of(name)
    if mtu < MIN_MTU:
        raise Failure("Error: mtu less than device minimum.", 2)
    if any(mtu > driver_of(card).max_mtu for card in cards):
        raise Failure("Error: mtu greater than device maximum.", 2)
    for card in cards:
        if mtu != machine.port(card).mtu:
            machine.port(card).mtu = mtu
            machine.reopen(card)
    if bond := machine.state.bonds.get(name):
        bond.mtu = mtu
    return ""


def sysctl(machine: Machine, arguments: Words) -> str:
    if len(arguments) != 2 or arguments[0] != "-w" or "=" not in arguments[1]:
        raise not_simulated("sysctl", arguments)
    name, _, value = arguments[1].partition("=")
    if name not in SYSCTLS:
        raise Failure(f"sysctl: cannot stat {sysctl_path(name)}: {NO_FILE}")
    try:
        write_sysctl(machine.state, name, value)
    except Errno as error:
        raise Failure(f'sysctl: setting key "{name}": {error}') from None
    return f"{name} = {value}"


def systemctl(machine: Machine, arguments: Words) -> str:
    if len(arguments) != 2 or arguments[0] not in ("start", "stop", "restart"):
        raise not_simulated("systemctl", arguments)
    verb, unit = arguments[0], arguments[1].removesuffix(".service")
    if unit != "irqbalance":
        raise Failure(f"Failed to {verb} {unit}.service: Unit {unit}.service not found.", 5)
    if verb != "start" or not machine.state.irqbalance:
        machine.switch_irqbalance(verb != "stop")
    return ""


def pidof(machine: Machine, arguments: Words) -> str:
    application = machine.scenario.application
    running = {application.name: application.pid}
    if machine.state.irqbalance:
        running["irqbalance"] = _IRQBALANCE_PID
    if not (pids := [str(running[name]) for name in arguments if name in running]):
        raise Failure("")
    return " ".join(pids)


def ps(machine: Machine, arguments: Words) -> str:
    """The model has no threads' times, so each thread is shown as ready to run."""
    if tuple(arguments) != ("-eLo", "pid=,ppid=,psr=,pcpu=,s=,comm="):
        raise not_simulated("ps", arguments)
    application = machine.scenario.application
    cpus = (last_cpu(machine, thread) for thread in application.threads)
    return "\n".join(f"{application.pid:7} {1:7} {cpu:3}  0.0 R {application.name}" for cpu in cpus)


def taskset(machine: Machine, arguments: Words) -> str:
    if tuple(arguments[:-2]) not in (("-p", "-c"), ("-a", "-p", "-c")):
        raise not_simulated("taskset", arguments)
    (text, target), threads = arguments[-2:], machine.scenario.application.threads
    if target not in map(str, threads):
        raise Failure(f"taskset: failed to get pid {target}'s affinity: No such process")
    try:
        cpus = parse_list(text) & frozenset(machine.scenario.processors.cpus)
    except Errno:
        raise Failure(f"taskset: failed to parse CPU list: {text}") from None
    if not cpus:
        raise Failure(f"taskset: failed to set pid {target}'s affinity: {INVALID}")
    lines = []
    for thread in threads if arguments[0] == "-a" else [int(target)]:
        lines.append(f"pid {thread}'s current affinity list: {format_list(allowed_cpus(machine, thread))}")
        lines.append(f"pid {thread}'s new affinity list: {format_list(cpus)}")
        machine.state.bound_threads[thread] = cpus
    return "\n".join(lines)


def perl(machine: Machine, arguments: Words) -> str:
    """It stands for the client of irqbalance's socket. The last argument is the message."""
    message, state = arguments[-1] if arguments else "", machine.state
    ban = re.fullmatch(r"settings ban irqs( NONE|(?: [0-9]{1,9})+(?: \.)?)", message)
    if not ban and message != "setup":
        raise not_simulated("perl", [message])
    if not state.irqbalance:
        raise Failure("")
    if ban:
        state.banned_irqs = frozenset(map(int, re.findall(r"[0-9]+", ban[1])))
        return ""
    banned = "".join(f"IRQ {irq} LOAD 0 DIFF 0 CLASS 0 " for irq in sorted(state.banned_irqs))
    return f"SLEEP 10 {banned}BANNED 00000000"


def sh(machine: Machine, arguments: Words) -> str:
    """A demo's sh knows only the few scripts with which nictune looks at a host."""
    if len(arguments) > 3 and arguments[1].startswith("log=$(dmesg)"):
        return hardware.driver_log(machine, arguments[3:])
    script = arguments[-1] if arguments else ""
    if script.endswith("irqbalance --version"):
        raise Failure("irqbalance version 1.9.2")  # it exits with 1 after it has answered
    if script.startswith("ls -i /proc/self/net/snmp "):
        processes = sorted(map(str, (1, _SHELL_PID, machine.scenario.application.pid, "self")))
        return "\n".join(f"{_SNMP_INODE} /proc/{process}/net/snmp" for process in processes)
    if script.startswith("dmesg | grep "):
        return kernel_log(machine)
    raise Failure("sh: sh: not found", NOT_FOUND)
