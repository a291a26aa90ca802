"""What a lesson's step waits for. It asks for a state of the host, so any way of getting there counts."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Literal

from msgspec import Struct

from nictune.core.host.host import Host, Queue
from nictune.core.host.keys import boot_key, key_matches, running_key
from nictune.core.host.settings import Integers
from nictune.core.host.topology import Cpu
from nictune.core.measure.load_spec import LoadSpec
from nictune.core.placement.faults import Fault, Judge

Rule = Literal["local", "own-cpu", "own-core", "off-cpu-0", "siblings"]
_Pins = dict[Queue, Cpu]  # of every queue that is pinned to one CPU


class Goal(Struct, frozen=True):
    """Keys and queues may hold `*`."""

    load: Literal["running", "bound"] | None = None
    values: dict[str, str] = {}
    between: dict[str, tuple[int, int]] = {}
    queues: tuple[str, ...] = ()
    placed: tuple[Rule, ...] = ()  # of those queues
    remote: bool = False  # some of them are not local

    def lacks_load(self, load: LoadSpec | None) -> bool:
        return self.load is not None and (load is None or (self.load == "bound" and not load.bind))

    def names(self, key: str) -> bool:
        pins = (f"{queue}/cpus" for queue in self.queues)
        return any(key_matches(pattern, running_key(key)) for pattern in (*self.values, *self.between, *pins))

    def missing(self, host: Host, load: LoadSpec | None) -> str:
        """The text names the first unmet condition, and is empty if there is none."""
        if self.lacks_load(load):
            return "the load's servers are not bound" if load else "no load is running"
        return next(self._wrong_values(host), "") or next(self._wrong_places(host), "")

    def _wrong_values(self, host: Host) -> Iterator[str]:
        for pattern in (*self.values, *self.between):
            if not host.has(pattern):
                yield f"there is no {pattern}"
        for key, value in host.values().items():
            for pattern, wanted in self.values.items():
                if key_matches(pattern, key) and value != wanted:
                    waits = host.value(boot_key(key)) == wanted
                    yield f"{key} changes at the next reboot" if waits else f"{key} is {value}, not {wanted}"
            for pattern, (least, most) in self.between.items():
                if key_matches(pattern, key) and not (value.isdecimal() and least <= int(value) <= most):
                    yield f"{key} is {value}, not {Integers(least, most).describe()}"

    def _wrong_places(self, host: Host) -> Iterator[str]:
        queues = [q for q in host.queues if any(key_matches(pattern, q.id) for pattern in self.queues)]
        masks = {queue: host.cpus(queue.cpus_key) for queue in host.queues}
        pins = {q: cpu for q, ids in masks.items() if len(ids) == 1 and (cpu := host.topology.find(min(ids)))}
        if self.queues and not queues:
            yield f"there is no {self.queues[0]}"
        yield from (f"{_name(queue)} is not pinned to one CPU" for queue in queues if queue not in pins)
        for rule in self.placed:
            yield from _apart(queues, pins) if rule == "siblings" else _broken(rule, host, queues, pins)
        if self.remote and not any(_broken("local", host, queues, pins)):
            yield "every queue is still on its own node"


def _name(queue: Queue) -> str:
    return f"{queue.nic} {queue.name}"


def _broken(rule: Rule, host: Host, queues: Sequence[Queue], pins: _Pins) -> Iterator[str]:
    for queue in queues:
        # Only queues of one NIC are compared: queue N of every port may share a CPU.
        judge = Judge((other.name, cpu) for other, cpu in pins.items() if other.nic == queue.nic)
        cpu, home = pins[queue], host.nic(queue.nic).node
        faults = judge.faults(cpu, home)
        if rule == "local" and Fault.REMOTE in faults:
            yield f"{_name(queue)} is on node {cpu.node}, not {home}"
        if rule == "off-cpu-0" and Fault.CPU_0 in faults:
            yield f"{_name(queue)} is on CPU 0"
        if rule == "own-cpu" and Fault.PILED in faults:
            yield f"{_name(queue)} shares CPU {cpu.id} with {min(judge.on_cpu[cpu.id] - {queue.name})}"
        if rule == "own-core" and faults & {Fault.PILED, Fault.SIBLINGS}:
            yield f"{_name(queue)} shares core {cpu.core} with {min(judge.on_core[cpu.core] - {queue.name})}"


def _apart(queues: Sequence[Queue], pins: _Pins) -> Iterator[str]:
    for one, other in combinations(queues, 2):
        if pins[one].core != pins[other].core or pins[one] == pins[other]:
            yield f"{one.name} and {other.name} are not on sibling CPUs"
