"""Where a port keeps its queue count, its coalescing delay and its receive ring, for a search to turn."""

from collections.abc import Iterator

from nictune.core.host.host import Host, Nic
from nictune.core.search.factors import Dial
from nictune.core.search.result import Kind

from .linux.drivers import driver_named

# For each kind, the sets of keys that can hold it. The first that a port has is taken.
_PLACES = {
    Kind.QUEUES: (
        ("channels/combined",),
        ("channels/rx", "channels/tx"),
        ("channels/rx",),
        ("attr/queues_rx", "attr/queues_tx"),
        ("attr/rx_que_num", "attr/tx_que_num"),
    ),
    Kind.COALESCING: (("coalesce/rx-usecs",), ("attr/intr_time",)),
    Kind.RINGS: (("ring/rx",), ("attr/rx_max_pkts",), ("attr/rx_que_elem",)),
}
_NAMES = {Kind.QUEUES: "queues", Kind.RINGS: "ring"}


def dials(host: Host) -> list[Dial]:
    return [dial for nic in host.nics for dial in _dials_of(host, nic)]


def _dials_of(host: Host, nic: Nic) -> Iterator[Dial]:
    for kind, places in _PLACES.items():
        choices = (tuple(f"{nic.name}/{name}" for name in place) for place in places)
        if keys := next((keys for keys in choices if all(_in_use(host, kind, key) for key in keys)), None):
            yield (
                _coalescing(host, nic, keys)
                if kind is Kind.COALESCING
                else Dial(kind, nic.name, _NAMES[kind], keys)
            )


def _in_use(host: Host, kind: Kind, key: str) -> bool:
    """A driver shows 0 for the kinds of channel that it does not use."""
    value = host.value(key) or ""
    return value.isdecimal() and host.settings[key].editable and (kind is Kind.COALESCING or int(value) > 0)


def _coalescing(host: Host, nic: Nic, keys: tuple[str, ...]) -> Dial:
    name, switch = keys[0].rpartition("/")[2], f"{nic.name}/coalesce/adaptive-rx"
    if modes := driver_named(nic.driver).adaptive_usecs:
        return Dial(Kind.COALESCING, nic.name, name, keys, adaptive={keys[0]: modes[-1]})
    if host.value(switch) is not None:
        return Dial(Kind.COALESCING, nic.name, name, keys, {switch: "off"}, {switch: "on"})
    return Dial(Kind.COALESCING, nic.name, name, keys)
