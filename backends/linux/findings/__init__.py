"""Every rule that judges a Linux host, causes before their symptoms. A new one is a new entry here."""

from nictune.core.findings import placement, traffic
from nictune.core.findings.observation import Rule

from . import pins, ports, queues, softnet

RULES: tuple[Rule, ...] = (
    placement.piled,
    placement.remote,
    placement.offline,
    placement.isolated,
    placement.on_cpu_0,
    placement.siblings,
    pins.overlapping,
    placement.application_apart,
    queues.hot_queue,
    queues.too_few,
    queues.no_cpu_left,
    queues.too_many,
    queues.rps_needed,
    ports.coalescing_high,
    ports.coalescing_low,
    ports.checksums_off,
    traffic.dead_member,
    ports.idle_member,
    ports.narrow_slot,
    ports.autoneg_off,
    ports.ring_drops,
    softnet.backlog_drops,
    softnet.squeezed,
    queues.rps_needless,
    pins.unprotected,
)
