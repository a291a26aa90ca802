"""Where the kernel cannot be asked for its reasons. tests/lab/test_reasons.py asks a real one."""

import asyncio

import pytest
from msgspec.structs import replace

from nictune.app.workflows.host.reasons import propose_trace
from nictune.app.workflows.host.session import Session, open_session, replay_session
from nictune.app.workflows.measure.recorder import record
from nictune.backends.connection import Options
from nictune.core.errors import CannotWrite, InputError
from tests.support.demo_host import demo, proposed, record_commands


@pytest.mark.parametrize(
    ("name", "why"), [("server", "A demo has no kernel"), ("aix", "AIX cannot be asked")]
)
async def test_a_demo_and_aix_say_why(name, why):
    async with demo(name) as session:
        sent = record_commands(session)
        with pytest.raises(InputError, match=why):
            await propose_trace(session)
        assert not sent and not session.journal.entries()


async def test_a_snapshot_says_why():
    async with demo() as session:
        snapshot = await record(session, "idle", 1)
    with pytest.raises(InputError, match="A snapshot has no kernel"):
        await propose_trace(replay_session(snapshot))


def test_a_capture_says_why(nictune, tmp_path):
    async def ask():
        async with open_session(str(tmp_path / "host.tar.gz"), Options()) as session:
            await propose_trace(session)

    nictune("capture", "demo:server", "-o", str(tmp_path / "host.tar.gz"))
    with pytest.raises(InputError, match="A capture has no kernel"):
        asyncio.run(ask())


async def test_a_read_only_session_says_why():
    async with open_session("demo:server", Options(read_only=True)) as session:
        with pytest.raises(CannotWrite, match="--read-only"):
            await propose_trace(Session(session.connection, replace(session.host, simulated=False)))


async def test_a_trace_cannot_be_staged_to_stay():
    async with demo() as session:
        with pytest.raises(InputError, match="trace/drops cannot be set"):
            await proposed(session, "trace/drops=reasons")
