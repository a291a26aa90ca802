"""What older load tools cannot do. The stand-ins send nothing."""

import tempfile
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

from nictune.backends.clock import RealClock
from nictune.backends.load.run import ToolRun
from nictune.backends.transports.local import LocalTransport
from nictune.core.errors import HostError, InputError
from nictune.core.measure.load_spec import Client, LoadSpec
from tests.backends.load.test_run import connect
from tests.support.processes import stand_ins
from tests.support.values import host_of

pytestmark = pytest.mark.slow


@asynccontextmanager
async def checked(monkeypatch, tool, test, streams, **scripts):
    spec = LoadSpec("127.0.0.1", (Client("one", streams),), tool, test)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        stand_ins(monkeypatch, Path(folder) / "bin", **scripts)
        run = ToolRun(spec, host_of(), LocalTransport(read_only=False), connect, RealClock())
        try:
            await run.check()
            yield run
        finally:
            await run.stop()


@pytest.mark.parametrize(("version", "streams", "threads"), [("3.9", 8, 1), ("3.16", 8, 8), ("3.9", 1, 1)])
async def test_an_iperf3_with_one_thread_is_judged_by_one_cpu(monkeypatch, version, streams, threads):
    script = f'case "$*" in --version) echo "iperf {version} (cJSON 1.7.13)";; -s*) exec sleep 60;; esac'
    async with checked(monkeypatch, "iperf3", "TCP_STREAM", streams, iperf3=script) as run:
        client = run._clients[0]
        for second in range(3):  # one CPU of eight is full
            for cpu in range(8):
                busy, idle = (100 * second, 0) if cpu == 0 else (0, 100 * second)
                client._hear(f"usage cpu{cpu} {busy} 0 0 {idle} 0 0 0 0")
            client._hear("nictune: alive 1")
        result = run.result()
    assert result.clients[0].cpu == 100 / threads
    assert any("one CPU of a client or the host" in each for each in result.cautions) is (threads < streams)


async def test_udp_rr_needs_a_netperf_that_can_time_out(monkeypatch):
    def netperf(version):
        return {"netperf": f'[ "$1" != -V ] || echo Netperf version {version}', "netserver": "exec sleep 60"}

    with pytest.raises(HostError, match=r"one needs netperf 2\.7 or later for UDP_RR"):
        async with checked(monkeypatch, "netperf", "UDP_RR", 1, **netperf("2.6.0")):
            pass
    for test, version in (("UDP_RR", "2.7.0"), ("TCP_RR", "2.6.0")):
        async with checked(monkeypatch, "netperf", test, 1, **netperf(version)) as run:
            assert run.result().problems == ()


def test_iperf3_takes_no_message_over_a_mebibyte():
    def load(size, tool="iperf3"):
        return LoadSpec("127.0.0.1", (Client("one", size=size),), tool, "TCP_STREAM").checked()

    assert load(1 << 20) and load(2 << 20, "netperf")
    with pytest.raises(InputError, match="at most 1048576 bytes"):
        load((1 << 20) + 1)
