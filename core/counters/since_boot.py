"""One reading of the counters as a frame, for a host that cannot be read twice."""

from collections.abc import Iterable

from nictune.core.host.keys import ring_id

from .frame import CpuLoad, Flow, Frame, NicRates, with_unlisted
from .reading import Counters


def since_boot(counters: Counters) -> Frame:
    """Every figure that would be a rate is a total, and CPU load is the mean since boot."""

    def cells(counts: Iterable[int]) -> dict[int, float]:
        return {cpu: float(count) for cpu, count in zip(counters.columns, counts, strict=False) if count}

    # Where a host counts no queue by CPU, nothing says where it has been bound since boot.
    guessed = {
        queue: dict.fromkeys(total.cpus if total.count else (), total.count / len(total.cpus))
        for queue, total in counters.totals.items()
    }
    others = cells(tuple(map(sum, zip(*counters.others.values(), strict=False))))
    return Frame(
        at=counters.at,
        seconds=1.0,
        interrupts={queue: cells(counts) for queue, counts in counters.queues.items()} | guessed,
        other_interrupts=others if counters.others and not guessed else None,
        packets={
            ring_id(nic, way, ring): count
            for nic, driver in counters.drivers.items()
            for way, rings in (("rx", driver.rx_packets), ("tx", driver.tx_packets))
            for ring, count in rings.items()
        },
        nics={name: _totals(counters, name) for name in counters.nics},
        cpus={
            cpu: CpuLoad(
                round(100 * c.busy / c.total, 1),
                round(100 * c.softirq / c.total, 1),
                round(100 * c.steal / c.total, 1) if c.steal else None,
            )
            for cpu, c in counters.cpus.items()
            if c.total
        },
        counters={nic: dict(driver.named) for nic, driver in counters.drivers.items()},
        estimated=tuple(guessed),
        events=counters.events,
        levels=counters.levels,
        owners=counters.owners,
        unread=counters.unread,
        since_boot=True,
        ring_losses_counted=True,
    )


def _totals(counters: Counters, name: str) -> NicRates:
    nic, unlisted = counters.nics[name], counters.unlisted_drops.get(name)
    rx, tx = (Flow(way.packets, way.bytes, way.drops) for way in (nic.rx, nic.tx))
    rates = NicRates(rx, tx, counters.counted_by.get(name, ""))
    # Equal totals are one count: this build of the driver lists it.
    left_out = name in counters.underreporting and unlisted != nic.rx.drops
    return with_unlisted(rates, unlisted) if left_out else rates
