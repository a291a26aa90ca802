"""The comparison of two snapshots, in which a NIC has one name even if it was renamed between them."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from nictune.core.counters.frame import Frame, mean_frame
from nictune.core.counters.keys import Rates
from nictune.core.display.text import listed
from nictune.core.errors import InputError
from nictune.core.host.host import Host, Nic, NicKind, changes_between
from nictune.core.host.settings import Change

from .figures import Figures, Measure, all_measures, shown_measures
from .load_spec import LoadSpec
from .losses import LOST, evened, total_cautions
from .snapshot import Snapshot
from .trend import Trend, trends

Item = TypeVar("Item")
Names = Mapping[str, str]  # new ones, by the old
Labels = tuple[str, str]  # before and after; the two differ

NO_PROOF = "One pair of recordings shows differences, not proof: a trial gives a verdict."
_UNLIKE_LENGTHS = 2.5  # times
# The work done, its latency, its loss and its cost. Of each, the first figure that both sides have counts.
_HEADLINE = (("throughput", "pps"), ("p99", "round-trip"), (LOST, "drops", "loss"), ("cpu-per-packet",))


class Difference(Struct, frozen=True):
    key: str
    name: str
    unit: str
    before: float | None
    after: float | None
    trend: Trend | None = None

    @property
    def percent(self) -> float | None:
        if self.before is None or self.after is None:
            return None
        if not self.before:
            return None if self.after else 0.0
        return 100 * (self.after - self.before) / self.before

    @property
    def change(self) -> str:
        """A share changes by points; everything else by percent."""
        if self.unit == "%" and self.before is not None and self.after is not None:
            return f"{self.after - self.before:+z.0f} pts"
        if self.percent is None:
            return "from 0" if self.before == 0 and self.after else "n/a"
        return f"{self.percent:+.1f}%"


class Comparison(Struct, frozen=True):
    """It gives no verdict: two single recordings cannot tell an effect from noise."""

    before: Snapshot
    after: Snapshot
    mean_before: Frame
    mean_after: Frame
    nics: tuple[str, ...]  # the ports whose traffic is summed
    runs: tuple[Figures, Figures]  # before and after
    settings: tuple[Change, ...]
    labels: Labels
    mismatches: tuple[str, ...]  # these make the figures hard to set side by side
    cautions: tuple[str, ...]

    @property
    def caveats(self) -> tuple[str, ...]:
        return (*self.mismatches, *self.cautions, NO_PROOF)

    @property
    def figures(self) -> tuple[Difference, ...]:
        return self._differences(all_measures)

    @property
    def shown(self) -> tuple[Difference, ...]:
        """A figure needs a value other than zero on one side."""
        return tuple(each for each in self._known if each.before or each.after)

    @property
    def zeros(self) -> tuple[str, ...]:
        return tuple(each.name for each in self._known if each.before == each.after == 0)

    @property
    def _known(self) -> tuple[Difference, ...]:
        return self._differences(lambda load: shown_measures(load, self.runs))

    @property
    def headline(self) -> tuple[Difference, ...]:
        """The work done comes first. What got worse is next, so that a narrow screen does not hide it."""
        both = {each.key: each for each in self.shown if None not in (each.before, each.after)}
        found = [both[key] for keys in _HEADLINE for key in [key for key in keys if key in both][:1]]
        ranks = {Trend.WORSE: 0, Trend.BETTER: 1, None: 2}
        return (*found[:1], *sorted(found[1:], key=lambda each: ranks[each.trend]))

    @property
    def is_clean_gain(self) -> bool:
        """The host handles more packets, loses none, and is worse in nothing."""
        found, after = trends(*self.runs, self.after.load_spec) if self.is_fair else {}, self.runs[1]
        loses = after.get("drops") != 0 or any(after.get(key) for key in (LOST, "loss"))
        return found.get("pps") is Trend.BETTER and Trend.WORSE not in found.values() and not loses

    @property
    def is_fair(self) -> bool:
        """Otherwise no figure is called better or worse."""
        return not (self.before.invalid or self.after.invalid) and _under_one_load(self.before, self.after)

    def _differences(
        self, measures: Callable[[LoadSpec | None], dict[str, Measure]]
    ) -> tuple[Difference, ...]:
        """Under different loads, one key can stand for different things."""
        old, new = (
            {(key, each.name, each.unit): run.get(key) for key, each in measures(side.load_spec).items()}
            for side, run in zip((self.before, self.after), self.runs, strict=True)
        )
        judged = trends(*self.runs, self.after.load_spec) if self.is_fair else {}
        return tuple(Difference(*row, old.get(row), new.get(row), judged.get(row[0])) for row in old | new)


def compare(before: Snapshot, after: Snapshot, nic: str | None = None) -> Comparison:
    """Without `nic`, the ports that both recordings have are summed.

    A NIC is known by its bus address, and goes by the name that it has in `after`.
    """
    labels = _labels(before, after)
    for label, snapshot in zip(labels, (before, after), strict=True):
        if snapshot.seconds <= 0:
            raise InputError(f"The '{label}' snapshot holds no frames.", "Record it again, for longer.")
    now = _by_bus(after.host)
    moved = {name: now[bus] for bus, name in _by_bus(before.host).items() if now.get(bus, name) != name}
    if moved:
        before = _renamed(before, moved)
    if nic and not after.host.find_nic(nic):
        nic = moved.get(nic, nic)
    means = mean_frame(before.frames), mean_frame(after.frames)
    if nic:
        nics = tuple(port.name for port in after.host.ports(nic))
    else:
        shared = [n for n in after.host.own_nics or after.host.nics if before.host.find_nic(n.name)]
        nics = tuple(port.name for port in [p for p in shared if p.kind is NicKind.PORT] or shared)
    old, new = evened([before.figures_over(means[0], nics), after.figures_over(means[1], nics)])
    changes = changes_between(before.host, after.host)
    mismatches = tuple(_mismatches(before, after, labels))
    cautions = (
        *_nic_caveats(before.host, after.host, moved, nics, labels),
        *total_cautions([old, new]),
        *_cautions(before, after, labels),
    )
    return Comparison(before, after, *means, nics, (old, new), changes, labels, mismatches, cautions)


def _by_bus(host: Host) -> dict[str, str]:
    """Some cards have two ports at one address, which then tells neither."""
    counts = Counter(nic.bus for nic in host.nics)
    return {nic.bus: nic.name for nic in host.nics if nic.bus and counts[nic.bus] == 1}


def _renamed(snapshot: Snapshot, moved: dict[str, str]) -> Snapshot:
    """A NIC whose name has gone to another card must not pass for that card."""
    host, taken = snapshot.host, set(moved.values()) - moved.keys()
    names = {nic.name: f"{nic.name}@{nic.bus or 'before'}" for nic in host.nics if nic.name in taken} | moved
    settings = {key: replace(setting, key=key) for key, setting in _table(host.settings, names).items()}
    nics = tuple(_renamed_nic(nic, names) for nic in host.nics)
    host = replace(host, nics=nics, settings=settings, via=_keys(host.via, names))
    frames = snapshot.series.changed_by(lambda frame: renamed_frame(frame, names))
    return replace(snapshot, host=host, frames=frames, measured=_keys(snapshot.measured, names))


def _renamed_nic(nic: Nic, names: Names) -> Nic:
    name = _key(nic.name, names)
    queues = tuple(replace(queue, nic=name) for queue in nic.queues)
    return replace(nic, name=name, queues=queues, members=_keys(nic.members, names))


def renamed_frame(frame: Frame, names: Names) -> Frame:
    def by_subject(table: Rates) -> Rates:
        return {key: {names.get(s, s): rate for s, rate in rates.items()} for key, rates in table.items()}

    nics = {name: replace(rate, counted_by=_key(rate.counted_by, names)) for name, rate in frame.nics.items()}
    return replace(
        frame,
        interrupts=_table(frame.interrupts, names),
        packets=_table(frame.packets, names),
        nics=_table(nics, names),
        counters=_table(frame.counters, names),
        events=by_subject(frame.events),
        levels=by_subject(frame.levels),
        estimated=_keys(frame.estimated, names),
        owners=tuple(replace(owner, nic=names.get(owner.nic, owner.nic)) for owner in frame.owners),
    )


def _key(key: str, names: Names) -> str:
    first, slash, rest = key.partition("/")
    return names.get(first, first) + slash + rest


def _keys(keys: tuple[str, ...], names: Names) -> tuple[str, ...]:
    return tuple(_key(key, names) for key in keys)


def _table(table: Mapping[str, Item], names: Names) -> dict[str, Item]:
    return {_key(key, names): item for key, item in table.items()}


def _nic_caveats(
    before: Host, after: Host, moved: dict[str, str], nics: tuple[str, ...], labels: Labels
) -> Iterator[str]:
    first, second = labels
    for old, new in moved.items():
        yield f"{new} is named {old} in '{first}': both are at {after.nic(new).bus}."
    was, now = ([nic.name for nic in host.nics if nic.kind is NicKind.PORT] for host in (before, after))
    groups = {
        f"Left out, as only '{first}' has it": [name for name in was if name not in now],
        f"Left out, as only '{second}' has it": [name for name in now if name not in (*was, *nics)],
        f"Not in '{first}'": [name for name in nics if not before.find_nic(name)],
        "Left out, as another interface was chosen": [n for n in now if n in was and n not in nics],
    }
    yield from (f"{why}: {listed(names, len(names))}." for why, names in groups.items() if names)


def _labels(before: Snapshot, after: Snapshot) -> Labels:
    first, second = before.label or "before", after.label or "after"
    return (first, second) if first != second else (f"{first} 1", f"{second} 2")


def _under_one_load(before: Snapshot, after: Snapshot) -> bool:
    """A load's length is only that of its recording."""
    old, new = (spec and replace(spec, seconds=0) for spec in (before.load_spec, after.load_spec))
    return old == new


