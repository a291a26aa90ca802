import pytest

from nictune.backends.demos import list_demos
from nictune.core.errors import InputError


def loss(frame, *nics):
    rx = frame.traffic(nics).rx
    return rx.drops / (rx.drops + rx.packets)


def test_each_demo_has_one_line():
    demos = list_demos()
    assert {"router", "server"} <= set(demos)
    assert all(line and "\n" not in line for line in demos.values())


@pytest.mark.parametrize("name", ["servre", "../scenarios/server", ""])
async def test_an_unknown_demo_lists_the_known(open_demo, store, name):
    with pytest.raises(InputError, match="router, server"):
        await open_demo(name)
    assert not store


async def test_the_server_as_surveyed(server):
    host, topology = server.host, server.host.topology
    (nic,) = host.nics
    assert (host.name, host.simulated, host.warnings) == ("demo-server", True, ())
    assert [cpu.id for cpu in topology.on_node(0)] == [0, 1, 2, 3, 8, 9, 10, 11]
    assert [cpu.id for cpu in topology.on_core(topology.find(5).core)] == [5, 13]
    assert (nic.name, nic.driver, nic.node, nic.speed, nic.up) == ("eth2", "ixgbe", 1, 10000, True)
    assert [queue.irq for queue in nic.queues] == list(range(48, 56))
    assert host.value("irqbalance") == "running"
    assert None not in [setting.value for setting in host.settings.values()]


async def test_the_server_is_busy_from_the_first_frame(server):
    assert all(sum(counts) > 0 for counts in (await server.counters()).queues.values())
    frame = await server.frame(1)
    rates = [frame.packets[f"eth2/rx{ring}"] for ring in range(8)]
    assert max(rates) > 2 * min(rates)
    assert sum(rates) == pytest.approx(frame.nics["eth2"].rx.packets, abs=10)
    assert all(frame.other_interrupts[cpu] > 0 and frame.cpus[cpu].busy > 5 for cpu in range(16))
    assert (await server.frame(1)).packets != frame.packets


async def test_the_server_drops_through_the_whole_swell_until_it_is_spread(server):
    for _ in range(15):
        frame = await server.frame(5)
        assert 0.01 < loss(frame, "eth2") < 0.07
        assert frame.cpus[0].softirq > 95
    await server.spread()
    for _ in range(15):
        frame = await server.frame(5)
        assert loss(frame, "eth2") == 0
        assert max(cpu.softirq for cpu in frame.cpus.values()) < 60


async def test_the_router_forwards_558k_on_one_cpu(router):
    frame = await router.frame()
    assert frame.nics["eth2"].tx.packets == pytest.approx(558_000, rel=0.01)
    assert loss(frame, "eth0", "eth1") == pytest.approx(0.2, abs=0.02)
    assert frame.nics["eth2"].rx.packets == frame.nics["eth0"].tx.packets == 0


@pytest.mark.parametrize("cpus", [range(6), range(1, 6)])
async def test_the_router_loses_nothing_once_spread(router, cpus):
    ports = ("eth0", "eth1", "eth2")
    wanted = {f"{port}/q{ring}/cpus": str(cpu) for port in ports for ring, cpu in enumerate(cpus)}
    await router.apply(wanted | {f"{port}/channels/combined": str(len(cpus)) for port in ports})
    frame = await router.frame()
    assert loss(frame, "eth0", "eth1") == frame.nics["eth2"].tx.drops == 0
    assert frame.nics["eth2"].tx.packets == pytest.approx(700_000, rel=0.04)
    assert (frame.cpus[0].softirq > 0) == (0 in cpus)
