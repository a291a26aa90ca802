import pytest

from nictune.backends.transports.base import Login
from nictune.backends.transports.requests import Reply
from nictune.core.change.plan import Balancer, Policy
from nictune.core.errors import InputError
from tests.support.linux_text import FEATURES, NET, Canned

# In the order in which they must run.
COMMANDS = [
    ("irqbalance", "stopped", "systemctl stop irqbalance"),
    ("eth0/channels/combined", "2", "ethtool -L eth0 combined 2"),
    ("eth0/mtu", "9000", "ip link set dev eth0 mtu 9000"),
    ("eth0/txqueuelen", "4000", "ip link set dev eth0 txqueuelen 4000"),
    ("eth0/ring/rx", "1024", "ethtool -G eth0 rx 1024"),
    ("eth0/offload/gro", "off", "ethtool -K eth0 gro off"),
    ("eth0/coalesce/rx-frames-low", "8", "ethtool -C eth0 rx-frames-low 8"),
    ("eth0/pause/rx", "off", "ethtool -A eth0 rx off"),
    ("bond0/bond/xmit_hash_policy", "layer3+4", f"echo layer3+4 > {NET}/bond0/bonding/xmit_hash_policy"),
    ("eth0/rss/spread", "weight 1 2", "ethtool -X eth0 weight 1 2"),
    ("eth0/rss/udp4", "sdfn", "ethtool -N eth0 rx-flow-hash udp4 sdfn"),
    ("sysctl/net.ipv4.tcp_rmem", "1 2 3", "sysctl -w 'net.ipv4.tcp_rmem=1 2 3'"),
    ("eth1/q1/cpus", "4", "echo 4 > /proc/irq/201/smp_affinity_list"),
    ("eth0/rx1/rps", "4-7", f"echo f0 > {NET}/eth0/queues/rx-1/rps_cpus"),
    ("eth0/rx1/rfs", "4096", f"echo 4096 > {NET}/eth0/queues/rx-1/rps_flow_cnt"),
    ("eth0/tx1/xps", "4", f"echo 10 > {NET}/eth0/queues/tx-1/xps_cpus"),
]


def bonded():
    return Canned().port("eth0").port("eth1").port("eth2").interface("bond0", "bond", ["eth0", "eth1"])


async def plan_for(canned, wanted, **policy):
    platform, host = await canned.survey()
    return platform.plan(host, platform.complete(host, wanted, Policy(**policy)))


@pytest.mark.parametrize(("key", "value", "line"), COMMANDS)
async def test_each_tunable_has_its_command(key, value, line):
    platform, host = await bonded().irqbalance().survey()
    assert platform.plan(host, {key: value}).lines == (line,)


async def test_order_does_not_depend_on_staging():
    plan = await plan_for(bonded().irqbalance(), {key: value for key, value, _ in reversed(COMMANDS)})
    assert list(plan.lines) == [line for _, _, line in COMMANDS]


async def test_what_already_holds_needs_no_step():
    platform, host = await bonded().irqbalance([100]).survey()
    assert platform.plan(host, host.values()).steps == ()


async def test_irqbalance_starts_last_and_is_warned_of():
    plan = await plan_for(bonded(), {"irqbalance": "running", "eth0/q0/cpus": "4"})
    assert plan.lines[1:] == ("systemctl start irqbalance",)
    assert "may move these IRQs" in plan.notes[0]


async def test_a_process_is_bound_with_all_its_threads():
    platform, host = await Canned().process(40, "a) b", [40, 41]).survey()
    host, _ = await platform.look_up(host, "process/40/cpus")
    plan = platform.plan(host, platform.complete(host, {"process/40/cpus": "4-7"}, Policy()))
    assert (plan.lines, host.processes[0].name) == (("taskset -a -p -c 4-7 40",), "a) b")


