"""Staging: collecting checked values, and proposing the plan for them. Nothing here changes the host."""

from collections.abc import Collection, Sequence

from msgspec import Struct
from msgspec.structs import replace

from nictune.app.workflows.host.session import Session
from nictune.backends.tunables.spelling import refuse_mask, refuse_suffix
from nictune.core.change.plan import Balancer, Plan, Policy, When
from nictune.core.display.text import listed
from nictune.core.errors import InputError, did_you_mean
from nictune.core.host.cpulist import format_list
from nictune.core.host.host import Host, Queue
from nictune.core.host.keys import (
    PROCESSES,
    TRACE,
    boot_key,
    is_boot_key,
    key_matches,
    running_key,
    split_key,
)
from nictune.core.host.settings import CpuBinding, Cpus, Integers, Setting, Values
from nictune.core.placement import presets

from .rivals import rival_notes


class Staged(Struct, frozen=True):
    wanted: Values = {}
    policy: Policy = Policy()
    notes: tuple[str, ...] = ()
    choices: tuple[str, ...] = ()  # the NICs that nictune chose for the user: true even if values are edited
    title: str = ""  # of the preset or fix, while nothing else is staged

    def without(self, keys: Collection[str]) -> "Staged":
        wanted = {key: value for key, value in self.wanted.items() if key not in keys}
        return Staged(wanted, self.policy, choices=self.choices if wanted else ())


class Proposal(Struct, frozen=True):
    wanted: Values
    plan: Plan
    undoes: tuple[str, ...] = ()  # the journal entries that it reverses
    in_force: tuple[str, ...] = ()  # for an undo: all the changes that stood when it was proposed
    spared: Values = {}  # for an undo: the saved values of the keys that it leaves alone
    title: str = ""  # of the preset or fix that it is


def propose(session: Session, staged: Staged) -> Proposal:
    wanted = session.platform.complete(session.host, still_there(session, staged.wanted), staged.policy)
    plan = session.platform.plan(session.host, wanted)
    rivals = rival_notes(
        session.site, {change.key: wanted[change.key] for change in plan.changes if change.key in wanted}
    )
    notes = (*staged.choices, *staged.notes, *plan.notes, *_not_lasting(session.host, staged), *rivals)
    return Proposal(wanted, replace(plan, notes=notes), title=staged.title)


def still_there(session: Session, wanted: Values) -> Values:
    """The values of container interfaces that have gone are left out, unless there are no others."""
    gone = session.changes.gone_with_interface(wanted, session.host)
    if gone and len(gone) == len(wanted):
        names = listed(sorted({split_key(key)[1] for key in gone}), 3)
        raise InputError(f"There is nothing left to change: {names} went away.", "Unstage it.")
    return {key: value for key, value in wanted.items() if key not in gone}


def _not_lasting(host: Host, staged: Staged) -> list[str]:
    passing = [key for key in staged.wanted if boot_key(key) not in host.settings]
    if staged.policy.when is not When.BOTH or not passing:
        return []
    return [f"Only an exported boot script makes {listed(passing, 2)} last over a reboot."]


async def look_up(session: Session, pattern: str) -> Sequence[str]:
    """A process or a tunable that is not shown yet is read. `pattern` may mean several key patterns."""
    async with session.turn:
        return await session.look_up(pattern)


async def assign(session: Session, staged: Staged, pattern: str, text: str, typed: bool = True) -> Staged:
    """Every matching setting gets the value. The key is tried as typed, then in the usual letter case."""
    try:
        return await _assign(session, staged, pattern, text, typed)
    except InputError:
        first, slash, rest = pattern.partition("/")
        names = {nic.name.lower(): nic.name for nic in session.host.nics}
        usual = names.get(first.lower(), first.lower()) + slash + rest.lower()
        if usual == pattern or pattern in session.host.settings or pattern.startswith(PROCESSES):
            raise
        return await _assign(session, staged, usual, text, typed)


async def _assign(session: Session, staged: Staged, pattern: str, text: str, typed: bool) -> Staged:
    patterns = await look_up(session, pattern)
    exact = {key: "" for key in patterns if key.endswith("/cpus") and "*" not in key}
    future = session.platform.foresee(session.host, exact | staged.wanted)
    found = [s for key, s in future.settings.items() if any(key_matches(p, key) for p in patterns)]
    found = [setting for setting in found if is_boot_key(setting.key) == is_boot_key(pattern)]
    if not found:
        remedy = f"{did_you_mean(pattern, future.settings)} `nictune show` lists the keys."
        raise InputError(f"{future.name} has no setting {pattern}.", remedy.strip())
    editable = [setting for setting in found if setting.editable] or found
    values = {setting.key: checked(future, setting, text, typed) for setting in editable}
    async with session.turn:
        await session.platform.refuse_losses(session.host, values)
    return add(session, staged, values)


