"""The real scripts on this machine, with stand-ins for netperf that send nothing."""

import asyncio
import os
import re
import shlex
import signal
import tempfile
from pathlib import Path

import psutil
import pytest
from msgspec.structs import replace

from nictune.backends.clock import RealClock
from nictune.backends.load import scripts
from nictune.backends.load.run import ToolRun
from nictune.backends.transports.local import LocalTransport
from nictune.core.errors import HostError
from nictune.core.measure.load_result import LoadState
from nictune.core.measure.load_spec import Client, LoadSpec
from tests.support.processes import alive, stand_ins, until
from tests.support.tools import need
from tests.support.values import host_of

pytestmark = pytest.mark.slow

SPEC = LoadSpec("127.0.0.1", (Client("one", 3), Client("two", 2)))
STREAM = """
    trap 'echo 77,1.0,10,20,30,1,1; exit' ALRM
    echo 100,Trans/s,1.000,1000.000
    sleep 60 & wait"""


async def connect(name):
    if name == "nowhere":
        raise HostError("Cannot reach nowhere.", "Check the name.")
    return LocalTransport(read_only=False)


@pytest.fixture
def public():
    """A folder that a server can use once it has left root, as it cannot pytest's own."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


@pytest.fixture
async def load(public, monkeypatch):
    """A run, and the pids of its streams and servers that are alive."""
    pids, runs = public / "pids", []
    pids.touch()
    pids.chmod(0o666)
    note = f"echo $$ >> {shlex.quote(str(pids))}"
    answered = f"until [ -s {shlex.quote(str(pids))} ]; do sleep 0.02; done; exit"  # by a server that is up

    def prepare(stream=STREAM, server="exec sleep 60", probe=answered, spec=SPEC, reach=connect):
        client = f'case "$*" in *"-l -1 "*) {probe};; esac; {note}; {stream}'
        stand_ins(monkeypatch, public / "bin", netperf=client, netserver=f"{note}; {server}")
        runs.append(ToolRun(spec, host_of(), LocalTransport(read_only=False), reach, RealClock()))
        return runs[-1], lambda: list(filter(alive, pids.read_text().split()))

    yield prepare
    for run in runs:
        await run.stop()


async def flowing(run):
    await run.start()
    await until(lambda: run.result().state is LoadState.RUNNING)


async def test_a_run_adds_up_its_clients_and_the_address_stays_text(load):
    address = "::1%a' $(b) #"
    run, running = load(
        f'[ "$2" = {shlex.quote(address)} ] || exit; {STREAM}', spec=replace(SPEC, address=address)
    )
    await flowing(run)
    await run.finish()
    await run.stop()
    result = run.result()
    assert (result.state, result.alive, result.rate, result.latency.p99) == (LoadState.FINISHED, 5, 500, 30)
    await until(lambda: not running())


async def test_streams_that_speak_before_a_busy_client_has_noted_them_still_report(load, monkeypatch):
    copies = scripts.copies
    monkeypatch.setattr(scripts, "copies", lambda *given: copies(*given).replace(" & ", " & sleep 0.3; "))
    run, _ = load()
    await flowing(run)
    await run.finish()
    assert (run.result().state, run.result().alive) == (LoadState.FINISHED, 5)


async def test_each_tcp_stream_has_a_data_port_of_its_own(load, public):
    run, _ = load(f'for last; do :; done; echo "$last" >> {public}/ports; {STREAM}')
    await flowing(run)
    assert sorted((public / "ports").read_text().split()) == [f",{port}" for port in range(12867, 12872)]


async def test_stopping_ends_every_stream_and_the_server(load):
    run, running = load()
    await flowing(run)
    assert len(running()) == 6
    await run.stop()
    assert run.result().state is LoadState.STOPPED
    await until(lambda: not running())


async def test_a_lost_stream_fails_the_run_and_its_client_gives_no_figure(load):
    run, running = load()
    await flowing(run)
    os.kill(int(running()[-1]), signal.SIGKILL)
    await until(lambda: run.result().state is LoadState.FAILED)
    await run.finish()
    (problem,) = run.result().problems
    assert "streams were lost" in problem and (run.result().alive, run.result().rate) == (4, None)


async def test_a_client_that_lost_a_stream_still_waits_for_the_reports_of_the_rest(load):
    slow_to_report = STREAM.replace("trap '", "trap 'sleep 0.3; ")
    run, running = load(slow_to_report, spec=replace(SPEC, clients=(Client("one", 3),)))
    await flowing(run)
    os.kill(int(running()[-1]), signal.SIGKILL)
    await until(lambda: run.result().state is LoadState.FAILED)
    await run.finish()
    assert (run.result().problems, run.result().alive) == (("one: 1 of 3 streams were lost.",), 2)


async def test_a_start_that_is_cancelled_leaves_nothing(load):
    async def never(name):
        await asyncio.Event().wait()

    run, running = load(reach=never)
    starting = asyncio.create_task(run.start())
    await until(running)
    starting.cancel()
    await run.stop()
    await until(lambda: not running())


async def test_a_taken_port_is_named(load):
    run, _ = load(server="echo Unable to start netserver; exit 1", probe="sleep 1; exit")
    with pytest.raises(HostError, match=r"Unable to start netserver\. If port 12866 is taken"):
        await run.start()


async def test_one_error_names_every_client_that_is_not_ready(load, tmp_path, monkeypatch):
    clients = (Client("one"), Client("nowhere"), Client("two", address="127.0.0.2"))
    stand_ins(monkeypatch, tmp_path / "bin", sleep="[ $1 = 1 ] || exec /bin/sleep $1")  # retries do not wait
    probe = '[ "$2" = 127.0.0.1 ] && exit; echo no route; exit 1'
    run, _ = load(spec=replace(SPEC, clients=clients), probe=probe)
    with pytest.raises(HostError) as error:
        await run.check()
    assert (
        error.value.cause
        == "Cannot reach nowhere. two cannot reach netserver at 127.0.0.2 port 12866: no route."
    )
    assert "Check the name." in error.value.remedy and "firewall" in error.value.remedy


WAYS_OUT_OF_ROOT = ("setpriv", "chroot", "perl", "start-stop-daemon")
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="leaving root takes root")


def leave_only(monkeypatch, folder, **ways):
    """The programs that are not given fail."""
    stand_ins(monkeypatch, folder / "ways", **dict.fromkeys((*WAYS_OUT_OF_ROOT, "su"), "exit 1") | ways)


@as_root
@pytest.mark.parametrize("way", WAYS_OUT_OF_ROOT)
async def test_the_server_is_not_root_and_still_ends_with_its_stream(load, public, monkeypatch, way):
    real = f"{need('busybox')['busybox']} {way}" if way == "start-stop-daemon" else need(way)[way]
    leave_only(monkeypatch, public, **{way: f'exec {real} "$@"'})
    run, running = load()
    await run.check()
    await until(running)
    server = psutil.Process(int(*running()))
    assert 0 not in (*server.uids(), *server.gids()) and server.cwd() == "/"
    assert "0" not in re.search("Groups:(.*)", Path(f"/proc/{server.pid}/status").read_text())[1].split()
    await run.stop()
    await until(lambda: not running())


@as_root
@pytest.mark.parametrize(
    "ways",
    [{}, {"su": 'exec /bin/sh -c "$5"'}, {"setpriv": 'PATH=/usr/bin:/bin; exec setsid -fw setpriv "$@"'}],
    ids=["none", "one that stays root", "one that leaves the lease"],
)
async def test_without_a_safe_way_out_of_root_no_server_starts(load, public, monkeypatch, ways):
    need("setpriv", "setsid")
    leave_only(monkeypatch, public, **ways)
    run, running = load()
    with pytest.raises(HostError, match="netserver must not run as root, and db01 has no way to start it"):
        await run.check()
    assert not running()


@as_root
async def test_a_server_that_only_root_may_run_is_named(load, public):
    run, _ = load()
    (public / "bin/netserver").chmod(0o700)
    with pytest.raises(HostError, match="the user nobody may not run it on db01"):
        await run.check()


async def test_each_run_has_a_passphrase_of_its_own_at_both_ends(load, public):
    said = public / "said"
    said.touch()
    said.chmod(0o666)
    note = f'echo "$@" >> {said}'
    for count in (3, 6):
        run, _ = load(server=f"{note}; exec sleep 60", probe=f"{note}; exit")
        await run.check()
        await until(lambda count=count: said.read_text().count("\n") == count)
    phrases = re.findall(r"-Z (\w{32})", said.read_text())
    assert phrases == [phrases[0]] * 3 + [phrases[3]] * 3 and phrases[0] != phrases[3]
