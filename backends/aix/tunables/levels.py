"""Which CPU takes each queue's interrupt level."""

import re
import shlex
from collections.abc import Iterator, Sequence

from nictune.backends.aix.errors import quote_reply
from nictune.backends.transports.requests import Answers
from nictune.backends.tunables.base import Pace, Tunable, queue_of_key
from nictune.core.change.command import Lookup, Run
from nictune.core.change.plan import Step
from nictune.core.display.text import UNKNOWN
from nictune.core.errors import InputError
from nictune.core.host.cpulist import ANY, format_list, parse_list
from nictune.core.host.host import Host, Queue
from nictune.core.host.settings import Change, CpuBinding, Fixed, Setting, Values
from nictune.core.search.factors import Kind

from .channels import parents_of

_ABOUT = (
    "The CPU that takes this queue's interrupts. The first thread of a core of its own is fastest; "
    "any releases the level to every CPU. A binding lasts until the next reboot."
)
_STUCK = Fixed("bound to CPU 0 until the next reboot")
_VIRTUAL = Fixed("bindintcpu is not known to take a virtual adapter's level")
_UNNAMED = Fixed("the driver does not name this queue's level")


def _query(queue: Queue) -> Run:
    return Run(("bindintcpu", "-q", str(queue.irq)), root=True)


def parse_binding(text: str) -> str | None:
    if re.search(r"Interrupt level \d+ is unbound", text):
        return ANY
    found = re.search(r"Interrupt level \d+ is bound to cpu\(s\):((?:[ ,]+\d{1,4})+) *$", text, re.MULTILINE)
    return format_list(map(int, re.findall(r"\d+", found[1]))) if found else None


def unread(host: Host, answers: Answers) -> Iterator[str]:
    if queue := next((q for q in host.queues if not q.managed and host.value(q.cpus_key) is None), None):
        yield f"The binding of {queue.nic} {queue.name} is unknown: {quote_reply(answers, _query(queue))}"


def refuse_unknown(host: Host, wanted: Values) -> None:
    for key in (queue.cpus_key for queue in host.queues):
        if key in wanted and host.value(key) is None:
            cause = f"{key} cannot be read, so a change could be neither confirmed nor undone."
            raise InputError(cause, host.settings[key].about)


def _cpu_words(value: str) -> list[str]:
    return [ANY] if value == ANY else [str(cpu) for cpu in sorted(parse_list(value))]


class Levels(Tunable):
    kind = "level"
    searched_as, pace = Kind.PLACEMENT, Pace.ON_THE_MAP

    def subjects(self, host: Host) -> list[str]:
        return [nic.name for nic in host.nics if nic.queues]

    def requests(self, host: Host, subject: str) -> Iterator[Run]:
        return (_query(queue) for queue in host.nic(subject).queues if not queue.managed)

    def settings(self, host: Host, subject: str, answers: Answers) -> Iterator[Setting]:
        for queue in host.nic(subject).queues:
            if queue.managed:
                shown, fixed = (None, _UNNAMED) if queue.irq is None else (ANY, _VIRTUAL)
                yield Setting(queue.cpus_key, shown, fixed, "AIX chooses the CPU.", self.kind, subject)
                continue
            reply = answers.replies.get(_query(queue))
            value = parse_binding(reply.output) if reply else None
            stuck = value not in (None, ANY) and 0 in parse_list(value or "")
            about = _ABOUT if value else quote_reply(answers, _query(queue))
            legal = _STUCK if stuck else CpuBinding(interrupt=True)
            yield Setting(queue.cpus_key, value, legal, about, self.kind, subject)

    def check(self, host: Host, setting: Setting, value: str) -> None:
        if setting.editable and value != ANY:
            host.topology.refuse_barred(parse_list(value))  # whichever way the value came

    def steps(self, host: Host, subject: str, changes: Sequence[Change], wanted: Values) -> Iterator[Step]:
        for change in changes:
            queue, value = queue_of_key(host, change.key), wanted[change.key]
            if queue.irq is None and change.old == value == ANY:
                continue  # whatever chdev does to a level, it does not bind it
            level = f"$(level_of {subject} {queue.name})" if queue.irq is None else str(queue.irq)
            argv = ("bindintcpu", "-u", level) if value == ANY else ("bindintcpu", level, *_cpu_words(value))
            command = Lookup(" ".join(argv)) if queue.irq is None else Run(argv)
            old = "unbound" if change.old == ANY else change.old or UNKNOWN
            yield Step(command, (change,), f"{subject} {queue.name}, was {old}", nic=subject)

    def script_line(self, host: Host, step: Step, nic_word: str) -> str:
        (change,) = step.changes
        return shlex.join(["bind_queue", *binding_words(host, change.key, change.new or ANY)])


def binding_words(host: Host, key: str, value: str) -> list[str]:
    """A script finds a level by its adapter and queue, or through one of the adapter's parents."""
    queue = queue_of_key(host, key)
    parents = (parent.name for parent in parents_of(host, queue.nic))
    return [" ".join(_cpu_words(value)), queue.nic, queue.name, *parents]
