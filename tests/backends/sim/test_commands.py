import pytest

from nictune.backends.transports.requests import Find, Read, Resolve
from nictune.core.change.plan import Balancer, Policy
from nictune.core.errors import CannotWrite

QUEUES = "/sys/class/net/eth2/queues"


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("echo 16 > /proc/irq/48/smp_affinity_list", 1, "Numerical result out of range"),
        ("echo 0 > /proc/irq/48/smp_affinity", 1, "Invalid argument"),
        ("echo 0x10 > /proc/irq/48/smp_affinity", 1, "Invalid argument"),
        ("echo 4,6 > /proc/irq/48/smp_affinity", 1, "Value too large"),
        ("echo 2 > /proc/irq/33/smp_affinity_list", 1, "Operation not permitted"),
        ("echo 2 > /proc/irq/99/smp_affinity_list", 2, "Directory nonexistent"),
        ("echo 2 > /proc/irq/48/effective_affinity_list", 2, "Permission denied"),
        (f"echo 10000 > {QUEUES}/rx-0/rps_cpus", 1, "Value too large"),
        (f"echo many > {QUEUES}/rx-0/rps_flow_cnt", 1, "Invalid argument"),
        ("ethtool -L eth2 combined 17", 1, "channel count exceeds maximum"),
        ("ethtool -L eth2 combined 0", 1, "no RX or TX channel"),
        ("ethtool -L eth2 combined", 1, "no value"),
        ("ethtool -G eth2 tx 1024 rx 9000", 81, "ring size exceeds maximum"),
        ("ethtool -G eth9 rx 256", 1, "No such device"),
        ("ethtool -C eth2 adaptive-rx on", 1, "unsupported parameter"),
        ("ethtool -C eth2 rx-usecs 5000", 1, "Invalid argument"),
        ("ethtool -K eth2 highdma off", 1, "Could not change any device features"),
        ("ethtool -X eth2 equal 9", 1, "Cannot set RX flow hash configuration"),
        ("ethtool -X eth2 weight 0 0", 2, "must be non-zero"),
        ("ethtool -N eth2 rx-flow-hash udp4 s", 1, "Invalid argument"),
        ("ip link set dev eth2 mtu 20000", 2, "mtu greater than device maximum"),
        ("sysctl -w net.core.nothing=1", 1, "cannot stat"),
        ("sysctl -w net.ipv4.tcp_rmem='1 two 3'", 1, "Invalid argument"),
        ("systemctl stop sshd", 5, "not found"),
        ("taskset -p -c 4 1234", 1, "No such process"),
        ("taskset -p -c 40 2140", 1, "Invalid argument"),
        ("ethtool -t eth2", 1, "not simulated"),
        ("sh -c 'systemctl stop irqbalance'", 127, "not found"),
    ],
)
async def test_a_refusal_changes_nothing(server, store, line, status, message):
    before = dict(store)
    reply = await server.run(line)
    assert reply.status == status
    assert message in reply.output
    assert store == before


@pytest.mark.parametrize(
    ("key", "asked", "got"),
    [
        ("eth2/ring/rx", "1020", "1024"),
        ("eth2/ring/tx", "1", "64"),
        ("eth2/rx0/rfs", "1000", "1024"),
        ("sysctl/net.core.rps_sock_flow_entries", "30000", "32768"),
        ("sysctl/net.ipv4.tcp_rmem", "4096 8192 65536", None),
        ("eth2/pause/rx", "off", None),
        ("eth2/offload/lro", "on", None),
        ("eth2/mtu", "9000", None),
        ("eth2/rss/spread", "equal 3", None),
        ("eth2/rss/udp6", "sdfn", None),
        ("eth2/tx7/xps", "4-7,15", None),
    ],
)
async def test_a_change_reads_back(server, key, asked, got):
    await server.apply({key: asked})
    assert await server.value(key) == (got or asked)


async def test_igb_has_rules_of_its_own(router):
    assert not (await router.run("ethtool -C eth0 rx-usecs 5")).ok
    assert not (await router.run("ethtool -K eth0 lro on")).ok
    assert (await router.run("ethtool -C eth0 rx-usecs 5000")).ok


async def test_channels_reset_what_hangs_on_a_queue(tuned):
    await tuned.apply({"eth2/rx1/rps": "3", "eth2/rx6/rps": "3", "eth2/rx6/rfs": "64", "eth2/tx1/xps": "5"})
    await tuned.apply({"eth2/channels/combined": "4"})
    assert len(tuned.host.queues) == 4
    await tuned.apply({"eth2/channels/combined": "16"})
    keys = ("q1/cpus", "tx1/xps", "rx1/rps", "rx6/rps", "rx6/rfs")
    assert [tuned.host.value(f"eth2/{key}") for key in keys] == ["0-15", "none", "3", "none", "0"]
    assert len((await tuned.frame()).interrupts) == 16


