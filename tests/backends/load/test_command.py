"""A command's real script on this machine. No command here sends anything."""

import pytest

from nictune.backends.clock import RealClock
from nictune.backends.load.command import CommandRun
from nictune.backends.transports.local import LocalTransport
from nictune.core.measure.load_result import LoadState, Window
from nictune.core.measure.load_spec import Client, LoadSpec
from nictune.core.measure.own_figures import Figure
from tests.support.processes import alive, until
from tests.support.values import host_of

pytestmark = pytest.mark.slow

FIGURES = (
    Figure("throughput", "higher", "sum", match=r"rate (\d+)"),
    Figure("p99", "lower", "worst", json="p99"),
)


@pytest.fixture
async def start():
    runs = []

    async def connect(name):
        return LocalTransport(read_only=False)

    async def started(command, *clients, **more):
        spec = LoadSpec(
            clients=clients or (Client("one"),), tool="command", command=command, figures=FIGURES, **more
        )
        runs.append(CommandRun(spec, host_of(), await connect(""), connect, RealClock()))
        await runs[-1].start()
        return runs[-1]

    yield started
    for run in runs:
        await run.stop()


async def test_figures_are_combined_and_only_the_time_together_runs(start, tmp_path):
    command = f"""[ $streams = 2 ] || until [ -e {tmp_path}/go ]; do sleep 0.05; done
        echo 'nictune: done'; printf 'rate 1\\r\\033[1mrate %s\\033[0m\\n' ${{streams}}0 >&2
        printf '{{"p99": %s}}' $streams"""
    run = await start(command, Client("one", 3), Client("two", 2))
    await until(lambda: run.result().clients[1].figures)
    assert (run.result().state, run.result().figures) == (LoadState.FINISHED, {})
    (tmp_path / "go").touch()
    await run.finish()
    assert (run.result().figures, run.result().problems) == ({"throughput": 50, "p99": 3}, ())
    now = RealClock().now()
    assert "too soon to measure the host" in run.result(Window(now, now + 1)).problems[0]


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("echo rate 5; echo refused >&2; exit 3", "exited with 3. Its output ends with `rate 5 | refused`"),
        ("no-such-benchmark", "exited with 127, as a program is not installed"),
        ("""echo '{"p99": 1}'""", r"no throughput was read, as the pattern rate (\d+) matches nothing. Its"),
        ("echo 9 errors", "reported `9 errors`"),
        ("yes | head -c 3000000; echo last", "`y | y | y | last`"),
        ("printf waiting; sleep 60", "ended at its `timeout` of 1 s. Its output ends with `waiting`"),
    ],
)
async def test_a_run_that_cannot_count_says_why(start, command, said):
    run = await start(command, timeout=1 if "sleep" in command else 60, failure=r"\d+ errors")
    await run.finish()
    assert run.result().state is LoadState.FAILED and said in run.result().problems[0]


async def test_even_a_process_that_left_the_group_is_ended(start, tmp_path):
    note = f"sh -c 'echo $$ >> {tmp_path}/pids; exec sleep 60'"
    (tmp_path / "pids").touch()
    run = await start(f"setsid {note} & timeout 60 {note} & {note}")
    await until(lambda: len((tmp_path / "pids").read_text().split()) == 3)
    await run.stop()
    await until(lambda: not any(map(alive, (tmp_path / "pids").read_text().split())))
    assert run.result().state is LoadState.STOPPED
