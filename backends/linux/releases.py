"""The ways to free a queue that a full CPU polls without end, the gentlest first.

Each lets the queue run empty, so that its next interrupt starts it on the CPU that it is pinned to.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from nictune.core.change.plan import Release, Step
from nictune.core.host.cpulist import NONE, format_list, parse_list
from nictune.core.host.host import Host, Nic, Queue
from nictune.core.host.keys import rps_key
from nictune.core.host.settings import Risk, Values

from .drivers import driver_named
from .tunables import TUNABLES, rss

_BY_RPS_SECONDS, _BY_RSS_SECONDS = 4, 10
_MOST_STAYING = 16  # each takes two commands, so beyond this RSS is the gentler way


def releases(host: Host, wanted: Values, steps: Sequence[Step]) -> tuple[Release, ...]:
    # A device that is opened anew has no queue in its old place.
    reopened = {step.nic for step in steps if Risk.RESETS_LINK in step.risks or step.late}
    changed = {change.key for step in steps for change in step.changes}
    future, found, stuck = host.with_values(wanted), list[Release](), list[Queue]()
    for nic in host.nics:
        leaving = [
            queue for queue in nic.queues if queue.cpus_key in changed and _may_leave(host, future, queue)
        ]
        if leaving and nic.name not in reopened and not _follows_by_itself(future, nic):
            found += (*_by_rps(future, leaving), *_by_rss(future, nic, leaving))
            stuck += leaving
    staying = [q for q in host.queues if q.receives and q.cpus_key not in changed and q.nic not in reopened]
    found += _out_of_the_way(future, staying, _by_cpu(host, stuck))
    return tuple(sorted(found, key=lambda release: release.stage))


def _may_leave(host: Host, future: Host, queue: Queue) -> bool:
    old, new = (parse_list(each.value(queue.cpus_key) or "") for each in (host, future))
    return queue.receives and not old <= new


def _follows_by_itself(host: Host, nic: Nic) -> bool:
    return driver_named(nic.driver).checks_mask or host.has_threads(nic.name)


def _there_and_back(host: Host, key: str, value: str) -> tuple[Step, Step] | None:
    setting = host.settings.get(key)
    if not (setting and setting.value and setting.editable and not setting.risks):
        return None
    (there,) = TUNABLES.steps(host, {key: value})
    (back,) = TUNABLES.steps(host.with_values({key: value}), {key: setting.value})
    return there, back


def _by_rps(host: Host, queues: Sequence[Queue]) -> Iterator[Release]:
    """The new CPU takes over the protocols' work at once, and no flow changes its queue."""
    for queue in queues:
        yield from _steered(host, queue, host.value(queue.cpus_key) or "", [queue])


def _out_of_the_way(
    host: Host, staying: Sequence[Queue], leaving: dict[str, list[Queue]]
) -> Iterator[Release]:
    """The queues that stay would keep the CPU full, so their work goes where the others are going."""
    ports = {queue.nic for queues in leaving.values() for queue in queues}
    for cpu, queues in _by_cpu(host, [queue for queue in staying if queue.nic in ports]).items():
        for queue in queues if cpu in leaving and len(queues) <= _MOST_STAYING else ():
            targets = frozenset[int]().union(*(host.cpus(each.cpus_key) for each in leaving[cpu]))
            yield from _steered(host, queue, format_list(targets), leaving[cpu])


def _by_cpu(host: Host, queues: Sequence[Queue]) -> dict[str, list[Queue]]:
    """A queue that may be on any of several CPUs is left out."""
    found = defaultdict(list)
    for queue in queues:
        if (pin := host.settings.get(queue.cpus_key)) and (
            cpu := pin.effective or pin.value or ""
        ).isdecimal():
            found[cpu].append(queue)
    return dict(found)


def _steered(host: Host, queue: Queue, cpus: str, to_free: Sequence[Queue]) -> Iterator[Release]:
    key = rps_key(queue.nic, queue.index)
    if host.value(key) == NONE and (steps := _there_and_back(host, key, cpus)):
        yield Release(tuple(each.id for each in to_free), *steps, stage=1, seconds=_BY_RPS_SECONDS)


def _by_rss(host: Host, nic: Nic, queues: Sequence[Queue]) -> Iterator[Release]:
    """Their flows go to the other queues meanwhile. At least half of the queues stay in use."""
    key = rss.spread_key(nic.name)
    if not (weights := rss.weights(host.value(key) or "", nic.rx_rings)):
        return
    fed = [queue for queue in queues if queue.index < len(weights) and weights[queue.index]]
    halves = [fed[::2], fed[1::2]] if 2 * len(fed) > sum(map(bool, weights)) else [fed]
    for stage, half in enumerate(halves if all(halves) else (), 2):
        emptied = {queue.index for queue in half}
        table = " ".join("0" if ring in emptied else str(weight) for ring, weight in enumerate(weights))
        if steps := _there_and_back(host, key, f"weight {table}"):
            yield Release(tuple(queue.id for queue in half), *steps, stage, _BY_RSS_SECONDS)
