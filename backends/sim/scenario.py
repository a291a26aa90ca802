"""What a demo host is made of: hardware, traffic and costs. Nothing here changes while it runs."""

import re
from functools import cache
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct
from msgspec.structs import replace

from nictune.core.errors import InputError, did_you_mean
from nictune.core.lessons.exercise import Exercise
from nictune.core.lessons.lesson import Lesson
from nictune.core.measure.load_spec import LoadSpec
from nictune.core.yaml.text import parse_yaml
from nictune.core.yaml.typed import convert

_FOLDER = Path(__file__).with_name("scenarios")

# The bounds keep the model finite and quick on a user's own scenario.
Name = Annotated[str, Meta(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,14}$")]
Hostname = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$")]
Bus = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9:.-]{0,40}$")]
Index = Annotated[int, Meta(ge=0, le=1023)]
Irq = Annotated[int, Meta(ge=1, le=1_000_000)]
Rate = Annotated[float, Meta(ge=0, le=1e9)]
Usecs = Annotated[int, Meta(ge=0, le=10_000)]
Cost = Annotated[float, Meta(ge=0, le=100_000)]
LeastCost = Annotated[float, Meta(ge=0.001, le=100_000)]
Share = Annotated[float, Meta(ge=0, le=100)]
NoiseLevel = Annotated[float, Meta(ge=0, le=0.3)]
Sysctl = Annotated[int, Meta(ge=0, le=2**31 - 1)]
Amount = Annotated[int, Meta(ge=1, le=2**31 - 1)]
Goal = Literal["throughput", "pps", "p99", "cpu-per-packet", "drops"]
Driver = Literal["igb", "ixgbe", "ice", "mlx5_core", "bnxt_en", "shient", "vioent"]
HashPolicy = Literal["layer2", "layer3+4", "layer2+3", "encap2+3", "encap3+4", "vlan+srcmac"]


class Processors(Struct, frozen=True):
    """On x86 every core's first thread is numbered before any core's second; on POWER, core after core."""

    nodes: Annotated[int, Meta(ge=1, le=64)]
    cores_per_node: Annotated[int, Meta(ge=1, le=256)]
    threads_per_core: Annotated[int, Meta(ge=1, le=8)]
    siblings_adjacent: bool = False

    @property
    def cores(self) -> int:
        return self.nodes * self.cores_per_node

    @property
    def cpus(self) -> range:
        return range(self.cores * self.threads_per_core)

    def core_of(self, cpu: int) -> int:
        return cpu // self.threads_per_core if self.siblings_adjacent else cpu % self.cores

    def node_of(self, cpu: int) -> int:
        return self.core_of(cpu) // self.cores_per_node

    def on_node(self, node: int) -> list[int]:
        return [cpu for cpu in self.cpus if self.node_of(cpu) == node]

    def core_threads(self, cpu: int) -> range:
        if self.siblings_adjacent:
            first = cpu - cpu % self.threads_per_core
            return range(first, first + self.threads_per_core)
        return self.cpus[cpu % self.cores :: self.cores]


class CpuLookup(NamedTuple):
    """The tuples are by CPU, for the model's inner loops."""

    cores: tuple[int, ...]
    nodes: tuple[int, ...]


@cache
def cpu_lookup(processors: Processors) -> CpuLookup:
    return CpuLookup(*(tuple(map(of, processors.cpus)) for of in (processors.core_of, processors.node_of)))


class NicSpec(Struct, frozen=True):
    name: Name
    driver: Driver
    bus: Bus
    node: Index
    speed: Annotated[int, Meta(ge=10, le=800_000)]  # Mbit/s
    address: str
    first_irq: Irq
    max_channels: Annotated[int, Meta(ge=1, le=128)]
    cpus: tuple[Index, ...]  # where each queue's IRQ starts out
    balanced: tuple[Index, ...] = ()  # where irqbalance puts them, if elsewhere
    rx_usecs: Usecs | None = None  # if not the driver's default
    rx_ring: Annotated[int, Meta(ge=64, le=8192)] | None = None  # likewise
    rss_queues: Annotated[int, Meta(ge=1, le=128)] | None = None  # if the RSS table uses only the first few
    rps: tuple[Index, ...] = ()  # of every queue
    offloads_off: tuple[Literal["rx", "tx", "gro", "gso", "tso"], ...] = ()


