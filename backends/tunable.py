"""What the platforms share: a table of tunables, read in groups and changed in order."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from ..core.errors import InputError
from ..core.host import Host, Nic, NicKind, Process, Queue, queue_named_in
from ..core.plan import Lookup, Plan, Step
from ..core.settings import Change, Risk, Setting, Values, key_matches
from ..core.text import natural
from .transports.requests import Answers, Request

Group = tuple[str, str]  # a tunable's kind and one of its subjects: the unit in which settings are read


class Tunable(ABC):
    """A tunable is one kind of setting. It has a group for each subject: a NIC, a process or a name."""

    kind: str
    blank: str | None = None  # the value that a reset leaves, which need not be written again after one

    @abstractmethod
    def subjects(self, host: Host) -> Iterable[str]:
        """Subjects come in the order in which they must be changed."""

    @abstractmethod
    def requests(self, host: Host, subject: str) -> Iterable[Request]: ...

    @abstractmethod
    def settings(self, host: Host, subject: str, answers: Answers) -> Iterable[Setting]: ...

    @abstractmethod
    def steps(
        self, host: Host, subject: str, changes: Sequence[Change], wanted: Values
    ) -> Iterable[Step]: ...

    def references(self, host: Host, subject: str, answers: Answers) -> Iterable[Request]:
        """`settings` needs these besides the first answers. They never change, so they are asked once."""
        return ()

    def absorb(self, host: Host, subject: str, answers: Answers) -> Host:
        """The host takes from the answers whatever is not a setting."""
        return host

    def foresee(self, host: Host, nic: Nic) -> Iterable[Setting]:
        """A NIC will have these settings, of unknown value, after its queues have changed."""
        return ()

    def script_line(self, host: Host, step: Step, nic_word: str) -> str | None:
        """None means that the step's own command serves as its line in a script."""
        return None


class Table(dict[str, Tunable]):
    """It holds a platform's tunables by kind, in the order in which they are applied."""

    def __init__(self, tunables: Iterable[Tunable]) -> None:
        super().__init__((tunable.kind, tunable) for tunable in tunables)

    def every_group(self, host: Host) -> list[Group]:
        return [(kind, subject) for kind, tunable in self.items() for subject in tunable.subjects(host)]

    def requests(self, host: Host, groups: Sequence[Group]) -> list[Request]:
        return [request for kind, subject in groups for request in self[kind].requests(host, subject)]

    def absorb(self, host: Host, groups: Sequence[Group], answers: Answers) -> Host:
        """The groups' settings are replaced. If nothing changed, the very same host comes back."""
        updated = host
        fresh: dict[str, Setting] = {}
        for kind, subject in groups:
            updated = self[kind].absorb(updated, subject, answers)
            fresh |= {
                setting.key: _checked(setting) for setting in self[kind].settings(host, subject, answers)
            }
        read = set(groups)
        kept = {k: s for k, s in host.settings.items() if k in fresh or (s.kind, s.subject) not in read}
        updated = replace(updated, settings=kept | fresh)
        return host if updated == host else updated

    def carry_over(self, host: Host, previous: Host | None) -> Host:
        """The new host keeps those of the old settings whose subjects are still there."""
        if previous is None:
            return host
        host = replace(host, settings=previous.settings, processes=previous.processes)
        groups = set(self.every_group(host))
        return replace(
            host, settings={k: s for k, s in host.settings.items() if (s.kind, s.subject) in groups}
        )

    def steps(self, future: Host, wanted: Values, everything: bool = False) -> list[Step]:
        """`everything` keeps the values that already hold, for a script that will run later."""
        groups: dict[Group, list[Setting]] = defaultdict(list)
        for key in sorted(wanted, key=natural):
            groups[future.settings[key].kind, future.settings[key].subject].append(future.settings[key])
        steps: list[Step] = []
        disturbed: list[str] = []

        def is_disturbed(key: str) -> bool:
            return any(key_matches(pattern, key) for pattern in disturbed)

        def is_needed(tunable: Tunable, setting: Setting) -> bool:
            value = wanted[setting.key]
            if not setting.editable:
                return False
            if value == tunable.blank and setting.value is None:
                return everything
            return (
                everything or value != setting.value or (is_disturbed(setting.key) and value != tunable.blank)
            )

        for tunable in self.values():
            for subject in tunable.subjects(future):
                needed = [setting for setting in groups[tunable.kind, subject] if is_needed(tunable, setting)]
                changes = [Change(setting.key, setting.value, wanted[setting.key]) for setting in needed]
                for step in tunable.steps(future, subject, changes, wanted) if changes else ():
                    late = isinstance(step.command, Lookup) or any(is_disturbed(c.key) for c in step.changes)
                    steps.append(replace(step, late=late))
                    disturbed += step.disturbs
                    future = _forget_irqs(future, step)
        return steps


