"""Hosts and traffic built by hand, for conditions that the simulator cannot show."""

from msgspec.structs import replace

from nictune.backends.connection import offline
from nictune.core.counters.frame import CpuLoad, Flow, Frame, NicRates
from nictune.core.counters.keys import BACKLOG, BUDGET
from nictune.core.findings.observation import Observation
from nictune.core.host.host import Nic, NicKind
from nictune.core.host.settings import Cpus, Fixed, Integers, Setting
from tests.support.values import host_of, port, topology

_KEYS = {"backlog": BACKLOG, "budget": BUDGET}


def card(name="eth0", queues=4, node=0, **fields):
    return replace(port(name, queues, node), **{"up": True, "rx_rings": queues, "tx_rings": queues} | fields)


def linux(*nics, cpus=None, pins=(1, 2, 3, 9)):
    """The first NIC's queues sit on `pins`. Node 0 has CPUs 0-3, and their siblings 8-11."""
    nics = nics or (card(),)
    keys = {queue.cpus_key: str(cpu) for queue, cpu in zip(nics[0].queues, pins, strict=False)}
    return host_of(*nics, cpus=cpus or topology(), pins=keys)


def bond(name, *members, mode="802.3ad"):
    return Nic(name, NicKind.BOND, up=True, members=members, mode=mode)


def having(host, values, legal=None):
    """Without `legal`, they are facts that cannot be changed."""
    return host.with_settings(
        Setting(key, value, legal or Fixed("shown only"), "", "") for key, value in values.items()
    )


def numbers(host, values, most=2**31 - 1):
    return having(host, values, Integers(1, most))


def steering(host, values):
    return having(host, values, Cpus(optional=True))


def traffic(host, rings=None, softirq=None, sent=None, counters=None, **by_cpu):
    """`rings` are packets by queue of the first NIC; `by_cpu` are events by key, then CPU."""
    nic = host.nics[0]
    rings = [10_000] * len(nic.queues) if rings is None else rings
    nics = {name: NicRates(Flow(0, 0, 0), Flow(count, 0, 0)) for name, count in (sent or {}).items()}
    nics[nic.name] = NicRates(Flow(sum(rings), 0, 0), Flow((sent or {}).get(nic.name, 0), 0, 0))
    loads = {cpu: (softirq or {}).get(cpu, 5) for cpu in host.topology.ids}
    cpus = {cpu: CpuLoad(load, load) for cpu, load in loads.items()}
    events = {
        _KEYS[key]: {f"cpu/{cpu}": counts.get(cpu, 0) for cpu in cpus} for key, counts in by_cpu.items()
    }
    packets = {f"{nic.name}/rx{ring}": count for ring, count in enumerate(rings)}
    return Frame(1, 1, {}, None, packets, nics, cpus, {nic.name: counters or {}}, events=events)


def judged(host, frame=None, **more):
    """By rule."""
    seen = Observation(host, *filter(None, [frame]), **more)
    return {finding.rule: finding for finding in offline(host.platform).platform.examine(seen)}


def fixed(host, finding):
    """The host with a fix's values, each of which must be legal."""
    assert finding.fix
    future = offline(host.platform).platform.foresee(host, finding.fix)
    for key, value in finding.fix.items():
        assert future.settings[key].legal.check(value, host.topology) == value
    return future.with_values(finding.fix)
