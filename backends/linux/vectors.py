"""From the vectors that a device owns to the queues of its interfaces."""

import re
from collections.abc import Iterable, Sequence

from nictune.core.host.host import Direction, Nic, Queue
from nictune.core.host.keys import key_matches

from .drivers import DRIVERS, Driver, Numbering, first_number, has_position, matches, may_be_queue, queue_of

Actions = dict[int, str]  # the vectors' names, by IRQ

_SIGNATURES = "|".join(start for d in DRIVERS.values() if d.signs_interface for start in d.signature)
_INTERFACE = re.compile(
    rf"(?:{_SIGNATURES})?(?P<name>[A-Za-z][\w.-]{{0,14}}?)"
    r"(?:-(?:tx-[0-9]+[-+])?(?i:tx-?rx|rxtx|rx|tx|fp|q)?-?[0-9]+(?:-[rt]x)?| \(queue [0-9]+\))"
    r"|(?P<bare>(?:eth|en[opsxP])[0-9]\w{0,11})"
)


def in_ring_order(queues: Iterable[Queue]) -> tuple[Queue, ...]:
    return tuple(sorted(queues, key=lambda queue: (queue.index, queue.direction)))


def interface_in(action: str) -> str | None:
    """The interface may have been renamed since the vector was named after it."""
    found = _INTERFACE.fullmatch(action.rpartition(", ")[2]) if may_be_queue(action) else None
    name = found["name"] or found["bare"] if found else None
    return None if name is None or name.partition("-")[0] in DRIVERS else name


def label_vectors(driver: Driver, nic: str, actions: Actions) -> list[Queue]:
    """Every vector whose name tells a ring is labelled, whether or not it is in use."""
    slots = _slots(driver, actions)
    receiving = sum(direction is Direction.RX for direction, _ in slots.values())
    positions, queues = _positions(actions), []
    for irq, (direction, number) in slots.items():
        if driver.numbering is Numbering.HALVES:
            direction = Direction.TX if number < len(slots) // 2 else Direction.RX
        if (index := number - first_number(driver, direction, receiving, len(slots))) >= 0:
            queues.append(Queue(nic, direction, index, irq, actions[irq], position=positions.get(irq)))
    # Names that give two vectors one ring were cut short, and prove nothing.
    return queues if len({queue.id for queue in queues}) == len(queues) else []


def _slots(driver: Driver, actions: Actions) -> dict[int, tuple[Direction, int]]:
    """Each ring vector gets its direction, and the number that its name would have if it were whole."""
    slots = {irq: slot for irq, action in actions.items() if (slot := queue_of(driver, action))}
    numbers = {number for _, number in slots.values()}
    if driver.numbering is Numbering.FROM_LOWEST:
        lowest = min(numbers, default=0)
        return {irq: (direction, number - lowest) for irq, (direction, number) in slots.items()}
    longest = {irq: action for irq, action in actions.items() if len(action) == driver.longest_name}
    ways = {irq: direction for irq, (direction, _) in slots.items()}
    for name, direction in cut_names(driver).items():
        ways |= {irq: direction for irq, action in longest.items() if matches(name, action)}
    if longest and len(numbers) < len(ways):
        # The kernels that cut names allocate all of a device's IRQs at once, in the order of its rings.
        return {irq: (ways[irq], number) for number, irq in enumerate(sorted(ways))}
    return slots


def cut_names(driver: Driver) -> dict[str, Direction]:
    """A name that is cut short loses its number, and perhaps more."""
    names = driver.vectors.items() if driver.longest_name else ()
    return {name[:end]: direction for name, direction in names for end in range(len("*-T"), len(name))}


def in_use(queues: Iterable[Queue], rx: int, tx: int) -> tuple[Queue, ...]:
    """Several drivers keep their vectors when the channel count is lowered."""
    rings = {Direction.BOTH: max(rx, tx), Direction.RX: rx, Direction.TX: tx}
    used = (queue for queue in queues if queue.index < rings[queue.direction] or not rx + tx)
    return in_ring_order(used)


def unlabelled(nic: str, actions: Actions) -> tuple[Queue, ...]:
    places = ((index, irq, actions[irq]) for irq, index in _positions(actions).items())
    return tuple(Queue(nic, Direction.UNLABELLED, *place) for place in places if may_be_queue(place[2]))


def _positions(actions: Actions) -> dict[int, int]:
    return {irq: n for n, irq in enumerate(irq for irq, action in actions.items() if has_position(action))}


def keys_meant(port: Nic, rest: str) -> list[str]:
    """`v1/cpus` still finds a vector whose driver has since become known."""
    name, _, part = rest.partition("/")
    placed = (queue for queue in port.queues if queue.position is not None and name.startswith("v"))
    found = [f"{queue.id}/{part}" for queue in placed if key_matches(name, f"v{queue.position}")]
    return found or [f"{port.name}/{rest}"]


def named_after(names: Iterable[str], actions: Actions) -> Actions:
    """Some buses list no IRQs in sysfs. Only a whole word counts: eth1 is not eth10."""
    word = re.compile(rf"(?<![\w.])(?:{'|'.join(map(re.escape, names))})(?![\w.])")
    return {irq: action for irq, action in actions.items() if word.search(action)}


def share_out(
    driver: Driver, nics: Sequence[str], owned: Sequence[int], actions: Actions
) -> dict[str, Actions]:
    """`nics` are one device's interfaces, in port order. No vector goes to two."""
    shares: dict[str, Actions] = {nic: {} for nic in nics}
    if len(nics) == 1 or not driver.shares_function:  # the others are representors or children of the first
        return shares | {nics[0]: actions}
    stems = {irq: interface_in(action) for irq, action in actions.items() if queue_of(driver, action)}
    old_names = list(dict.fromkeys(filter(None, stems.values())))
    # Names from before a rename still stand in port order.
    renamed = len(old_names) == len(nics) and not set(old_names) <= set(nics)
    now_called = dict(zip(old_names, nics if renamed else old_names, strict=True))
    for irq, action in actions.items():
        if stems:
            nic = now_called.get(stems.get(irq) or "")
        else:  # after its first vector, mlx4 gives each port an equal run
            run = max(1, (len(owned) - 1) // len(nics))
            nic = nics[min(max(0, owned.index(irq) - 1) // run, len(nics) - 1)]
        if nic in shares:
            shares[nic][irq] = action
    return shares
