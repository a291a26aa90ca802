"""`demo:mystery@SEED` is a host of a drawn shape, with one drawn fault and the exercise to find it."""

from collections.abc import Callable, Sequence
from random import Random
from typing import Any, NamedTuple, TypeVar

from msgspec.structs import replace

from nictune.backends.demos import MYSTERY
from nictune.core.lessons.exercise import Bound, Exercise
from nictune.core.measure.load_spec import NO_TOOL, LoadSpec

from .scenario import (
    Application,
    BondSpec,
    Costs,
    Disk,
    Driver,
    Fault,
    NicSpec,
    Processors,
    Scenario,
    TrafficSpec,
)

Item = TypeVar("Item")


# The goal is the same for every fault, so that it gives none away.
_GOAL = (Bound("lost", "≤", 0), Bound("hottest-cpu", "<", 65))
_QUEUE_RATE = 170_000  # requests a second, which take about 45% of a CPU
_COSTS = Costs(
    interrupt=0.5, receive=0.55, stack=1.5, transmit=0.3, application=0.3, remote=0.75, sibling=1.1
)
_CARDS: tuple[tuple[Driver, int], ...] = (("ixgbe", 10_000), ("ice", 25_000), ("mlx5_core", 100_000))
_PROGRAMS = (("kvstore", 6379), ("gateway", 8443), ("collector", 8125), ("resolver", 5353), ("broker", 5672))
_FOLLOW = "Point at a busy queue, and press `{map.follow=j}` to follow one of its packets."
_PATH = "Packets are lost. `{path_tab=2}` shows at which stage."


class _Dice:
    """Only `random` gives the same numbers in every version of Python."""

    def __init__(self, seed: str) -> None:
        self._random = Random(f"mystery {seed}")

    def pick(self, items: Sequence[Item]) -> Item:
        return items[int(self._random.random() * len(items))]

    def some(self, items: Sequence[Item], count: int) -> list[Item]:
        return sorted(items, key=lambda _: self._random.random())[:count]


class _Kind(NamedTuple):
    spoil: Callable[[Scenario, _Dice], Scenario]
    hints: tuple[str, ...]
    cause: str
    nodes: tuple[int, ...] = (1, 2, 2, 4)
    threads: tuple[int, ...] = (1, 2)


def _card(host: Scenario, **changes: Any) -> Scenario:
    return replace(host, nics=(replace(host.nics[0], **changes),))


def _traffic(host: Scenario, **changes: Any) -> Scenario:
    return replace(host, traffic=(replace(host.traffic[0], **changes),))


def _moved(host: Scenario, moves: dict[int, int]) -> Scenario:
    return _card(host, cpus=tuple(moves.get(cpu, cpu) for cpu in host.nics[0].cpus))


def _piled(host: Scenario, dice: _Dice) -> Scenario:
    first, *others = dice.some(host.nics[0].cpus, dice.pick((2, 3)))
    return _moved(host, dict.fromkeys(others, first))


def _remote(host: Scenario, dice: _Dice) -> Scenario:
    processors, card = host.processors, host.nics[0]
    node = dice.pick([node for node in range(processors.nodes) if node != card.node])
    moving = dice.some(card.cpus, dice.pick((1, 2, len(card.cpus))))
    return _moved(host, dict(zip(moving, _cores(processors, node), strict=False)))


def _siblings(host: Scenario, dice: _Dice) -> Scenario:
    stays, moves = dice.some(host.nics[0].cpus, 2)
    return _moved(host, {moves: host.processors.core_threads(stays)[1]})


def _few_queues(host: Scenario, dice: _Dice) -> Scenario:
    return _card(host, cpus=host.nics[0].cpus[:2])


def _one_queue(host: Scenario, dice: _Dice) -> Scenario:
    card = _card(host, driver="ixgbe", speed=10_000, cpus=host.nics[0].cpus[:1], max_channels=1)
    return _traffic(card, rate=2 * _QUEUE_RATE, response=0, protocol="udp")


def _rss_table(host: Scenario, dice: _Dice) -> Scenario:
    return _card(host, rss_queues=1)


def _udp_hash(host: Scenario, dice: _Dice) -> Scenario:
    return _traffic(host, protocol="udp", peers=1)


def _no_coalescing(host: Scenario, dice: _Dice) -> Scenario:
    lighter = _traffic(_card(host, rx_usecs=0), rate=host.traffic[0].rate * 0.8)
    return replace(lighter, costs=replace(_COSTS, interrupt=2.9))