@pytest.mark.parametrize(
    ("wanted", "said"),
    [
        ({"eth0/channels/combined": "2", "eth0/q3/cpus": "4"}, "will not once the channels"),
        ({"eth0/channels/combined": "2", "eth0/rss/spread": "equal 3"}, "more than the 2 receive"),
        ({"eth0/link/speed": "1000"}, "cannot be changed"),
        ({"bond0/bond/mode": "balance-rr"}, "cannot be changed"),
    ],
)
async def test_impossible_plans(wanted, said):
    with pytest.raises(InputError, match=said):
        await plan_for(bonded(), wanted)


async def test_pins_after_channels_are_looked_up_late():
    platform, host = await Canned().port("eth0").survey()
    plan = platform.plan(host, {"eth0/channels/combined": "6", "eth0/q0/cpus": "0", "eth0/q5/cpus": "5"})
    assert plan.lines[1:] == (
        "echo 0 > /proc/irq/$(irq_of eth0 q0)/smp_affinity_list",
        "echo 5 > /proc/irq/$(irq_of eth0 q5)/smp_affinity_list",
    )
    assert [step.late for step in plan.steps] == [False, True, True]
    _, renumbered = await Canned().port("other").port("eth0", rings=6).survey()
    resolved = [[s.command.line for s in platform.resolve(renumbered, step)] for step in plan.steps[1:]]
    assert resolved == [[], ["echo 5 > /proc/irq/205/smp_affinity_list"]]
    with pytest.raises(InputError, match="eth0/q5 has no IRQ"):
        platform.resolve(host, plan.steps[2])


async def test_the_rss_table_makes_room_for_fewer_channels():
    plan = await plan_for(Canned().port("eth0").rss("eth0", 4, 3), {"eth0/channels/combined": "2"})
    assert plan.lines == ("ethtool -X eth0 default", "ethtool -L eth0 combined 2")


@pytest.mark.parametrize(
    ("balancer", "banned", "cpus", "before"),
    [
        (Balancer.STOP, [], "4", ["irqbalance"]),
        (Balancer.STOP, [101], "4", []),
        (Balancer.STOP, [], "0-7", []),
        (Balancer.STOP, [], "0-127", []),
        (Balancer.BAN, [9, 102], "4", ["settings ban irqs 9 102 101 ."]),
        (Balancer.LEAVE, [], "4", []),
    ],
)
async def test_what_a_pin_does_about_irqbalance(balancer, banned, cpus, before):
    plan = await plan_for(bonded().irqbalance(banned), {"eth0/q1/cpus": cpus}, balancer=balancer)
    assert [step.command.argv[-1] for step in plan.steps[:-1]] == before


@pytest.mark.parametrize(("banned", "left"), [([9, 101], "9 ."), ([101], "NONE")])
async def test_lifting_a_ban_keeps_the_others(banned, left):
    (step,) = (await plan_for(bonded().irqbalance(banned), {"eth0/q1/ban": "off"})).steps
    assert step.command.argv[-1] == f"settings ban irqs {left}"


@pytest.mark.parametrize("stopper", [{"irqbalance": "stopped"}, {"eth0/q0/cpus": "4"}])
async def test_a_ban_cannot_go_with_stopping_irqbalance(stopper):
    with pytest.raises(InputError, match="eth0/q1/ban needs irqbalance running"):
        await plan_for(bonded().irqbalance([]), {"eth0/q1/ban": "on", **stopper}, balancer=Balancer.STOP)


async def test_no_ban_is_lifted_on_an_irqbalance_that_is_being_stopped():
    plan = await plan_for(bonded().irqbalance([101]), {"eth0/q1/ban": "off", "irqbalance": "stopped"})
    assert [change.key for change in plan.changes] == ["irqbalance"]


async def test_a_ban_is_sent_again_after_channels():
    wanted = {"eth0/channels/combined": "2", "eth0/q1/cpus": "4"}
    plan = await plan_for(bonded().irqbalance([101]), wanted, balancer=Balancer.BAN)
    assert [change.key for change in plan.changes] == [
        "eth0/channels/combined",
        "eth0/q1/ban",
        "eth0/q1/cpus",
    ]


