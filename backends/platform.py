"""What the workflows need from an operating system, and the part of it that is the same on each."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Protocol

from msgspec import Struct
from msgspec.structs import replace

from nictune.core.change.command import Lookup
from nictune.core.change.plan import Balancer, Plan, Policy, Step, When
from nictune.core.counters.frame import Frame
from nictune.core.counters.reading import Counters
from nictune.core.errors import HostError, InputError
from nictune.core.findings.finding import Finding, ranked
from nictune.core.findings.observation import Observation, Rule
from nictune.core.findings.stages import logged
from nictune.core.findings.tenants import Tenant
from nictune.core.host.host import Host, Nic
from nictune.core.host.keys import PROCESSES
from nictune.core.host.settings import Setting, Values
from nictune.core.path.report import PathReport, path_report

from .counter_table import CounterTable, Depth, for_host
from .site import Export, Site, read_files
from .transports.base import Transport
from .transports.requests import Reply
from .tunables.base import Group, ProcessTunable
from .tunables.steps import late_values
from .tunables.table import TunableTable, groups_of

if TYPE_CHECKING:
    from nictune.core.host.evidence import Evidence
    from nictune.core.host.traits import Traits
    from nictune.core.path.journey import JourneyGuide
    from nictune.core.path.reasons import ReasonCounts


class Sample(Struct, frozen=True):
    counters: Counters
    host: Host  # with the settings that were read along
    reshaped: bool  # CPUs, IRQs or NICs came or went: time for a new survey


def unrecorded_process(name: str) -> InputError:
    cause = f"Whether and where the process {name!r} runs is unknown: the capture has nothing on its CPUs."
    return InputError(cause, "Ask the host itself, or take a sosreport that has proc/PID/status.")


class PolicyOption(Struct, frozen=True):
    """The option gives one field of the policy a value. One whose value is True switches back and forth."""

    name: str
    about: str
    field: str
    value: Balancer | When | bool


class DropTracer(Protocol):
    """It reads the kernel's reasons for drops, while the setting TRACE has its `value`."""

    @property
    def value(self) -> str: ...

    @property
    def caveats(self) -> tuple[str, ...]: ...

    async def tally(self) -> "ReasonCounts": ...


