"""The CPU topology, from sysfs."""

from ...core.cpulist import parse_list
from ...core.errors import InputError
from ...core.topology import Cpu, Topology
from ..transports.requests import Answers, Read, path_regex

_CPUS = "/sys/devices/system/cpu"
_NODES = "/sys/devices/system/node/node*/cpulist"

REQUESTS = (
    Read(f"{_CPUS}/cpu*/topology/thread_siblings_list"),
    Read(f"{_CPUS}/isolated"),
    Read(f"{_CPUS}/nohz_full"),
    Read(_NODES),
)


def parse_topology(answers: Answers, online: tuple[int, ...]) -> Topology:
    def cpus_in(path: str) -> frozenset[int]:
        try:
            return parse_list(answers.files.get(path, ""))
        except InputError:  # nohz_full reads "(null)" when it is not in use
            return frozenset()

    node_files = filter(None, map(path_regex(_NODES).fullmatch, answers.files))
    nodes = {cpu: int(found[1]) for found in node_files for cpu in cpus_in(found[0])}
    isolated = cpus_in(f"{_CPUS}/isolated") | cpus_in(f"{_CPUS}/nohz_full")
    # core_id repeats across sockets, so a core is known by its first thread.
    first = {cpu: min(cpus_in(f"{_CPUS}/cpu{cpu}/topology/thread_siblings_list") | {cpu}) for cpu in online}
    cores = {thread: core for core, thread in enumerate(sorted(set(first.values())))}
    return Topology(tuple(Cpu(cpu, cores[first[cpu]], nodes.get(cpu), cpu in isolated) for cpu in online))
