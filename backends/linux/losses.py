"""A port's loss at a full receive ring, by its driver's entry."""

from collections.abc import Mapping

from msgspec.structs import replace

from nictune.core.counters.frame import Frame, with_ring_loss
from nictune.core.counters.reading import RingLoss
from nictune.core.host.host import Host, NicKind

from .drivers import Driver, counters_named, driver_named


def ring_full(driver: Driver, counters: Mapping[str, float]) -> dict[str, float]:
    """The counts add up to the loss. In their names, `*` stands for each queue's number."""
    names = tuple(counters)
    sums = {}
    for choices in (*driver.counting.listed, *driver.counting.unlisted):
        for template in choices.split("|"):
            if found := counters_named(template, names):
                sums[template.replace("#", "*")] = sum(counters[name] for name in found)
                break
    return sums


def ring_loss(driver: Driver, counters: Mapping[str, float]) -> RingLoss:
    """A counter that this card or this version lacks counts nothing."""
    sums = ring_full(driver, counters)
    unlisted = sum(sums.get(name.replace("#", "*"), 0) for name in driver.counting.unlisted)
    return RingLoss(sum(sums.values()) if sums else None, unlisted)


def counted_by(host: Host) -> dict[str, str]:
    """A port maps to another that counts its packets too, as Azure's netvsc does for its VF."""
    ports = {nic.name: nic for nic in host.nics if nic.kind is NicKind.PORT}
    return {member: name for name, nic in ports.items() for member in nic.members if member in ports}


def recounted(host: Host, frame: Frame) -> Frame:
    """A saved frame with only the drops of /proc/net/dev gains what its drivers' counters add."""
    if frame.ring_losses_counted:
        return frame
    nics, uppers = dict(frame.nics), counted_by(host)
    for nic in host.nics:
        if nic.kind is NicKind.PORT and nic.name in nics:
            driver, counters = driver_named(nic.driver), frame.counters.get(nic.name)
            loss = ring_loss(driver, counters) if counters else None
            rates = replace(nics[nic.name], counted_by=uppers.get(nic.name, ""))
            nics[nic.name] = with_ring_loss(rates, loss, needed=bool(driver.counting.unlisted))
    return replace(frame, nics=nics, ring_losses_counted=True)
