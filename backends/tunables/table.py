"""A platform's tunables, which are read in groups and changed in order."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from nictune.backends.transports.requests import Answers, Request
from nictune.core.change.command import Lookup
from nictune.core.change.plan import Step
from nictune.core.display.text import natural
from nictune.core.errors import InputError
from nictune.core.host.host import Host, Nic
from nictune.core.host.keys import THREAD, key_matches
from nictune.core.host.settings import Change, Setting, Values
from nictune.core.search.factors import Kind, Variable

from .base import Group, Pace, Tunable


class TunableTable(dict[str, Tunable]):
    """It holds a platform's tunables by kind, in the order in which they are applied."""

    def __init__(self, tunables: Iterable[Tunable]) -> None:
        super().__init__((tunable.kind, tunable) for tunable in tunables)

    def every_group(self, host: Host) -> list[Group]:
        return [(kind, subject) for kind, tunable in self.items() for subject in tunable.subjects(host)]

    def _with_keys(self, host: Host) -> Iterator[tuple[str, Tunable]]:
        return ((key, self[s.kind]) for key, s in host.settings.items() if s.kind in self)

    def keys_at(self, host: Host, pace: Pace) -> list[str]:
        return [key for key, tunable in self._with_keys(host) if tunable.pace is pace]

    def keys_on_request(self, host: Host) -> set[str]:
        return {key for key, tunable in self._with_keys(host) if tunable.on_request}

    def shapes_queues(self, pattern: str) -> bool:
        """The pattern is as typed, so it may be in any letter case, and name a bond or a former NIC."""
        return any(f"/{kind}/" in pattern.lower() for kind, tunable in self.items() if tunable.shapes_queues)

    def search_kinds(self, host: Host) -> dict[str, Kind]:
        return {key: tunable.searched_as for key, tunable in self._with_keys(host)}

    def variable(self, host: Host, nic: Nic, kind: Kind) -> Variable | None:
        variables = (variable for tunable in self.values() for variable in tunable.variables(host, nic))
        return next((each for each in variables if each.kind is kind and each.is_offered(host)), None)

    def variables(self, host: Host) -> list[Variable]:
        return [found for nic in host.nics for kind in Kind if (found := self.variable(host, nic, kind))]

    def requests(self, host: Host, groups: Sequence[Group]) -> list[Request]:
        return [request for kind, subject in groups for request in self[kind].requests(host, subject)]

    def absorb(self, host: Host, groups: Sequence[Group], answers: Answers) -> Host:
        """The groups' settings are replaced. If nothing changed, the very same host comes back."""
        updated = host
        fresh: dict[str, Setting] = {}
        for kind, subject in groups:
            updated = self[kind].absorb(updated, subject, answers)
            settings = self[kind].settings(host, subject, answers)
            fresh |= {setting.key: _checked(setting) for setting in settings}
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
        kept = {k: s for k, s in host.settings.items() if (s.kind, s.subject) in groups}
        return replace(host, settings=kept)

    def check(self, future: Host, wanted: Values) -> None:
        for key, value in wanted.items():
            if (setting := future.settings.get(key)) is None:
                shaping = (kind for kind, tunable in self.items() if tunable.shapes_queues)
                later = "".join(f", or will not once the {kind} have changed" for kind in shaping)
                raise InputError(f"{key} does not exist{later}.", "Unstage it.")
            if not setting.editable and value != setting.value:
                raise InputError(f"{key} cannot be changed ({setting.legal.describe()}).", "Unstage it.")
            if tunable := self.get(setting.kind):
                tunable.check(future, setting, value)

    def steps(self, future: Host, wanted: Values, everything: bool = False) -> list[Step]:
        """`everything` keeps the values that already hold, for a script that will run later."""
        groups: dict[Group, list[Setting]] = defaultdict(list)
        for key in sorted(wanted, key=natural):
            groups[future.settings[key].kind, future.settings[key].subject].append(future.settings[key])
        steps: list[Step] = []
        disturbed: set[str] = set()

        def is_disturbed(key: str) -> bool:
            return any(key_matches(pattern, key) for pattern in disturbed)

        def is_needed(tunable: Tunable, setting: Setting) -> bool:
            value = wanted[setting.key]
            if not setting.editable:
                return False
            if value == tunable.blank and setting.value is None:
                return everything
            is_lost = is_disturbed(setting.key) and value != tunable.blank
            return everything or value != setting.value or is_lost

        for tunable in self.values():
            for subject in tunable.subjects(future):
                needed = [setting for setting in groups[tunable.kind, subject] if is_needed(tunable, setting)]
                changes = [Change(setting.key, setting.value, wanted[setting.key]) for setting in needed]
                for step in tunable.steps(future, subject, changes, wanted) if changes else ():
                    late = isinstance(step.command, Lookup) or any(is_disturbed(c.key) for c in step.changes)
                    steps.append(replace(step, late=late))
                    disturbed.update(step.disturbs)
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


def _forget_irqs(host: Host, step: Step) -> Host:
    """A driver that resets pins may also hand out new IRQ numbers."""
    for nic in host.own_nics:
        if f"{nic.name}/*/{THREAD}" in step.disturbs:  # and new threads have new pids
            kept = (thread for thread in host.poll_threads if not thread.queue.startswith(f"{nic.name}/"))
            host = replace(host, poll_threads=tuple(kept))
        if f"{nic.name}/*/cpus" in step.disturbs:
            host = with_nic(host, replace(nic, queues=tuple(replace(q, irq=None) for q in nic.queues)))
    return host
