"""What must hold on any host: a placement fix is small, safe and enough, and the unknown fires nothing."""

import math
from collections import Counter

from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from nictune.core.counters.frame import CpuLoad, Flow, Frame, NicRates
from nictune.core.host.topology import Topology
from nictune.core.placement import presets
from tests.support.demo_host import demo
from tests.support.observations import card, fixed, judged, traffic
from tests.support.scale import SCALE
from tests.support.simulated_findings import frames_of
from tests.support.values import host_of, seeded, topology

EXAMPLES = 120 * SCALE
PLACEMENT = {"piled", "remote", "offline", "isolated", "cpu0", "siblings"}


@st.composite
def hosts(draw, rates=(9000.0, 9000.0, 0.0), gone=True):
    nodes, cores, threads = draw(st.integers(1, 3)), draw(st.integers(1, 5)), draw(st.sampled_from([1, 2, 4]))
    ids = st.integers(0, nodes * cores * threads - 1)
    cpus = topology(nodes, cores, threads, draw(st.sets(ids, max_size=2)))
    slow = draw(st.sets(st.integers(0, nodes * cores - 1), max_size=4))
    cpus = Topology(tuple(replace(cpu, speed=0.5) if cpu.core in slow else cpu for cpu in cpus.cpus))
    places = ids | st.just(99) if gone else ids | st.just(draw(ids))
    node = st.none() | st.integers(0, nodes - 1)
    nics = [card(f"eth{n}", draw(st.integers(1, 9)), draw(node)) for n in range(draw(st.integers(1, 3)))]
    queues = [queue for nic in nics for queue in nic.queues]
    host = host_of(*nics, cpus=cpus, pins={queue.cpus_key: str(draw(places)) for queue in queues})
    packets = {f"{q.nic}/rx{q.index}": draw(st.sampled_from(rates)) for q in queues}
    ports = {nic.name: NicRates(Flow(9000, 0, 0), Flow(0, 0, 0)) for nic in nics}
    return host, Frame(1, 1, {}, None, packets, ports, {})


def placement_findings(host, frame):
    return {rule: finding for rule, finding in judged(host, frame).items() if rule in PLACEMENT}


def loads(host, frame):
    """Each CPU's load is in percent. A packet costs the same on every CPU of one speed."""
    speeds, by_cpu = {cpu.id: cpu.speed for cpu in host.topology.cpus}, Counter()
    for queue in host.queues:
        cpu = int(host.value(queue.cpus_key))
        by_cpu[cpu] += frame.packets[f"{queue.nic}/rx{queue.index}"] / speeds[cpu] / 1000
    return by_cpu


def measured(host, frame):
    """Softirq is reported as a kernel would: never above 100%."""
    times = {cpu: min(100, loads(host, frame)[cpu]) for cpu in host.topology.ids}
    return replace(frame, cpus={cpu: CpuLoad(time, time) for cpu, time in times.items()})


UNEVEN = hosts(rates=(0.0, 0.0, 600.0, 2500.0, 9000.0, 9000.0, 40_000.0), gone=False)


@seeded(EXAMPLES)
@given(hosts())
def test_a_placement_fix_clears_its_finding_and_a_few_clear_them_all(seen):
    host, frame = seen
    for rule, finding in placement_findings(host, frame).items():
        assert rule not in judged(fixed(host, finding), frame)
    for _ in range(2 * len(host.nics)):
        if found := placement_findings(host, frame):
            host = fixed(host, next(iter(found.values())))
    assert not placement_findings(host, frame)


@seeded(EXAMPLES)
@given(UNEVEN, st.booleans())
def test_a_fix_moves_only_busy_queues_and_never_heats_the_hottest_cpu(seen, load_is_known):
    host, frame = seen
    before = loads(host, frame)
    # How far a full CPU is beyond full, no host can tell.
    known = load_is_known and max(before.values()) <= 100
    for finding in placement_findings(host, measured(host, frame) if known else frame).values():
        moved = [queue for queue in host.queues if queue.cpus_key in finding.fix]
        assert all(frame.packets[f"{queue.nic}/rx{queue.index}"] for queue in moved)
        assert max(loads(fixed(host, finding), frame).values()) <= max(before.values()) + 1e-6


@seeded(EXAMPLES // 2)
@given(st.integers(2, 24), st.integers(2, 8), st.sampled_from([1, 2]), st.data())
def test_a_pile_is_evened_out_with_the_fewest_moves(queues, cores, threads, data):
    nic, cpus = card("eth0", queues, node=1), topology(2, cores, threads)
    near = [cpu.id for cpu in cpus.on_node(1)]
    pins = dict.fromkeys((queue.cpus_key for queue in nic.queues), str(data.draw(st.sampled_from(near))))
    host = host_of(nic, cpus=cpus, pins=pins)
    finding = judged(host, traffic(host))["piled"]
    assert len(finding.fix) == queues - math.ceil(queues / len(near))
    assert max(loads(fixed(host, finding), traffic(host)).values()) == 10 * math.ceil(queues / len(near))


@seeded(EXAMPLES)
@given(hosts())
def test_the_spread_preset_of_a_lone_busy_port_is_never_criticised(seen):
    host, frame = seen
    host = replace(host, nics=host.nics[:1])
    spread = host.with_values(presets.preset(host, "spread", host.nics).wanted)
    assert not PLACEMENT & judged(spread, replace(frame, packets=dict.fromkeys(frame.packets, 9000.0))).keys()


async def test_the_unknown_fires_nothing():
    for name in ("server", "router", "aix"):
        async with demo(name) as session:
            host, (frame,) = session.host, await frames_of(session)
        assert judged(host, frame)
        blank = host.with_settings(replace(s, value=None, effective=None) for s in host.settings.values())
        assert judged(blank) == judged(replace(host, settings={})) == {}
