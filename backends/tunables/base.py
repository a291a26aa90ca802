"""A tunable: one kind of setting, how it is read, and the steps that change it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from enum import Enum, auto

from msgspec.structs import replace

from nictune.backends.transports.requests import Answers, Request
from nictune.core.change.plan import Step
from nictune.core.host.host import Host, Nic, Process, Queue
from nictune.core.host.settings import Change, Risk, Setting, Values
from nictune.core.search.factors import Kind, Variable

Group = tuple[str, str]  # a tunable's kind and one of its subjects: the unit in which settings are read
Reported = tuple[str, str | None, str]  # a key, its default, and its unit


class Pace(Enum):
    """A setting is read this often while a host is watched."""

    ONCE_SET = auto()  # in turn, but only after we have set it
    ON_THE_MAP = auto()  # in turn, while its NIC is shown
    EVERY_ROUND = auto()
    SELDOM = auto()


class Tunable(ABC):
    """A tunable is one kind of setting. It has a group for each subject: a NIC, a process or a name."""

    kind: str
    blank: str | None = None  # the value that a reset leaves, which need not be written again after one
    searched_as = Kind.TUNABLES
    pace = Pace.ONCE_SET
    shapes_queues = False  # it decides which queues other keys can name; its own keys are NIC/KIND/NAME
    on_request = False  # some of its settings exist only once they are looked up

    @abstractmethod
    def subjects(self, host: Host) -> Iterable[str]:
        """Subjects come in the order in which they must be changed."""

    @abstractmethod
    def requests(self, host: Host, subject: str) -> Iterable[Request]: ...

    @abstractmethod
    def settings(self, host: Host, subject: str, answers: Answers) -> Iterable[Setting]: ...

    def steps(self, host: Host, subject: str, changes: Sequence[Change], wanted: Values) -> Iterable[Step]:
        """Only a tunable whose settings are all fixed can do without this."""
        raise NotImplementedError

    def check(self, host: Host, setting: Setting, value: str) -> None:  # noqa: B027 (most take any legal value)
        """A legal value that the rest of the host rules out raises InputError."""

    def variables(self, host: Host, nic: Nic) -> Iterable[Variable]:
        """These may hold a port's queue count, delay or ring. The first of a kind that it has counts."""
        return ()

    def references(self, host: Host, subject: str, answers: Answers) -> Iterable[Request]:
        """`settings` needs these besides the first answers. They never change, so they are asked once."""
        return ()

    def reported(self, host: Host, subject: str, answers: Answers) -> Iterable[Reported]:
        """Some hosts tell the defaults and the units of their settings."""
        return ()

    def absorb(self, host: Host, subject: str, answers: Answers) -> Host:
        """The host takes from the answers whatever is not a setting."""
        return host

    def foresee(self, host: Host, nic: Nic) -> Iterable[Setting]:
        """A NIC will have these settings, of unknown value, after its queues have changed."""
        return ()

    def script_line(self, host: Host, step: Step, nic_word: str) -> str | None:
        """None means that the step's own command serves as its line in a script."""
        return None


class ProcessTunable(Tunable):
    """It says where an application runs. A process is read only once the user has named it."""

    kind = "process"
    searched_as, pace, on_request = Kind.APPLICATION, Pace.EVERY_ROUND, True

    @abstractmethod
    def process(self, pid: str, answers: Answers) -> Process | None: ...

    def subjects(self, host: Host) -> list[str]:
        return [str(process.pid) for process in host.processes]

    def absorb(self, host: Host, subject: str, answers: Answers) -> Host:
        others = [process for process in host.processes if str(process.pid) != subject]
        found = filter(None, [*others, self.process(subject, answers)])
        return replace(host, processes=tuple(sorted(found, key=lambda process: process.pid)))


def queue_of_key(host: Host, key: str) -> Queue:
    queue_id = key.rpartition("/")[0]
    return next(queue for queue in host.nic(queue_id.partition("/")[0]).queues if queue.id == queue_id)


def last_part(key: str) -> str:
    return key.rpartition("/")[2]


def was(changes: Sequence[Change]) -> str:
    if len(changes) == 1:
        return f"was {changes[0].old}" if changes[0].old is not None else "new"
    return "was " + ", ".join(f"{last_part(change.key)} {change.old}" for change in changes)


def lowers(change: Change) -> bool:
    """Any one of the value's numbers falls, or may do so as the old value is unknown."""
    old, new = (change.old or "").split(), (change.new or "").split()
    if len(old) != len(new) or not all(map(str.isdecimal, old + new)):
        return True
    return any(int(after) < int(before) for before, after in zip(old, new, strict=True))


def risks_of(host: Host, changes: Sequence[Change]) -> tuple[Risk, ...]:
    return tuple(dict.fromkeys(risk for change in changes for risk in host.settings[change.key].risks))
