"""One kind of setting: how to read it, and the commands that change it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

from ....core.host import Host, Nic
from ....core.plan import Step
from ....core.settings import Change, Risk, Setting, Values
from ...transports.requests import Answers, Request
from ..drivers import driver_named


class Tunable(ABC):
    """Its settings come in groups, one for each subject: a NIC, a process or a name."""

    kind: str
    blank: str | None = None  # the value that a reset leaves, which need not be written again after one

    @abstractmethod
    def subjects(self, host: Host) -> Iterable[str]:
        """In the order in which they must be changed."""

    @abstractmethod
    def requests(self, host: Host, subject: str) -> Iterable[Request]: ...

    @abstractmethod
    def settings(self, host: Host, subject: str, answers: Answers) -> Iterable[Setting]: ...

    @abstractmethod
    def steps(
        self, host: Host, subject: str, changes: Sequence[Change], wanted: Values
    ) -> Iterable[Step]: ...

    def absorb(self, host: Host, subject: str, answers: Answers) -> Host:
        """Take from the answers whatever is not a setting."""
        return host

    def foresee(self, host: Host, nic: Nic) -> Iterable[Setting]:
        """The settings, of unknown value, that a NIC will have after its queues have changed."""
        return ()

    def script_line(self, host: Host, step: Step, nic_word: str) -> str | None:
        """The step as a line of a script, if it is not simply its command."""
        return None


def last_part(key: str) -> str:
    return key.rpartition("/")[2]


def was(changes: Sequence[Change]) -> str:
    """The old values, for a step's remark."""
    if len(changes) == 1:
        return f"was {changes[0].old}" if changes[0].old is not None else "new"
    return "was " + ", ".join(f"{last_part(change.key)} {change.old}" for change in changes)


def reset_risk(nic: Nic, kind: str) -> tuple[Risk, ...]:
    return () if kind in driver_named(nic.driver).live else (Risk.RESETS_LINK,)


def lost_on_reopen(nic: Nic, risks: Sequence[Risk]) -> tuple[str, ...]:
    """Patterns of the keys that this driver resets when it restarts the device."""
    if Risk.RESETS_LINK in risks and not driver_named(nic.driver).keeps_pins:
        return f"{nic.name}/*/cpus", f"{nic.name}/*/xps"
    return ()


def risks_of(host: Host, changes: Sequence[Change]) -> tuple[Risk, ...]:
    return tuple(dict.fromkeys(risk for change in changes for risk in host.settings[change.key].risks))
