"""The record of one apply, and the values that undoing it must restore.

The opposite command is not an undo: a change of channels also resets pins, and one offload drags others
along. So the values are saved first, and whatever differs afterwards is restored.
"""

from collections.abc import Collection, Sequence
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from nictune.core.display.text import listed
from nictune.core.host.host import Host, follow_renames
from nictune.core.host.keys import TRACE, is_boot_key, key_matches, running_key
from nictune.core.host.settings import Values

from .plan import StepResult


class Action(StrEnum):
    APPLY = "apply"
    UNDO = "undo"
    ROLLBACK = "rollback"


class Remnant(StrEnum):
    """A part of an entry can outlast its undo for these reasons."""

    NOT_RESTORED = "not restored"
    LEFT_ALONE = "left alone"


class Entry(Struct, frozen=True):
    """An entry records one apply, undo or rollback, as far as it got."""

    id: str
    action: Action
    time: str  # ISO 8601
    user: str
    boot_id: str
    identities: dict[str, str]
    before: Values  # everything that the plan could disturb
    wanted: Values
    results: tuple[StepResult, ...] = ()
    reach: tuple[str, ...] = ()  # patterns of the keys that the steps begun so far may have changed
    after: Values | None = None  # None while it runs, and for ever if it was cut short
    undone: bool = False
    guard: str = ""  # the name of the timer that was armed on the host
    undoes: tuple[str, ...] = ()  # the ids of the entries that an undo or a rollback is for
    unsettled: tuple[str, ...] = ()  # the reach of undos of this entry that did not finish
    origin: str = ""  # the account and the machine that ran nictune
    experiment: str = ""  # trial, sweep, search or trace, if the change was made only to be measured
    remnant: Remnant | None = None  # `after` then differs from `before` only in what is left
    undos: int = 0  # that left a remnant: of two accounts of an entry, the one with more is the newer

    @property
    def cut_short(self) -> bool:
        return self.after is None

    @property
    def standing(self) -> bool:
        """It may have left something on the host to undo."""
        if self.action is not Action.APPLY or self.undone:
            return False
        if self.after is None:
            return bool(self.reach)
        return any(self.after.get(key) != value for key, value in self.before.items())

    @property
    def unfinished(self) -> bool:
        """Nobody meant it to stay as it is."""
        return self.cut_short or bool(self.experiment) or self.remnant is Remnant.NOT_RESTORED

    @property
    def is_trace(self) -> bool:
        """It only watched the host, so it must stand in the way of no other change or undo."""
        return TRACE in self.wanted

    def describe(self) -> str:
        by = f" by {self.origin}" if self.origin else ""
        return f"the {self.experiment or self.action} of {self.time[:19].replace('T', ' ')}{by}"

    def left_behind(self) -> str:
        values = listed([f"{key}={value}" for key, value in self.changed.items()], 3)
        fate = "could not be taken back" if self.remnant else "was cut short"
        return f"A change may still be in force from {self.describe()}, which {fate}: {values}."

    @property
    def changed(self) -> Values:
        return {k: v for k, v in (self.after or self.wanted).items() if self.before.get(k, v) != v}

    def is_in_force(self, host: Host) -> bool:
        """The host still reads a value that it set. A running irqbalance may pick any CPU."""
        balanced = host.balanced_pins
        left = follow_renames(self.changed, self.identities, host)
        return any(host.value(key) == value for key, value in left.items() if key not in balanced)

    def left(self, key: str) -> str | None:
        """None means that the value it left behind is unknown."""
        unsure = (*self.reach, *self.unsettled) if self.after is None else self.unsettled
        if any(key_matches(pattern, key) for pattern in unsure):
            return None
        return (self.before if self.after is None else self.after).get(key)

    def remains(self, host: Host, missed: Collection[str], spared: Collection[str]) -> "Entry | None":
        """An undo leaves the keys that it `missed`, and those that it `spared` as another's."""
        left: Values = {}
        names = follow_renames({key: key for key in self.before}, self.identities, host)
        for name, key in names.items():
            now = host.value(name) or "unknown"
            if name in missed and now != self.before[key]:
                left[key] = now
            elif name in spared and (ours := self.left(key) or self.wanted.get(key, now)) != self.before[key]:
                left[key] = ours
        if not left:
            return None
        stuck = any(name in missed and key in left for name, key in names.items())
        return replace(
            self,
            after=self.before | left,
            unsettled=(),
            remnant=Remnant.NOT_RESTORED if stuck else Remnant.LEFT_ALONE,
            undos=self.undos + 1,
            experiment=self.experiment if stuck else "",  # another's value has taken the place of its own
        )

    def after_reboot(self) -> "Entry | None":
        """A reboot leaves only the next-boot values that it changed, which are now running too."""
        changed = [k for k, old in self.before.items() if is_boot_key(k) and self.left(k) != old]

        def lasting(values: Values) -> Values:
            kept = {key: values[key] for key in changed if key in values}
            return {running_key(key): value for key, value in kept.items()} | kept

        if not changed:
            return None
        return replace(
            self,
            before=lasting(self.before),
            wanted=lasting(self.wanted),
            after=None if self.after is None else lasting(self.after),
            reach=(*self.reach, *map(running_key, self.reach)),
            guard="",
        )


class Conflict(Struct, frozen=True):
    """Someone else has changed the value since we set it."""

    key: str
    ours: str
    now: str

    def describe(self) -> str:
        return f"{self.key} was changed from {self.ours} to {self.now} by something else"


class Restoration(Struct, frozen=True):
    values: Values
    conflicts: tuple[Conflict, ...]


def restoration(entries: Sequence[Entry], host: Host, force: bool = False) -> Restoration:
    """`entries` come newest first. Another's change is kept unless `force` is set."""
    current = host.values()
    target: Values = {}
    conflicts: dict[str, Conflict] = {}
    for entry in entries:
        before = follow_renames(_still_there(entry, host), entry.identities, host)
        known = {key: value for key in entry.before if (value := entry.left(key)) is not None}
        left = follow_renames(known, entry.identities, host)
        for key, old in before.items():
            now, ours = target.get(key, current.get(key)), left.get(key)
            if now is None or ours is None or now in (ours, old):
                target[key] = old
            elif ours == old:
                target[key] = now  # never ours to undo, but our undo must not reset it either
            else:
                conflicts.setdefault(key, Conflict(key, ours, now))
                target[key] = old if force else now
    return Restoration(target, tuple(conflicts.values()))


def _still_there(entry: Entry, host: Host) -> Values:
    """An ended process's values are left out: its pid may be another's by now."""
    now = host.identities()
    ended = tuple(f"{n}/" for n, proof in entry.identities.items() if "/" in n and now.get(n) != proof)
    return {key: value for key, value in entry.before.items() if not key.startswith(ended)}


def expected_values(entries: Sequence[Entry], host: Host) -> Values:
    """What we asked for and the host accepted is watched for drift. `entries` come oldest first."""
    expected: Values = {}
    for entry in (entry for entry in entries if not entry.remnant):
        after = entry.after or {}
        changed = {key: value for key, value in after.items() if entry.before.get(key) != value}
        reset = follow_renames(changed, entry.identities, host)
        ours = follow_renames({k: after[k] for k in entry.wanted if k in after}, entry.identities, host)
        expected = {key: value for key, value in expected.items() if key not in reset} | ours
    return expected
