"""CPUs, cores and affinity domains.

nictune numbers CPUs by bind ID, as bindintcpu and bindprocessor do. mpstat and lssrad use logical IDs,
which can have gaps.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from nictune.backends.transports.requests import Answers
from nictune.core.change.command import Run
from nictune.core.host.topology import Cpu, Topology

from . import devices, statistics

AVAILABLE = Run(("bindprocessor", "-q"))
SMTCTL = Run(("smtctl",), root=True)
VIRTUAL = Run(("mpstat", "-v"))
PROCESSORS = Run(("lsdev", "-Cc", "processor"))
DOMAINS = Run(("lssrad", "-av"))
REQUESTS = (AVAILABLE, SMTCTL, VIRTUAL, PROCESSORS, DOMAINS, statistics.SINCE_BOOT)

CPU_0 = "AIX cannot move or release an interrupt that is bound to CPU 0 until the next reboot"

Cores = list[list[int]]


def parse_available(text: str) -> list[int]:
    found = re.search(r"available processors are:([\d\s]+)", text)
    return sorted(map(int, found[1].split())) if found else []


def parse_smtctl(text: str) -> Cores:
    """The number in `procN` says nothing of the CPUs' numbers."""
    cores: dict[str, list[int]] = {}
    for cpu, processor in re.findall(r"Bind processor (\d+) is bound with (proc\d+)", text):
        cores.setdefault(processor, []).append(int(cpu))
    return list(cores.values())


def parse_virtual(text: str) -> Cores:
    """mpstat indents the logical IDs under their virtual processor."""
    cores: Cores = []
    for indent, number in re.findall(r"^([ \t]*)(\d+)\s+\d+\.\d", text, re.MULTILINE):
        if not indent:
            cores.append([])
        elif cores:
            cores[-1].append(int(number))
    return [core for core in cores if core]


def parse_processors(text: str) -> list[str]:
    return re.findall(r"^(proc\d+) +Available", text, re.MULTILINE)


def parse_domains(text: str) -> dict[int, frozenset[int]]:
    """Each SRAD maps to its logical IDs, if it has any. A long list continues on the next line."""
    domains: dict[int, frozenset[int]] = {}
    for line in text.splitlines():
        found = re.fullmatch(r"\s+(?:(\d+)\s+\d+\.\d+)?((?:\s*\b\d{1,4}(?:-\d{1,4})?\b)*)\s*", line)
        if found and found[1]:
            domains[int(found[1])] = frozenset()
        if found and domains:
            spans = re.findall(r"(\d+)(?:-(\d+))?", found[2])
            members = (cpu for first, last in spans for cpu in range(int(first), int(last or first) + 1))
            domains[next(reversed(domains))] |= frozenset(members)
    return domains


def threads_query(answers: Answers) -> Iterator[Run]:
    """The last fallback needs a processor's name, so it is asked in a second round."""
    return map(devices.saved_query, parse_processors(answers.output(PROCESSORS))[:1])


def bind_ids(logical: Iterable[int], ids: Iterable[int]) -> dict[int, int]:
    """Logical IDs map to bind IDs. Both count the online CPUs, so they are paired in order."""
    ours, theirs = sorted(ids), sorted(logical)
    return dict(zip(theirs, ours, strict=True)) if len(ours) == len(theirs) else {}


def parse_topology(answers: Answers) -> tuple[Topology, list[str]]:
    """The list warns of what had to be guessed."""
    logical = sorted(statistics.parse_cpus(answers.output(statistics.SINCE_BOOT)))
    threads = sorted(cpu for core in parse_smtctl(answers.output(SMTCTL)) for cpu in core)
    ids = parse_available(answers.output(AVAILABLE)) or threads or list(range(len(logical)))
    bind_id = bind_ids(logical or ids, ids)
    cores, warnings = _cores(answers, ids, bind_id)
    if logical and logical != ids:
        warnings.append(
            "mpstat and lssrad number the CPUs differently from bindintcpu. They are paired in order, "
            "which is a guess."
        )
    domains = parse_domains(answers.output(DOMAINS)).items()
    node = {bind_id[cpu]: domain for domain, members in domains for cpu in members if cpu in bind_id}
    core = {cpu: number for number, members in enumerate(sorted(cores)) for cpu in members}
    cpus = (Cpu(cpu, core[cpu], node.get(cpu), barred=CPU_0 if cpu == 0 else "") for cpu in ids)
    return Topology(tuple(cpus)), warnings


def _cores(answers: Answers, ids: Sequence[int], bind_id: dict[int, int]) -> tuple[Cores, list[str]]:
    virtual = [[bind_id.get(cpu, -1) for cpu in core] for core in parse_virtual(answers.output(VIRTUAL))]
    for cores in (parse_smtctl(answers.output(SMTCTL)), virtual, _by_width(answers, ids)):
        if sorted(cpu for core in cores for cpu in core) == list(ids):
            return cores, []
    unknown = "Neither smtctl, mpstat -v nor lsattr told which CPUs share a core, so each is drawn as one."
    return [[cpu] for cpu in ids], [unknown]


def _by_width(answers: Answers, ids: Sequence[int]) -> Cores:
    for query in threads_query(answers):
        threads = devices.parse_attributes(answers.output(query)).get("smt_threads")
        width = int(threads.value) if threads and threads.value.isdecimal() else 0
        if width * len(parse_processors(answers.output(PROCESSORS))) == len(ids) > 0:
            return [list(ids[start : start + width]) for start in range(0, len(ids), width)]
    return []
