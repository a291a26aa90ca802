"""Where an application runs."""

import shlex
from collections.abc import Iterator, Sequence

from nictune.backends.aix.errors import quote_reply
from nictune.backends.transports.requests import Answers
from nictune.backends.tunables.base import ProcessTunable, was
from nictune.core.change.command import Run
from nictune.core.change.plan import Step
from nictune.core.display.text import counted, printable
from nictune.core.host.cpulist import ANY, format_list
from nictune.core.host.host import Host, Process
from nictune.core.host.settings import Change, CpuBinding, Fixed, Legal, Setting, Values

_ABOUT = "All its threads, and the children that it starts later, then share that one CPU."


def _identity_query(pid: str) -> Run:
    return Run(("ps", "-p", pid, "-o", "ruser=", "-o", "comm="))


def _threads_query(pid: str) -> Run:
    return Run(("ps", "-m", "-p", pid, "-o", "THREAD"))


def parse_threads(text: str) -> list[int | None]:
    """An unbound thread gives None. A thread's line ends with BND and a dash for the command."""
    header, *lines = map(str.split, text.strip().splitlines() or [""])
    if header[-2:] != ["BND", "COMMAND"]:
        return []
    threads = (words[-2] for words in lines if words[:3] == ["-"] * 3)
    return [int(bound) if bound.isdecimal() else None for bound in threads]


class Processes(ProcessTunable):
    def requests(self, host: Host, subject: str) -> list[Run]:
        return [_identity_query(subject), _threads_query(subject)]

    def process(self, pid: str, answers: Answers) -> Process | None:
        owner, _, name = printable(answers.output(_identity_query(pid))).strip().partition(" ")
        if not name:
            return None
        threads = parse_threads(answers.output(_threads_query(pid)))
        bound = sorted({cpu for cpu in threads if cpu is not None})
        # ps gives no start time that stays the same, so a process is told from a later one by owner and name.
        return Process(int(pid), name.strip(), f"{owner} {name.strip()}", len(threads), tuple(bound))

    def settings(self, host: Host, subject: str, answers: Answers) -> Iterator[Setting]:
        if not (process := self.process(subject, answers)):
            return
        places = set(parse_threads(answers.output(_threads_query(subject))))
        value: str | None = format_list(process.running_on) if process.running_on else ANY
        legal: Legal = CpuBinding(interrupt=False)
        if not places:
            value, legal = None, Fixed(quote_reply(answers, _threads_query(subject)))
        elif len(places) > 1:
            legal = Fixed("it binds its threads itself, which no undo could restore")
        about = f"{process.name}: {counted(process.threads, 'thread')}. {_ABOUT}"
        yield Setting(process.cpus_key, value, legal, about, self.kind, subject)

    def steps(self, host: Host, subject: str, changes: Sequence[Change], wanted: Values) -> Iterator[Step]:
        cpu = wanted[changes[0].key]
        argv = ("bindprocessor", "-u", subject) if cpu == ANY else ("bindprocessor", subject, cpu)
        yield Step(Run(argv), tuple(changes), f"{host.process(subject).name}, {was(changes)}")

    def script_line(self, host: Host, step: Step, nic_word: str) -> str:
        (change,) = step.changes
        process = host.process(host.settings[change.key].subject)
        return shlex.join(["bind_all", process.name, change.new or ANY])
