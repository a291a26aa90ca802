"""How a script finds a queue's vectors when it runs: the words that call a finder of script.sh."""

import re
import shlex
from fnmatch import fnmatchcase

from nictune.core.host.host import Direction, Host, Nic, Queue

from .drivers import DRIVERS, Driver, Numbering, driver_named, first_number, matches, queue_of
from .vectors import cut_names


def finder(host: Host, queue: Queue) -> str:
    nic = host.nic(queue.nic)
    driver = driver_named(nic.driver)
    if len(nic.queues) == 1 and queue.action == nic.name:
        return "nth_irq 0 1 '*'"  # its only vector, whatever the NIC is called by then
    if _is_counted(driver) and queue.direction is not Direction.UNLABELLED and _has_ring_name(driver, queue):
        return f"ring_irqs {queue.direction} {queue.index}"
    tells_ring = queue.direction is not Direction.UNLABELLED and queue_of(driver, queue.action)
    if queue.action and (driver.shares_function or not tells_ring):
        return _by_position(driver, nic, queue)
    return shlex.join(["named_irqs", *_ring_globs(driver, nic, queue)])


def _is_counted(driver: Driver) -> bool:
    """The name of such a driver's vector depends on the kernel and on the length of the NIC's name."""
    return driver.numbering is Numbering.FROM_LOWEST or driver.longest_name > 0


def _has_ring_name(driver: Driver, queue: Queue) -> bool:
    names = (template.replace("#", "*") for template in (*driver.vectors, *cut_names(driver)))
    return not queue.action or any(matches(name, queue.action) for name in names)


def ring_cases() -> str:
    """In `ring_irqs`, these arms of a `case` tell a vector's direction from its name."""
    arms = []
    for way in (Direction.BOTH, Direction.RX, Direction.TX):
        names = (
            name.replace("#", "[0-9]*")
            for driver in filter(_is_counted, DRIVERS.values())
            for name, direction in (driver.vectors | cut_names(driver)).items()
            if direction is way
        )
        arms.append(f"{' | '.join(names)}) way={way} ;;")
    return "\n            ".join(arms)


def _by_position(driver: Driver, nic: Nic, queue: Queue) -> str:
    """Vectors that one pattern fits, as when their names are cut short, are told apart by their order."""
    handlers = queue.action.split(", ")  # of a shared IRQ
    handler = next((name for name in handlers if queue.nic in name), handlers[0]).replace("*", "?")
    # The NIC's name may change, but a bare `*` would match all of its vectors.
    exact = handler == queue.nic or driver.shares_function
    glob = _shell_glob(handler if exact else handler.replace(queue.nic, "*"))
    fitting = (q for q in nic.queues if any(fnmatchcase(name, glob) for name in q.action.split(", ")))
    alike = sorted(other.irq or 0 for other in fitting)
    return shlex.join(["nth_irq", str(alike.index(queue.irq or 0)), str(len(alike)), glob])


def _ring_globs(driver: Driver, nic: Nic, queue: Queue) -> list[str]:
    """The globs match the vectors that serve a queue, however the driver pairs them."""
    globs: list[str] = []
    others = [other.action for other in nic.queues if other.action and not other.serves(queue)]
    for template, named in driver.vectors.items():
        direction = queue.direction if driver.numbering is Numbering.HALVES else named
        number = queue.index + first_number(driver, direction, nic.rx_rings, nic.vectors)
        name = template.replace("#", str(number))
        (globs if queue.serves(Queue(queue.nic, direction, queue.index)) else others).append(name)
    # `*-3` must not catch rx3 along with tx3.
    safe = (glob for glob in globs if not any(matches(glob, action) for action in others))
    # Nor may it catch the other port of a shared function.
    return [_shell_glob(f"{queue.nic}{glob[1:]}" if driver.shares_function else glob) for glob in safe]


def _shell_glob(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.@:*+-]", "?", text)
