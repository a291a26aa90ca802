"""What counts as busy, which finding comes first, and how little its fix changes."""

from collections import Counter

import pytest
from msgspec.structs import replace

from nictune.backends.linux.inventory import parse_topology
from nictune.backends.transports.requests import Answers
from nictune.core.counters.frame import Flow, NicRates
from nictune.core.host.host import Direction
from nictune.core.placement import presets
from tests.support.observations import card, fixed, judged, linux, numbers, steering, traffic
from tests.support.values import host_of, port, topology

SMALL = topology(2, 2, 2)  # node 1 has CPUs 2 and 3, and their siblings 6 and 7
BUDGET = {"sysctl/net.core.netdev_budget": "300"}


def pinned(*nics, cpus=SMALL):
    """Each NIC comes with the CPUs of its vectors."""
    pins = {q.cpus_key: str(cpu) for nic, ids in nics for q, cpu in zip(nic.queues, ids, strict=True)}
    return host_of(*(nic for nic, _ in nics), cpus=cpus, pins=pins)


def carrying(frame, name, *rings):
    packets = frame.packets | {f"{name}/rx{ring}": count for ring, count in enumerate(rings)}
    rates = NicRates(Flow(sum(rings), 0, 0), Flow(0, 0, 0))
    return replace(frame, packets=packets, nics=frame.nics | {name: rates})


def crowds(host, finding):
    after = fixed(host, finding)
    return Counter(int(after.value(q.cpus_key)) for q in host.nics[0].queues if q.receives)


@pytest.mark.parametrize("rings", [[37] * 8, [64, 64, 0, 64, 0, 64, 64, 0]], ids=["even", "a short look"])
def test_slow_queues_that_fill_a_cpu_are_a_critical_pile(rings):
    host = numbers(pinned((card("eth0", 8, 1), [2] * 8), (card("idle", 4, 0), [2, 2, 3, 0])), BUDGET)
    frame = carrying(traffic(host, rings, {2: 100}, budget={2: 40}), "idle", 1, 0, 0, 0)
    piled, squeeze = judged(host, frame).values()
    assert (piled.rule, piled.severity, len(piled.fix)) == ("piled", "critical", 6)
    assert crowds(host, piled) == {2: 2, 3: 2, 6: 2, 7: 2}
    assert "piled on CPU 2" in squeeze.remedy and not squeeze.fix


def test_so_are_those_of_a_driver_that_counts_no_packets_by_queue():
    nic = replace(port("eth0", 8, 1, (Direction.RX, Direction.TX)), up=True)
    host = pinned((nic, [2, 0] * 8), (card("idle", 2, 0), [2, 2]))
    frame = replace(traffic(host, [300], {2: 100}), packets={}, interrupts={"eth0/rx3": {2: 2.0}})
    (piled,) = judged(host, frame).values()
    assert (piled.rule, piled.severity, len(piled.fix)) == ("piled", "critical", 6)
    assert crowds(host, piled) == {2: 2, 3: 2, 6: 2, 7: 2}


def test_one_slow_flow_that_fills_a_cpu_is_no_pile():
    host = pinned((card("eth0", 8, 1), [2] * 8))
    (finding,) = judged(host, traffic(host, [300] + [0] * 7, {2: 100})).values()
    assert (finding.rule, finding.severity) == ("hot-queue", "critical")


def test_queues_that_are_busy_only_together_are_a_pile():
    host = pinned((card("eth0", 8, 1), [2] * 8))
    assert list(judged(host, traffic(host, [110] * 8))) == ["piled"]
    assert judged(host, traffic(host, [30] * 8)) == {}


def test_a_full_cpu_without_a_cause_has_a_finding_of_its_own():
    host = linux()
    (finding,) = judged(host, traffic(host, [0] * 4, {6: 97})).values()
    assert (finding.rule, finding.severity, finding.fix) == ("cpu-full", "critical", {})
    assert judged(host, traffic(host, [0] * 4, {6: 80})) == {}
    steered = judged(steering(host, {"eth0/rx0/rps": "6"}), traffic(host, softirq={6: 97}))["cpu-full"]
    assert "RPS sends it the packets of eth0" in steered.evidence


def test_a_full_cpu_on_the_wrong_node_comes_first_and_offers_the_move():
    host = linux(pins=(1, 2, 3, 5))
    first = next(iter(judged(host, traffic(host, softirq={5: 97})).values()))
    assert (first.rule, list(first.fix)) == ("cpu-full", ["eth0/q3/cpus"])


def test_long_coalescing_comes_first_even_where_it_holds_the_traffic_down():
    host = pinned((card("eth0", 8, 1), [2] * 8), (card("idle", 4, 0), [2] * 4))
    host = numbers(host, {"eth0/coalesce/rx-usecs": "4000"})
    (finding,) = judged(host, traffic(host, [250] + [0] * 7)).values()
    assert (finding.rule, finding.severity) == ("coalescing-high", "warning")
    assert list(judged(host, traffic(host, [250] * 8))) == ["coalescing-high", "piled"]
    assert judged(host, traffic(host, [0] * 8))["coalescing-high"].severity == "note"


def test_our_own_connection_makes_no_queue_busy():
    host = pinned((card("eth0", 2, 0), [0, 0]), cpus=topology(2, 64, 2))
    frame = traffic(host, [900, 900])
    assert "piled" in judged(host, frame)
    assert judged(replace(host, via=("eth0",)), frame) == {}


def test_a_fix_leaves_other_ports_alone_and_avoids_their_cpus_and_other_load():
    cpus = topology(1, 8, 1)
    host = pinned((card("eth0", 2), [1, 1]), (card("eth1", 3), [2, 3, 0]), cpus=cpus)
    frame = carrying(traffic(host, softirq={1: 60, 2: 30, 3: 30, 0: 30, 4: 70}), "eth1", 9000, 9000, 9000)
    findings = judged(host, frame)
    assert findings["piled"].fix == {"eth0/q1/cpus": "5"}
    assert findings["cpu0"].fix == {"eth1/q2/cpus": "6"}


def test_heavy_queues_are_parted_on_a_full_cpu_although_the_numbers_are_even():
    host = pinned((card("eth0", 4, 1), [2, 2, 3, 3]), cpus=topology(2, 2, 1))
    finding = judged(host, traffic(host, [50_000, 50_000, 2000, 2000], {2: 98, 3: 9}))["piled"]
    assert finding.fix["eth0/q1/cpus"] == "3" and "eth0/q0/cpus" not in finding.fix


def test_a_fix_and_the_presets_prefer_fast_cores():
    capacities = {
        f"/sys/devices/system/cpu/cpu{n}/cpu_capacity": "446" if n < 4 else "1024" for n in range(8)
    }
    cpus = parse_topology(Answers(files=capacities), tuple(range(8)))
    host = pinned((card("eth0", 3, None), [7, 7, 7]), cpus=cpus)
    assert set(judged(host, traffic(host))["piled"].fix.values()) == {"4", "5"}
    assert set(presets.preset(host, "spread", host.nics).wanted.values()) == {"4", "5", "6"}
