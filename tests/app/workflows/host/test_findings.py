"""Each finding that a simulated host can show: it fires, its fix clears it, and a near miss is silent.

Fixes go through the real planner and the host's own commands.
"""

import pytest

from nictune.app.workflows.change import proposals
from nictune.app.workflows.change.apply import carry_out
from nictune.core.change.plan import Balancer, Policy
from nictune.core.findings.finding import Severity
from tests.support.demo_host import apply, demo
from tests.support.simulated_findings import fix, found
from tests.support.studies import TUNED

pytestmark = pytest.mark.slow


def pins(nic, *cpus):
    return [f"{nic}/q{ring}/cpus={cpu}" for ring, cpu in enumerate(cpus)]


def server(*cpus):
    """Its node 1 has CPUs 4-7, and their siblings 12-15."""
    return [f"eth2/channels/combined={len(cpus)}", *pins("eth2", *cpus)]


def router(*cpus):
    ports = ("eth0", "eth1", "eth2")
    return [each for nic in ports for each in (f"{nic}/channels/combined={len(cpus)}", *pins(nic, *cpus))]


SPREAD = server(4, 5, 6, 7, 12, 13, 14, 15)
BOUND = [*pins("ent1", *range(4, 32, 4)), *pins("ent2", 32, 36)]
ONE_QUEUE = ["eth2/rss/spread=weight 30 1 1 1 1 1 1 1"]
ONE_BACKLOG = [*SPREAD, "eth2/rx0/rps=1"]

# rule, demo, what makes it fire, words of its evidence, and a state close by in which it must not
CASES = [
    ("piled", "server", server(4, 4, 5, 6), "CPU 4 spends", server(4, 5, 6, 7, 12, 13, 14, 15, 4, 5)),
    ("piled", "router", [], "No busy queue is on CPUs 1-5", router(1, 2, 3, 4, 5)),
    ("piled", "aix", [*BOUND, "ent1/q1/cpus=4"], "CPU 4 spends", BOUND),
    ("remote", "server", server(1, 5, 6, 7), "eth2 is on node 1", server(*range(16))),
    ("remote", "numa", [], "nodes 1-3", TUNED["numa"]),
    ("cpu0", "router", router(0, 1, 2, 3), "CPU 0 spends", router(0, 1, 2, 3, 4, 5)),
    ("siblings", "server", server(4, 12, 5, 6), "CPUs 4,12", server(4, 12, 5, 6, 7)),
    ("siblings", "aix", [*BOUND, "ent1/q1/cpus=5"], "CPUs 4-5", BOUND),
    ("overlap", "server", server("4-5", "4-5", 6, 7), "hold CPUs 4-5", server("4,12", "5,13", 6, 7)),
    ("no-cpu-left", "router", router(0, 1, 2, 3, 4, 5), "All 6 CPUs", router(1, 2, 3, 4, 5)),
    (
        "application",
        "server",
        [*SPREAD, "process/kvstore/cpus=node:0"],
        "is bound to CPUs 0-3,8-11",
        [*SPREAD, "process/kvstore/cpus=3-4"],
    ),
    ("application", "numa", ["process/netserver/cpus=node:2"], "CPUs 32-47", ["process/netserver/cpus=1"]),
    ("irqbalance", "server", [], "8 queues of eth2", ["eth2/*/ban=on"]),
    ("few-queues", "server", server(4, 5), "the card offers 16", server(4, 5, 6, 7)),
    ("many-queues", "router", ["eth0/channels/combined=8"], "8 channels for 6 CPUs", []),
    ("hot-queue", "server", SPREAD + ONE_QUEUE, "Of 8 queues", [*SPREAD, "eth2/rss/spread=equal 4"]),
    ("rps-needless", "server", [*SPREAD, "eth2/*/rps=4-7"], "CPUs 4-7", [*SPREAD, "eth2/rx0/rps=4"]),
    ("ring-drops", "server", [*SPREAD, "eth2/ring/rx=64"], "The ring holds 64", SPREAD),
    (
        "backlog-drops",
        "server",
        [*ONE_BACKLOG, "sysctl/net.core.netdev_max_backlog=40"],
        "is 40",
        ONE_BACKLOG,
    ),
    (
        "coalescing-low",
        "server",
        [*SPREAD, "eth2/coalesce/rx-usecs=0"],
        "interrupts/s",
        [*SPREAD, "eth2/coalesce/rx-usecs=1"],
    ),
    (
        "coalescing-high",
        "router",
        ["eth0/coalesce/rx-usecs=8000"],
        "125 times",
        ["eth0/coalesce/rx-usecs=100"],
    ),
    (
        "coalescing-high",
        "coalescing",
        ["eth2/coalesce/rx-usecs=35"],
        "Window scaling is off",
        ["eth2/coalesce/rx-usecs=35", "sysctl/net.ipv4.tcp_window_scaling=1"],
    ),
    ("checksums", "server", ["eth2/offload/rx=off"], "eth2/offload/rx is off", ["eth2/offload/gro=off"]),
    ("checksums", "aix", ["ent1/attr/chksum_offload=no"], "chksum_offload is off", []),
    ("unbound", "aix", [], "packets/s", BOUND),
    ("few-queues", "aix", [], "queues_rx is 2 of 7", ["ent2/attr/queues_*x=7"]),
    ("nodelayack", "aix", [], "tcp_nodelayack is 1", ["no/tcp_nodelayack=0"]),
    ("krlock", "aix", [], "7200-03-03", ["schedo/fast_locks=1"]),
]
NAMES = [f"{rule} on {name}" for rule, name, *_ in CASES]