async def test_xps_follows_the_pins_unless_set_itself():
    wanted = {"eth0/q0/cpus": "4", "eth0/q1/cpus": "5", "eth0/tx1/xps": "7"}
    assert (await plan_for(bonded(), wanted, xps_follows=True)).lines[2:] == (
        f"echo 10 > {NET}/eth0/queues/tx-0/xps_cpus",
        f"echo 80 > {NET}/eth0/queues/tx-1/xps_cpus",
    )


async def test_port_settings_aimed_at_a_bond_go_to_its_members():
    platform, host = await bonded().survey()
    assert (await platform.look_up(host, "bond0/ring/rx"))[1] == ["eth0/ring/rx", "eth1/ring/rx"]
    assert (await platform.look_up(host, "bond0/mtu"))[1] == ["bond0/mtu"]


@pytest.mark.parametrize(
    ("via", "key", "value", "guarded"),
    [
        ("bond0", "eth1/ring/rx", "512", True),
        ("eth0", "bond0/mtu", "9000", True),
        ("unknown", "eth2/ring/rx", "512", True),
        ("wg0", "eth2/mtu", "576", True),
        ("wg0", "eth2/coalesce/rx-usecs", "50", False),
        ("bond0", "sysctl/net.ipv4.tcp_fin_timeout", "5", True),
        ("bond0", "sysctl/net.core.somaxconn", "5", False),
        ("bond0", "eth1/txqueuelen", "10", True),
        ("bond0", "eth1/txqueuelen", "4000", False),
        ("wg0", "wg0/offload/gro", "off", True),
        ("eth2", "bond0/own-offload/gro", "off", False),
        ("bond0", "eth2/ring/rx", "512", False),
        ("bond0", "eth1/coalesce/rx-usecs", "50", False),
        ("bond0", "eth1/q0/cpus", "4", False),
        (None, "eth1/ring/rx", "512", False),
    ],
)
async def test_only_what_can_cut_our_connection_is_guarded(via, key, value, guarded):
    canned = bonded().interface("wg0", "wireguard")
    canned.outputs |= {("ethtool", "-k", name): FEATURES for name in ("wg0", "bond0")}
    if via:
        canned.remote, canned.logins = True, (Login("192.0.2.1", "192.0.2.2"),)
        canned.outputs["192.0.2.2"] = f"192.0.2.1 from 192.0.2.2 dev {via} uid 0"
    platform, host = await canned.survey()
    host, _ = await platform.look_up(host, key)
    assert platform.plan(host, {key: value}).guarded == guarded


@pytest.mark.parametrize(
    ("key", "status", "output", "meaning"),
    [
        ("eth0/q0/cpus", 1, "echo: write error: Input/output error", "kernel manages this IRQ"),
        ("eth0/q0/cpus", 1, "echo: write error: No space left on device", "vector table is full"),
        ("eth0/q0/cpus", 2, "cannot create: Read-only file system", "most containers"),
        ("eth0/ring/rx", 81, "netlink error: Operation not permitted", "takes full root"),
        ("eth0/ring/rx", 81, "netlink error: Operation not supported", "does not support"),
        ("eth0/ring/rx", 81, "requested ring size exceeds maximum\nInvalid argument", "above the NIC's"),
        ("eth0/ring/rx", 127, "sh: ethtool: not found", "ethtool is not installed"),
        ("eth0/ring/rx", 9, "", "exit status 9"),
    ],
)
async def test_refusals_are_explained(key, status, output, meaning):
    platform, host = await bonded().survey()
    explanation = platform.explain(platform.plan(host, {key: "4"}).steps[0], Reply(status, output))
    assert meaning in explanation
    assert output.partition("\n")[0] in explanation
