"""Each way in which people reach a host. Where no prompt is involved, OpenSSH's client must agree."""

import os
import shutil
import socket
import subprocess

import pytest

from nictune.backends.transports.login.aliases import ssh_aliases
from nictune.backends.transports.requests import Read
from nictune.core.change.command import Run
from nictune.core.errors import ConnectionLost, HostError, InputError
from tests.support.login_server import CODE, PASSPHRASE, PASSWORD, keygen, output
from tests.support.processes import until

INNER = "Host inner\nHostName inner.invalid\n"  # only the server can resolve that name
CONFIGURATIONS = {
    "alias": ("", "db01", "ann"),
    "user on the command line": ("", "jump@db01", "jump"),
    "trailing comments": ("Host other\nPort 1 # ann's\nHost db01\nUser jump # lab", "db01", "jump"),
    "Match exec": ('Match exec "test %n = db01"\nUser jump', "db01", "jump"),
    "missing files": (
        "IdentityFile /none/key\nCertificateFile /none/cert\nIdentityAgent /none/a",
        "db01",
        "ann",
    ),
    "forced terminal": ("RequestTTY force", "db01", "ann"),
    "IPv6": ("", "::1", "ann"),
    "chosen algorithms": (
        "Ciphers aes256-ctr\nMACs hmac-sha2-512\nKexAlgorithms ecdh-sha2-nistp384",
        "db01",
        "ann",
    ),
    "ProxyJump": (f"{INNER}ProxyJump jump@db01", "inner", "ann"),
    "two jumps": (f"{INNER}ProxyJump jump@db01,jump@inner.invalid", "inner", "ann"),
    "ProxyCommand": (f"{INNER}ProxyCommand ssh -F CONFIG -W %h:%p jump@db01", "inner", "ann"),
    "csh": ("", "cshell@db01", "cshell"),
    "fish": ("", "fisher@db01", "fisher"),
    "noisy rc file": ("", "noisy@db01", "noisy"),
}


@pytest.mark.parametrize(("text", "target", "login"), CONFIGURATIONS.values(), ids=CONFIGURATIONS)
async def test_what_ssh_can_reach_we_can(user, text, target, login):
    user.configure(text.replace("CONFIG", str(user.config)))
    assert user.ssh_works(target)
    transport = await user.connect(target)
    assert transport.user == login
    assert "inner.invalid" in (await transport.ask([Read("/etc/hosts")])).files["/etc/hosts"]
    assert not user.asked


async def test_included_files_are_read_in_order_and_listed(user, tmp_path):
    for name, login in (("20.conf", "ann"), ("10.conf", "jump")):
        (tmp_path / name).write_text(f'Host "web01" web02 *.lan # no\nHostName 127.0.0.1\nUser {login}\n')
    user.configure(f"Include {tmp_path}/*.conf")
    assert (await user.connect("web02")).user == "jump"
    assert ssh_aliases(user.config) == ["web01", "web02", "db01"]


async def test_the_environment_of_the_configuration_is_sent(user):
    user.configure("SetEnv SITE=north")
    query = Run(("printenv", "SITE"))
    assert (await (await user.connect()).ask([query])).output(query).strip() == "north"


@pytest.fixture
async def agent(tmp_path, monkeypatch, server):
    path = tmp_path / "agent"
    process = subprocess.Popen(["ssh-agent", "-D", "-a", path], stdout=subprocess.DEVNULL)
    await until(path.exists)
    monkeypatch.setenv("SSH_AUTH_SOCK", str(path))
    yield lambda key: output("ssh-add", server.keys / key)
    process.terminate()
    process.wait()


@pytest.mark.parametrize(("key", "login"), [("plain", "ann"), ("signed", "certified")])
async def test_an_agent(user, agent, key, login):
    user.configure(key="stranger")
    agent(key)
    assert (await user.connect(f"{login}@db01")).user == login
    user.configure("IdentitiesOnly yes", key="stranger")
    assert not user.ssh_works(f"{login}@db01")
    with pytest.raises(HostError, match="refused the login"):
        await user.connect(f"{login}@db01")


@pytest.mark.parametrize("named", [False, True])
async def test_a_user_certificate(user, server, tmp_path, named):
    user.configure(key="signed")
    if named:
        shutil.copy(server.keys / "signed", tmp_path / "key")
        user.configure(f"CertificateFile {server.keys}/signed-cert.pub", key=tmp_path / "key")
    assert (await user.connect("certified@db01")).user == "certified"


