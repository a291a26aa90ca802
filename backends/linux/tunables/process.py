"""Where an application runs."""

import re
from collections.abc import Iterator, Sequence

from nictune.backends.transports.requests import Answers, Read, path_regex
from nictune.backends.tunables.base import ProcessTunable, was
from nictune.core.change.command import Run
from nictune.core.change.plan import Step
from nictune.core.display.text import counted, printable
from nictune.core.host.cpulist import format_list, parse_list
from nictune.core.host.host import Host, Process
from nictune.core.host.settings import Change, Cpus, Fixed, Legal, Setting, Values

_ALLOWED = re.compile(r"^Cpus_allowed_list:\s*(\S+)", re.MULTILINE)
_ABOUT = (
    "Binding an application to the node that takes its interrupts keeps packets in one cache. "
    "Bound to another node, it does worse than unbound."
)


def thread_keys(host: Host, pid: str) -> list[str]:
    return [key for key in host.settings if key.startswith(f"process/{pid}/thread-")]


def _by_thread(answers: Answers, pid: str, file: str) -> dict[int, str]:
    matches = filter(None, map(path_regex(f"/proc/{pid}/task/*/{file}").fullmatch, answers.files))
    threads = dict(sorted((int(found[1]), answers.files[found[0]]) for found in matches))
    # A sosreport keeps only the files of the process as a whole.
    whole = answers.files.get(f"/proc/{pid}/{file}")
    return threads or ({int(pid): whole} if whole else {})


def status_fields(text: str) -> dict[str, str]:
    return dict(re.findall(r"^(\w+):[ \t]*(.*)$", text, re.MULTILINE))


def _from_status(pid: int, fields: dict[str, str]) -> Process:
    """When the process started and where it last ran are unknown."""
    threads = fields.get("Threads", "")
    return Process(pid, printable(fields["Name"]), "", int(threads) if threads.isdecimal() else 1, ())


class ProcessAffinity(ProcessTunable):
    def requests(self, host: Host, subject: str) -> list[Read]:
        folders = f"/proc/{subject}/task/*", f"/proc/{subject}"
        return [Read(f"{folder}/{file}") for folder in folders for file in ("stat", "status")]

    def process(self, pid: str, answers: Answers) -> Process | None:
        stats = _by_thread(answers, pid, "stat")
        if int(pid) not in stats:
            fields_of = status_fields(answers.files.get(f"/proc/{pid}/status", ""))
            return _from_status(int(pid), fields_of) if not stats and "Name" in fields_of else None
        # The name stands in brackets and may hold anything, so fields are counted from its end.
        fields = {thread: stat.rpartition(")")[2].split() for thread, stat in stats.items()}
        name = printable(stats[int(pid)].rpartition(")")[0].partition("(")[2])
        last_cpus = sorted({int(field[36]) for field in fields.values()})
        return Process(int(pid), name, fields[int(pid)][19], len(stats), tuple(last_cpus))

    def settings(self, host: Host, subject: str, answers: Answers) -> Iterator[Setting]:
        if not (process := self.process(subject, answers)):
            return
        statuses = _by_thread(answers, subject, "status").items()
        found = ((tid, _ALLOWED.search(text)) for tid, text in statuses)
        allowed = {tid: format_list(parse_list(match[1])) for tid, match in found if match}
        legal: Legal = Cpus() if "taskset" in host.tools else Fixed("taskset is not installed")
        where = counted(process.threads, "thread")
        where += f", last ran on CPU {format_list(process.running_on)}" if process.running_on else ""
        about = f"{process.name}: {where}. {_ABOUT}"
        yield Setting(process.cpus_key, allowed.pop(process.pid, None), legal, about, self.kind, subject)
        for tid, cpus in allowed.items():
            about = f"One thread of {process.name}. {process.cpus_key} binds them all."
            yield Setting(f"process/{subject}/thread-{tid}", cpus, legal, about, self.kind, subject)

    def steps(self, host: Host, subject: str, changes: Sequence[Change], wanted: Values) -> Iterator[Step]:
        process = host.process(subject)
        name, key = process.name, process.cpus_key
        whole = [change for change in changes if change.key == key]
        threads = [change for change in changes if change.key != key]
        if whole:
            command = Run(("taskset", "-a", "-p", "-c", wanted[key], subject))
            yield Step(command, tuple(whole), f"{name}, {was(whole)}", disturbs=(f"process/{subject}/*",))
            apart = [k for k in thread_keys(host, subject) if wanted.get(k, wanted[key]) != wanted[key]]
            threads = [Change(k, host.value(k), wanted[k]) for k in apart]
        for change in threads:
            command = Run(("taskset", "-p", "-c", wanted[change.key], change.key.rpartition("-")[2]))
            yield Step(command, (change,), f"a thread of {name}, {was([change])}")
