"""What must hold on any host: the placement fix is final, and the unknown fires nothing."""

from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from nictune.core.counters.frame import Flow, Frame, NicRates
from nictune.core.placement import presets
from tests.support.demo_host import demo
from tests.support.observations import card, fixed, judged
from tests.support.scale import SCALE
from tests.support.values import host_of, seeded, topology

EXAMPLES = 120 * SCALE
PLACEMENT = {"piled", "remote", "offline", "isolated", "cpu0", "siblings"}


@st.composite
def hosts(draw):
    nodes, cores, threads = draw(st.integers(1, 3)), draw(st.integers(1, 5)), draw(st.sampled_from([1, 2, 4]))
    ids = st.integers(0, nodes * cores * threads - 1)
    cpus = topology(nodes, cores, threads, draw(st.sets(ids, max_size=2)))
    node = st.none() | st.integers(0, nodes - 1)
    nics = [card(f"eth{n}", draw(st.integers(1, 9)), draw(node)) for n in range(draw(st.integers(1, 3)))]
    queues = [queue for nic in nics for queue in nic.queues]
    host = host_of(*nics, cpus=cpus, pins={queue.cpus_key: str(draw(ids | st.just(99))) for queue in queues})
    packets = {f"{q.nic}/rx{q.index}": draw(st.sampled_from([9000.0, 9000.0, 0.0])) for q in queues}
    rates = {nic.name: NicRates(Flow(9000, 0, 0), Flow(0, 0, 0)) for nic in nics}
    return host, Frame(1, 1, {}, None, packets, rates, {})


@seeded(EXAMPLES)
@given(hosts())
def test_one_placement_fix_clears_every_placement_finding(seen):
    host, frame = seen
    for rule, finding in judged(host, frame).items():
        if rule in PLACEMENT:
            assert not PLACEMENT & judged(fixed(host, finding), frame).keys()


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
            host = session.host
        assert judged(host)
        blank = host.with_settings(replace(s, value=None, effective=None) for s in host.settings.values())
        assert judged(blank) == judged(replace(host, settings={})) == {}