class Platform(Protocol):
    counter_table: CounterTable
    title: str
    tunables: TunableTable
    policy_title: str
    policy_options: Sequence[PolicyOption]
    looks_up: str  # what `key_to_look_up` takes, in a few words
    root_folder: str = "/run"  # where only root can create names
    queues_can_stick: bool = False  # a full CPU can keep a queue in spite of its pin
    reads_quickly: bool = False  # a reading of its counters waits for no slow command
    has_jobs: bool = False  # whether any of its commands is detached
    traces_drops: bool = False  # whether it has a `drop_tracer`
    _transport: Transport

    @property
    def rules(self) -> Sequence[Rule]:
        """They are imported on first use, as the first map does not need them."""

    @property
    def journey_guide(self) -> "JourneyGuide":
        """It is imported on first use too."""

    @property
    def exports(self) -> Mapping[str, Export]:
        """They go by their names on the command line. The boot script comes first."""

    async def installed_exports(self) -> dict[str, str | None]:
        """The texts of those on the host, by their paths. Each can overwrite those before it."""
        return await read_files(self._transport, self.exports["script"].installed_as)

    async def site(self, host: Host) -> Site:
        return Site()

    def for_boot(self, host: Host, wanted: Values, policy: Policy) -> Values:
        """Whatever else it takes for these values to last through a boot is added to them."""
        return wanted

    def examine(self, seen: Observation) -> tuple[Finding, ...]:
        from nictune.core.findings.full_cpus import full_cpus  # the first map does not need it

        seen = replace(seen, path=self.path(seen.host, seen.counts))
        found = [finding for rule in self.rules for finding in rule(seen)]
        return ranked((*full_cpus(seen, found), *found, *logged(seen, found)))

    async def survey(self, previous: Host | None = None) -> Host:
        """A survey reads everything, including whatever `previous` had been asked to look up."""

    async def reread(self, host: Host, keys: Iterable[str]) -> Host:
        return await self._read(host, groups_of(host, keys))

    async def open_interfaces(self, host: Host, names: Collection[str] | None = None) -> Host:
        """The settings of these container interfaces are read, or of all. Other names are ignored."""
        return host

    async def _read(self, host: Host, groups: Sequence[Group]) -> Host: ...

    @property
    def headings(self) -> Sequence[str]:
        """Groups of settings are listed in this order."""

    def traits(self, host: Host, setting: Setting) -> "Traits":
        """A default is given only if the host has reported it, or if it is a constant of its kernel."""

    def key_to_look_up(self, text: str) -> str | None:
        """The text of a search may name a setting that has not been read yet."""

    async def look_up(self, host: Host, pattern: str) -> tuple[Host, Sequence[str]]:
        """Some settings exist only when asked for. The sequence holds the key patterns that are meant."""
        found = re.fullmatch(rf"{PROCESSES}(?!\*/)(.*)/([^/]*)", pattern, re.DOTALL)
        if not found or host.find_nic(pattern.partition("/")[0]):
            return await self._look_up_setting(host, pattern)
        name, part = found.groups()
        pids = [str(int(name))] if re.fullmatch(r"[0-9]+", name) else await self._pids_named(name)
        if not pids:
            remedy = "Give its exact name or its pid."
            raise InputError(f"No process named {name!r} runs on {host.name}.", remedy)
        host = await self._read(host, [(ProcessTunable.kind, pid) for pid in pids])
        if self._transport.recorded and not any(str(process.pid) in pids for process in host.processes):
            raise unrecorded_process(name)
        return host, [f"{PROCESSES}{pid}/{part}" for pid in pids]

    async def _look_up_setting(self, host: Host, pattern: str) -> tuple[Host, Sequence[str]]: ...

    async def _pids_named(self, name: str) -> list[str]: ...

    async def tenants(self, host: Host) -> Sequence[Tenant] | None:
        """The processes that use the CPUs are listed, the busiest first. None means that they are unknown."""
        return None

    async def evidence(self, host: Host, ports: Sequence[str]) -> "Evidence":
        """It only looks, and says what it could not read. The ports that matter most come first."""
        from nictune.core.host.evidence import Evidence  # the first map does not need it

        return Evidence(unread=(f"the firmware and the kernel's messages (not read on {self.title})",))

    async def refuse_losses(self, host: Host, values: Values) -> None:
        """A value that would also destroy something that cannot be saved raises InputError."""

    async def sample(
        self,
        host: Host,
        nics: Sequence[str],
        keys: Iterable[str] = (),
        depth: Depth = Depth.THOROUGH,
    ) -> Sample:
        """One batch reads the counters, the drivers' own for `nics`, and the settings `keys`."""

    def path(self, host: Host, frame: Frame) -> PathReport:
        return path_report(for_host(self.counter_table, host), host, frame)

    def counts_drops(self, nic: Nic, name: str) -> bool:
        """The answer says whether the driver's own counter of this name is of lost packets."""

    async def drop_tracer(self) -> DropTracer:
        """It only looks, as root. A kernel that cannot count its drops by reason raises HostError."""
        raise HostError(f"{self.title} cannot count its drops by reason.")

    def foresee(self, host: Host, wanted: Values) -> Host:
        """The host comes back with the queues that it will have once `wanted` is applied."""

    def complete(self, host: Host, wanted: Values, policy: Policy) -> Values:
        """The values that `wanted` implies are added to it."""

    def plan(self, host: Host, wanted: Values) -> Plan:
        plan = self._plan(host, wanted)
        risky = any(self._can_cut_connection(host, step) for step in plan.steps)
        return replace(plan, guarded=plan.guarded or (risky and self._transport.can_be_cut))

    def _plan(self, host: Host, wanted: Values) -> Plan: ...

    def _can_cut_connection(self, host: Host, step: Step) -> bool: ...

    def resolve(self, host: Host, step: Step) -> Sequence[Step]:
        """A late step becomes concrete once the steps before it have run."""
        if isinstance(step.command, Lookup):
            return self._plan(host, late_values(host, step)).steps
        return [step] if any(host.value(change.key) != change.new for change in step.changes) else []

    async def settle(self, host: Host, step: Step) -> Host:
        """Once the step has taken hold, all that it may have changed is read back."""

    def explain(self, step: Step, reply: Reply) -> str:
        """The text says why the step was refused, and what to do."""

    def drift_cause(self, host: Host, key: str) -> str: ...

    def rescue_script(self, host: Host, plan: Plan) -> str:
        """The script restores what `plan` disturbs, however far it got, and is safe to run twice."""
