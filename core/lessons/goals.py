"""What a lesson's step waits for. It asks for a state of the host, so any way of getting there counts."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from typing import Literal

from msgspec import Struct

from nictune.core.host.host import Host, Queue
from nictune.core.host.keys import key_matches
from nictune.core.host.topology import Cpu
from nictune.core.measure.load_spec import LoadSpec

Rule = Literal["local", "own-cpu", "own-core", "off-cpu-0", "siblings"]
_Pins = dict[Queue, Cpu]  # of every queue that is pinned to one CPU


class Goal(Struct, frozen=True, forbid_unknown_fields=True):
    """Keys and queues may hold `*`."""

    load: Literal["running", "bound"] | None = None
    values: dict[str, str] = {}
    between: dict[str, tuple[int, int]] = {}
    queues: tuple[str, ...] = ()
    placed: tuple[Rule, ...] = ()  # of those queues
    remote: bool = False  # some of them are not local

    def lacks_load(self, load: LoadSpec | None) -> bool:
        return self.load is not None and (load is None or (self.load == "bound" and not load.bind))

    def missing(self, host: Host, load: LoadSpec | None) -> str:
        """The text names the first unmet condition, and is empty if there is none."""
        if self.lacks_load(load):
            return "the load's servers are not bound" if load else "no load is running"
        return next(self._wrong_values(host), "") or next(self._wrong_places(host), "")

    def _wrong_values(self, host: Host) -> Iterator[str]:
        for key, value in host.values().items():
            for pattern, wanted in self.values.items():
                if key_matches(pattern, key) and value != wanted:
                    yield f"{key} is {value}, not {wanted}"
            for pattern, (least, most) in self.between.items():
                if key_matches(pattern, key) and not least <= int(value) <= most:
                    yield f"{key} is {value}, not {least} to {most}"

    def _wrong_places(self, host: Host) -> Iterator[str]:
        queues = [q for q in host.queues if any(key_matches(pattern, q.id) for pattern in self.queues)]
        masks = {queue: host.cpus(queue.cpus_key) for queue in host.queues}
        pins = {q: cpu for q, ids in masks.items() if len(ids) == 1 and (cpu := host.topology.find(min(ids)))}
        if self.queues and not queues:
            yield f"there is no {self.queues[0]}"
        yield from (f"{_name(queue)} is not pinned to one CPU" for queue in queues if queue not in pins)
        for rule in self.placed:
            yield from _RULES[rule](host, queues, pins)
        if self.remote and not any(_remote(host, queues, pins)):
            yield "every queue is still on its own node"


def _name(queue: Queue) -> str:
    return f"{queue.nic} {queue.name}"


def _remote(host: Host, queues: Sequence[Queue], pins: _Pins) -> Iterator[str]:
    for queue in queues:
        if (node := pins[queue].node) != (home := host.nic(queue.nic).node):
            yield f"{_name(queue)} is on node {node}, not {home}"


def _sharing(part: Literal["CPU", "core"]) -> Callable[[Host, Sequence[Queue], _Pins], Iterator[str]]:
    """Only queues of one NIC are compared: queue N of every port may share one."""

    def place(cpu: Cpu) -> int:
        return cpu.id if part == "CPU" else cpu.core

    def shared(host: Host, queues: Sequence[Queue], pins: _Pins) -> Iterator[str]:
        for queue in queues:
            for other, cpu in pins.items():
                if other != queue and other.nic == queue.nic and place(cpu) == place(pins[queue]):
                    yield f"{_name(queue)} shares {part} {place(cpu)} with {other.name}"

    return shared


def _on_cpu_0(host: Host, queues: Sequence[Queue], pins: _Pins) -> Iterator[str]:
    return (f"{_name(queue)} is on CPU 0" for queue in queues if pins[queue].id == 0)


def _apart(host: Host, queues: Sequence[Queue], pins: _Pins) -> Iterator[str]:
    for one, other in combinations(queues, 2):
        if pins[one].core != pins[other].core or pins[one] == pins[other]:
            yield f"{one.name} and {other.name} are not on sibling CPUs"


_RULES: dict[Rule, Callable[[Host, Sequence[Queue], _Pins], Iterator[str]]] = {
    "local": _remote,
    "own-cpu": _sharing("CPU"),
    "own-core": _sharing("core"),
    "off-cpu-0": _on_cpu_0,
    "siblings": _apart,
}