async def arrange(session, assignments):
    if assignments:
        outcome = await apply(session, *assignments)
        assert outcome.ok, outcome


@pytest.mark.parametrize(("rule", "name", "faulty", "words", "_"), CASES, ids=NAMES)
async def test_it_fires_and_its_fix_clears_it(rule, name, faulty, words, _):
    async with demo(name) as session:
        await arrange(session, faulty)
        finding = (await found(session))[rule]
        assert words in finding.evidence
        await fix(session, finding)
        assert rule not in await found(session)


@pytest.mark.parametrize(("rule", "name", "_", "__", "sound"), CASES, ids=NAMES)
async def test_a_near_miss_does_not_fire(rule, name, _, __, sound):
    async with demo(name) as session:
        await arrange(session, sound)
        assert rule not in await found(session)


@pytest.mark.parametrize("name", ["router", "numa", "coalescing", "aix"])
async def test_the_settings_of_each_study_leave_no_fault(name):
    """The study of AIX tunes one port; the demo has a second."""
    second_port = [*pins("ent2", 32, 36), "ent2/attr/queues_*x=7"] * (name == "aix")
    async with demo(name) as session:
        await arrange(session, TUNED[name] + second_port)
        assert [finding for finding in (await found(session)).values() if finding.is_fault] == []


async def test_the_spread_preset_leaves_no_fault():
    async with demo() as session:
        staged = proposals.preset(session, proposals.Staged(), "spread", [])
        await carry_out(session, proposals.propose(session, staged))
        assert await found(session) == {}


@pytest.mark.parametrize("name", ["server", "router", "numa", "aix"])
async def test_following_the_top_fix_ends_with_no_fault(name):
    async with demo(name) as session:
        for _ in range(5):
            if faults := [finding for finding in (await found(session)).values() if finding.is_fault]:
                await fix(session, faults[0])
        assert faults == []


async def test_a_saturated_cpu_outranks_its_symptoms_which_offer_no_false_cure():
    async with demo("router") as session:
        findings = await found(session)
    assert next(iter(findings.values())).rule == "piled"
    assert findings["piled"].severity is Severity.CRITICAL
    assert findings["ring-drops"].fix == findings["squeeze"].fix == {}


async def test_pins_of_ours_that_irqbalance_can_undo_are_a_warning():
    async with demo() as session:
        await apply(session, "eth2/q0/cpus=4", policy=Policy(Balancer.LEAVE))
        finding = (await found(session))["irqbalance"]
    assert (finding.severity, finding.title) == (Severity.WARNING, "irqbalance can undo the pins of eth2 q0")


async def test_an_application_that_is_bound_to_its_card_stays_and_the_interrupts_come_to_it():
    async with demo("numa") as session:
        await arrange(session, ["process/netserver/cpus=node:2"])
        keys = (await found(session))["application"].fix
    assert keys and not any(key.startswith("process/") for key in keys)
