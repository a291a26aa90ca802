"""What a platform makes of a recording that an earlier version saved."""

from msgspec.structs import replace

from nictune.core.measure.snapshot import Snapshot

from .linux.losses import recounted


def with_ring_losses(snapshot: Snapshot) -> Snapshot:
    if snapshot.host.platform != "linux":
        return snapshot
    return replace(snapshot, frames=tuple(recounted(snapshot.host, frame) for frame in snapshot.frames))
