"""From wanted values to ordered steps. Nothing here touches the host."""

from collections.abc import Iterable
from itertools import chain

from nictune.backends.tunables.steps import carries_connection
from nictune.core.change.command import Run
from nictune.core.change.plan import Plan, Policy, Step, When
from nictune.core.errors import InputError
from nictune.core.host.host import Host
from nictune.core.host.keys import boot_key, is_boot_key
from nictune.core.host.settings import Risk, Values

from .tunables import TUNABLES, agreement, attributes, channels, kernel


def complete(host: Host, wanted: Values, policy: Policy) -> Values:
    """Each value is set for now, the next boot or both. A next-boot value that is named prevails."""
    completed: Values = {}
    for key, value in wanted.items():
        if is_boot_key(key) or key not in host.settings:
            continue
        if boot_key(key) not in host.settings and policy.when is When.BOOT:
            remedy = "Change it now, and export a boot script to make it last."
            raise InputError(f"{key} has no next-boot value.", remedy)
        if policy.when is not When.BOOT:
            completed[key] = value
        lasts = policy.when is not When.NOW or host.settings[key].kind == "attribute"  # as chdev always does
        if lasts and boot_key(key) in host.settings:
            completed[boot_key(key)] = value
    named = {key: value for key, value in wanted.items() if is_boot_key(key) or key not in host.settings}
    completed = agreement.defer_mtus(host, _feasible(host, completed | named))
    agreement.check(host, completed)
    kernel.check_locks(host, completed)
    return completed


def _feasible(host: Host, wanted: Values) -> Values:
    """A value that cannot change while the host runs is wanted for the next boot instead."""
    waiting = [k for k in wanted if k in host.settings and Risk.REBOOT in host.settings[k].risks]
    return {boot_key(k): wanted[k] for k in waiting} | {k: v for k, v in wanted.items() if k not in waiting}


def plan(host: Host, wanted: Values) -> Plan:
    steps = tuple(ordered_steps(host, wanted))
    notes = dict.fromkeys(tuple(_note(host, step)) for step in steps)
    guarded = any(_hits_clients(host, step) or _runs(step, channels.PROGRAM) for step in steps)
    return Plan(steps, tuple(chain(*notes)), guarded=guarded)


def ordered_steps(host: Host, wanted: Values, everything: bool = False) -> list[Step]:
    wanted = _feasible(host, wanted)
    TUNABLES.check(host, wanted)
    return TUNABLES.steps(host, wanted, everything)


def _note(host: Host, step: Step) -> Iterable[str]:
    kind = host.settings[step.changes[0].key].kind
    if kind == "attribute":
        return attributes.notes(host, step)
    return kernel.notes(host, step) if kind == "kernel" else ()


def _runs(step: Step, *programs: str) -> bool:
    return isinstance(step.command, Run) and step.command.argv[0] in programs


def _is_live_chdev(step: Step) -> bool:
    is_chdev = _runs(step, "chdev", channels.PROGRAM)
    return is_chdev and not all(is_boot_key(change.key) for change in step.changes)


def _hits_clients(host: Host, step: Step) -> bool:
    """A SEA carries other partitions, and perhaps us through the virtual switch, wherever nictune runs."""
    return _is_live_chdev(step) and bool(step.nic and attributes.seas_over(host, step.nic))


def can_cut_connection(host: Host, step: Step) -> bool:
    if all(is_boot_key(change.key) for change in step.changes):
        return False
    if _is_live_chdev(step) and step.nic:
        return _hits_clients(host, step) or (host.nic(step.nic).up and carries_connection(host, step.nic))
    return Risk.UNVETTED in step.risks
