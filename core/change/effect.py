"""What an apply or an undo did: to the settings, and then to the figures."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from nictune.core.counters.frame import Frame, of_given
from nictune.core.counters.keys import HOST, by_nic
from nictune.core.display.text import counted, listed, si
from nictune.core.findings.observation import LOADED, WORKING, Observation
from nictune.core.host.host import Host, Queue
from nictune.core.host.keys import BALANCER, is_boot_key, running_key
from nictune.core.host.settings import Risk, Values
from nictune.core.path.report import PathReport, total_of
from nictune.core.path.stages import CountKind

from .plan import Plan, Status, StepResult
from .readback import has_arrived

_NOISE = 0.2  # a rate that moves by less than this share is neither better nor worse
_POINTS = 10  # and so is a CPU's load that moves by fewer percentage points


class Shift(Struct, frozen=True):
    """It is one figure from before a change and after it."""

    name: str
    before: str
    after: str
    better: bool | None = None  # None where it has hardly moved, or neither way is the good one


class Effect(Struct, frozen=True):
    verdict: str  # as the command line gives it
    is_undo: bool
    changed: tuple[str, ...]  # wordings of what has changed, the fullest first
    left: Mapping[str, frozenset[int]]  # by queue id, the CPUs that it left
    values: Values  # the effect is out of date once one of these reads otherwise
    boot_id: str
    ports: tuple[str, ...]  # whose figures count
    adjusted: tuple[str, ...] = ()  # what the host chose instead
    unmoved: tuple[str, ...] = ()  # the keys of the pins that were still pending
    needs_reboot: bool = False
    shifts: tuple[Shift, ...] | None = None  # None while they are being measured

    def holds_on(self, host: Host) -> bool:
        same = all(host.value(key) in (value, None) for key, value in self.values.items())
        return same and host.boot_id == self.boot_id

    def caveats(self, host: Host, stuck: Mapping[str, str]) -> list[str]:
        """They say what is not yet as it was asked. `stuck` has the words for each such pin's key."""
        held = [f"{key.removesuffix('/cpus')} is {stuck[key]}" for key in self.values if key in stuck]
        waiting = sum(key not in stuck and not has_arrived(host, key) for key in self.unmoved)
        moves = "moves at its" if waiting == 1 else "move at their"
        return [
            *([listed(held, 1)] if held else []),
            *([Risk.REBOOT.value] if self.needs_reboot else []),
            *([f"adjusted: {listed(self.adjusted, 1)}"] if self.adjusted else []),
            *([f"{counted(waiting, 'queue')} {moves} next interrupt"] if waiting else []),
        ]


def effect_of(
    old: Observation, host: Host, plan: Plan, results: Sequence[StepResult], verdict: str, is_undo: bool
) -> Effect:
    """The words go by what was read back, not by what was asked for."""
    keys = dict.fromkeys([*(change.key for change in plan.changes), *(result.key for result in results)])
    now = {key: value for key in keys if (value := host.value(key)) not in (None, old.host.value(key))}
    queues = [q for q in host.queues if q.cpus_key in now or host.placing_key(q.cpus_key) in now]
    pending = [result for result in results if result.status is Status.PENDING]
    pins, balanced = {queue.cpus_key for queue in host.queues}, host.balanced_pins
    owners = {key.partition("/")[0] for key in keys}
    return Effect(
        verdict,
        is_undo,
        _wordings(old.host, host, queues, list(now)) or (verdict,),
        {queue.id: cpus for queue in queues if (cpus := _left(old, host, queue))},
        {key: value for key, value in now.items() if value is not None and key not in balanced},
        host.boot_id,
        tuple(nic.name for nic in host.nics if nic.name in owners),
        tuple(result.detail for result in results if result.status is Status.ADJUSTED),
        tuple(result.key for result in pending if result.key in pins and result.key not in balanced),
        any(result.detail == Risk.REBOOT.value for result in pending),
    )


def _left(old: Observation, host: Host, queue: Queue) -> frozenset[int]:
    """A queue that could be on any of several CPUs has left none that is known."""
    cpu = old.landing.get(queue.id)
    return frozenset() if cpu is None else frozenset({cpu}) - host.cpus(host.placing_key(queue.cpus_key))


def _wordings(old: Host, host: Host, queues: Sequence[Queue], keys: Sequence[str]) -> tuple[str, ...]:
    def values(key: str) -> str:
        return f"{old.value(key) or 'absent'} → {host.value(key)}"

    of_queues = {key for queue in queues for key in (queue.cpus_key, queue.thread_key)}
    rest = [k for k in keys if k not in of_queues and not (is_boot_key(k) and running_key(k) in keys)]
    parts = [f"{key}: {values(key)}" for key in sorted(rest, key=lambda key: key == BALANCER)]
    if not (parts or queues):
        return ()
    firsts = _moves(queues, values(host.placing_key(queues[0].cpus_key))) if queues else (parts.pop(0),)
    whole = [", ".join([firsts[0], *parts])] if 0 < len(parts) < 3 else []
    return *whole, *(f"{first}, {len(parts)} more" if parts else first for first in firsts)