def _small_ring(host: Scenario, dice: _Dice) -> Scenario:
    return _card(host, rx_ring=dice.pick((64, 96)))


def _checksums(host: Scenario, dice: _Dice) -> Scenario:
    """The card has no queue to spare, or more of them would be a cure too."""
    card = _card(host, offloads_off=("rx",), max_channels=len(host.nics[0].cpus))
    bulky = _traffic(card, request=1000, rate=host.traffic[0].rate * 0.9)
    return replace(bulky, costs=replace(_COSTS, checksum=0.002))


def _bond_hash(host: Scenario, dice: _Dice) -> Scenario:
    """The two members share the node's cores, and have no queue to spare."""
    cores = tuple(_cores(host.processors, host.nics[0].node))
    each = len(cores) // 2
    card = replace(
        host.nics[0], name="eth0", driver="ice", speed=25_000, cpus=cores[:each], max_channels=each
    )
    twin = replace(card, name="eth1", bus="0000:41:00.1", first_irq=300, cpus=cores[each : 2 * each])
    bond = BondSpec("bond0", (card.name, twin.name), "198.18.0.9", dice.pick(("802.3ad", "balance-xor")))
    bonded = replace(host, nics=(card, replace(twin, address="198.18.0.3")), bonds=(bond,))
    sending = _traffic(bonded, nic=bond.name, rate=100_000 * each, response=5000)
    return replace(sending, costs=replace(_COSTS, transmit=1.5))


def _limit(stage: str, needs: Sequence[int], **traffic: Any) -> Callable[[Scenario, _Dice], Scenario]:
    def spoil(host: Scenario, dice: _Dice) -> Scenario:
        port = dict(_PROGRAMS)[host.application.name] if stage in ("listen", "udp-buffer") else None
        nic = host.nics[0].name if stage == "qdisc" else None
        fault = Fault(stage, dice.pick((0.05, 0.08, 0.12)), dice.pick(needs), nic, port)
        return replace(_traffic(host, **traffic), faults=(fault,))

    return spoil


# By the rule that finds it, and then by a word where one rule has several causes.
KINDS = {
    "piled": _Kind(
        _piled,
        ("One CPU does far more than the others. Which queues interrupt it?", "Drag them apart."),
        "Several busy queues interrupted one CPU, which did all their work while other cores idled.",
    ),
    "remote": _Kind(
        _remote,
        (
            "The queues carry about the same, but some cost their CPUs more.",
            "The map's top line says which node is the card's home.",
        ),
        "Queues ran on another NUMA node than their card, so each packet was fetched from distant memory.",
        nodes=(2, 4),
    ),
    "siblings": _Kind(
        _siblings,
        (
            "The queues carry about the same, but two cost their CPUs more.",
            "CPUs in one frame are the threads of one core.",
        ),
        "Two busy queues ran on the SMT threads of one core, and slowed each other while whole cores idled.",
        threads=(2,),
    ),
    "few-queues": _Kind(
        _few_queues,
        (
            "Each busy CPU has only one queue, so no drag can help.",
            f"{_FOLLOW} The card has more channels, and each needs a core.",
        ),
        "The card used only two of its queues. One CPU serves a queue, so two CPUs did all the work.",
    ),
    "rps-needed": _Kind(
        _one_queue,
        (
            "The card has one queue, and cannot have more.",
            "The kernel can share packets out by itself. `{map.layer=v}` shows the map of RPS.",
        ),
        "The card has a single queue, and RPS was off, so one CPU did all the work of the protocols.",
    ),
    "hot-queue table": _Kind(
        _rss_table,
        ("One queue gets every packet, wherever you drag it.", f"{_FOLLOW} Look at the hash's table."),
        "The RSS table named only the first queue, so every flow landed there, whatever its hash.",
    ),
    "hot-queue fields": _Kind(
        _udp_hash,
        (
            "One queue gets every packet, wherever you drag it.",
            f"{_FOLLOW} All this UDP comes from one address. In the hash, f and n are the ports.",
        ),
        "The card hashed UDP by its addresses alone, and it all comes from one. So one queue got it all.",
    ),
    "coalescing-low": _Kind(
        _no_coalescing,
        (
            "The queues are well placed. Compare their interrupts with their packets.",
            f"{_FOLLOW} Look at the IRQ.",
        ),
        "Coalescing was off, so the card interrupted for nearly every packet, and the CPUs paid for each.",
    ),
    "ring-drops": _Kind(
        _small_ring,
        (_PATH, f"The CPUs have time to spare, so the loss comes in bursts. {_FOLLOW}"),
        "The receive ring was too small for the packets that arrive while a CPU is briefly busy elsewhere.",
    ),
    "checksums": _Kind(
        _checksums,
        (
            "The queues are well placed, yet each packet costs a lot.",
            f"{_FOLLOW} What could the card do for the CPU?",
        ),
        "Checksum offload was off, so the CPUs read every byte that arrived in order to add it up.",
    ),
    "idle-member": _Kind(
        _bond_hash,
        ("`{nic=n}` shows what each member of the bond sends.", "In Tunables, search for `bond`."),
        "The bond hashed on MAC addresses, and all peers are behind one router, so one member sent it all.",
    ),
    "conntrack": _Kind(
        _limit("conntrack", (300_000, 400_000, 500_000)),
        (_PATH, "In Tunables, search for `conntrack`."),
        "The table of tracked connections was full, so the first packet of each new one was dropped.",
    ),
    "listen-queue": _Kind(
        _limit("listen", (6000, 9000, 12_000)),
        (_PATH, f"{_FOLLOW} At the socket, what caps the connections that may wait?"),
        "somaxconn capped the listen queue below the bursts of new connections, so clients were turned away.",
    ),
    "udp-buffer": _Kind(
        _limit("udp-buffer", (400_000, 800_000, 2_000_000), protocol="udp"),
        (_PATH, f"{_FOLLOW} This program takes the default size of buffer."),
        "The socket's buffer was too small for the bursts, so datagrams were lost at the last moment.",
    ),
    "neighbour-table": _Kind(
        _limit("neighbour", (1400, 1800)),
        (_PATH, "In Tunables, search for `neigh`."),
        "The host has more neighbours than gc_thresh3 let it remember, so answers to the rest were dropped.",
    ),
    "qdisc": _Kind(
        _limit("qdisc", (1400, 1800)),
        (_PATH, "In Tunables, search for `txqueuelen`."),
        "The transmit queue was too short for the bursts of answers, so the qdisc dropped them.",
    ),
}


