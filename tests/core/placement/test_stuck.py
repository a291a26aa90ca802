"""Which queues have not followed their pin."""

import pytest

from nictune.core.counters.frame import CpuLoad, Flow, Frame, NicRates
from nictune.core.counters.keys import HANDLED, POLLS, XDP
from nictune.core.placement.stuck import stuck_queues
from tests.support.observations import card, having, judged, linux, steering

PACKETS = 50_000


def host(*pins):
    return linux(card(queues=len(pins)), pins=pins)


def frame(host, softirq, handled, interrupts, packets=PACKETS, **events):
    """`softirq` and `handled` are by CPU, and `interrupts` by queue. They land where the queue is pinned."""
    queues = host.queues
    rows = {q.id: {min(host.cpus(q.cpus_key)): rate} for q, rate in zip(queues, interrupts, strict=True)}
    rings = {} if packets is None else {f"eth0/rx{q.index}": packets for q in queues}
    nics = {"eth0": NicRates(Flow((packets or PACKETS) * len(queues), 0, 0), Flow(0, 0, 0))}
    cpus = {cpu: CpuLoad(softirq.get(cpu, 0), softirq.get(cpu, 0)) for cpu in host.topology.ids}
    counts = {HANDLED: {f"cpu/{cpu}": handled.get(cpu, 0) for cpu in cpus}, **events.get("more", {})}
    return Frame(1, 1, rows, None, rings, nics, cpus, events=counts)


def stuck(host, frame, came_from=None):
    return [each.words for each in stuck_queues(host, frame, came_from).values()]


@pytest.mark.parametrize("interrupts", [0, 2, 40_000])
def test_a_queue_whose_new_cpu_handles_nothing_is_stuck_whether_or_not_it_interrupts(interrupts):
    pinned = host(1, 2)
    seen = frame(pinned, {1: 100}, {1: 2 * PACKETS}, (0, interrupts))
    assert stuck(pinned, seen) == ["pinned to 2, still polled on 1"]
    assert stuck(pinned, frame(pinned, {1: 80}, {1: 2 * PACKETS}, (0, interrupts))) == []


@pytest.mark.parametrize(
    ("softirq", "handled", "interrupts", "packets"),
    [
        pytest.param(30, PACKETS, 20_000, PACKETS, id="moved"),
        pytest.param(10, PACKETS / 40, 1200, PACKETS, id="merged by GRO"),
        pytest.param(100, PACKETS, 0, PACKETS, id="moved, and fills its new CPU too"),
        pytest.param(0, 0, 0, 0, id="idle"),
        pytest.param(0, 0, 0, None, id="packets unknown"),
    ],
)
def test_a_queue_beside_another_s_full_cpu_is_not_stuck(softirq, handled, interrupts, packets):
    pinned = host(1, 2)
    seen = frame(pinned, {1: 100, 2: softirq}, {1: PACKETS, 2: handled}, (0, interrupts), packets)
    assert stuck(pinned, seen) == stuck(pinned, seen, {"eth0/q1": 1}) == []


def test_packets_that_rps_or_xdp_take_are_not_missed_on_their_cpu():
    pinned = host(1, 2)
    steered = steering(pinned, {"eth0/rx1/rps": "1"})
    assert stuck(steered, frame(steered, {1: 100}, {1: 2 * PACKETS}, (0, 9000))) == []
    assert (
        stuck(pinned, frame(pinned, {1: 100}, {1: PACKETS}, (0, 9000), more={XDP: {"eth0": PACKETS}})) == []
    )
    threaded = having(pinned, {"eth0/napi/threaded": "on"})
    assert stuck(threaded, frame(threaded, {1: 100}, {1: 2 * PACKETS}, (0, 9000))) == []


@pytest.mark.parametrize(("interrupts", "packets"), [(0, PACKETS), (9000, PACKETS), (0, None)])
def test_an_undo_onto_a_full_cpu_is_not_done_while_the_old_one_is_still_full(interrupts, packets):
    piled = host(1, 1)
    seen = frame(piled, {1: 100, 2: 100}, {1: PACKETS, 2: PACKETS}, (0, interrupts), packets)
    assert stuck(piled, seen, {"eth0/q1": 2}) == ["pinned to 1, still polled on 2"]


def test_the_finding_comes_first_and_offers_rps_to_the_pinned_cpu():
    pinned = steering(host(1, 1, 2), {"eth0/rx2/rps": "none"})
    first = next(iter(judged(pinned, frame(pinned, {1: 100}, {1: 3 * PACKETS}, (0, 0, 0))).values()))
    assert (first.rule, first.severity, first.fix) == ("stuck", "critical", {"eth0/rx2/rps": "2"})


@pytest.mark.parametrize(
    ("polls", "found"), [(3, ["pinned to 2, still polled on 1"]), (8000, []), (None, [])]
)
def test_under_rps_a_queue_has_stayed_if_its_interrupts_start_no_polling(polls, found):
    steered = steering(host(1, 2), {"eth0/rx1/rps": "1"})
    more = {} if polls is None else {POLLS: {"cpu/1": 200, "cpu/2": polls}}
    seen = frame(steered, {1: 100}, {1: 2 * PACKETS}, (0, 9000), more=more)
    assert stuck(steered, seen, {"eth0/q1": 1}) == found