class BondSpec(Struct, frozen=True):
    """Its members give up their own addresses."""

    name: Name
    members: tuple[str, ...]
    address: str
    mode: Literal["802.3ad", "balance-xor", "balance-alb", "active-backup"] = "802.3ad"
    hash: HashPolicy = "layer2"


class Disk(Struct, frozen=True):
    """The drive is NVMe, with a queue on each of `cpus`."""

    bus: Bus
    first_irq: Irq
    cpus: tuple[Index, ...]
    interrupts: Rate  # per second, in all


class Application(Struct, frozen=True):
    name: Name
    pid: Annotated[int, Meta(ge=700, le=100_000_000)]
    workers: Annotated[int, Meta(ge=1, le=256)]

    @property
    def threads(self) -> range:
        """The main thread comes first."""
        return range(self.pid, self.pid + self.workers + 1)


class TrafficSpec(Struct, frozen=True):
    """Requests arrive at their own pace, and are answered by the application or forwarded."""

    nic: str
    rate: Rate  # per second
    flows: Annotated[int, Meta(ge=1, le=100_000)]
    request: Annotated[int, Meta(ge=1, le=16 << 20)]  # bytes of payload
    response: Annotated[int, Meta(ge=0, le=16 << 20)] = 0
    protocol: Literal["tcp", "udp"] = "tcp"
    skew: Annotated[float, Meta(ge=0, le=10)] = 0.0  # sigma of the flows' log-normal weights
    forward: str | None = None  # the NIC by which they leave
    gives_way: bool = False  # it pauses while a load runs on its NIC
    peers: Annotated[int, Meta(ge=1, le=100_000)] | None = None  # their addresses, if not one for each flow


class Fault(Struct, frozen=True):
    """A stage of the path loses packets. `FAULTS` says which of the keys each stage takes."""

    stage: str
    share: Annotated[float, Meta(ge=0, le=1)] | None = None  # of the traffic; with `needs`, the most
    needs: Amount | None = None  # the value of the stage's setting at which the loss ends
    nic: str | None = None
    port: Annotated[int, Meta(ge=1, le=65_535)] | None = None  # of the application's socket
    backlog: Amount | None = None  # what the application asks of listen()
    every: Annotated[int, Meta(ge=4, le=86_400)] | None = None  # seconds from one flap to the next


class Costs(Struct, frozen=True):
    """Costs are in microseconds of one CPU, unless noted."""

    interrupt: LeastCost
    receive: LeastCost  # the driver, per packet
    stack: LeastCost  # the protocols, per packet received and sent on
    transmit: LeastCost  # freeing a sent packet
    application: LeastCost  # per request
    system_call: LeastCost = 0.4
    steering: Cost = 0.12  # RPS handing a packet over
    merging: Cost = 0.04  # GRO looking at a packet
    checksum: Cost = 0.0005  # per byte, in software
    copy: Cost = 0.0002  # per byte
    remote: Share = 0.3  # the share that work costs more on another node than its data
    remote_copy: Share | None = None  # the same for the application, if it differs
    wander: LeastCost = 1.0  # how much the scheduler likes other nodes than the one that has the data
    sibling: Share = 0.4  # the share that work costs more beside a busy SMT sibling
    stall: Cost = 800.0  # how long a CPU now and then leaves its packets waiting
    round_trip: LeastCost = 120.0  # the wire and a load client, in elapsed time
    unbound: Share = 0.45  # AIX: the share that an unbound level's work costs more
    spinning: Share = 0.03  # AIX: likewise for the stack, for each further queue, without krlocks
    empty_ack: Share = 0.7  # AIX: likewise for the stack, when it answers each packet with an empty ACK


class AttributeSpec(Struct, frozen=True, array_like=True):
    value: str
    flag: Literal["False", "True", "True+"]
    legal: str  # a range as lsattr prints it, or words
    description: str

    def takes(self, value: str) -> bool:
        if self.flag == "False" or value == self.value:
            return self.flag != "False"
        if not (found := re.fullmatch(r"(\d+)\.\.\.(\d+) \(\+(\d+)\)", self.legal)):
            return value in self.legal.split()
        least, most, step = map(int, found.groups())
        return value.isdecimal() and int(value) in range(least, most + 1, step)


class KernelTunable(Struct, frozen=True, array_like=True):
    value: int
    default: int
    least: int
    most: int
    unit: str
    type: str
    restricted: bool


class VirtualAdapter(Struct, frozen=True):
    name: str
    bus: str
    address: str
    level: int
    packets: float  # per second


