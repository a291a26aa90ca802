"""From wanted values to ordered steps. Nothing here touches the host."""

from msgspec.structs import replace

from nictune.backends.tunables.base import lowers
from nictune.backends.tunables.steps import carries_connection
from nictune.backends.tunables.table import with_nic
from nictune.core.change.plan import Balancer, Plan, Policy, Step
from nictune.core.host.cpulist import parse_list
from nictune.core.host.host import Host, Nic, NicKind, queue_named_in
from nictune.core.host.settings import Change, Risk, Values

from .releases import releases
from .tunables import (
    TUNABLES,
    channels,
    coalescing,
    irqbalance,
    offloads,
    power,
    process,
    rss,
    sysctl,
    threads,
)


def foresee(host: Host, wanted: Values) -> Host:
    future = irqbalance.foresee(host, wanted)
    for nic in host.nics:
        if reshaped := channels.reshaped(future, nic, wanted):
            future = _with_queues(future, reshaped)
    return threads.foresee(host, future, wanted)


def _with_queues(host: Host, nic: Nic) -> Host:
    stale = {key for key in host.settings if key.startswith(f"{nic.name}/") and queue_named_in(key)}
    kept = {key: setting for key, setting in host.settings.items() if key not in stale}
    coming = (setting for tunable in TUNABLES.values() for setting in tunable.foresee(host, nic))
    per_queue = {setting.key: replace(setting, value=host.value(setting.key)) for setting in coming}
    return replace(with_nic(host, nic), settings=kept | per_queue)


def complete(host: Host, wanted: Values, policy: Policy) -> Values:
    future = foresee(host, wanted)
    pinned = [queue for queue in future.queues if queue.cpus_key in wanted]
    # Opening a pin up to every CPU is no pin, and needs no protection.
    narrowed = [queue for queue in pinned if not parse_list(wanted[queue.cpus_key]) >= host.topology.ids]
    extra = irqbalance.protection(future, narrowed, wanted, policy.balancer)
    if policy.xps_follows:
        senders = ((f"{q.nic}/tx{q.index}/xps", wanted[q.cpus_key]) for q in pinned if q.transmits)
        extra |= {key: cpus for key, cpus in senders if key in future.settings}
    for found in host.processes:
        if cpus := wanted.get(found.cpus_key):
            extra |= dict.fromkeys(process.thread_keys(host, str(found.pid)), cpus)
    extra |= power.shared_governors(future, wanted)
    completed = extra | coalescing.implied_switches(future, wanted) | rss.as_read_back(future, wanted)
    return completed | threads.brought_along(future, pinned, wanted)


def for_boot(host: Host, wanted: Values, policy: Policy) -> Values:
    """An irqbalance that is merely stopped now may well start at the next boot, and overwrite the pins."""
    service = host.settings.get(irqbalance.KEY)
    if not (service and service.editable) or host.is_balanced or policy.balancer is Balancer.LEAVE:
        return wanted
    pins = (wanted.get(queue.cpus_key) for queue in foresee(host, wanted).queues)
    is_exposed = any(cpus and not parse_list(cpus) >= host.topology.ids for cpus in pins)
    return {irqbalance.KEY: irqbalance.STOPPED} | wanted if is_exposed else wanted


def plan(host: Host, wanted: Values) -> Plan:
    steps = tuple(ordered_steps(host, wanted))
    pins = [change.key for step in steps for change in step.changes if change.key.endswith("/cpus")]
    bans = [irqbalance.ban_key(queue) for queue in map(queue_named_in, pins) if queue]
    exposed = any(wanted.get(ban, host.value(ban)) != "on" for ban in bans)
    running = wanted.get(irqbalance.KEY, host.value(irqbalance.KEY)) == irqbalance.RUNNING
    notes = ("irqbalance will be running, and may move these IRQs.",) if exposed and running else ()
    return Plan(steps, notes, releases=releases(host, wanted, steps) if pins else ())


def ordered_steps(host: Host, wanted: Values, everything: bool = False) -> list[Step]:
    future = foresee(host, wanted)
    TUNABLES.check(future, wanted)
    if everything:
        future, wanted = coalescing.for_script(future, wanted)
    steps = TUNABLES.steps(future, irqbalance.without_moot_bans(wanted), everything)
    first, last = irqbalance.split_at_start(steps)
    return [*first, *last]


def can_cut_connection(host: Host, step: Step) -> bool:
    if Risk.UNVETTED in step.risks or any(map(sysctl.tightens_vital_limit, step.changes)):
        return True
    if not step.nic:
        return False
    is_risky = Risk.RESETS_LINK in step.risks or _can_stop_packets(host.nic(step.nic), step.changes[0])
    return is_risky and carries_connection(host, step.nic)


def _can_stop_packets(nic: Nic, change: Change) -> bool:
    """These cut a connection without any reset, as when a card gets a tunnel's checksums wrong."""
    if change.key == f"{nic.name}/txqueuelen":
        return lowers(change)
    is_virtual_offload = nic.kind is not NicKind.PORT and offloads.are_offloads(change.key)
    return is_virtual_offload or change.key == f"{nic.name}/mtu"
