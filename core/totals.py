"""One reading of the counters as a frame, for a host that cannot be read twice."""

from collections.abc import Iterable

from .counters import Counters, Traffic
from .frame import CpuLoad, Flow, Frame, NicRates


def since_boot(counters: Counters) -> Frame:
    """Every figure that would be a rate is a total, and CPU load is the mean since boot."""

    def cells(counts: Iterable[int]) -> dict[int, float]:
        return {cpu: float(count) for cpu, count in zip(counters.columns, counts, strict=False) if count}

    def flow(traffic: Traffic) -> Flow:
        return Flow(traffic.packets, traffic.bytes, traffic.drops)

    # Where a host counts no queue by CPU, nothing says where it has been bound since boot.
    guessed = {
        queue: dict.fromkeys(tally.cpus if tally.count else (), tally.count / len(tally.cpus))
        for queue, tally in counters.tallies.items()
    }
    others = cells(tuple(map(sum, zip(*counters.others.values(), strict=False))))
    return Frame(
        at=counters.at,
        seconds=1.0,
        interrupts={queue: cells(counts) for queue, counts in counters.queues.items()} | guessed,
        other_interrupts=others if counters.others and not guessed else None,
        packets={
            f"{nic}/{way}{ring}": count
            for nic, driver in counters.drivers.items()
            for way, rings in (("rx", driver.rx_packets), ("tx", driver.tx_packets))
            for ring, count in rings.items()
        },
        nics={name: NicRates(flow(nic.rx), flow(nic.tx)) for name, nic in counters.nics.items()},
        cpus={
            cpu: CpuLoad(
                round(100 * c.busy / c.total, 1),
                round(100 * c.softirq / c.total, 1),
                c.backlog_drops,
                c.squeezes,
            )
            for cpu, c in counters.cpus.items()
            if c.total
        },
        counters={nic: dict(driver.named) for nic, driver in counters.drivers.items()},
        estimated=tuple(guessed),
        retransmits=counters.retransmits,
        since_boot=True,
    )
