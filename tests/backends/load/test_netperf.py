import asyncio
import shlex

import pytest
from msgspec.structs import replace

from nictune.backends.load import netperf
from nictune.backends.load.run import NetperfRun
from nictune.backends.transports.local import LocalTransport
from nictune.core.errors import HostError
from nictune.core.load import Client, ClientResult, LoadSpec, LoadState
from tests.backends.processes import alive, stand_ins, until
from tests.core.builders import host_of

SPEC = LoadSpec("127.0.0.1", (Client("one", 3), Client("two", 2)))


@pytest.mark.parametrize(
    ("test", "tail"),
    [
        ("TCP_RR", "-j -- -r 200,200 -k THROUGHPUT,P99_LATENCY"),
        ("TCP_CRR", "-j -- -r 200,200 -k THROUGHPUT,P99_LATENCY"),
        ("TCP_STREAM", "-f m -- -m 200 -k THROUGHPUT"),
        ("TCP_MAERTS", "-f m -- -m ,200 -k THROUGHPUT"),
        ("UDP_STREAM", "-f m -- -m 200 -R 1 -k REMOTE_RECV_THROUGHPUT"),
    ],
)
def test_command_lines(test, tail):
    line = shlex.join(netperf.stream_command(replace(SPEC, test=test)))
    assert line == f"netperf -H 127.0.0.1 -p 12866 -P 0 -t {test} -l 10 {tail}"


def test_results_among_noise_and_failures():
    lines = [
        "nictune: ready",
        "stream.1:enable_enobufs failed: getprotobyname",
        "stream.1:THROUGHPUT=10.5",
        "stream.1:P99_LATENCY=400",
        "stream.2:THROUGHPUT=20",
        "stream.2:P99_LATENCY=-1",
        "stream.3:no netserver at port=x",
    ]
    problem = "1 of 3 streams gave no result: no netserver at port=x"
    assert netperf.parse_results(SPEC, SPEC.clients[0], lines) == ClientResult(
        "one", 3, 2, 30.5, 400, problem
    )


@pytest.fixture
def load(tmp_path, monkeypatch):
    """A run on this machine with stand-ins that send nothing, and the pids of all that it started."""
    pids = tmp_path / "pids"
    pids.touch()
    note = f"echo $$ >> {shlex.quote(str(pids))}"

    async def connect(name):
        return LocalTransport(read_only=False)

    def prepare(stream, server="exec sleep 60", spec=SPEC, reach=connect):
        client = f'{note}; case "$*" in *"-l -1") sleep 1; exit;; esac; {stream}'
        stand_ins(monkeypatch, tmp_path / "bin", netperf=client, netserver=f"{note}; {server}")
        run = NetperfRun(spec, host_of(), LocalTransport(read_only=False), reach)
        return run, lambda: list(filter(alive, pids.read_text().split()))

    return prepare


async def test_a_run_adds_up_its_clients_and_the_address_stays_text(load):
    address = "a' $(b) #"
    stream = f'[ "$2" = {shlex.quote(address)} ] && echo THROUGHPUT=100'
    run, running = load(stream, spec=replace(SPEC, address=address))
    await run.start()
    await until(lambda: run.result().state is not LoadState.RUNNING)
    await run.stop()
    assert (run.result().state, run.result().stream_sum) == (LoadState.FINISHED, 500)
    await until(lambda: not running())


async def test_stopping_ends_every_stream_and_the_server(load):
    run, running = load("exec sleep 60")
    await run.start()
    await until(lambda: len(running()) == 6)
    await run.stop()
    await run.stop()
    assert (run.result().state, run.result().stream_sum) == (LoadState.STOPPED, None)
    await until(lambda: not running())


async def test_stopping_during_the_start_leaves_nothing(load):
    reached = asyncio.Event()

    async def slowly(name):
        await reached.wait()
        return LocalTransport(read_only=False)

    run, running = load("exec sleep 60", reach=slowly)
    starting = asyncio.create_task(run.start())
    await until(running)
    await run.stop()
    reached.set()
    await starting
    await until(lambda: not running())
    assert run.result().state is LoadState.STOPPED


async def test_a_taken_port_is_named(load):
    run, _ = load("exit", server="echo Unable to start netserver; exit 1")
    with pytest.raises(HostError, match=r"Unable to start netserver\. If port 12866 is taken"):
        await run.start()