def _cores(processors: Processors, node: int) -> list[int]:
    """Each core is named by its first thread. CPU 0's is left out."""
    return [cpu for cpu in processors.on_node(node) if cpu and cpu == processors.core_threads(cpu)[0]]


def _healthy(seed: int, kind: _Kind, dice: _Dice) -> Scenario:
    nodes, threads = dice.pick(kind.nodes), dice.pick(kind.threads)
    processors = Processors(nodes, 6 if nodes > 2 else dice.pick((6, 8)), threads, dice.pick((False, True)))
    node, (driver, speed), (program, _) = dice.pick(range(nodes)), dice.pick(_CARDS), dice.pick(_PROGRAMS)
    cpus = sorted(dice.some(_cores(processors, node), dice.pick((4, 4, 5))))
    name = dice.pick(("eth0", "eth2", "ens1", "eno1"))
    card = NicSpec(name, driver, "0000:41:00.0", node, speed, "198.18.0.2", 64, 16, tuple(cpus))
    return Scenario(
        version=1,
        description="A host with one hidden fault.",
        hostname=f"demo-{MYSTERY}-{seed}",
        seed=seed,
        processors=processors,
        irqbalance=False,
        nics=(card,),
        disk=Disk("0000:02:00.0", 32, (0,), 40.0),
        application=Application(program, dice.pick(range(900, 9000)), 8),
        traffic=(TrafficSpec(name, _QUEUE_RATE * len(cpus), flows=6000, request=200, response=300),),
        costs=_COSTS,
        load=LoadSpec(tool=NO_TOOL),
        goal="pps",
        swell=0.0,
        noise_seed=seed,
    )


def hidden_kind(seed: int) -> str:
    """Each run of seeds has every kind once, so that the next mystery is seldom like the last."""
    run, place = divmod(seed, len(KINDS))
    return _Dice(f"kinds {run}").some(list(KINDS), len(KINDS))[place]


def mystery(seed: int) -> Scenario:
    dice, kind = _Dice(str(seed)), KINDS[hidden_kind(seed)]
    host = kind.spoil(_healthy(seed, kind, dice), dice)
    brief = (
        f"The users of {host.application.name} complain. One thing is wrong with this host: find it and "
        "cure it. Findings, fixes and presets are hidden until you have."
    )
    return replace(host, exercise=Exercise(brief, _GOAL, f"Mystery {seed}", kind.hints, kind.cause))
