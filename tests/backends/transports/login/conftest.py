import subprocess

import pytest

from nictune.backends.target import parse_target
from nictune.backends.transports.credentials import Credentials
from nictune.backends.transports.ssh import SshTransport
from tests.support.login_server import Server
from tests.support.sshd import require


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    require("fish", "openssl", "sudo", "tcsh")
    server = Server(tmp_path_factory.mktemp("sshd"))
    with server.serving():
        yield server


class User:
    """Someone with an ssh configuration, who gives prepared answers and remembers the questions."""

    def __init__(self, server, folder):
        self.server, self.config, self.known = server, folder / "config", folder / "known hosts"
        self.answers, self.asked, self.transports = [], [], []
        self.credentials = Credentials(self)
        self.trust("host")
        self.configure()

    def trust(self, key, marker=""):
        names = ",".join(f"[{host}]:{self.server.port}" for host in ("127.0.0.1", "::1", "inner.invalid"))
        self.known.write_text(f"{marker} {names} {self.server.public(key)}".lstrip())

    def configure(self, text="", key="plain"):
        self.config.write_text(
            f"{text}\nHost db01\nHostName 127.0.0.1\nHost *\nUser ann\nPort {self.server.port}\n"
            f'IdentityFile {self.server.keys / key}\nUserKnownHostsFile "{self.known}"\n'
            "GlobalKnownHostsFile /dev/null\n"
        )

    async def ask(self, title, prompt, hidden):
        self.asked.append(prompt)
        return self.answers.pop(0)

    async def confirm(self, title, lines):
        return await self.ask(title, " ".join(lines), hidden=False)

    async def connect(self, target="db01"):
        transport = SshTransport(parse_target(target), self.config, False, self.credentials)
        self.transports.append(transport)
        await transport.connect()
        return transport

    def ssh_works(self, target="db01"):
        command = ["ssh", "-F", self.config, "-o", "BatchMode=yes", target, "true"]
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).returncode == 0


@pytest.fixture
async def user(server, tmp_path, monkeypatch):
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    user = User(server, tmp_path)
    yield user
    for transport in user.transports:
        await transport.close()
    assert not user.answers
