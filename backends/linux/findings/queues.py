"""How many queues there are and how work is shared among them, by the card or by RPS."""

from collections.abc import Iterator

from msgspec.structs import replace

from nictune.backends.linux import planner
from nictune.backends.linux.tunables import TUNABLES
from nictune.core.display.text import counted, listed
from nictune.core.findings import traffic
from nictune.core.findings.finding import Finding, Severity
from nictune.core.findings.observation import LOADED, Observation
from nictune.core.findings.words import carrying, cpu_words
from nictune.core.host.cpulist import NONE, format_list
from nictune.core.host.host import Direction, Nic
from nictune.core.host.keys import rps_key
from nictune.core.host.settings import Values
from nictune.core.placement import presets
from nictune.core.placement.assign import cores_for
from nictune.core.search.factors import Kind

_SOFTIRQ_BUSY = 15  # percent in softirq, on every CPU
_FEWEST_CPUS = 4  # below this, sparing one costs too much


def _channel_keys(seen: Observation, nic: Nic) -> tuple[str, ...]:
    """The key for the receiving queues comes first."""
    variable = TUNABLES.variable(seen.host, nic, Kind.QUEUES)
    return variable.keys if variable else (f"{nic.name}/channels/combined",)


def _channels(seen: Observation, nic: Nic) -> str:
    return _channel_keys(seen, nic)[0]


def _resized(seen: Observation, counts: dict[Nic, int]) -> Values:
    """The queues are pinned anew, since a change of channels loses their pins."""
    wanted = {
        key: str(min(count, seen.most(key) or count))
        for nic, count in counts.items()
        for key in _channel_keys(seen, nic)
    }
    future = planner.foresee(seen.host, wanted)
    nics = [future.nic(nic.name) for nic in counts if future.nic(nic.name).queues]
    return wanted | (presets.preset(future, "spread", nics).wanted if nics else {})


def _receiving_cpus(seen: Observation, nic: Nic) -> set[int]:
    return seen.cpus_of(q for q in nic.queues if q.id in seen.busy and q.direction is not Direction.TX)


def spare_cpus(seen: Observation, nic: Nic) -> set[int]:
    """A spare CPU is near the NIC, on a core that neither receives nor is loaded. CPU 0's comes last."""
    topology = seen.host.topology
    used = seen.working(topology.ids).union(*(_receiving_cpus(seen, port) for port in seen.ports))
    taken = {cpu.core for cpu in topology.cpus if cpu.id in used}
    spare = [cpu for cpu in topology.usable(nic.node) if cpu.core not in taken]
    spared = topology.housekeeping_core
    return {cpu.id for cpu in [cpu for cpu in spare if cpu.core != spared] or spare}


def _lacks_queues(seen: Observation, nic: Nic) -> bool:
    """No move can relieve a queue that loads a CPU which it has to itself."""
    alone = [cpu for cpu in _receiving_cpus(seen, nic) if seen.crowds[cpu] == 1]
    return seen.over(seen.load(alone), LOADED) and bool(spare_cpus(seen, nic))


def _more_queues(seen: Observation, nic: Nic) -> int | None:
    now, most = seen.number(_channels(seen, nic)), seen.most(_channels(seen, nic))
    if not now or not most:
        return None
    return more if (more := min(most, cores_for(seen.host.topology, nic))) > now else None


def too_few(seen: Observation) -> Iterator[Finding]:
    for nic in seen.busy_ports:
        more = _more_queues(seen, nic)
        if more and _lacks_queues(seen, nic) and not traffic.hot_ring(seen, nic):
            key = _channels(seen, nic)
            yield Finding(
                "few-queues",
                nic.name,
                seen.severity_on(_receiving_cpus(seen, nic)),
                f"{nic.name} has only {counted(seen.number(key) or 0, 'queue')} for its load",
                f"{carrying(seen, nic.queues)} There is room on {cpu_words(spare_cpus(seen, nic))}, "
                f"and the card offers {seen.most(key)}.",
                "A queue is served by one CPU at a time, so the number of queues caps the packet rate.",
                f"Raise the channels to {more}, each on a core of its own. This resets the link.",
                _resized(seen, {nic: more}),
                cpus=seen.working(_receiving_cpus(seen, nic)),
            )


def too_many(seen: Observation) -> Iterator[Finding]:
    cpus = len(seen.host.topology.cpus)
    for nic in seen.busy_ports:
        if (now := seen.number(_channels(seen, nic))) and now > cpus:
            fewer = cores_for(seen.host.topology, nic)
            yield Finding(
                "many-queues",
                nic.name,
                Severity.NOTE,
                f"{nic.name} has more queues than there are CPUs",
                f"It has {now} channels for {counted(cpus, 'CPU')}.",
                "Queues that share a CPU gain nothing. Each has its own interrupts and its own ring to keep "
                "in the cache, and batches fewer packets.",
                f"Lower the channels to {fewer}, each on a core of its own. This resets the link.",
                _resized(seen, {nic: fewer}),
            )


