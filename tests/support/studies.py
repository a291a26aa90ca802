"""The four studies' own settings, and the noise-free model as their judge."""

from msgspec.structs import replace

from nictune.app.workflows.measure.recorder import record
from nictune.backends.demos import own_goal, own_load
from nictune.core.counters.frame import mean_frame
from nictune.core.measure.figures import figures_of, loaded_ports
from tests.support.demo_host import apply, demo

TUNED = {
    # Five queues on CPUs 1-5, with CPU 0 left free.
    "router": [
        *(f"eth{port}/channels/combined=5" for port in range(3)),
        *(f"eth{port}/q{ring}/cpus={ring + 1}" for port in range(3) for ring in range(5)),
    ],
    "aix": [
        *(f"ent1/q{ring}/cpus={4 + 4 * ring}" for ring in range(7)),
        "schedo/krlock_enable=1",
        "no/tcp_nodelayack=0",
    ],
    "coalescing": ["eth2/coalesce/rx-usecs=5"],
    "numa": ["irqbalance=stopped", *(f"eth{port}/q0/cpus={4 + 8 * port}" for port in range(8))],
}


async def change(name, *assignments):
    """Apply settings to a demo, for every later session of this test."""
    async with demo(name) as session:
        outcome = await apply(session, *assignments)
        assert outcome.ok, outcome


async def true_figures(name, seconds=10, **changes):
    """Of the demo as it is set now, under its own load and without noise. `changes` are to the load."""
    async with demo(f"{name}@exact") as session:
        load = replace(own_load(session.transport), warmup=0, **changes)
        snapshot = await record(session, "", seconds, load, interval=seconds)
        assert not snapshot.invalid
        return figures_of(mean_frame(snapshot.frames), loaded_ports(session.host, load), snapshot.load)


async def true_score(name):
    """The figure by which the study is judged, turned so that more is better."""
    async with demo(name) as session:
        goal = own_goal(session.transport)
    figure = (await true_figures(name))[goal]
    return 1 / figure if goal == "cpu-per-packet" else figure