async def test_a_user_set_rss_table_blocks_lowering_channels(server):
    await server.run("ethtool -X eth2 equal 8")
    assert "too low for existing" in (await server.run("ethtool -L eth2 combined 4")).output
    await server.run("ethtool -X eth2 default")
    assert (await server.run("ethtool -L eth2 combined 4")).ok


async def test_a_single_queue_has_no_xps(server):
    await server.apply({"eth2/channels/combined": "1"})
    assert "eth2/tx0/xps" not in server.host.settings
    assert "No such file" in (await server.run(f"echo 1 > {QUEUES}/tx-0/xps_cpus")).output


async def test_a_reset_takes_the_link_and_its_traffic_for_a_while(server):
    await server.run("ethtool -G eth2 rx 512")  # as it is
    assert (await server.survey()).nic("eth2").up
    await server.run("ethtool -G eth2 rx 1024")
    assert not (await server.survey()).nic("eth2").up
    assert (await server.frame(1)).nics["eth2"].rx.packets == 0
    assert (await server.frame(1)).nics["eth2"].rx.packets == pytest.approx(450_000, rel=0.05)
    assert (await server.survey()).nic("eth2").up


@pytest.mark.parametrize("needed", ["tx", "sg"])
async def test_tso_goes_and_comes_with_what_it_needs(server, needed):
    reply = await server.run(f"ethtool -K eth2 {needed} off")
    assert "tx-tcp-segmentation: off [not requested]" in reply.output
    assert await server.value("eth2/offload/tx-tcp-segmentation") == "off (requested on)"
    assert not (await server.run("ethtool -K eth2 tso on")).ok
    await server.run(f"ethtool -K eth2 {needed} on")
    assert await server.value("eth2/offload/tx-tcp-segmentation") == "on"


async def test_a_mask_delivers_to_one_cpu(tuned):
    await tuned.apply({"eth2/q1/cpus": "4-7", "eth2/q2/cpus": "8-11"})
    frame = await tuned.frame()
    assert list(frame.interrupts["eth2/q1"]) == [5]  # where it was
    (cpu,) = frame.interrupts["eth2/q2"]
    assert 8 <= cpu <= 11
    assert tuned.host.settings["eth2/q2/cpus"].effective == str(cpu)


async def test_irqbalance_takes_back_the_pins_that_are_not_banned(server):
    wanted = server.platform.complete(server.host, {"eth2/q0/cpus": "4"}, Policy(Balancer.BAN))
    for step in server.platform.plan(server.host, wanted).steps:
        assert (await server.transport.change(step.command)).ok
    await server.run("echo 12 > /proc/irq/49/smp_affinity_list")
    await server.sleep(9)
    assert await server.value("eth2/q1/cpus") == "12"
    assert set((await server.frame(2)).interrupts["eth2/q1"]) == {12, 0}
    assert [await server.value(f"eth2/q{ring}/cpus") for ring in (0, 1)] == ["4", "0"]
    await server.run("systemctl restart irqbalance")
    assert await server.value("irqbalance/banned") == "none"


async def test_pins_last_until_irqbalance_is_started(tuned):
    await tuned.sleep(60)
    assert await tuned.value("eth2/q0/cpus") == "4"
    assert "irqbalance/banned" not in tuned.host.settings
    await tuned.apply({"irqbalance": "running"})
    await tuned.sleep(10)
    assert await tuned.value("eth2/q0/cpus") == "0"


async def test_taskset_binds_one_thread_or_all(server):
    server.host, _ = await server.platform.look_up(server.host, "process/kvstore/cpus")
    await server.apply({"process/2140/cpus": "4-7", "process/2140/thread-2143": "12"})
    values = [await server.value(f"process/2140/{part}") for part in ("cpus", "thread-2142", "thread-2143")]
    assert values == ["4-7", "4-7", "12"]


async def test_paths_lead_through_links(server):
    net = "/sys/class/net"
    answers = await server.transport.ask(
        [Resolve(f"{net}/*/device/driver"), Find(f"{net}/eth2/device/../*"), Read(f"{net}/*/nothing")]
    )
    assert answers.links == {f"{net}/eth2/device/driver": "/sys/bus/pci/drivers/ixgbe"}
    assert answers.paths == {f"{net}/eth2/device/../0000:81:00.0"}
    assert answers.files == {}


async def test_read_only_changes_nothing(open_demo):
    demo = await open_demo("server", read_only=True)
    with pytest.raises(CannotWrite):
        await demo.run("systemctl stop irqbalance")
    with pytest.raises(CannotWrite):
        demo.load_run()
