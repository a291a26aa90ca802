import asyncio

import pytest

from nictune.backends.transports import stream as leases
from nictune.backends.transports.local import LocalTransport
from nictune.backends.transports.posix import PosixTransport
from nictune.backends.transports.requests import Find, Read, Reply, Resolve
from nictune.backends.transports.shell import Shell
from nictune.core.change.command import Run, Write
from nictune.core.errors import CannotWrite, ConnectionLost, HostError
from tests.support.processes import alive, until


@pytest.fixture
async def local():
    transport = LocalTransport(read_only=False)
    await transport.connect()
    yield transport
    await transport.close()


@pytest.fixture
async def shell(local):
    opened = Shell(await local._open_pipe())
    yield opened
    await opened.close()


async def test_files_read_directly_and_through_a_shell_agree(local, tmp_path):
    odd = tmp_path / "it's [a] $(b) #?"
    odd.mkdir()
    texts = {
        "two": b"a: 1\n\nb\n",
        "bare": b"7",
        "empty": b"",
        "blank": b"\n",
        "raw": b"\xff\n",
        ".dot": b"x",
    }
    for name, data in texts.items():
        (odd / name).write_bytes(data)
    for name, target in {"link": odd, "file": odd / "two", "broken": "nowhere"}.items():
        (tmp_path / name).symlink_to(target)
    patterns = [f"{odd}/*", f"{tmp_path}/*", f"{tmp_path}/link/../file", f"{tmp_path}/broken", f"{odd}/no*"]
    command = Run(("sh", "-c", "echo out; echo err >&2; exit 3"))
    requests = [*(kind(pattern) for kind in (Read, Find, Resolve) for pattern in patterns), command]
    direct = await local.ask(requests)
    assert direct == await PosixTransport.ask(local, requests)
    assert (direct.files[f"{odd}/two"], direct.files[f"{odd}/raw"]) == ("a: 1\n\nb", "\ufffd")
    assert direct.links[f"{tmp_path}/link"] == str(odd.resolve())
    assert direct.replies == {command: Reply(3, "out\nerr\n")}


async def test_framing_survives_noise_and_size(shell):
    shell.pipe.write(b"printf 'Welcome \\377'\n")
    await shell.greet()
    lines = ["printf 'a\\377\\n0 0'", "cat", "no-such-program", "printf %03000000d 1"]
    odd, reader, missing, large = await shell.run(lines, 60)
    assert (odd, reader, missing.status) == (Reply(0, "a\ufffd\n0 0"), Reply(0, ""), 127)
    assert len(large.output) == 3_000_000


async def test_a_late_answer_is_never_taken_for_the_next(shell):
    with pytest.raises(ConnectionLost, match="did not answer"):
        await shell.run(["sleep 1; echo late"], 0.01)
    with pytest.raises(ConnectionLost):
        await shell.run(["echo next"], 60)


async def test_a_cancelled_caller_leaves_no_answer_behind(shell):
    first = asyncio.create_task(shell.run(["sleep 1; echo first"], 60))
    await until(lambda: shell.broken)
    first.cancel()
    assert await shell.run(["echo second"], 60) == [Reply(0, "second\n")]


async def test_a_login_without_a_shell_is_quoted(shell):
    shell.pipe.write(b"echo This account is closed.; exit\n")
    with pytest.raises(HostError, match="it said: This account is closed"):
        await shell.greet()


async def test_read_only_is_enforced_by_the_transport(tmp_path):
    transport, write = LocalTransport(read_only=True), Write(str(tmp_path / "hit"), "1")
    await transport.connect()
    attempts = [transport.change(write), transport.elevate(), transport.stream(write.line, 5, print)]
    for attempt in [*attempts, transport.guard("unused").change(write)]:
        with pytest.raises(CannotWrite, match="read-only"):
            await attempt
    await transport.close()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("ending", ["closed", "silent", "overdue"])
async def test_a_stream_leaves_nothing_behind(local, tmp_path, monkeypatch, ending):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(leases, "LEASE_SECONDS", 60 if ending == "closed" else 1)
    monkeypatch.setattr(leases, "_HEARTBEAT_SECONDS", 600 if ending == "silent" else 0.05)
    script = "sleep 60 & echo $!; sh -c 'sleep 60 & echo $!; wait'"
    lines = []
    stream = await local.stream(script, 1 if ending == "overdue" else 600, lines.append)
    await until(lambda: len(lines) >= 2)
    pids = lines[:2]
    if ending == "closed":
        assert all(map(alive, pids))
        await stream.close()
    await until(lambda: stream.ended and not any(map(alive, pids)))
    await stream.close()
    assert not list(tmp_path.iterdir())


async def test_heartbeats_keep_a_stream_past_its_lease(local, monkeypatch):
    monkeypatch.setattr(leases, "LEASE_SECONDS", 1)
    monkeypatch.setattr(leases, "_HEARTBEAT_SECONDS", 0.05)
    lines = []
    stream = await local.stream("sleep 2; echo still here", 600, lines.append)
    await until(lambda: lines or stream.ended)
    await stream.close()
    assert lines == ["still here"]
