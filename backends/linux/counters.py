"""Each port's ring losses, and the ports that count each other's packets."""

from collections.abc import Mapping

from msgspec.structs import replace

from nictune.core.counters.frame import Frame, with_unlisted
from nictune.core.counters.keys import RING
from nictune.core.host.host import Host, NicKind

from .drivers import Count, driver_named


def ring_losses(host: Host, counters: Mapping[str, Mapping[str, Count]]) -> dict[str, Count]:
    """`counters` are the drivers' own, by NIC. A port whose driver does not say is left out."""
    nics = (nic for nic in host.nics if nic.name in counters)
    sums = {nic.name: driver_named(nic.driver).ring_full(counters[nic.name]) for nic in nics}
    return {name: sum(counts.values()) for name, counts in sums.items() if counts}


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
            rates = replace(nics[nic.name], counted_by=uppers.get(nic.name, ""))
            if driver.counting.unlisted:
                rates = with_unlisted(rates, driver.unlisted_drops(counters) if counters else None)
            nics[nic.name] = rates
    ring = ring_losses(host, frame.counters)
    events = {**frame.events, RING: ring} if ring else frame.events
    return replace(frame, nics=nics, events=events, ring_losses_counted=True)