class AixSpec(Struct, frozen=True, omit_defaults=True):
    """Defaults are omitted, since a user's scenario is known by what it encodes to."""

    release: str
    virtual: VirtualAdapter
    attributes: dict[str, dict[str, AttributeSpec]]  # by device
    tunables: dict[str, KernelTunable]
    channel: str | None = None  # an EtherChannel over all the scenario's NICs, with the first one's address
    entitlement: float | None = None  # of an uncapped partition with shared processors

    def initial_values(self) -> dict[str, str]:
        devices = {f"{d}/{name}": a.value for d, own in self.attributes.items() for name, a in own.items()}
        return devices | {key: str(tunable.value) for key, tunable in self.tunables.items()}

    def takes(self, key: str, value: str) -> bool:
        if key in self.tunables:
            return bool(re.fullmatch(r"-?[0-9]{1,19}", value))
        device, _, name = key.partition("/")
        return value == self.attributes[device][name].value or self.attributes[device][name].takes(value)


class Scenario(Struct, frozen=True):
    version: Literal[1]
    description: str
    hostname: Hostname
    seed: Annotated[int, Meta(ge=0, le=2**32)]
    processors: Processors
    irqbalance: bool
    nics: tuple[NicSpec, ...]
    disk: Disk
    application: Application
    traffic: tuple[TrafficSpec, ...]
    costs: Costs
    load: LoadSpec | None = None  # what is run when the user names none
    goal: Goal | None = None  # by which that load is judged
    sysctls: dict[str, Sysctl] = {}  # those that differ from the kernel's defaults
    client_rx_usecs: Usecs | None = None  # of the load clients, if not the driver's default
    noise: NoiseLevel = 0.012  # of each queue's rate and of the CPUs' speed, from one second to the next
    swell: NoiseLevel = 0.025  # of all traffic, over a minute or so
    noise_seed: int | None = None  # if not `seed`, which also hashes the flows
    aix: AixSpec | None = None  # or else it runs Linux
    faults: tuple[Fault, ...] = ()
    bonds: tuple[BondSpec, ...] = ()
    exercise: Exercise | None = None
    lesson: Lesson | None = None  # a teacher's own

    @property
    def exact(self) -> bool:
        return not self.noise and not self.swell

    @property
    def channel(self) -> str | None:
        return self.aix.channel if self.aix else None

    def card(self, name: str) -> NicSpec | None:
        return next((card for card in self.nics if card.name == name), None)

    def bond(self, name: str) -> BondSpec | None:
        """The name is the bond's own, or a member's."""
        return next((bond for bond in self.bonds if name == bond.name or name in bond.members), None)

    def cards_of(self, name: str) -> list[NicSpec]:
        """A bond stands for its members."""
        names = next((bond.members for bond in self.bonds if bond.name == name), (name,))
        return [card for card in self.nics if card.name in names]

    @property
    def addresses(self) -> dict[str, str]:
        """They are by interface. An EtherChannel has its first member's."""
        cards = (card for card in self.nics[: 1 if self.channel else None] if not self.bond(card.name))
        return {card.name: card.address for card in cards} | {bond.name: bond.address for bond in self.bonds}

    def fault(self, stage: str, nic: str | None = None) -> Fault | None:
        return next((fault for fault in self.faults if (fault.stage, fault.nic) == (stage, nic)), None)


def scenario_names() -> list[str]:
    names = (file.name for file in _FOLDER.iterdir())
    return sorted(name.removesuffix(".yaml") for name in names if name.endswith(".yaml"))


@cache
def load_scenario(name: str) -> Scenario:
    names = scenario_names()
    if name not in names:
        remedy = f"{did_you_mean(name, names)} The demos are: {', '.join(names)}, mystery@SEED."
        remedy += " Your own ends in .yaml."
        raise InputError(f"There is no demo named {name!r}.", remedy.strip())
    return _shipped(_FOLDER / f"{name}.yaml")


@cache
def client_scenario(name: str, rx_usecs: int | None) -> Scenario:
    scenario = _shipped(_FOLDER.with_name("client.yaml"))
    (card,) = scenario.nics
    return replace(scenario, hostname=name, nics=(replace(card, rx_usecs=rx_usecs),))


def _shipped(file: Path) -> Scenario:
    return convert(parse_yaml(file.read_bytes(), file.name, "scenario"), Scenario)
