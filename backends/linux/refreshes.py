"""Following the counters of those ports whose drivers refresh them only now and then."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Generic

from nictune.backends.counter_table import CounterTable
from nictune.core.counters.reading import Counters, DriverCounters, NicCounters, Refreshes
from nictune.core.counters.refresh import Refresh, RefreshTracker, Value
from nictune.core.host.host import Host

from .drivers import Driver


class _Followers(Generic[Value]):
    def __init__(self, count: Callable[[Value], int]) -> None:
        self._count = count
        self._by_nic: dict[str, RefreshTracker[Value]] = {}

    def see(
        self, at: float, periods: Mapping[str, float], values: Mapping[str, Value]
    ) -> dict[str, Refresh[Value]]:
        read = periods.keys() & values.keys()
        for nic in read:
            value, follower = values[nic], self._by_nic.get(nic)
            if follower and follower.period == periods[nic]:
                follower.see(at, self._count(value), value)
            else:
                self._by_nic[nic] = RefreshTracker(periods[nic], at, self._count(value), value)
        return {nic: self._by_nic[nic].latest for nic in read}


class SlowCounts:
    """It lasts for one boot of the host."""

    def __init__(self, boot_id: str) -> None:
        self.boot_id = boot_id
        self._nics = _Followers[NicCounters](lambda nic: nic.rx.packets + nic.tx.packets)
        self._drivers = _Followers[DriverCounters](_packets_in)
        self._unlisted = _Followers[int](int)
        self._events: dict[str, _Followers[int]] = defaultdict(lambda: _Followers[int](int))

    def see(
        self, host: Host, counters: Counters, drivers: Mapping[str, Driver], table: CounterTable
    ) -> Refreshes:
        counting = {name: driver.counting for name, driver in drivers.items()}
        periods = {name: _period(host, name, each.refresh) for name, each in counting.items() if each.refresh}
        slower = {name: each.unlisted_refresh for name, each in counting.items() if each.unlisted_refresh}
        by_card = {name: period for name, period in periods.items() if drivers[name].counting.slow_rings}
        events = {entry.key: counters.events.get(entry.key, {}) for entry in table if entry.from_driver}
        return Refreshes(
            self._nics.see(counters.at, periods, counters.nics),
            self._drivers.see(counters.at, by_card, counters.drivers),
            self._unlisted.see(counters.at, periods | slower, counters.unlisted_drops),
            {key: self._events[key].see(counters.at, periods | slower, each) for key, each in events.items()},
            periods,
        )


def _period(host: Host, nic: str, usual: float) -> float:
    """Broadcom's cards can be told to report more often."""
    usecs = host.value(f"{nic}/coalesce/stats-block-usecs") or ""
    return int(usecs) / 1e6 if usecs.isdecimal() and int(usecs) else usual


def _packets_in(driver: DriverCounters) -> int:
    return sum(driver.rx_packets.values()) + sum(driver.tx_packets.values())
