"""The steps that carry commands, and what became of a step."""

from enum import StrEnum

from msgspec import Struct

from nictune.core.display.text import printable
from nictune.core.host.keys import key_matches
from nictune.core.host.settings import Change, Risk

from .command import Command, Lookup

GUARD_NOTE = "This can cut the connection, so a timer on the host restores the old values unless confirmed."
RELEASE_NOTE = "Only if a full CPU does not let a queue go, these free it. Each pair is some seconds apart:"


class Step(Struct, frozen=True):
    command: Command | Lookup
    changes: tuple[Change, ...]
    remark: str
    risks: tuple[Risk, ...] = ()
    disturbs: tuple[str, ...] = ()  # patterns of the other keys that it may change on the way
    nic: str | None = None
    late: bool = False  # planned again when its turn comes, as an earlier step may reset its setting

    def touches(self, key: str) -> bool:
        changed = any(change.key == key for change in self.changes)
        return changed or any(key_matches(pattern, key) for pattern in self.disturbs)

    @property
    def comment(self) -> str:
        parts = [self.remark, *self.risks]
        if isinstance(self.command, Lookup):
            parts.append(f"{self.command.what} looked up after the steps above")
        elif self.late:
            parts.append("skipped if already so")
        return printable("; ".join(parts))


class Release(Struct, frozen=True):
    """A setting is changed for some seconds, but only if one of these queues has not followed its pin."""

    queues: tuple[str, ...]
    there: Step
    back: Step
    stage: int  # those of one stage are made together, and a later stage only if they were not enough
    seconds: int  # at most

    @property
    def line(self) -> str:
        return f"{self.there.command.line}; {self.back.command.line}"


class Plan(Struct, frozen=True):
    steps: tuple[Step, ...] = ()
    notes: tuple[str, ...] = ()
    guarded: bool = False  # it can cut our own connection, so a timer on the host stands by
    releases: tuple[Release, ...] = ()

    @property
    def changes(self) -> tuple[Change, ...]:
        return tuple(change for step in self.steps for change in step.changes)

    @property
    def lines(self) -> tuple[str, ...]:
        return tuple(step.command.line for step in self.steps)

    @property
    def reach(self) -> tuple[str, ...]:
        """These patterns match every key that it may change."""
        disturbed = (pattern for step in self.steps for pattern in step.disturbs)
        return tuple(dict.fromkeys((*(change.key for change in self.changes), *disturbed)))

    @property
    def release_lines(self) -> tuple[str, ...]:
        """These are comments, since none of their commands may be needed."""
        pairs = (f"#   {each.line}" for each in self.releases)
        return (f"# {RELEASE_NOTE}", *map(printable, pairs)) if self.releases else ()

    def text(self) -> str:
        width = min(56, max(map(len, self.lines), default=0))
        steps = (f"{printable(step.command.line):<{width}}  # {step.comment}" for step in self.steps)
        return "\n".join([*(f"# {printable(note)}" for note in self.notes), *steps, *self.release_lines])


class Status(StrEnum):
    APPLIED = "applied"
    PENDING = "pending"  # accepted; it takes hold at the IRQ's next interrupt, or at the next boot
    ADJUSTED = "adjusted"  # the host chose a value nearby
    UNCHANGED = "unchanged"  # a late step that turned out not to be needed
    REFUSED = "refused"
    UNKNOWN = "unknown"  # no answer; never sent again blindly
    NOT_RUN = "not run"

    @property
    def failed(self) -> bool:
        return self in (Status.REFUSED, Status.UNKNOWN)


class StepResult(Struct, frozen=True, omit_defaults=True):
    line: str
    status: Status
    detail: str = ""
    remark: str = ""
    key: str = ""  # of the first setting that the step changes


class Balancer(StrEnum):
    """Pinning treats a running irqbalance in one of these ways."""

    AUTO = "auto"  # stop, unless bans are in force: then add to them
    STOP = "stop"
    BAN = "ban"
    LEAVE = "leave"


class When(StrEnum):
    """Only a host that keeps next-boot values offers the choice."""

    NOW = "now"
    BOOT = "boot"
    BOTH = "both"


class Policy(Struct, frozen=True):
    """A policy says what a change brings along."""

    balancer: Balancer = Balancer.AUTO
    xps_follows: bool = False
    when: When = When.NOW
