import pytest

from nictune.core.errors import InputError
from nictune.core.measure.load_result import LoadState
from nictune.core.measure.load_spec import TESTS


async def test_a_run_lasts_until_it_is_finished_and_reports_what_the_nic_counted(tuned):
    run = tuned.load_run((100, 60), seconds=4)
    idle = (await tuned.frame()).nics["eth2"].rx.packets
    await run.start()
    loaded = (await tuned.frame(3)).nics["eth2"].rx.packets
    assert (run.result().state, run.result().latency) == (LoadState.RUNNING, None)
    await run.finish()
    result = run.result()
    assert result.state is LoadState.FINISHED
    assert [client.alive for client in result.clients] == [100, 60]
    assert result.rate == pytest.approx(loaded - idle, rel=0.04)
    assert result.clients[0].rate / result.clients[1].rate == pytest.approx(100 / 60, rel=0.1)
    assert (await tuned.frame()).nics["eth2"].rx.packets == pytest.approx(idle, rel=0.05)
    await run.stop()
    assert run.result().state is LoadState.FINISHED


async def test_stopping_ends_the_traffic_and_gives_no_figure(tuned):
    run = tuned.load_run((200,))
    await run.start()
    await tuned.sleep(1)
    await run.stop()
    await run.stop()
    assert (await tuned.frame(5)).nics["eth2"].rx.packets < 990_000
    assert (run.result().state, run.result().rate) == (LoadState.STOPPED, None)


async def test_requests_are_slower_on_a_saturated_cpu(server):
    before = await server.load((160,))
    await server.spread()
    after = await server.load((160,))
    assert after.rate > 1.3 * before.rate
    assert after.latency.p99 < before.latency.p99 / 10


async def test_requests_wait_for_coalescing(tuned):
    before = await tuned.load((1,))
    await tuned.apply({"eth2/coalesce/rx-usecs": "500"})
    after = await tuned.load((1,))
    assert after.rate < before.rate / 2
    assert after.latency.p99 > before.latency.p99 + 200


async def test_more_streams_queue_up_instead_of_being_dropped(tuned):
    few = await tuned.load((500,))
    run = tuned.load_run((1000, 1000))
    await run.start()
    assert (await tuned.frame()).nics["eth2"].rx.drops == 0
    await run.finish()
    assert run.result().rate < 1.2 * few.rate
    assert run.result().latency.p99 > 3 * few.latency.p99


async def test_udp_from_one_client_spreads_only_when_ports_are_hashed(tuned):
    before = await tuned.load((100,), test="UDP_RR")
    await tuned.apply({"eth2/rss/udp4": "sdfn"})
    assert (await tuned.load((100,), test="UDP_RR")).rate > 2 * before.rate


@pytest.mark.parametrize("test", ["TCP_STREAM", "TCP_MAERTS", "UDP_STREAM"])
async def test_streams_fill_the_link_at_most(router, test):
    await router.spread()
    result = await router.load((50, 50), test=test, size=1400)
    assert 650 < result.rate < 1000
    assert result.latency is None


async def test_a_window_without_scaling_caps_a_stream(tuned):
    before = await tuned.load((1,), test="TCP_STREAM", size=65536)
    await tuned.apply({"sysctl/net.ipv4.tcp_window_scaling": "0"})
    assert (await tuned.load((1,), test="TCP_STREAM", size=65536)).rate < 0.7 * before.rate


@pytest.mark.parametrize("test", TESTS)
@pytest.mark.parametrize("size", [1, 1_000_000])
async def test_every_test_gives_a_figure_at_any_size(server, test, size):
    size = min(size, 65_507) if test.startswith("UDP") else size  # the most that a datagram holds
    assert (await server.load(test=test, size=size, seconds=1)).rate > 0


async def test_the_address_chooses_the_nic(router):
    await router.load_run(address="198.19.0.1").start()
    assert (await router.frame()).nics["eth2"].rx.packets > 0
    with pytest.raises(InputError, match=r"no address '192\.0\.2\.1'.*198\.18\.1\.1 \(eth1\)"):
        router.load_run(address="192.0.2.1")
