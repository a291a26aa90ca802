"""Each effect is judged against the drift of the traffic itself, which is a few percent."""

import pytest

from nictune.core.counters.keys import BACKLOG, BUDGET
from nictune.core.measure.figures import figures_of


def cost(frame, cpu, ring):
    """Microseconds of softirq per packet."""
    return frame.cpus[cpu].softirq * 1e4 / frame.packets[f"eth2/rx{ring}"]


def softirq(frame):
    return sum(cpu.softirq for cpu in frame.cpus.values())


def interrupts(frame, ring):
    return sum(frame.interrupts[f"eth2/q{ring}"].values())


async def test_work_follows_the_irq(tuned):
    await tuned.apply({"eth2/q0/cpus": "9"})
    frame = await tuned.frame()
    assert list(frame.interrupts["eth2/q0"]) == [9]
    assert frame.cpus[9].softirq > 15
    assert frame.cpus[4].softirq == 0


async def test_a_saturated_queue_is_polled_and_drops(server):
    frame = await server.frame()
    assert frame.packets["eth2/rx1"] > frame.packets["eth2/rx5"]
    assert interrupts(frame, 1) < interrupts(frame, 5) / 10
    assert frame.counters["eth2"]["rx_missed_errors"] == frame.nics["eth2"].rx.drops > 0
    assert [cpu for cpu, squeezes in frame.by_cpu(BUDGET).items() if squeezes] == [0]


async def test_a_larger_budget_is_squeezed_less(server):
    before = await server.frame()
    await server.apply({"sysctl/net.core.netdev_budget": "1200"})
    assert (await server.frame()).by_cpu(BUDGET)[0] < before.by_cpu(BUDGET)[0] / 3


async def test_a_remote_node_costs_more(tuned):
    local = cost(await tuned.frame(4), 15, 7)
    await tuned.apply({"eth2/q7/cpus": "3"})
    assert cost(await tuned.frame(4), 3, 7) > 1.12 * local


async def test_siblings_share_a_core(tuned):
    tuned.host, _ = await tuned.platform.look_up(tuned.host, "process/kvstore/cpus")
    await tuned.apply({"process/2140/cpus": "0-3,8-11"})
    shared = cost(await tuned.frame(4), 6, 2)
    await tuned.apply({"eth2/q6/cpus": "4"})  # from 14, the sibling of 6
    assert cost(await tuned.frame(4), 6, 2) < 0.9 * shared


async def test_the_application_runs_where_it_is_bound(tuned):
    tuned.host, _ = await tuned.platform.look_up(tuned.host, "process/kvstore/cpus")
    await tuned.apply({"process/2140/cpus": "1"})
    frame = await tuned.frame()
    assert frame.cpus[1].busy == 100
    assert frame.cpus[2].busy < 3
    assert tuned.host.processes[0].running_on == (1,)


async def test_coalescing_sets_the_interrupt_rate(tuned):
    await tuned.apply({"eth2/coalesce/rx-usecs": "200"})
    assert interrupts(await tuned.frame(), 0) == pytest.approx(5000, rel=0.06)
    await tuned.apply({"eth2/coalesce/rx-usecs": "0"})
    assert interrupts(await tuned.frame(), 0) > 80_000


async def test_rps_moves_the_stack_but_not_the_interrupts(server):
    await server.apply({f"eth2/rx{ring}/rps": "4,12" for ring in (0, 1, 3)})
    frame = await server.frame()
    assert list(frame.interrupts["eth2/q1"]) == [0]
    assert frame.cpus[0].softirq < 60
    assert min(frame.cpus[4].softirq, frame.cpus[12].softirq) > 20
    assert frame.nics["eth2"].rx.drops == 0


async def test_rps_onto_one_cpu_overflows_its_backlog(tuned):
    await tuned.apply({f"eth2/rx{ring}/rps": "1" for ring in range(8)})
    frame = await tuned.frame()
    eth2 = frame.nics["eth2"]
    assert eth2.rx.drops == pytest.approx(frame.by_cpu(BACKLOG)[1], abs=2), "Linux counts it in both"
    assert figures_of(frame, ["eth2"])["drops"] == pytest.approx(eth2.rx.drops, abs=2)
    assert frame.by_cpu(BACKLOG)[1] == pytest.approx(eth2.rx.packets - eth2.tx.packets, abs=2)
    assert frame.by_cpu(BACKLOG)[1] > 100_000


async def test_a_small_ring_loses_bursts(tuned):
    await tuned.apply({"eth2/ring/rx": "64"})
    frame = await tuned.frame()
    assert frame.counters["eth2"]["rx_no_buffer_count"] == pytest.approx(frame.nics["eth2"].rx.drops, abs=1)
    assert frame.nics["eth2"].rx.drops > 1000


async def test_the_rss_table_chooses_the_queues(tuned):
    await tuned.apply({"eth2/rss/spread": "weight 1 0 1 1 1 1 1 1"})
    frame = await tuned.frame()
    assert [ring for ring in range(8) if not frame.packets[f"eth2/rx{ring}"]] == [1]
    assert frame.interrupts["eth2/q1"] == {}


async def test_xps_chooses_the_transmit_ring(tuned):
    await tuned.apply({"eth2/tx3/xps": "0-15"})
    frame = await tuned.frame()
    assert [ring for ring in range(8) if frame.packets[f"eth2/tx{ring}"]] == [3]


@pytest.mark.parametrize(
    ("wanted", "test", "least", "most"),
    [
        ({"eth2/offload/gro": "off"}, "TCP_STREAM", 1.3, 9),
        ({"eth2/offload/rx": "off"}, "TCP_STREAM", 1.15, 9),
        ({"eth2/offload/tso": "off"}, "TCP_MAERTS", 1.1, 9),
        ({"eth2/mtu": "9000"}, "TCP_STREAM", 0, 0.9),
    ],
)
async def test_offloads_and_mtu_change_the_cost_of_a_stream(tuned, wanted, test, least, most):
    async def under_load():
        await tuned.load_run(test=test, size=65536).start()
        return softirq(await tuned.frame())

    before = await under_load()
    await tuned.apply(wanted)
    assert least < await under_load() / before < most


async def test_counters_do_not_depend_on_how_often_they_are_read(open_demo):
    often, once = await open_demo("server"), await open_demo("server")
    for _ in range(20):
        await often.frame(0.25)
    await once.sleep(5)
    rx = [(await demo.counters()).nics["eth2"].rx.packets for demo in (often, once)]
    assert rx[0] == pytest.approx(rx[1], abs=1)


@pytest.mark.timeout(20)
async def test_a_long_absence_is_made_up_quickly(server):
    frame = await server.frame(7 * 86_400)
    assert frame.nics["eth2"].rx.packets == pytest.approx(900_000, rel=0.03)
    assert max(map(max, (await server.counters()).queues.values())) < 2**32