def _mismatches(before: Snapshot, after: Snapshot, labels: Labels) -> Iterator[str]:
    if before.host.name != after.host.name:
        yield f"Different hosts: {before.host.name} and {after.host.name}."
    if not _under_one_load(before, after):
        yield "The two were recorded under different loads."
    if max(before.seconds, after.seconds) > _UNLIKE_LENGTHS * min(before.seconds, after.seconds):
        yield f"'{labels[0]}' covers {before.seconds:.0f} s, but '{labels[1]}' {after.seconds:.0f} s."
    for label, snapshot in zip(labels, (before, after), strict=True):
        yield from (f"'{label}' is invalid. {reason}" for reason in snapshot.invalid)


def _cautions(before: Snapshot, after: Snapshot, labels: Labels) -> Iterator[str]:
    if before.host.simulated or after.host.simulated:
        yield "Simulated host: the figures come from a model."
    shared = [caution for caution in before.cautions if caution in after.cautions]
    yield from (f"In both: {caution}" for caution in shared)
    for label, snapshot in zip(labels, (before, after), strict=True):
        if snapshot.changed_meanwhile and not snapshot.invalid:
            yield f"Settings changed while '{label}' was being recorded."
        yield from (f"In '{label}': {caution}" for caution in snapshot.cautions if caution not in shared)
