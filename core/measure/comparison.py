"""The comparison of two snapshots."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from nictune.core.counters.frame import Frame, mean_frame
from nictune.core.display.text import listed
from nictune.core.errors import InputError
from nictune.core.host.host import Host, NicKind
from nictune.core.host.renaming import moved_names, renamed_frame, renamed_host, without_clashes
from nictune.core.host.settings import Change, differences

from .figures import measures
from .snapshot import Snapshot


class Difference(Struct, frozen=True):
    name: str
    unit: str
    before: float | None
    after: float | None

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
            return f"{self.after - self.before:+.0f} pts"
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
    figures: tuple[Difference, ...]
    settings: tuple[Change, ...]
    caveats: tuple[str, ...]


def compare(before: Snapshot, after: Snapshot, nic: str | None = None) -> Comparison:
    """Without `nic`, the ports that both recordings have are summed.

    A NIC is known by its bus address, and goes by the name that it has in `after`.
    """
    for side, snapshot in (("before", before), ("after", after)):
        if snapshot.seconds <= 0:
            raise InputError(f"The '{side}' snapshot holds no frames.", "Record it again, for longer.")
    moved = moved_names(before.host, after.host)
    if moved:
        before = _renamed(before, moved)
    if nic and not after.host.find_nic(nic):
        nic = moved.get(nic, nic)
    means = mean_frame(before.frames), mean_frame(after.frames)
    if nic:
        nics = tuple(port.name for port in after.host.ports(nic))
    else:
        shared = [port for port in after.host.nics if before.host.find_nic(port.name)]
        nics = tuple(port.name for port in [p for p in shared if p.kind is NicKind.PORT] or shared)
    old, new = _figures(before, means[0], nics), _figures(after, means[1], nics)
    figures = (Difference(*name, old.get(name), new.get(name)) for name in old | new)
    changes = differences(before.host.values(), after.host.values())
    caveats = (*_nic_caveats(before.host, after.host, moved, nics), *_caveats(before, after))
    return Comparison(before, after, *means, nics, tuple(figures), changes, caveats)


def _renamed(snapshot: Snapshot, moved: dict[str, str]) -> Snapshot:
    names = without_clashes(snapshot.host, moved)
    frames = tuple(renamed_frame(frame, names) for frame in snapshot.frames)
    measured = tuple(names.get(name, name) for name in snapshot.measured)
    return replace(snapshot, host=renamed_host(snapshot.host, names), frames=frames, measured=measured)


def _nic_caveats(before: Host, after: Host, moved: dict[str, str], nics: tuple[str, ...]) -> Iterator[str]:
    for old, new in moved.items():
        yield f"{new} is named {old} in 'before': both are at {after.nic(new).bus}."
    was, now = ([nic.name for nic in host.nics if nic.kind is NicKind.PORT] for host in (before, after))
    groups = {
        "Left out, as only 'before' has it": [name for name in was if name not in now],
        "Left out, as only 'after' has it": [name for name in now if name not in (*was, *nics)],
        "Not in 'before'": [name for name in nics if not before.find_nic(name)],
        "Left out, as another interface was chosen": [n for n in now if n in was and n not in nics],
    }
    yield from (f"{why}: {listed(names, len(names))}." for why, names in groups.items() if names)


def _figures(snapshot: Snapshot, mean: Frame, nics: tuple[str, ...]) -> dict[tuple[str, str], float | None]:
    found = snapshot.figures_over(mean, nics)
    known = measures(snapshot.load_spec)
    return {(measure.name, measure.unit): found.get(key) for key, measure in known.items()}


def _caveats(before: Snapshot, after: Snapshot) -> Iterator[str]:
    if before.host.simulated or after.host.simulated:
        yield "Simulated host: the figures come from a model."
    if before.host.name != after.host.name:
        yield f"Different hosts: {before.host.name} and {after.host.name}."
    if (before.load and before.load.spec) != (after.load and after.load.spec):
        yield "The two were recorded under different loads."
    for side, snapshot in (("before", before), ("after", after)):
        yield from (f"'{side}' is invalid. {reason}" for reason in snapshot.invalid)
        if snapshot.changed_meanwhile and not snapshot.invalid:
            yield f"Settings changed while '{side}' was being recorded."
        yield from (f"In '{side}': {caution}" for caution in snapshot.cautions)
    yield "One pair of recordings shows differences, not proof: a trial gives a verdict."
