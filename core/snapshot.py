"""A recording of a host, and the comparison of two."""

from collections.abc import Iterator

from msgspec import Struct

from .errors import InputError
from .frame import Frame, mean_frame
from .host import Host, NicKind
from .load import LoadResult
from .settings import Change, differences


class Snapshot(Struct, frozen=True, omit_defaults=True):
    label: str
    taken: str  # ISO 8601
    host: Host  # as it was at the end
    frames: tuple[Frame, ...]
    load: LoadResult | None = None
    changed_meanwhile: tuple[Change, ...] = ()

    @property
    def seconds(self) -> float:
        return sum(frame.seconds for frame in self.frames)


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
    """Differences only: two single recordings cannot tell an effect from noise."""

    before: Snapshot
    after: Snapshot
    mean_before: Frame
    mean_after: Frame
    nics: tuple[str, ...]  # the ports whose traffic is summed
    figures: tuple[Difference, ...]
    settings: tuple[Change, ...]
    caveats: tuple[str, ...]


def compare(before: Snapshot, after: Snapshot, nic: str | None = None) -> Comparison:
    """Compare one interface, or else the sum of the ports that both recordings have."""
    for side, snapshot in (("before", before), ("after", after)):
        if snapshot.seconds <= 0:
            raise InputError(f"The '{side}' snapshot holds no frames.", "Record it again, for longer.")
    means = mean_frame(before.frames), mean_frame(after.frames)
    if nic:
        nics = tuple(port.name for port in after.host.ports(nic))
    else:
        shared = [port for port in after.host.nics if before.host.find_nic(port.name)]
        nics = tuple(port.name for port in [p for p in shared if p.kind is NicKind.PORT] or shared)
    old, new = _figures(before, means[0], nics), _figures(after, means[1], nics)
    figures = (Difference(*name, old.get(name), new.get(name)) for name in old | new)
    changes = differences(before.host.values(), after.host.values())
    return Comparison(before, after, *means, nics, tuple(figures), changes, tuple(_caveats(before, after)))


def _figures(snapshot: Snapshot, mean: Frame, nics: tuple[str, ...]) -> dict[tuple[str, str], float | None]:
    traffic = mean.traffic(nics)
    loads = mean.cpus.values()
    backlog = [load.backlog_drops for load in loads if load.backlog_drops is not None]
    rows = [row for queue, row in mean.interrupts.items() if queue.partition("/")[0] in nics]
    figures = {
        ("rx packets", "/s"): traffic.rx.packets if traffic else None,
        ("tx packets", "/s"): traffic.tx.packets if traffic else None,
        ("NIC drops", "/s"): traffic.rx.drops + traffic.tx.drops if traffic else None,
        ("backlog drops", "/s"): sum(backlog) if backlog else None,
        ("queue interrupts", "/s"): sum(sum(row.values()) for row in rows) if rows else None,
        ("hottest CPU busy", "%"): max((load.busy for load in loads), default=None),
        ("mean CPU busy", "%"): sum(load.busy for load in loads) / len(loads) if loads else None,
        ("mean CPU softirq", "%"): sum(load.softirq for load in loads) / len(loads) if loads else None,
    }
    if load := snapshot.load:
        figures["sum of streams", load.spec.unit] = load.stream_sum
        if load.spec.transactional:
            figures["worst stream's p99", "µs"] = load.worst_p99
    return figures


def _caveats(before: Snapshot, after: Snapshot) -> Iterator[str]:
    if before.host.simulated or after.host.simulated:
        yield "Simulated host: the figures come from a model."
    if before.host.name != after.host.name:
        yield f"Different hosts: {before.host.name} and {after.host.name}."
    if (before.load and before.load.spec) != (after.load and after.load.spec):
        yield "The two were recorded under different loads."
    for side, snapshot in (("before", before), ("after", after)):
        if snapshot.changed_meanwhile:
            yield f"Settings changed while '{side}' was being recorded."
        if snapshot.load and snapshot.load.stream_sum is None:
            yield f"Not every stream of '{side}' reported (its load was {snapshot.load.state})."
    yield "One pair of recordings shows differences, not proof: repeat it before you rely on it."