def _moves(queues: Sequence[Queue], first_cpus: str) -> tuple[str, str]:
    """The second wording leaves out the NICs."""
    if len(queues) == 1:
        return f"{queues[0].nic} {queues[0].name}: CPU {first_cpus}", f"{queues[0].name}: CPU {first_cpus}"
    nics = listed(list(dict.fromkeys(queue.nic for queue in queues)), 2)
    return f"{len(queues)} queues of {nics} moved", f"{len(queues)} queues moved"


def shifts_between(
    effect: Effect, host: Host, before: Frame, after: Frame, path: Callable[[Frame], PathReport]
) -> tuple[Shift, ...]:
    """The most telling come first. A figure that is unknown on either side is left out."""
    read = [port for port in effect.ports if port in before.nics and port in after.nics]
    old, new, paths = before.traffic(read), after.traffic(read), (path(before), path(after))
    whose = "" if len(read) == len(effect.ports) else f"{listed(read, 1)} "
    if paths[0].checked:
        loss = _loss("lost", _path_losses(effect.ports, (before, after), paths))
    else:
        is_whole = old and new and not (old.rx.partial or new.rx.partial)
        loss = _loss(f"{whose}drops", (old.drops, new.drops) if old and new and is_whole else None)
    loads = tuple(_loads(effect, host, before, after))
    if not (old and new):
        return *loss, *loads
    way, was, now = ("tx", old.tx, new.tx) if old.tx.packets > 4 * old.rx.packets else ("rx", old.rx, new.rx)
    moved = abs(now.packets - was.packets) >= max(1, _NOISE * was.packets)
    packets = Shift(f"{whose}{way}", si(was.packets), f"{si(now.packets)} pps")
    # Less loss is no gain if the traffic has gone.
    return (packets, *loss, *loads) if moved and now.packets < was.packets else (*loss, *loads, packets)


def _path_losses(
    ports: Sequence[str], frames: Sequence[Frame], paths: Sequence[PathReport]
) -> tuple[float, float] | None:
    """They are unknown unless each count that shows loss on one side was read on both."""
    old, new = (
        [
            each
            for stage in path.stages
            for each in stage.of_kind(CountKind.LOSS)
            if each.nic in (HOST, *ports)
        ]
        for path in paths
    )
    read = (
        each.nic in by_nic(frame.events.get(each.count.key, {})) for each in old + new for frame in frames
    )
    return (total_of(old), total_of(new)) if all(read) else None


def _loss(name: str, rates: tuple[float, float] | None) -> tuple[Shift, ...]:
    if not (rates and any(rates)):
        return ()
    was, now = rates
    moved = abs(now - was) >= max(1, _NOISE * was)
    return (Shift(name, f"{si(was)}/s", f"{si(now)}/s", now < was if moved else None),)


def _loads(effect: Effect, host: Host, before: Frame, after: Frame) -> Iterator[Shift]:
    """The CPU that was to be relieved comes with any that has become loaded in its place."""
    was, now = (
        {cpu: of_given(load.softirq, load.steal) for cpu, load in frame.cpus.items()}
        for frame in (before, after)
    )
    if not (known := sorted(was.keys() & now.keys())):
        return

    def of_cpu(cpu: int, noun: str) -> Shift:
        counts = abs(now[cpu] - was[cpu]) >= _POINTS and (now[cpu] < was[cpu] or now[cpu] >= LOADED)
        return Shift(
            f"CPU {cpu}{noun}",
            f"{was[cpu]:.0f}%",
            f"{now[cpu]:.0f}%",
            now[cpu] < was[cpu] if counts else None,
        )

    left = {cpu for cpus in effect.left.values() for cpu in cpus}
    relieved = max([cpu for cpu in known if cpu in left] or known, key=was.__getitem__)
    if relieved in left or was[relieved] >= WORKING:
        yield of_cpu(relieved, f" {host.packet_time}")
    else:
        means = (f"{sum(loads[cpu] for cpu in known) / len(known):.1f}%" for loads in (was, now))
        yield Shift(f"mean {host.packet_time}", next(means), next(means))
    risen = [cpu for cpu in known if now[cpu] >= max(LOADED, was[cpu] + _POINTS)]
    fullest = max(risen, key=now.__getitem__, default=None)
    if fullest is not None and (fullest != relieved or was[relieved] < WORKING):
        shift = of_cpu(fullest, "")
        # Work that was shared out must land somewhere: that is worse only if it is no better there.
        yield shift if now[fullest] >= was[relieved] - _POINTS else replace(shift, better=None)
