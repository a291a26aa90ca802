"""How a port's queues are polled: in threads of their own or not, and how long their interrupts stay off."""

from collections.abc import Iterator, Sequence

from nictune.backends.linux.nics import NET
from nictune.backends.linux.poller import FileTunable
from nictune.backends.transports.requests import Answers, Read
from nictune.backends.tunables.base import Pace, was
from nictune.core.change.command import Write
from nictune.core.change.plan import Step
from nictune.core.host.host import Host, NicKind
from nictune.core.host.settings import ON_OFF, Change, Integers, Legal, Setting, Values

from . import threads

_LONGEST_WAIT = 100_000_000  # ns: a longer one could stall our own connection
_THREADED_ABOUT = (
    "Polls each queue in a kernel thread, which shares its CPU fairly and can run apart from the interrupt. "
    "It costs a wake-up for each burst."
)
_DEFER_ABOUT = (
    "Empty polls before a queue's interrupt is switched on again. It saves interrupts under load, and does "
    "nothing while flush-timeout is 0."
)
_TIMEOUT_ABOUT = (
    "Nanoseconds until a queue is polled again, and for which GRO may hold a packet. Longer makes larger "
    "batches, but adds that much latency."
)


class NapiFile(FileTunable):
    """It is one file in a port's folder."""

    def __init__(self, name: str, file: str, legal: Legal, about: str) -> None:
        self.kind, self.file, self._legal, self._about = name, file, legal, about

    def key(self, nic: str) -> str:
        return f"{nic}/napi/{self.kind}"

    def written(self, value: str) -> str:
        return value

    def subjects(self, host: Host) -> list[str]:
        return [nic.name for nic in host.nics if nic.kind is NicKind.PORT]

    def files(self, host: Host, subject: str) -> dict[str, tuple[str, ...]]:
        return {self.key(subject): (f"{NET}/{subject}/{self.file}",)}

    def values(self, paths: tuple[str, ...], answers: Answers) -> tuple[str | None, None]:
        return answers.files.get(paths[0]), None

    def requests(self, host: Host, subject: str) -> list[Read]:
        return [Read(f"{NET}/{subject}/{self.file}")]

    def settings(self, host: Host, subject: str, answers: Answers) -> Iterator[Setting]:
        for key, paths in self.files(host, subject).items():
            if value := self.values(paths, answers)[0]:
                yield Setting(key, value, self._legal, self._about, self.kind, subject)

    def steps(self, host: Host, subject: str, changes: Sequence[Change], wanted: Values) -> Iterator[Step]:
        yield self._step(subject, changes[0])

    def _step(self, nic: str, change: Change, disturbs: tuple[str, ...] = ()) -> Step:
        command = Write.for_nic(NET, nic, self.file, self.written(change.new or ""))
        return Step(command, (change,), was([change]), disturbs=disturbs, nic=nic)


class Threaded(NapiFile):
    pace = Pace.SELDOM  # were another to switch it on unseen, a flood would read as no load

    def written(self, value: str) -> str:
        return str(int(value == "on"))

    def values(self, paths: tuple[str, ...], answers: Answers) -> tuple[str | None, None]:
        return {"0": "off", "1": "on"}.get(answers.files.get(paths[0], "")), None

    def steps(self, host: Host, subject: str, changes: Sequence[Change], wanted: Values) -> Iterator[Step]:
        (change,) = changes
        if (change.old, change.new) == ("on", "off"):
            yield from threads.releases(host, host.nic(subject), wanted)
        yield self._step(subject, change, (threads.all_of(subject),))


THREADED = Threaded("threaded", threads.SWITCH_FILE, ON_OFF, _THREADED_ABOUT)
DEFER = NapiFile("defer", "napi_defer_hard_irqs", Integers(0, 2**31 - 1), _DEFER_ABOUT)
FLUSH_TIMEOUT = NapiFile("flush-timeout", "gro_flush_timeout", Integers(0, _LONGEST_WAIT), _TIMEOUT_ABOUT)