def no_cpu_left(seen: Observation) -> Iterator[Finding]:
    topology = seen.host.topology
    shared = {cpu.id for cpu in topology.usable()}
    if len(shared) < _FEWEST_CPUS or not shared <= set(seen.crowds):
        return
    least = min(seen.load([cpu]) or 0 for cpu in shared)
    if not seen.over(least, _SOFTIRQ_BUSY):
        return
    remedy, fix = _one_cpu_freed(seen, min(shared))
    yield Finding(
        "no-cpu-left",
        "",
        Severity.WARNING if seen.over(least, LOADED) else Severity.NOTE,
        "No CPU is left for applications",
        f"All {len(shared)} CPUs take busy queues, and the least loaded spends {least:.0f}% in softirq.",
        "Packet processing goes before every program. At a peak it takes all CPUs at once, and then even "
        "SSH lags.",
        remedy,
        fix,
    )


def _one_cpu_freed(seen: Observation, freed: int) -> tuple[str, Values]:
    """Queues are cut where they would double up. The rest are placed as if that CPU were barred."""
    topology = seen.host.topology
    cpus = tuple(replace(cpu, barred="kept free") if cpu.id == freed else cpu for cpu in topology.cpus)
    host = replace(seen.host, topology=replace(topology, cpus=cpus))
    nics = [nic for nic in seen.ports if freed in seen.cpus_of(nic.queues)]
    if not all(seen.can_set(queue.cpus_key) for nic in nics for queue in nic.queues):
        return f"Move the queues off CPU {freed}.", {}
    room = {nic: len(host.topology.usable(nic.node)) for nic in nics}
    counts = {nic: most for nic, most in room.items() if (seen.number(_channels(seen, nic)) or 0) > most}
    fix = _resized(replace(seen, host=host), counts)
    if kept := [nic for nic in nics if nic not in counts]:
        fix |= presets.preset(planner.foresee(host, fix).with_values(fix), "spread", kept).wanted
    if not counts:
        return f"Keep CPU {freed} free.", fix
    channels, names = counted(max(counts.values()), "channel"), listed([nic.name for nic in counts], 3)
    return f"Keep CPU {freed} free, with {channels} on {names}. This resets the link.", fix


def _rps_keys(seen: Observation, nic: Nic) -> dict[int, str]:
    keys = {ring: rps_key(nic.name, ring) for ring in range(nic.rx_rings)}
    return {ring: key for ring, key in keys.items() if seen.can_set(key)}


def rps_needed(seen: Observation) -> Iterator[Finding]:
    """Whether RPS helps a hot queue depends on the cause, so that is left to its own finding."""
    for nic in seen.busy_ports:
        if not _lacks_queues(seen, nic):
            continue
        keys = _rps_keys(seen, nic).values()
        off = keys and all(seen.host.value(key) == NONE for key in keys)
        if not off or _more_queues(seen, nic) or traffic.hot_ring(seen, nic):
            continue
        spare, taken = spare_cpus(seen, nic), _receiving_cpus(seen, nic)
        if len({cpu.core for cpu in seen.host.topology.cpus if cpu.id in spare}) > len(taken):
            yield Finding(
                "rps-needed",
                nic.name,
                seen.severity_on(taken),
                f"{nic.name} has too few queues for its load, and RPS is off",
                f"{carrying(seen, nic.queues)} There is room on {cpu_words(spare)}.",
                "Where the card has no more queues to give, RPS shares the protocol work among other CPUs, "
                "flow by flow. It cannot split a single flow.",
                f"Steer its packets to {cpu_words(spare)}.",
                dict.fromkeys(keys, format_list(spare)),
                cpus=seen.working(taken),
            )


def rps_needless(seen: Observation) -> Iterator[Finding]:
    """RFS needs RPS's machinery, and a ring that steers to its own CPU hands nothing over."""
    for nic in seen.busy_ports:
        if all(seen.host.value(rps_key(nic.name, ring)) == NONE for ring in range(nic.rx_rings)):
            continue
        lands = {q.index: seen.landing.get(q.id) for q in nic.queues if q.receives}
        keys = _rps_keys(seen, nic)
        masks = {key: mask for ring, key in keys.items() if (mask := seen.host.cpus(key)) - {lands.get(ring)}}
        cpus, steered = set(lands.values()), {cpu for mask in masks.values() for cpu in mask}
        spread = None not in cpus and len(cpus) == len(lands) > 1
        enough = steered <= cpus or len(cpus) >= cores_for(seen.host.topology, nic)
        following = any(seen.number(f"{nic.name}/rx{ring}/rfs") for ring in keys)
        if masks and spread and enough and not following and not traffic.hot_ring(seen, nic):
            yield Finding(
                "rps-needless",
                nic.name,
                Severity.NOTE,
                f"RPS is on for {nic.name}, whose queues are spread already",
                f"Its {len(lands)} queues each have a CPU, yet RPS hands packets on to {cpu_words(steered)}.",
                "Each handover costs an interrupt between CPUs and a cold cache, and here it shares out "
                "nothing that the card has not.",
                "Switch RPS off.",
                dict.fromkeys(masks, NONE),
            )
