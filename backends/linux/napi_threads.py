"""The kernel threads that poll a NIC's queues under threaded NAPI, and which queue each one serves.

A thread is called `napi/NIC-ID`. IDs rise in the order in which a driver sets up its vectors, so they tell
the ring. Pids do not: switching threading on makes the threads in reverse, and a reopen makes them in order.
`find_threads` in script_irqs.sh decides alike.
"""

import re
from collections import defaultdict
from functools import lru_cache

from nictune.backends.transports.requests import Answers, Read
from nictune.core.change.command import Run
from nictune.core.counters.reading import ThreadTime
from nictune.core.host.host import Direction, Host, Nic, PollThread, Queue

# These set up their receiving vectors ring by ring, then those that only send, and any spare ones last.
_IN_RING_ORDER = ("igb", "igc", "ixgbe", "ixgbevf", "i40e", "iavf", "ice", "mlx5_core", "bnxt_en", "ena")
_RECEIVING_ONLY = ("e1000e", "vmxnet3")
_SENDERS_UNNUMBERED = ("virtio_net",)  # each of its sending threads has the ID 0

# Threads outlive the switch, so nothing but the list of processes tells whether a host has any.
SCAN = Run(
    (
        "sh",
        "-c",
        "for f in $(grep -sl ^napi/ /proc/[0-9]*/comm);"
        ' do set -- "$@" "${f%/*}/stat" "${f%/*}/status"; done;'
        ' [ "$#" = 0 ] || grep -s -e "(napi/" -e ^Cpus_allowed_list "$@"; :',
    )
)
_KERNEL_THREAD = 0x200000  # any process can call itself napi/eth0-1, but it cannot set this flag
_STAT = re.compile(r"[0-9]+ \(napi/(.*)\) \S((?: -?[0-9]{1,20}){36,})")
_FLAGS, _USER, _SYSTEM, _CPU = 5, 10, 11, 35  # among the numbers after the state


def _parse_stat(text: str) -> tuple[str, list[int]] | None:
    """The pair holds the name after `napi/`, and the numbers."""
    found = _STAT.fullmatch(text)
    numbers = list(map(int, found[2].split())) if found else []
    return (found[1], numbers) if found and numbers[_FLAGS] & _KERNEL_THREAD else None


@lru_cache(maxsize=1)  # every port's group has the same text
def scanned(text: str) -> tuple[dict[int, str], dict[int, str]]:
    """The pair holds each thread's name, and the line of its status that lists its CPUs. Both are by pid."""
    stats = re.findall(r"^/proc/([0-9]{1,9})/stat:(.*)", text, re.MULTILINE)
    masks = re.findall(r"^/proc/([0-9]{1,9})/status:(Cpus_allowed_list.*)", text, re.MULTILINE)
    names = {int(pid): stat[0] for pid, line in stats if (stat := _parse_stat(line))}
    return names, {int(pid): line for pid, line in masks}


def polled_queues(nic: Nic) -> list[Queue]:
    """These have a thread of their own while the NIC is threaded, as far as is known."""
    return [queue for queue in nic.queues if queue.receives or nic.driver not in _RECEIVING_ONLY]


def thread_places(nic: Nic) -> dict[str, int]:
    """A queue's id maps to the number of threads with lower IDs than its own, if that can be told."""
    if nic.driver not in (*_IN_RING_ORDER, *_RECEIVING_ONLY, *_SENDERS_UNNUMBERED):
        return {}
    places = {queue.id: queue.index for queue in nic.queues if queue.receives}
    rings = max(places.values(), default=-1) + 1
    paired = sum(queue.direction is Direction.BOTH for queue in nic.queues)
    for queue in nic.queues if nic.driver in _IN_RING_ORDER else ():
        if queue.direction is Direction.TX:  # one that is foreseen beside its qN takes that one's place
            places[queue.id] = rings + queue.index - (paired if queue.index >= paired else 0)
    return places


def _served(nic: Nic, threads: list[tuple[int, int]]) -> dict[int, str]:
    """`threads` are IDs with their pids. Each pid maps to a queue's id, unless there is any doubt.

    IDs repeat where a kernel cuts names to 15 characters. A gap before a spare thread shows that it is a
    namesake's, from another network namespace.
    """
    places, ids = thread_places(nic), sorted(number for number, _ in threads)
    count = max(places.values(), default=-1) + 1
    if len(ids) < count or len(set(ids)) < len(ids):
        return {}
    if len(ids) > count and ids[-1] - ids[0] >= len(ids):
        return {}
    pids = [pid for _, pid in sorted(threads)]
    return {pids[place]: queue for queue, place in places.items()}


@lru_cache(maxsize=1)
def identified(nics: tuple[Nic, ...], text: str) -> tuple[PollThread, ...]:
    names = scanned(text)[0]
    numbered: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for pid, name in names.items():
        if found := re.fullmatch(r"(.+)-([1-9][0-9]{0,9})", name):
            numbered[found[1]].append((int(found[2]), pid))
    queues = {pid: queue for nic in nics for pid, queue in _served(nic, numbered[nic.name]).items()}
    return tuple(PollThread(pid, name, queues.get(pid, "")) for pid, name in sorted(names.items()))


def time_requests(host: Host) -> list[Read]:
    """A thread that is busy when threading is switched off polls on, so all of them are read."""
    return [Read(f"/proc/{thread.pid}/stat") for thread in host.poll_threads]


def thread_times(host: Host, answers: Answers) -> dict[int, ThreadTime]:
    """A thread that has ended is left out."""
    times = {}
    for thread in host.poll_threads:
        name, numbers = _parse_stat(answers.files.get(f"/proc/{thread.pid}/stat", "")) or (None, [])
        if name == thread.name:
            times[thread.pid] = ThreadTime(numbers[_USER] + numbers[_SYSTEM], numbers[_CPU], thread.queue)
    return times