def checked(host: Host, setting: Setting, text: str, typed: bool = False) -> str:
    """The value gets its canonical spelling. In a file or from a drag, a 0 is always CPU 0."""
    text = text.strip()
    try:
        if typed:
            refuse_mask(setting.key, text)
        if text == setting.value:
            return text
        if isinstance(setting.legal, Integers):
            refuse_suffix(setting.key, text)
        if isinstance(setting.legal, Cpus | CpuBinding) and text.lower().startswith("node:"):
            text = _cpus_of_node(host, text.partition(":")[2].strip())
        return setting.legal.check(text, host.topology)
    except InputError as error:
        raise type(error)(f"{setting.key}: {error.cause}", error.remedy) from None


def _cpus_of_node(host: Host, name: str) -> str:
    """`name` is a node's number, or a NIC that sits on it. Isolated CPUs are set aside for other work."""
    nodes = {int(name)} if name.isdecimal() else {port.node for port in host.ports(name)}
    if None in nodes:
        raise InputError(f"The node of {name} is unknown.", "Give a node's number, or a CPU list.")
    if not (cpus := [cpu for node in nodes for cpu in host.topology.on_node(node)]):
        raise InputError(f"Node {name} has no CPUs.", f"The nodes are {format_list(host.topology.nodes)}.")
    if not (shared := [cpu.id for cpu in cpus if not cpu.isolated]):
        isolated = format_list(cpu.id for cpu in cpus)
        raise InputError(f"Every CPU of node:{name} is isolated.", f"To use them, give numbers: {isolated}.")
    return format_list(shared)


def add(
    session: Session, staged: Staged, values: Values, notes: Sequence[str] = (), title: str = ""
) -> Staged:
    """`values` must be checked already. Those staged for queues that will then not exist are dropped."""
    if TRACE in values:
        cause = f"{TRACE} cannot be set: it lasts only while nictune asks the kernel for its reasons."
        raise InputError(cause, "`nictune path --reasons` does that.")
    wanted = staged.wanted | values
    future = session.platform.foresee(session.host, wanted)
    gone = [key for key in staged.wanted if key not in future.settings]
    dropped = [f"{key} is left out: it will not exist." for key in gone]
    kept_notes = staged.notes if values.keys().isdisjoint(staged.wanted) else ()
    wanted = {key: value for key, value in wanted.items() if key not in gone}
    session.platform.plan(session.host, wanted)  # refuses values that contradict each other
    title = title if wanted.keys() == values.keys() else ""
    return replace(staged, wanted=wanted, notes=(*kept_notes, *notes, *dropped), title=title)


def _as_staged(session: Session, staged: Staged) -> Host:
    return session.platform.foresee(session.host, staged.wanted).with_values(staged.wanted)


def preset(session: Session, staged: Staged, name: str, nics: Sequence[str]) -> Staged:
    """With no NIC named, it takes every one that has queues."""
    host = _as_staged(session, staged)
    ports = {port.name: port for nic in nics for port in host.ports(nic)}
    chosen = presets.preset(host, name, list(ports.values()) or [nic for nic in host.nics if nic.queues])
    return add(session, staged, chosen.wanted, chosen.notes, name)


def drop(session: Session, staged: Staged, queues: Sequence[Queue], cpus: Collection[int]) -> Staged:
    """The queues were dragged onto a CPU, a core or a node."""
    return move(session, staged, presets.onto(_as_staged(session, staged), queues, cpus).wanted)


def move(session: Session, staged: Staged, values: Values) -> Staged:
    """Unlike `add`, it unstages whatever is put back where it is now."""
    moved = add(session, staged, values)
    bare = replace(moved, policy=Policy(Balancer.LEAVE, when=moved.policy.when))
    planned = {change.key for change in propose(session, bare).plan.changes}
    idle = values.keys() - planned - set(map(running_key, planned))
    idle -= {key for key in idle if session.host.placing_key(key) in planned}
    return moved.without(idle) if idle else moved


async def assign_all(session: Session, staged: Staged, assignments: Sequence[tuple[str, str]]) -> Staged:
    """Channel counts go first, as they decide which queues the other keys can name."""
    shapes_queues = session.platform.tunables.shapes_queues
    for pattern, text in sorted(assignments, key=lambda pair: not shapes_queues(pair[0])):
        staged = await assign(session, staged, pattern, text)
    return staged


def with_choices(staged: Staged, choices: Sequence[str]) -> Staged:
    return replace(staged, choices=tuple(dict.fromkeys(filter(None, (*staged.choices, *choices)))))


def saved_for_boot(session: Session, proposal: Proposal) -> list[str]:
    """Next-boot keys that the plan cannot help changing are left out.

    A device's attribute has no command that changes only its running value.
    """
    host = session.host
    moved = {key: value for key, value in proposal.wanted.items() if value != host.value(key)}
    live = {key: value for key, value in moved.items() if not is_boot_key(key)}
    along = session.platform.complete(host, live, Policy())
    return [key for key, value in moved.items() if is_boot_key(key) and along.get(key) != value]
