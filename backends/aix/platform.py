"""AIX, as the workflows see it."""

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from nictune.backends.clock import Clock
from nictune.backends.counter_table import Depth
from nictune.backends.platform import Platform, PolicyOption, Sample
from nictune.backends.site import script_export
from nictune.backends.transports.base import Access, Transport
from nictune.backends.transports.requests import Answers, Reply, Request
from nictune.backends.tunables.base import Group
from nictune.core.change.command import Run
from nictune.core.change.plan import Policy, Step, When
from nictune.core.findings.observation import Rule
from nictune.core.host.host import Host, NicKind
from nictune.core.host.keys import running_key
from nictune.core.host.settings import Setting, Values
from nictune.core.host.traits import Traits

from . import adapters, errors, inventory, planner, sampler, script
from .counters import COUNTERS, counts_drops
from .tunables import TUNABLES, attributes, channels, kernel, levels, pairs, traits

if TYPE_CHECKING:
    from nictune.core.host.evidence import Evidence
    from nictune.core.path.journey import JourneyGuide

_RELEASE_SECONDS = 1.5  # for which the first screen waits for oslevel
EXPORTS = {"script": script_export(script.boot_script, script.INSTALLED_AS)}


class Aix(Platform):
    title, tunables, exports = "AIX", TUNABLES, EXPORTS
    counter_table, counts_drops = COUNTERS, staticmethod(counts_drops)
    policy_title = "Change values"
    policy_options = (
        PolicyOption("now", "Until the next reboot. A device's attribute always lasts.", "when", When.NOW),
        PolicyOption("now and at boot", "Bindings still need a boot script.", "when", When.BOTH),
        PolicyOption("at the next boot", "The running host stays as it is.", "when", When.BOOT),
    )
    looks_up, headings = "a key", traits.HEADINGS
    root_folder, has_jobs = "/etc", True  # there is no /run
    _plan = staticmethod(planner.plan)
    _can_cut_connection = staticmethod(planner.can_cut_connection)
    explain = staticmethod(errors.explain)
    drift_cause = staticmethod(errors.drift_cause)
    rescue_script = staticmethod(script.rescue_script)

    def __init__(self, transport: Transport, clock: Clock) -> None:
        self._transport, self._sampler = transport, sampler.Sampler(transport, clock)
        self._references: dict[Run, Reply] = {}
        self._reported: dict[str, tuple[str | None, str]] = {}  # by key: its default and its unit
        self._sources: dict[str, str] = {}
        self._shape: tuple[object, ...] = ()

    @property
    def journey_guide(self) -> "JourneyGuide":
        from .journey import GUIDE

        return GUIDE

    @property
    def rules(self) -> Sequence[Rule]:
        from .findings import RULES

        return RULES

    @property
    def _is_root(self) -> bool:
        return self._transport.access in (Access.ROOT, Access.SUDO)

    async def survey(self, previous: Host | None = None) -> Host:
        await self._ask_release(0)  # it runs beside the inventory
        answers = await inventory.ask_inventory(self._transport)
        await self._ask_release(0 if previous else _RELEASE_SECONDS)
        answers.replies |= self._references
        self._sources, self._shape = adapters.report_sources(answers), sampler.shape(answers)
        host = TUNABLES.carry_over(inventory.parse_inventory(self._transport, answers), previous)
        host = await self._read(host, TUNABLES.every_group(host), answers)
        unread = (*levels.unread(host, answers), *attributes.unread(host, answers), *kernel.unread(answers))
        denied = any(query.root and not reply.ok for query, reply in answers.replies.items())
        warnings = self._transport.gaps or (*host.warnings, *unread)  # a paste says once what it lacks
        return replace(host, warnings=warnings, veiled=denied and not self._is_root)

    async def _ask_release(self, seconds: float) -> bool:
        """The result is true if the answer has only just come."""
        if inventory.RELEASE in self._references:
            return False
        if reply := await self._transport.ask_aside(inventory.RELEASE, seconds):
            self._references[inventory.RELEASE] = reply
        return reply is not None

    async def _read(self, host: Host, groups: Sequence[Group], answers: Answers | None = None) -> Host:
        """`answers` are those already at hand, and receive the rest."""
        answers = answers or Answers()
        if missing := [query for query in TUNABLES.requests(host, groups) if query not in answers.replies]:
            answers.replies |= (await self._transport.ask(missing)).replies
        needed = [query for kind, name in groups for query in TUNABLES[kind].references(host, name, answers)]
        await self._add_references(needed, answers)
        for kind, name in groups:
            reported = TUNABLES[kind].reported(host, name, answers)
            self._reported |= {key: (default, unit) for key, default, unit in reported}
        return TUNABLES.absorb(host, groups, answers)

    def traits(self, host: Host, setting: Setting) -> Traits:
        default, unit = self._reported.get(running_key(setting.key), (None, ""))
        return Traits(traits.heading(host, setting), unit, default if setting.editable else None)

    async def _add_references(self, queries: Sequence[Request], answers: Answers) -> None:
        if missing := [query for query in queries if query not in self._references]:
            self._references |= (await self._transport.ask(missing)).replies
        answers.replies |= self._references

    def key_to_look_up(self, text: str) -> str | None:
        return text if "/" in text else None

    async def _look_up_setting(self, host: Host, pattern: str) -> tuple[Host, Sequence[str]]:
        first, _, rest = pattern.partition("/")
        if host.has(pattern) and not pattern.endswith("/*"):
            return host, [pattern]
        host = await self._read_unknown(host, pattern)
        nic = host.find_nic(first)
        if nic is None or nic.kind is NicKind.PORT or host.has(pattern):
            return host, [pattern]
        # Queues and their attributes belong to the members, never to an EtherChannel or a SEA.
        patterns = [f"{port.name}/{rest}" for port in host.ports(first)]
        for each in patterns:
            host = host if host.has(each) else await self._read_unknown(host, each)
        return host, patterns

    async def refuse_losses(self, host: Host, values: Values) -> None:
        """No setting of AIX is known to destroy another."""

    async def _read_unknown(self, host: Host, pattern: str) -> Host:
        """`pattern` can name attributes or tunables that nictune does not know."""
        if running_key(pattern) in host.settings:
            return host
        owner = pattern.partition("/")[0]
        groups = [(kind, name) for kind, name in TUNABLES.every_group(host) if name == owner]
        groups = [(kind, name) for kind, name in groups if kind in ("attribute", "kernel")]
        asked = [pairs.placeholder(pattern, *group) for group in groups]
        return await self._read(host.with_settings(asked), groups)

    async def _pids_named(self, name: str) -> list[str]:
        query = Run(("ps", "-A", "-o", "pid=", "-o", "comm="))
        listing = (await self._transport.ask([query])).output(query)
        processes = re.findall(r"^ *(\d+) +(.*?) *$", listing, re.MULTILINE)
        return [pid for pid, command in processes if command == name]

    async def evidence(self, host: Host, ports: Sequence[str]) -> "Evidence":
        from .evidence import gather

        return await gather(self._transport, host, ports, self._sources)

    async def sample(
        self,
        host: Host,
        nics: Sequence[str],
        keys: Iterable[str] = (),
        depth: Depth = Depth.THOROUGH,
    ) -> Sample:
        host = await self.reread(host, keys)
        # A port's channel and SEA, and that SEA's trunks, lose its packets too.
        above = (parent for name in nics for parent in channels.parents_of(host, name))
        family = [*nics, *(name for parent in above for name in (parent.name, *parent.members))]
        sources = {name: self._sources[name] for name in family if name in self._sources}
        reading, answers = await self._sampler.read(host, sources, self.counter_table, depth)
        reshaped = await self._ask_release(0) or sampler.shape(answers) != self._shape
        return Sample(reading, host, reshaped)

    def foresee(self, host: Host, wanted: Values) -> Host:
        return host  # new queues come with a reboot, and only the driver knows their levels

    def complete(self, host: Host, wanted: Values, policy: Policy) -> Values:
        if self._is_root:  # until then, root may yet read them
            levels.refuse_unknown(host, wanted)
        return planner.complete(host, wanted, policy)

    async def settle(self, host: Host, step: Step) -> Host:
        if isinstance(step.command, Run) and step.command.detached:
            await self._transport.finish_job()  # the connection may have dropped while it ran
        if step.disturbs:
            return await self.survey(host)
        return await self.reread(host, filter(step.touches, host.settings))
