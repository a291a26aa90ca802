"""SshTransport against a server in this process, on loopback, whose sessions are a real /bin/sh."""

import asyncio
from contextlib import suppress
from types import SimpleNamespace

import pytest

from nictune.backends.target import SshTarget
from nictune.backends.transports.login.library import asyncssh
from nictune.backends.transports.requests import Read
from nictune.backends.transports.ssh import SshTransport
from nictune.core.errors import ConnectionLost
from tests.support.processes import alive, until
from tests.support.tools import need


def new_key():
    return asyncssh.generate_private_key("ssh-ed25519")


async def session(process):
    pipe = asyncio.subprocess.PIPE
    # As under sshd, each session leads a process group of its own.
    child = await asyncio.create_subprocess_shell(
        process.command, stdin=pipe, stdout=pipe, stderr=asyncio.subprocess.STDOUT, start_new_session=True
    )

    async def feed():
        with suppress(OSError, asyncssh.Error):
            while data := await process.stdin.read(65536):
                child.stdin.write(data)
        child.stdin.close()

    feeding = asyncio.create_task(feed())
    process.stdout.write(b"Last login: \xff")
    while data := await child.stdout.read(65536):
        with suppress(OSError):
            process.stdout.write(data)
    process.exit(await child.wait() & 255)
    await feeding


@pytest.fixture
async def ssh(tmp_path, monkeypatch):
    need("ssh")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    host_key, user_key, connections, sessions = new_key(), new_key(), [], []

    async def serve(process):
        sessions.append(asyncio.current_task())
        await session(process)

    server = await asyncssh.listen(
        "127.0.0.1",
        0,
        server_host_keys=[host_key],
        authorized_client_keys=asyncssh.import_authorized_keys(user_key.export_public_key().decode()),
        process_factory=serve,
        acceptor=connections.append,
        encoding=None,
    )
    config, known, identity = tmp_path / "config", tmp_path / "known", tmp_path / "identity"
    user_key.write_private_key(identity)
    config.write_text(
        f"Host db01\nHostName 127.0.0.1\nPort {server.get_port()}\nUser ops\n"
        f"IdentityFile {identity}\nUserKnownHostsFile {known}\n"
    )
    known.write_text(f"[127.0.0.1]:{server.get_port()} {host_key.export_public_key().decode()}")
    transport = SshTransport(SshTarget("db01"), config, read_only=False)
    yield SimpleNamespace(transport=transport, config=config, connections=connections)
    await transport.close()
    await asyncio.gather(*sessions, return_exceptions=True)
    server.close()


async def test_a_lost_connection_ends_its_streams_and_can_be_made_anew(ssh):
    requests = [Read(str(ssh.config))]
    await ssh.transport.connect()
    first = await ssh.transport.ask(requests)
    assert first.files == {str(ssh.config): ssh.config.read_text().strip()}
    lines = []
    stream = await ssh.transport.stream("sleep 60 & echo $!; wait", 600, lines.append)
    await until(lambda: lines)
    ssh.connections[0].abort()
    with pytest.raises(ConnectionLost):
        await ssh.transport.ask(requests)
    await until(lambda: stream.ended and not alive(lines[0]))
    await stream.close()
    await ssh.transport.connect()
    assert await ssh.transport.ask(requests) == first
