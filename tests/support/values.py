"""Small hosts and frames, and the settings of the property tests."""

from hypothesis import HealthCheck, settings

from nictune.core.counters.frame import CpuLoad, Flow, Frame, NicRates
from nictune.core.host.host import Direction, Host, Nic, NicKind, Queue
from nictune.core.host.settings import Cpus, Setting
from nictune.core.host.topology import Cpu, Topology


def seeded(examples=40):
    """The same examples in every run, however slow the machine is."""
    allowed = [HealthCheck.function_scoped_fixture, HealthCheck.too_slow]
    return settings(
        max_examples=examples, derandomize=True, deadline=None, database=None, suppress_health_check=allowed
    )


def topology(nodes=2, cores=4, threads=2, isolated=()):
    """Numbered as on x86: every core's first thread, then every second one."""
    total = nodes * cores
    ids = range(total * threads)
    return Topology(tuple(Cpu(i, i % total, i % total // cores, i in isolated) for i in ids))


def port(name, queues, node=None, ways=(Direction.BOTH,)):
    vectors = tuple(Queue(name, way, index) for index in range(queues) for way in ways)
    return Nic(name, NicKind.PORT, node=node, queues=vectors)


def host_of(*nics, cpus=None, pins=None, name="db01"):
    pinned = {key: Setting(key, value, Cpus(), "", "affinity") for key, value in (pins or {}).items()}
    return Host(name, "linux", "6.1", cpus or topology(), nics, pinned)


def frame(seconds=1.0, rx=None, interrupts=None, busy=None, packets=None):
    nics = {name: NicRates(Flow(pps, pps * 100, 0), Flow(0, 0, 0)) for name, pps in (rx or {}).items()}
    cpus = {cpu: CpuLoad(share, share / 2) for cpu, share in (busy or {}).items()}
    return Frame(0.0, seconds, interrupts or {}, None, packets or {}, nics, cpus)
