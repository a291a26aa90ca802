"""The model gives the studies' orderings. `pytest -s` prints the figures of docs/simulator.md."""

from itertools import pairwise
from statistics import mean, stdev

import pytest
from msgspec.structs import replace

from nictune.app.files.demos import DemoFiles
from nictune.app.workflows.measure.recorder import record
from nictune.backends.demos import own_goal, own_load
from nictune.backends.scenarios import reboot_demo
from nictune.backends.sim import demo_names
from nictune.backends.sim.scenario import load_scenario
from nictune.core.errors import InputError
from nictune.core.measure.figures import figures_of, loaded_ports
from tests.support.demo_host import demo
from tests.support.studies import TUNED, change, true_figures, true_score

pytestmark = pytest.mark.slow

USECS = "eth2/coalesce/rx-usecs"


@pytest.fixture
def vary(monkeypatch):
    def varied(name, **fields):
        monkeypatch.setattr(demo_names, "load_scenario", lambda _: replace(load_scenario(name), **fields))

    return varied


@pytest.fixture
def router_loss(vary):
    async def loss(offered):
        vary("router", traffic=tuple(replace(t, rate=offered / 2) for t in load_scenario("router").traffic))
        figures = await true_figures("router", 2)
        print(f"router, {offered} offered: {figures['tx']:.0f} forwarded, {figures['drops']:.0f} dropped")
        assert figures["tx"] + figures["drops"] == pytest.approx(offered, rel=0.001)
        return figures["drops"] / offered

    return loss


@pytest.mark.parametrize("name", TUNED)
async def test_each_study_starts_at_least_a_tenth_worse_than_tuned(name):
    untuned = await true_score(name)
    await change(name, *TUNED[name])
    assert untuned < 0.9 * await true_score(name)


async def test_the_routers_loss_begins_near_558k_on_one_cpu(router_loss):
    assert await router_loss(550_000) == 0
    assert await router_loss(566_000) > 0
    assert await router_loss(700_000) == pytest.approx(0.2, abs=0.01)
    assert await router_loss(1_600_000) > 0.2


@pytest.mark.parametrize("settings", [[f"eth*/q{n}/cpus={n}" for n in range(6)], TUNED["router"]])
async def test_the_router_loses_nothing_at_1_6m_when_spread(router_loss, settings):
    await change("router", *settings)
    assert await router_loss(1_600_000) == 0


async def test_aix_reaches_2_8m_and_each_step_answers_more_requests():
    *bindings, krlock, acks = TUNED["aix"]
    steps = [await true_figures("aix", 2)]
    for settings in (bindings, [krlock], [acks]):
        await change("aix", *settings)
        steps.append(await true_figures("aix", 2))
    print("aix:", [(round(step["pps"]), round(step["rx"])) for step in steps])
    assert all(later["rx"] > 1.05 * earlier["rx"] for earlier, later in pairwise(steps))
    assert steps[-1]["pps"] == max(step["pps"] for step in steps) == pytest.approx(2_800_000, rel=0.1)


async def test_numa_costs_most_with_only_the_application_bound_and_least_with_both():
    async def unbound_and_bound():
        return [await true_figures("numa", 5, bind=bind) for bind in (False, True)]

    default, application = await unbound_and_bound()
    await change("numa", *TUNED["numa"])
    runs = [application, default, *await unbound_and_bound()]
    application, default, local, both = costs = [run["cpu-per-packet"] for run in runs]
    print("numa:", [round(cost / local, 2) for cost in costs], [round(run["throughput"]) for run in runs])
    assert application > 1.2 * default and default > 1.2 * local and local >= both


async def stream_at(usecs):
    await change("coalescing", f"{USECS}={usecs}")
    return round((await true_figures("coalescing", 1))["throughput"])


