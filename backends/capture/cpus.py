"""Filling in cores and nodes. sos keeps no node's list, and from 4.12 the folders of only 64 CPUs."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from nictune.core.errors import InputError
from nictune.core.host.cpulist import format_list, parse_list, parse_mask

from .tree import Tree

_CPUS, _NODES = "/sys/devices/system/cpu", "/sys/devices/system/node"
_LSCPU = "/sos_commands/processor/lscpu"
_SIBLINGS: dict[str, Callable[[str], frozenset[int]]] = {
    "thread_siblings_list": parse_list,
    "thread_siblings": parse_mask,
    "core_cpus_list": parse_list,
    "core_cpus": parse_mask,
}

Cores = dict[int, frozenset[int]]  # for each CPU, the threads of its core
Listing = dict[int, dict[str, str]]  # for each CPU, the columns of `lscpu -ae`


def add_topology(tree: Tree, online: Iterable[int]) -> list[str]:
    """The list says what stays unknown."""
    cpus, listing = frozenset(online), _listing(tree)
    _add_nodes(tree, listing)
    cores, notes = _known_cores(tree, cpus, listing), []
    if missing := cpus - cores.keys():
        which = "any CPU" if missing == cpus else f"CPUs {format_list(missing)}"
        guessed = _continued(cores, missing)
        taken = "They are taken to follow the others' pattern." if guessed else "Each is drawn as a core."
        notes.append(f"The capture does not tell the core of {which}. {taken}")
        cores |= guessed
    for cpu, threads in cores.items():
        tree.replace(f"{_CPUS}/cpu{cpu}/topology/thread_siblings_list", format_list(threads))
    capacities = {tree.text(f"{_CPUS}/cpu{cpu}/cpu_capacity") for cpu in cpus}
    if "" in capacities and len(capacities) > 2:
        notes.append("The cores differ in speed, but the capture lacks that of some. All are taken as equal.")
    return notes


def _listing(tree: Tree) -> Listing:
    """The columns from ONLINE onwards do not place a CPU. An offline one has dashes."""
    header, *rows = map(str.split, tree.text(f"{_LSCPU}_-ae").split("\n"))
    names = header[1 : header.index("ONLINE")] if "ONLINE" in header else header[1:]
    rows = [row for row in rows if row and re.fullmatch("[0-9]{1,4}", row[0]) and len(row) > len(names)]
    return {int(row[0]): dict(zip(names, row[1:], strict=False)) for row in rows}


def _known_cores(tree: Tree, cpus: frozenset[int], listing: Listing) -> Cores:
    """One thread's list speaks for its siblings. lscpu counts only if it agrees with the kernel's lists."""
    kernels = _by_cpu(threads | {cpu} for cpu in sorted(cpus) for threads in _siblings(tree, cpu))
    groups = defaultdict(set)
    for cpu, columns in listing.items():
        if columns.get("CORE", "").isdecimal():
            groups[*columns.values()].add(cpu)  # CORE alone repeats across ARM's kinds of core
    if not groups and re.search(r"(?m)^\s*Thread\(s\) per core: +1$", tree.text(_LSCPU)):
        groups.update({(str(cpu),): {cpu} for cpu in cpus})
    listed = _by_cpu(map(frozenset, groups.values()))
    agrees = all(listed[cpu] == kernels[cpu] for cpu in listed.keys() & kernels.keys())
    return listed | kernels if agrees else kernels


def _siblings(tree: Tree, cpu: int) -> Iterator[frozenset[int]]:
    for name, parse in _SIBLINGS.items():
        with suppress(InputError, ValueError):
            if threads := parse(tree.text(f"{_CPUS}/cpu{cpu}/topology/{name}")):
                yield threads
                return


def _by_cpu(cores: Iterable[frozenset[int]]) -> Cores:
    return {cpu: threads for threads in dict.fromkeys(cores) for cpu in threads}


def _continued(cores: Cores, missing: frozenset[int]) -> Cores:
    """All known cores must number their threads alike, and that must use up the missing CPUs exactly."""
    patterns = {tuple(sorted(cpu - min(threads) for cpu in threads)) for threads in set(cores.values())}
    if len(patterns) != 1:
        return {}
    offsets, guessed = patterns.pop(), Cores()
    for first in sorted(missing):
        if first not in guessed:
            threads = frozenset(first + offset for offset in offsets)
            if not threads <= missing or not guessed.keys().isdisjoint(threads):
                return {}
            guessed |= dict.fromkeys(threads, threads)
    return guessed


def _add_nodes(tree: Tree, listing: Listing) -> None:
    lists = dict(re.findall(r"(?m)^\s*NUMA (node[0-9]+) CPU\(s\): +([0-9,-]+)", tree.text(_LSCPU)))
    members: dict[str, list[int]] = defaultdict(list)
    for cpu, columns in listing.items():
        if columns.get("NODE", "").isdecimal():
            members[f"node{columns['NODE']}"].append(cpu)
    for folder in filter(re.compile("cpu[0-9]+").fullmatch, tree.names(_CPUS)):
        for node in filter(re.compile("node[0-9]+").fullmatch, tree.names(f"{_CPUS}/{folder}")):
            members[node].append(int(folder[3:]))
    for node, cpus in (lists or {node: format_list(ids) for node, ids in members.items()}).items():
        tree.add(f"{_NODES}/{node}/cpulist", cpus)
