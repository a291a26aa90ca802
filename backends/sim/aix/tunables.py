"""no and schedo."""

import re

from nictune.backends.sim.failure import Failure, Words, not_simulated
from nictune.backends.sim.machine import Machine
from nictune.backends.sim.scenario import KernelTunable

from .partition import specification, values


def run(machine: Machine, tool: str, arguments: Words, answers: Words) -> str:
    table = {k: t for k, t in specification(machine).tunables.items() if k.startswith(f"{tool}/")}
    match arguments:
        case ["-F", "-x"]:
            ordinary, restricted = (
                [_row(machine, key, t) for key, t in table.items() if t.restricted == kind]
                for kind in (False, True)
            )
            return "\n".join([*ordinary, "##Restricted tunables", *restricted])
        case ["-a"]:
            shown = (key for key, tunable in table.items() if not tunable.restricted)
            return "\n".join(f"{_name(key):>26} = {values(machine).running[key]}" for key in shown)
        case ["-h", name] if f"{tool}/{name}" in table:
            return f"Help for tunable {name}:\nPurpose:\nIt has no effect on a demo host.\nValues:"
        case [*flags, "-o", assignment] if flags in ([], ["-p"], ["-r"], ["-r", "-K"]):
            name, _, value = assignment.partition("=")
            if f"{tool}/{name}" not in table:
                raise Failure(f"{tool}: Invalid tunable name {name}")
            _check_live_update(machine, f"{tool}/{name}", "-K" in flags)
            return _set(machine, f"{tool}/{name}", value, "".join(flags[:1]), answers)
    raise not_simulated(tool, arguments)


def _check_live_update(machine: Machine, key: str, given: bool) -> None:
    needed = specification(machine).release >= "7300" and specification(machine).tunables[key].type == "R"
    if needed and not given:
        raise Failure(f"no: 1485-514 Tunable {_name(key)} requires -K for Live Update operations")
    if given and not needed:
        raise Failure(f"no: 1485-513 Tunable {_name(key)} does not support Live Update operations")


def _name(key: str) -> str:
    return key.partition("/")[2]


def _row(machine: Machine, key: str, tunable: KernelTunable) -> str:
    now = values(machine)
    figures = now.running[key], tunable.default, now.saved[key], tunable.least, tunable.most
    return ",".join(map(str, [_name(key), *figures, tunable.unit, tunable.type, ""]))


def _set(machine: Machine, key: str, value: str, flag: str, answers: Words) -> str:
    tunable, name = specification(machine).tunables[key], _name(key)
    if not re.fullmatch(r"-?[0-9]{1,19}", value) or not tunable.least <= int(value) <= tunable.most:
        raise Failure(f"Value {value} for tunable {name} is out of range")
    if tunable.type == "R" and flag != "-r":
        raise Failure(f"Tunable {name} of type Reboot can only be changed with -r")
    if tunable.restricted and flag and list(answers[:1]) != ["yes"]:
        raise Failure(f"Modification to restricted tunable {name} was not confirmed")
    if flag:
        values(machine).saved[key] = value
    if flag != "-r":
        values(machine).running[key] = value
    warning = "\nWarning: a restricted tunable has been modified" if tunable.restricted else ""
    return f"Setting {name} to {value}{warning}"