async def test_throughput_peaks_between_5_and_10_usecs():
    curve = {usecs: await stream_at(usecs) for usecs in (0, 1, 2, 4, 5, 6, 7, 8, 10, 11, 15, 20, 35, 100)}
    print("coalescing:", curve)
    assert 5 <= max(curve, key=curve.get) <= 10
    assert curve[4] < 0.95 * curve[5] and curve[20] < 0.95 * curve[10]
    assert curve[1] < curve[35]  # the adaptive mode takes a stream for bulk


async def test_the_clients_coalescing_counts_as_much_as_the_servers(vary):
    grid = {}
    for client in (1, 5, 10, 20, 50, 70):
        vary("coalescing", client_rx_usecs=client)
        grid[client] = [await stream_at(usecs) for usecs in (1, 5, 10, 20, 35)]
    print("coalescing by client:", grid)
    assert grid[1][1] == pytest.approx(grid[5][0], rel=0.05)
    assert grid[1][0] < 0.7 * grid[5][0]
    assert [row[2] for row in list(grid.values())[1:]] == sorted(
        (grid[c][2] for c in grid if c > 1), reverse=True
    )


async def test_window_scaling_and_jumbo_frames_fill_the_link_at_any_coalescing():
    await change("coalescing", "sysctl/net.ipv4.tcp_window_scaling=1", "eth2/mtu=9000")
    rates = [await stream_at(usecs) for usecs in (1, 5, 35)]
    print("coalescing, scaled and jumbo:", rates)
    assert rates == pytest.approx([9900] * 3, rel=0.02)


async def test_a_seed_changes_the_noise_and_nothing_else():
    async def throughput(name):
        async with demo(name) as session:
            return (await record(session, "", 3, own_load(session.transport))).load.rate

    await change("coalescing@1", *TUNED["coalescing"])
    one, again, two, exact = [await throughput(f"coalescing@{noise}") for noise in (1, 1, 2, "exact")]
    assert one == again != two != exact
    assert [one, two] == pytest.approx([exact] * 2, rel=0.04)
    with pytest.raises(InputError, match="'x' is not a seed"):
        await throughput("coalescing@x")


@pytest.mark.parametrize("name", ["aix", "coalescing", "numa"])
async def test_two_runs_of_the_same_settings_differ_by_a_percent_or_so(name):
    async with demo(f"{name}@5") as session:
        load, goal = replace(own_load(session.transport), warmup=0), own_goal(session.transport)
        runs = [await record(session, "", 1, load) for _ in range(8)]
    figures = [figures_of(run.frames[0], loaded_ports(run.host, load), run.load)[goal] for run in runs]
    assert 0.001 < stdev(figures) / mean(figures) < 0.03


async def test_the_etherchannel_reaches_the_studys_result():
    def bound(port, first):
        return [f"{port}/q{ring}/cpus={first + 4 * ring}" for ring in range(7)]

    rates = [(await true_figures("aix-channel", 2))["pps"]]
    await change("aix-channel", "ent3/attr/queues_*x=7")
    reboot_demo("aix-channel", DemoFiles())
    tunables = ["schedo/krlock_enable=1", "no/tcp_nodelayack=0"]
    for step in ([], bound("ent1", 4) + bound("ent2", 32), tunables, ["ent3/attr/hash_mode=src_dst_port"]):
        if step:
            await change("aix-channel", *step)
        rates.append((await true_figures("aix-channel", 2))["pps"])
    print("aix-channel:", rates)
    assert rates == sorted(rates) and rates[-1] == pytest.approx(3.8e6, rel=0.03)


async def test_a_bond_across_the_nodes_costs_more_than_the_default_although_its_irqs_are_local():
    default = (await true_figures("numa", 2))["cpu-per-packet"]
    await change("numa", *TUNED["numa"])
    local, bonded = [(await true_figures(name, 2))["cpu-per-packet"] for name in ("numa", "numa-bond")]
    print("numa-bond:", round(bonded / local, 2))
    assert bonded > default and bonded / local == pytest.approx((6.486 / 3.624) / (4.095 / 3.861), rel=0.1)
