"""The CPU topology, from sysfs."""

from nictune.backends.transports.requests import Answers, Read, path_regex
from nictune.core.errors import InputError
from nictune.core.host.cpulist import parse_list, parse_mask
from nictune.core.host.topology import Cpu, Topology

_CPUS = "/sys/devices/system/cpu"
_NODES = "/sys/devices/system/node/node*/cpulist"
_NODE_MASKS = "/sys/devices/system/node/node*/cpumap"  # all that some captures have

REQUESTS = (
    Read(f"{_CPUS}/cpu*/topology/thread_siblings_list"),
    Read(f"{_CPUS}/isolated"),
    Read(f"{_CPUS}/nohz_full"),
    Read(_NODES),
    Read(_NODE_MASKS),
)


def parse_topology(answers: Answers, online: tuple[int, ...]) -> Topology:
    def cpus_in(path: str) -> frozenset[int]:
        try:
            return parse_list(answers.files.get(path, ""))
        except InputError:  # nohz_full reads "(null)" when it is not in use
            return frozenset()

    def by_node(pattern: str) -> dict[int, str]:
        found = filter(None, map(path_regex(pattern).fullmatch, answers.files))
        return {int(match[1]): match[0] for match in found}

    nodes = {cpu: n for n, path in by_node(_NODE_MASKS).items() for cpu in parse_mask(answers.files[path])}
    nodes |= {cpu: node for node, path in by_node(_NODES).items() for cpu in cpus_in(path)}
    isolated = cpus_in(f"{_CPUS}/isolated") | cpus_in(f"{_CPUS}/nohz_full")
    # core_id repeats across sockets, so a core is known by its first thread.
    first = {cpu: min(cpus_in(f"{_CPUS}/cpu{cpu}/topology/thread_siblings_list") | {cpu}) for cpu in online}
    cores = {thread: core for core, thread in enumerate(sorted(set(first.values())))}
    return Topology(tuple(Cpu(cpu, cores[first[cpu]], nodes.get(cpu), cpu in isolated) for cpu in online))
