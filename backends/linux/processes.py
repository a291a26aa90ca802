"""Finding processes: by name, and by the CPUs that they use."""

import re
from collections import Counter, defaultdict

from nictune.backends.platform import unrecorded_process
from nictune.backends.transports.base import Transport
from nictune.backends.transports.requests import UNRECORDED, Read
from nictune.core.change.command import Run
from nictune.core.display.text import printable
from nictune.core.errors import InputError
from nictune.core.findings.tenants import Tenant
from nictune.core.host.cpulist import parse_list
from nictune.core.host.host import Host

from .tunables.process import status_fields

THREADS = Run(("ps", "-eLo", "pid=,ppid=,psr=,pcpu=,s=,comm="))
_ROW = re.compile(r"^ *([0-9]+) +([0-9]+) +([0-9]+) +([0-9]+)(?:[.,][0-9]+)? +(\S) +(.*)$", re.MULTILINE)
_KTHREADD = "2"  # the parent of the kernel's own threads
_NAME_BYTES = 15  # the kernel cuts a name off here


async def pids_named(transport: Transport, name: str) -> list[str]:
    if not name.isprintable():
        return []
    query = Run(("pidof", "--", name))
    answers = await transport.ask([query])
    if not (transport.recorded and answers.replies[query] == UNRECORDED):
        return [pid for pid in answers.output(query).split() if pid.isdecimal()]
    statuses = await _statuses(transport)
    if pids := [pid for pid, fields in statuses.items() if fields["Name"] == name[:_NAME_BYTES]]:
        return pids
    raise unrecorded_process(name)


async def tenants(transport: Transport, host: Host) -> list[Tenant] | None:
    if transport.recorded:
        return _bound(await _statuses(transport), host.topology.ids) or None
    return parse_threads((await transport.ask([THREADS])).output(THREADS))


def parse_threads(listing: str) -> list[Tenant] | None:
    """A thread is active if it is ready to run, or has used 1% of a CPU. BusyBox's ps gives no rows."""
    if not (rows := _ROW.findall(listing)):
        return None
    names, cpus, used = dict[str, str](), defaultdict[str, set[int]](set), Counter[str]()
    for pid, parent, cpu, percent, state, name in rows:
        names.setdefault(pid, name)  # a process's other threads can have names of their own
        if _KTHREADD not in (pid, parent) and name != "ps" and (state == "R" or int(percent)):
            cpus[pid].add(int(cpu))
            used[pid] += int(percent)
    return [Tenant(int(pid), printable(names[pid]), frozenset(cpus[pid])) for pid, _ in used.most_common()]


async def _statuses(transport: Transport) -> dict[str, dict[str, str]]:
    files = (await transport.ask([Read("/proc/*/status")])).files
    found = ((path.split("/")[2], status_fields(text)) for path, text in files.items())
    return {pid: fields for pid, fields in found if re.fullmatch("[0-9]+", pid) and "Name" in fields}


def _bound(statuses: dict[str, dict[str, str]], online: frozenset[int]) -> list[Tenant]:
    """The most tightly bound come first."""
    found = []
    for pid, fields in statuses.items():
        try:
            cpus = parse_list(fields.get("Cpus_allowed_list", "")) & online
        except InputError:
            continue
        if cpus and cpus != online and _KTHREADD not in (pid, fields.get("PPid")):
            found.append(Tenant(int(pid), printable(fields["Name"]), cpus, bound=True))
    return sorted(found, key=lambda tenant: len(tenant.cpus))