@pytest.mark.parametrize("key", ["locked", "locked_rsa"])
async def test_a_passphrase_is_asked_for_once_for_all_connections(user, key):
    user.configure(key=key)
    user.answers = ["wrong", PASSPHRASE]
    await (await user.connect()).connect()
    await user.connect("jump@db01")
    assert user.asked == [f"Passphrase for {user.server.keys / key}:"] * 2


async def test_no_passphrase_is_asked_for_a_key_that_the_host_would_refuse(user, server):
    user.configure(f"IdentityFile {server.keys}/locked_stranger")
    await user.connect()
    assert not user.asked


async def test_a_key_that_stays_locked_is_passed_over(user, server):
    user.configure(f"IdentityFile {server.keys}/locked")
    user.answers = [None]
    assert (await user.connect()).user == "ann"


@pytest.mark.parametrize("login", ["typist", "pam"])
async def test_a_password_is_typed_once_and_serves_for_reconnecting(user, login):
    user.answers = ["wrong", PASSWORD]
    transport = await user.connect(f"{login}@db01")
    await transport.connect()
    assert transport.user == login
    assert ["refused" in question for question in user.asked] == [False, True]


async def test_a_key_and_a_second_factor(user):
    user.answers = ["000000", CODE]
    assert (await user.connect("twofold@db01")).user == "twofold"


@pytest.mark.parametrize(("answers", "failures"), [(["a", "b", "c"], 3), ([None], 0)])
async def test_a_refused_login_is_not_repeated_by_reconnecting(user, server, answers, failures):
    before, user.answers = server.said.count("Failed password"), list(answers)
    with pytest.raises(HostError, match="db01 refused the login of typist"):
        await user.connect("typist@db01")
    with pytest.raises(HostError, match="refused the login"):
        await user.transports[0].connect()
    assert server.said.count("Failed password") - before == failures


async def test_a_host_that_hangs_up_after_too_many_keys_is_left_alone_too(user, server, tmp_path):
    keys = [tmp_path / f"key{number}" for number in range(6)]  # sshd's MaxAuthTries
    for key in keys:
        keygen(key)
    user.configure("".join(f"IdentityFile {key}\n" for key in keys))
    with pytest.raises(HostError, match="refused the login of ann: too many attempts"):
        await user.connect()
    keys[0].unlink()  # a second attempt would now get in
    with pytest.raises(HostError, match="too many attempts"):
        await user.transports[0].connect()


async def test_a_password_stays_with_its_host_where_two_share_an_address(user):
    aliases = "".join(f"Host {name}\nHostName 127.0.0.1\nHostKeyAlias {name}\n" for name in ("east", "west"))
    user.configure(f"StrictHostKeyChecking accept-new\n{aliases}")
    user.answers = [PASSWORD, PASSWORD]
    await user.connect("typist@east")
    await user.connect("typist@west")
    assert user.asked == ["typist@east's password:", "typist@west's password:"]


async def test_batch_mode_asks_nothing(user):
    user.configure("BatchMode yes")
    with pytest.raises(HostError, match="wants a password, and there is nobody to ask"):
        await user.connect("typist@db01")


async def test_an_account_without_a_shell(user):
    with pytest.raises(HostError, match="account is currently not available"):
        await user.connect("barred@db01")


async def test_a_refused_port(user):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(ConnectionLost, match=r"connection refused\. Check that `ssh -F"):
            await user.connect(f"db01:{deaf.getsockname()[1]}")


async def test_a_silent_port(user):
    user.configure("ConnectTimeout 1")
    with socket.create_server(("127.0.0.1", 0)) as mute, pytest.raises(ConnectionLost, match="within 1 s"):
        await user.connect(f"db01:{mute.getsockname()[1]}")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("Port many", "line 1: Bad port"),
        ("Host a\nProxyJump b\nHost b db01\nProxyJump a", "more than 8 jumps"),
    ],
)
async def test_a_bad_configuration(user, text, said):
    user.configure(text)
    with pytest.raises(InputError, match=said):
        await user.connect()


async def test_without_an_ssh_client_the_default_files_serve(user, server, tmp_path, monkeypatch):
    (tmp_path / ".ssh").mkdir()
    shutil.copy(server.keys / "plain", tmp_path / ".ssh/id_ed25519")
    shutil.copy(user.known, tmp_path / ".ssh/known_hosts")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", os.devnull)
    with pytest.raises(InputError, match="-F needs OpenSSH's client"):
        await user.connect()
    user.config = None
    assert (await user.connect(f"ann@127.0.0.1:{server.port}")).user == "ann"
