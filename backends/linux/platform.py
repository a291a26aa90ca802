"""Linux, as the workflows see it."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from nictune.backends.clock import Clock
from nictune.backends.counter_table import CounterSource, CounterTable, Depth, for_host
from nictune.backends.platform import DropTracer, Platform, PolicyOption, Sample
from nictune.backends.site import Export, Site, read_files
from nictune.backends.transports.base import Transport
from nictune.backends.transports.requests import Answers, Read
from nictune.backends.tunables.base import Group
from nictune.backends.tunables.table import groups_of
from nictune.core.change.plan import Balancer, Plan, Step
from nictune.core.counters.reading import Counters
from nictune.core.errors import HostError
from nictune.core.findings.observation import Rule
from nictune.core.findings.tenants import Tenant
from nictune.core.host.host import Host, Nic, NicKind
from nictune.core.host.keys import TRACE, is_for_cpus, key_matches, split_key, threaded_key
from nictune.core.host.settings import Change, Risk, Setting, Values

from . import containers, errors, ipv6, planner, poller, sampler
from .drivers import driver_named
from .interrupts import InterruptsParser, IrqNames
from .inventory import INTERRUPTS, take_inventory
from .nics import NET
from .path.links import Links, came_up, with_links
from .path.reader import PathReader
from .path.table import COUNTERS
from .tunables import TUNABLES, affinity, irqbalance, offloads, power, sysctl, trace
from .vectors import keys_meant

if TYPE_CHECKING:
    from nictune.core.host.evidence import Evidence
    from nictune.core.host.traits import Traits
    from nictune.core.path.journey import JourneyGuide

LINK_SECONDS = 20
_SERVICE_SECONDS = 10
_POLL_SECONDS = 0.25


class Linux(Platform):
    title, tunables = "Linux", TUNABLES
    counter_table, queues_can_stick = COUNTERS, True
    traces_drops = reads_quickly = True
    policy_title = "When pinning"
    policy_options = (
        PolicyOption(
            "stop it, or add to its bans", "It keeps running only if it has bans.", "balancer", Balancer.AUTO
        ),
        PolicyOption("stop irqbalance", "Simple; no device is balanced any more.", "balancer", Balancer.STOP),
        PolicyOption("ban our IRQs", "It keeps running and leaves the pins alone.", "balancer", Balancer.BAN),
        PolicyOption("leave it be", "It may overwrite the pins at any time.", "balancer", Balancer.LEAVE),
        PolicyOption("XPS follows pins", "Each queue is sent on by its own CPU.", "xps_follows", True),
    )
    looks_up = "a key or net.* sysctl"
    foresee = staticmethod(planner.foresee)
    complete = staticmethod(planner.complete)
    for_boot = staticmethod(planner.for_boot)
    _plan = staticmethod(planner.plan)
    _can_cut_connection = staticmethod(planner.can_cut_connection)
    explain = staticmethod(errors.explain)
    drift_cause = staticmethod(errors.drift_cause)

    def __init__(self, transport: Transport, clock: Clock) -> None:
        self._transport, self._clock = transport, clock
        self._interrupts = InterruptsParser()
        self._irq_names: IrqNames = []
        self._counters, self._poller = sampler.CounterReader(), poller.Poller(TUNABLES.values())
        self._path, self._links = PathReader(transport, clock), Links()
        self._containers = containers.ContainerInterfaces(transport)
        if not (transport.simulated or transport.recorded):
            from .shortcuts import Shortcuts

            transport.take_shortcuts(Shortcuts())

    @property
    def journey_guide(self) -> "JourneyGuide":
        from .journey import GUIDE

        return GUIDE

    @property
    def rules(self) -> Sequence[Rule]:
        from .findings import RULES

        return RULES

    @property
    def exports(self) -> Mapping[str, Export]:
        from .exports import EXPORTS  # the first map does not need them

        return EXPORTS

    def rescue_script(self, host: Host, plan: Plan) -> str:
        from .script import rescue_script

        return rescue_script(host, plan)

    async def installed_exports(self) -> dict[str, str | None]:
        from .exports import BOOT_ORDER

        return await read_files(self._transport, (path for each in BOOT_ORDER for path in each.installed_as))

    async def site(self, host: Host) -> Site:
        from .exports.survey import read_site

        return await read_site(self._transport, host)

    async def survey(self, previous: Host | None = None) -> Host:
        host = await self._inventory(previous)
        host = await self._read(host, _groups_to_survey(host))
        return await self.open_interfaces(host) if self._transport.recorded else host  # that costs no host

    async def _inventory(self, previous: Host | None) -> Host:
        host = await self._containers.take_survey(await take_inventory(self._transport, self._interrupts))
        self._irq_names = self._interrupts.latest.names
        if previous:
            host = replace(host, poll_threads=previous.poll_threads, shared_clocks=previous.shared_clocks)
            previous = containers.without_settings(previous, _not_the_same(previous, host))
        return TUNABLES.carry_over(host, previous)

    async def reread(self, host: Host, keys: Iterable[str]) -> Host:
        keys = list(keys)
        host = await self._read(host, _groups_of(host, keys))
        names = host.container_names.intersection(split_key(key)[1] for key in keys)
        return containers.without_settings(host, await self._containers.replaced([*map(host.nic, names)]))

    async def open_interfaces(self, host: Host, names: Collection[str] | None = None) -> Host:
        host = self._containers.caught_up(host)
        wanted = host.container_names if names is None else host.container_names.intersection(names)
        if not (closed := {name for name in wanted if not _is_open(host, name)}):
            return host
        host = await self._containers.with_details(host, closed)
        return await self._read(host, [g for g in TUNABLES.every_group(host) if _is_of(g, closed)])

    async def _read(self, host: Host, groups: Sequence[Group], written: Sequence[Change] = ()) -> Host:
        if not groups:
            return host
        read = TUNABLES.absorb(host, groups, await self._transport.ask(TUNABLES.requests(host, groups)))
        if not (doubtful := affinity.doubtful_pins(host, read, written)):
            return read
        polled, _ = self._poller.split(read, doubtful)
        return poller.absorb(read, polled, await self._transport.ask(poller.requests(polled)))

    @property
    def headings(self) -> Sequence[str]:
        from .tunables.traits import HEADINGS  # the first map does not need it

        return HEADINGS

    def traits(self, host: Host, setting: Setting) -> "Traits":
        from .tunables.traits import traits

        return traits(host, setting)

    def key_to_look_up(self, text: str) -> str | None:
        if offloads.are_offloads(text) or is_for_cpus(text):
            return text
        name = text.removeprefix("sysctl/")
        return f"sysctl/{name}" if name.startswith("net.") else None

    async def _look_up_setting(self, host: Host, pattern: str) -> tuple[Host, Sequence[str]]:
        host = self._containers.caught_up(host)
        host = await self.open_interfaces(host, containers.named_by(host, pattern))
        if pattern == TRACE:
            folders = trace.mounted(await self._transport.ask([trace.MOUNTS])) or trace.FOLDERS
            return await self._read(host, [(trace.DropTrace.kind, next(iter(folders)))]), [pattern]
        if is_for_cpus(pattern):
            return await self._look_up_cpus(host, pattern)
        first, _, rest = pattern.partition("/")
        nic = host.find_nic(first)
        if offloads.are_offloads(pattern) and not (nic and nic.kind is NicKind.PORT):
            return await self._look_up_offloads(host, pattern)
        if nic:
            if host.has(pattern):
                return host, [pattern]
            return host, [key for port in host.ports(first) for key in keys_meant(port, rest)]
        if first == "sysctl":
            return await self._look_up_sysctl(host, sysctl.usual_spelling(rest))
        return host, [pattern]

    async def _look_up_cpus(self, host: Host, pattern: str) -> tuple[Host, Sequence[str]]:
        if key_matches("cpu/*/idle/*", pattern):
            states = power.states_meant(
                host, pattern, await self._transport.ask([power.state_names(pattern)])
            )
            return await self._read(host, list(states.values())), list(states)
        asked = [*power.GOVERNOR.asked_for(host, pattern), *power.WAKE_LATENCY.asked_for(host, pattern)]
        return await self.reread(host.with_settings(asked), [setting.key for setting in asked]), [pattern]

    async def _look_up_offloads(self, host: Host, pattern: str) -> tuple[Host, Sequence[str]]:
        tunable, devices = offloads.Offloads(), offloads.devices_meant(host, pattern)
        read = set(tunable.subjects(host))
        unread = [(tunable.kind, nic.name) for nic in devices if nic.name not in read]
        host = await self._read(host, unread if "ethtool" in host.tools else [])
        name = "/".join(pattern.split("/")[2:])
        return host, [f"{tunable.prefix(nic)}/{name}" for nic in devices]

    async def _look_up_sysctl(self, host: Host, name: str) -> tuple[Host, Sequence[str]]:
        """Sysctls that the kernel would change along with it are read too, so that they are saved."""
        if not host.has(f"sysctl/{name}") or sysctl.is_for_interfaces(name):
            host = await self._read(host, [("sysctl", name)])
        along = dict.fromkeys(p for each in sysctl.names_like(host, name) for p in sysctl.written_along(each))
        host = await self._read(host, [("sysctl", pattern) for pattern in along])
        return host, sysctl.key_patterns(host, name)

    async def refuse_losses(self, host: Host, values: Values) -> None:
        await ipv6.refuse_losses(self._transport, host, values)
        await sysctl.refuse_full_table(self._transport, host, values)

    async def _pids_named(self, name: str) -> list[str]:
        from .processes import pids_named  # the first map does not need it

        return await pids_named(self._transport, name)

    async def tenants(self, host: Host) -> Sequence[Tenant] | None:
        from .processes import tenants

        return await tenants(self._transport, host)

    async def evidence(self, host: Host, ports: Sequence[str]) -> "Evidence":
        from .evidence import gather

        return await gather(self._transport, host, ports)

    async def sample(
        self,
        host: Host,
        nics: Sequence[str],
        keys: Iterable[str] = (),
        depth: Depth = Depth.THOROUGH,
    ) -> Sample:
        keys = self._containers.still_there(host, list(keys))
        polled, others = self._poller.split(host, keys)
        groups, files = _groups_of(host, others), poller.requests(polled)
        entries, for_path = self._path.requests(for_host(self.counter_table, host), depth)
        counters = [*sampler.requests(host, nics), *for_path, *self._links.requests(host)]
        answers = await self._transport.ask([*counters, *files, *TUNABLES.requests(host, groups)])
        table = self._interrupts.parse(answers.files.get(INTERRUPTS, ""))
        reading = self._counters.read(host, nics, answers, table)
        turnover = await self._containers.follow(host, reading, others)
        reading = await self._with_path(reading, self._containers.listed_in(host), entries, answers)
        reading = containers.without_counts(reading, turnover.replaced)
        if (
            turnover.reshaped
            or containers.is_reshaped(host, reading)
            or came_up(host, answers)
            or self._counters.irq_names != self._irq_names
            or _was_switched(host, polled, answers)
        ):
            self._path.hurry()
            return Sample(reading, host, reshaped=True)
        host = poller.absorb(with_links(host, answers), polled, answers)
        if groups := _groups_of(host, self._containers.still_there(host, others)):
            host = TUNABLES.absorb(host, groups, answers)
        host = containers.without_settings(host, self._containers.successors(host, turnover.new))
        return Sample(reading, await self._with_losing_open(host, reading, turnover.losing), reshaped=False)

    async def _with_losing_open(self, host: Host, reading: Counters, taps: Sequence[str]) -> Host:
        """A longer queue is the fix for these, so its length must be known."""
        queues = (o.nic for o in reading.owners if o.stage == "qdisc" and o.text.startswith("pfifo_fast"))
        closed = [name for name in (*taps, *queues) if host.is_container(name) and not _is_open(host, name)]
        return await self.open_interfaces(host, closed) if closed else host

    async def _with_path(
        self, reading: Counters, host: Host, entries: CounterTable, answers: Answers
    ) -> Counters:
        protocols, flaps = await self._path.protocols(answers), self._links.flaps(host, answers)
        source = CounterSource(host, answers, tuple(sorted(reading.cpus)), reading.drivers, protocols, flaps)
        reading = self._counters.with_counts(reading, entries, source)
        return await self._path.finish(self.counter_table, source, reading)

    def counts_drops(self, nic: Nic, name: str) -> bool:
        return driver_named(nic.driver).counts_drops(name)

    async def drop_tracer(self) -> DropTracer:
        from .path.tracer import find_tracer  # the first map does not need it

        return await find_tracer(self._transport)

    async def settle(self, host: Host, step: Step) -> Host:
        self._path.hurry()
        touched = _groups_of(host, filter(step.touches, host.settings))
        # It has no link to wait for and no IRQs, and it may have gone during a reconnection.
        is_contained = step.nic and step.nic not in host.own_names
        if is_contained or (not step.disturbs and Risk.RESETS_LINK not in step.risks):
            return await self._read(host, touched, step.changes)
        if step.nic and host.nic(step.nic).up:
            await self._wait_for_link(step.nic)
        if step.changes[0].key == irqbalance.KEY:
            await self._wait_for_service(host, step)
        before, host = host, await self._inventory(host)
        self._links.excuse(before, host)
        groups = _groups_to_survey(host)
        return await self._read(host, [g for g in groups if g in touched or g[1] == (step.nic or "")])

    async def _wait_for_link(self, nic: str) -> None:
        """ethtool returns long before the link does."""
        carrier, deadline = f"{NET}/{nic}/carrier", self._clock.now() + LINK_SECONDS
        while (await self._transport.ask([Read(carrier)])).number(carrier) != 1:
            if self._clock.now() > deadline:
                raise HostError(f"The link of {nic} did not come back within {LINK_SECONDS} s.")
            await self._clock.sleep(_POLL_SECONDS)

    async def _wait_for_service(self, host: Host, step: Step) -> None:
        """systemctl returns once it has forked, and irqbalance has no process by its name until later."""
        keys, deadline = [irqbalance.KEY, irqbalance.OTHERS_KEY], self._clock.now() + _SERVICE_SECONDS
        while not irqbalance.has_settled(await self.reread(host, keys), step):
            if self._clock.now() > deadline:
                return  # reading back will tell
            await self._clock.sleep(_POLL_SECONDS)


def _is_open(host: Host, name: str) -> bool:
    return f"{name}/mtu" in host.settings


def _is_of(group: Group, names: Collection[str]) -> bool:
    return group[1] in names and group[0] in containers.KINDS_READ


def _groups_to_survey(host: Host) -> list[Group]:
    """A container's interface is read only if it has been opened."""
    closed = {name for name in host.container_names if not _is_open(host, name)}
    return [group for group in TUNABLES.every_group(host) if not _is_of(group, closed)]


def _not_the_same(before: Host, after: Host) -> set[str]:
    """These container interfaces have gone, or have been made anew."""
    pairs = ((before.nic(name), after.find_nic(name)) for name in before.container_names)
    return {old.name for old, new in pairs if new is None or (new.of_container and new.index != old.index)}


def _was_switched(host: Host, polled: poller.Polled, answers: Answers) -> bool:
    """Threads come and go with a port's switch."""
    switches = polled.keys() & {threaded_key(nic.name) for nic in host.own_nics} if polled else ()
    return poller.absorb(host, {key: polled[key] for key in switches}, answers) is not host


def _groups_of(host: Host, keys: Iterable[str]) -> list[Group]:
    """Bans vanish while irqbalance restarts, and must be found again."""
    keys = list(keys)
    lost = any(irqbalance.is_ban(key) and key not in host.settings for key in keys)
    bans = [("ban", subject) for subject in TUNABLES["ban"].subjects(host)] if lost else []
    return list(dict.fromkeys([*groups_of(host, keys), *bans]))