def _checked(setting: Setting) -> Setting:
    """A number that cannot be parsed, as in an edited capture, becomes unknown."""
    try:
        setting.plain()
    except ValueError:
        return replace(setting, value=None)
    return setting


def groups_of(host: Host, keys: Iterable[str]) -> list[Group]:
    settings = (host.settings[key] for key in keys if key in host.settings)
    return list(dict.fromkeys((setting.kind, setting.subject) for setting in settings))


def with_nic(host: Host, nic: Nic) -> Host:
    return replace(host, nics=tuple(nic if other.name == nic.name else other for other in host.nics))


def with_process(host: Host, pid: str, found: Process | None) -> Host:
    others = [process for process in host.processes if str(process.pid) != pid]
    return replace(host, processes=tuple(sorted(filter(None, [*others, found]), key=lambda p: p.pid)))


def _forget_irqs(host: Host, step: Step) -> Host:
    """A driver that resets pins may also hand out new IRQ numbers."""
    for nic in host.nics:
        if f"{nic.name}/*/cpus" in step.disturbs:
            host = with_nic(host, replace(nic, queues=tuple(replace(q, irq=None) for q in nic.queues)))
    return host


def refuse_fixed(setting: Setting, value: str) -> None:
    if not setting.editable and value != setting.value:
        raise InputError(f"{setting.key} cannot be changed ({setting.legal.describe()}).", "Unstage it.")


def at_stake(host: Host, plan: Plan) -> tuple[Values, Values]:
    """The pair holds the values that a plan sets, and the present ones of all that it touches."""
    wanted = {change.key: change.new for change in plan.changes if change.new is not None}
    return wanted, {k: v for k, v in host.restorable().items() if any(s.touches(k) for s in plan.steps)}


def resolve_late(host: Host, step: Step, order: Callable[[Host, Values], list[Step]]) -> list[Step]:
    if not isinstance(step.command, Lookup):
        return [step] if any(host.value(change.key) != change.new for change in step.changes) else []
    wanted: Values = {}
    for change in step.changes:
        asked, part = queue_named_in(change.key), last_part(change.key)
        serving = [queue for queue in host.queues if asked and queue.serves(asked)]
        if not asked:
            wanted[change.key] = change.new or ""
        elif not serving:
            raise InputError(f"{change.key.rpartition('/')[0]} has no IRQ after the steps before it.")
        wanted |= {f"{queue.id}/{part}": change.new or "" for queue in serving}
    return order(host, wanted)


def carries_us(host: Host, nic: str) -> bool:
    """Where we cannot tell, the interface is taken to carry our connection.

    A tunnel, or a port of Open vSwitch, does not say which physical port it stands on.
    """
    ours = {port.name: port.kind for name in host.via for port in host.ports(name)}
    is_known = set(ours.values()) == {NicKind.PORT}
    return not is_known or any(port.name in ours for port in host.ports(nic))


def queue_of_key(host: Host, key: str) -> Queue:
    queue_id = key.rpartition("/")[0]
    return next(queue for queue in host.nic(queue_id.partition("/")[0]).queues if queue.id == queue_id)


def last_part(key: str) -> str:
    return key.rpartition("/")[2]


def was(changes: Sequence[Change]) -> str:
    if len(changes) == 1:
        return f"was {changes[0].old}" if changes[0].old is not None else "new"
    return "was " + ", ".join(f"{last_part(change.key)} {change.old}" for change in changes)


def risks_of(host: Host, changes: Sequence[Change]) -> tuple[Risk, ...]:
    return tuple(dict.fromkeys(risk for change in changes for risk in host.settings[change.key].risks))
