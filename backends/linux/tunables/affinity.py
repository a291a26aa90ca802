"""Which CPUs take each queue's interrupts."""

import shlex
from collections.abc import Iterator, Sequence
from functools import lru_cache

from nictune.backends.linux.finders import finder
from nictune.backends.linux.poller import FileTunable
from nictune.backends.transports.requests import Answers, Read
from nictune.backends.tunables.base import Pace, queue_of_key, was
from nictune.core.change.command import Lookup, Write
from nictune.core.change.plan import Step
from nictune.core.host.cpulist import format_list, format_mask, parse_list
from nictune.core.host.host import Host, Nic, Queue
from nictune.core.host.settings import Change, Cpus, Fixed, Legal, Setting, Values
from nictune.core.search.factors import Kind

from .threads import why_it_stays

_FILES = ("smp_affinity_list", "effective_affinity_list")
_ABOUT = (
    "The CPU that takes this queue's interrupts, and with them its packet processing. One core per queue "
    "on the NIC's node is fastest; a list of several still delivers to only one of them."
)


@lru_cache(maxsize=4096)
def _canonical(text: str | None) -> str | None:
    return format_list(parse_list(text)) if text else None


def irq_word(queue: Queue) -> str:
    """In a preview, a lookup stands for an IRQ whose number is not known yet."""
    return str(queue.irq) if queue.irq is not None else f"$(irq_of {shlex.quote(queue.nic)} {queue.name})"


def doubtful_pins(before: Host, now: Host, written: Sequence[Change]) -> list[str]:
    """These pins differ from the reading before, and not by our own doing, so they need a second reading.

    At the instant at which its IRQ moves, the kernel shows a pin's old CPUs, or none. If that were believed,
    the journal would take the pin for unchanged, and no undo would restore it.
    """
    asked = {change.key: change.new for change in written}
    known = (queue.cpus_key for queue in now.queues if queue.cpus_key in before.settings)
    return [key for key in known if now.value(key) != asked.get(key, before.value(key))]


class Affinity(FileTunable):
    kind = "affinity"
    searched_as, pace = Kind.PLACEMENT, Pace.ON_THE_MAP

    def subjects(self, host: Host) -> list[str]:
        return [nic.name for nic in host.nics if nic.queues]

    def files(self, host: Host, subject: str) -> dict[str, tuple[str, ...]]:
        queues = host.nic(subject).queues
        return {queue.cpus_key: tuple(f"/proc/irq/{queue.irq}/{file}" for file in _FILES) for queue in queues}

    def values(self, paths: tuple[str, ...], answers: Answers) -> tuple[str | None, str | None]:
        asked, effective = paths
        return _canonical(answers.files.get(asked)), _canonical(answers.files.get(effective))

    def requests(self, host: Host, subject: str) -> list[Read]:
        return [Read(path) for paths in self.files(host, subject).values() for path in paths]

    def settings(self, host: Host, subject: str, answers: Answers) -> Iterator[Setting]:
        locked = {queue.cpus_key for queue in host.nic(subject).queues if queue.managed}
        for key, paths in self.files(host, subject).items():
            asked, effective = self.values(paths, answers)
            legal: Legal = Fixed("kernel-managed") if key in locked else Cpus()
            yield Setting(key, asked, legal, _ABOUT, self.kind, subject, effective=effective)

    def foresee(self, host: Host, nic: Nic) -> Iterator[Setting]:
        return (Setting(queue.cpus_key, None, Cpus(), _ABOUT, self.kind, nic.name) for queue in nic.queues)

    def steps(self, host: Host, subject: str, changes: Sequence[Change], wanted: Values) -> Iterator[Step]:
        for change in changes:
            queue, cpus = queue_of_key(host, change.key), wanted[change.key]
            mask = format_mask(parse_list(cpus))  # one of several words would bury the rest of the line
            remark = f"{subject} {queue.name}, {was([change])}" + ("" if "," in mask else f"; mask {mask}")
            remark += why_it_stays(host, queue, wanted)
            path = f"/proc/irq/{irq_word(queue)}/smp_affinity_list"
            command = Lookup(f"echo {cpus} > {path}") if queue.irq is None else Write(path, cpus)
            yield Step(command, (change,), remark, nic=subject)

    def script_line(self, host: Host, step: Step, nic_word: str) -> str:
        (change,) = step.changes
        vectors = finder(host, queue_of_key(host, change.key))
        return f"pin {shlex.quote(change.new or '')} {nic_word} {vectors}"
