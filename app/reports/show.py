"""A host's topology, queues and settings."""

from typing import Any

from nictune.core.counters.reading import Counters
from nictune.core.display.text import UNKNOWN, counted, link_speed, natural, si
from nictune.core.host.cpulist import format_list
from nictune.core.host.host import Direction, Host, Nic, NicKind, Queue, containers_counted
from nictune.core.host.keys import boot_key, is_boot_key

from .table import Rows, paragraphs, table


def host_json(host: Host, counters: Counters | None) -> dict[str, Any]:
    """`counters` is None for a recording, which holds rates and not counts."""
    return {
        "host": host.name,
        "platform": host.platform,
        "release": host.release,
        "simulated": host.simulated,
        "cpus": [
            {"id": c.id, "core": c.core, "node": c.node, "isolated": c.isolated} for c in host.topology.cpus
        ],
        "nics": [_nic_json(host, nic, counters) for nic in host.nics],
        "settings": {key: host.settings[key].plain() for key in sorted(host.settings, key=natural)},
        "warnings": list(host.warnings),
    }


def _nic_json(host: Host, nic: Nic, counters: Counters | None) -> dict[str, Any]:
    vectors = [(queue, _queue_json(host, queue, counters)) for queue in nic.queues]
    fields = ("name", "kind", "driver", "bus", "node", "speed", "up", "mode", "members", "addresses")
    return {
        **{name: getattr(nic, name) for name in fields},
        **({"counters": named} if (named := _lone_counters(host, nic, counters)) else {}),
        "queues": [entry for queue, entry in vectors if queue.direction is not Direction.UNLABELLED],
        "unlabelled_vectors": [entry for queue, entry in vectors if queue.direction is Direction.UNLABELLED],
    }


def _lone_counters(host: Host, nic: Nic, counters: Counters | None) -> dict[str, int]:
    """A host without CPUs was pasted, and these are all that is known of it."""
    driver = counters.drivers.get(nic.name) if counters and not host.topology.cpus else None
    return dict(driver.named) if driver else {}


def _queue_json(host: Host, queue: Queue, counters: Counters | None) -> dict[str, Any]:
    by_cpu = counters.interrupts(queue.id) if counters and queue.id in counters.queues else None
    return {
        "name": queue.name,
        "irq": queue.irq,
        "cpus": sorted(host.cpus(queue.cpus_key)) if host.value(queue.cpus_key) else None,
        "interrupts": None if by_cpu is None else {str(cpu): count for cpu, count in by_cpu.items()},
        **_counts(queue, counters),
    }


def _counts(queue: Queue, counters: Counters | None) -> dict[str, int | None]:
    driver = counters.drivers.get(queue.nic) if counters else None
    return {
        "total_interrupts": counters.total(queue.id) if counters else None,
        "rx_packets": driver.rx_packets.get(queue.index) if driver and queue.receives else None,
        "tx_packets": driver.tx_packets.get(queue.index) if driver and queue.transmits else None,
        "rx_drops": driver.rx_drops.get(queue.index) if driver and queue.receives else None,
    }


def host_text(host: Host, counters: Counters | None, remark: str = "", unfolded: bool = False) -> str:
    title = f"{host.name}  {host.platform} {host.release}".rstrip()
    title += "  (simulated)" if host.simulated else ""
    title += f"  ({remark})" if remark else ""
    heading = [title, *(f"warning: {text}" for text in host.warnings)]
    if not host.topology.cpus:
        return paragraphs(heading, *(_lone_port(host, nic, counters) for nic in host.nics))
    listed = host.nics if unfolded else host.own_nics
    nics = [[describe_nic(n, None if unfolded else host), *_queues(host, n, counters)] for n in listed]
    if folded := len(host.nics) - len(listed):
        nics.append([f"{containers_counted(folded)}  (--containers lists each, with its settings)"])
    shown = (key for key in host.settings if not (folded and host.is_of_container(key)))
    keys = sorted((key for key in shown if not is_boot_key(key)), key=natural)
    settings = [(key, _both_values(host, key)) for key in keys]
    return paragraphs(heading, _topology(host), *nics, ["settings", *table(settings, "<<", "  ")])


def _lone_port(host: Host, nic: Nic, counters: Counters | None) -> list[str]:
    rows = [(name, f"{count:,}") for name, count in _lone_counters(host, nic, counters).items() if count]
    queues = [*_queues(host, nic, counters), ""] if nic.queues else []
    return [describe_nic(nic), *queues, *table([("counters above zero", "since boot"), *rows], "<>", "  ")]


def _both_values(host: Host, key: str) -> str:
    now, later = (host.value(each) or UNKNOWN for each in (key, boot_key(key)))
    return f"{now:<12} next boot {later}" if boot_key(key) in host.settings else now


def _topology(host: Host) -> list[str]:
    lines = []
    for node in dict.fromkeys(cpu.node for cpu in host.topology.in_layout_order()):
        cores = sorted({cpu.core for cpu in host.topology.on_node(node)})
        threads = " ".join(f"[{format_list(cpu.id for cpu in host.topology.on_core(c))}]" for c in cores)
        lines.append(f"node {UNKNOWN if node is None else node}: {counted(len(cores), 'core')}  {threads}")
    isolated = [cpu.id for cpu in host.topology.cpus if cpu.isolated]
    return [*lines, f"isolated: {format_list(isolated)}"] if isolated else lines


def describe_nic(nic: Nic, host: Host | None = None) -> str:
    """With its host, the container interfaces under a bridge are only counted."""
    if nic.kind is NicKind.PORT:
        node = "node unknown" if nic.node is None else f"node {nic.node}"
        facts = [nic.driver or "driver unknown", link_speed(nic.speed), node]
    else:
        facts = [nic.kind, nic.mode or ""]
    members = f"over {host.named(nic.members) if host else ', '.join(nic.members)}" if nic.members else ""
    return "  ".join(filter(None, [nic.name, *facts, members, "" if nic.up else "down"]))


def _queues(host: Host, nic: Nic, counters: Counters | None) -> list[str]:
    rows: Rows = [("queue", "irq", "cpus", "now on", "interrupts", "rx packets", "tx packets", "rx drops")]
    for queue in nic.queues:
        setting = host.settings.get(queue.cpus_key)
        where = (setting.value or UNKNOWN, setting.effective or UNKNOWN) if setting else (UNKNOWN, UNKNOWN)
        irq = UNKNOWN if queue.irq is None else str(queue.irq)
        rows.append((queue.name, irq, *where, *map(si, _counts(queue, counters).values())))
    if nic.queues:
        return table(rows, "<><<>>>>", "  ")
    return [f"  {nic.why_no_queues}"] if nic.why_no_queues else []
