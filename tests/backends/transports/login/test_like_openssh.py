"""Each set-up is tried with OpenSSH and with nictune, against one real sshd. They must fare alike."""

import asyncio
import os
import shlex
import shutil
from dataclasses import dataclass

import pytest

from nictune.backends.transports.login import connect
from nictune.backends.transports.login.library import asyncssh
from nictune.backends.transports.requests import Read
from nictune.core.change.command import Run, Write
from nictune.core.errors import ConnectionLost, HostError, NictuneError, PasswordNeeded
from tests.support.login_server import CODE, PAM_SECONDS, PASSPHRASE, PASSWORD, ROOT_PASSWORD, output
from tests.support.scale import SCALE

WHO = Run(("id", "-un"))
LAPSED = "HostKeyAlgorithms ecdsa-sha2-nistp256-cert-v01@openssh.com,ecdsa-sha2-nistp256"
BY_PROXY = "Host db01\nProxyCommand {}ssh -F {{config}} -W 127.0.0.1:%p {}@127.0.0.1"
AUTHORITY = "@cert-authority authority"


@dataclass(frozen=True)
class SetUp:
    works: bool
    login: str = "ann"
    config: str = ""
    key: str = "plain"
    known: tuple[str, ...] = ("host",)  # each is a key's name, perhaps after a marker
    host: str = "db01"
    answers: tuple[str, ...] = ()  # to the login's questions
    sudo: tuple[str, ...] | None = None  # to sudo's


SET_UPS = {
    "ssh-rsa allowed": SetUp(
        True, "old", "PubkeyAcceptedAlgorithms ssh-rsa", "locked_rsa", answers=(PASSPHRASE,)
    ),
    "ssh-rsa not allowed": SetUp(False, "old", key="locked_rsa"),
    "the key's kind not allowed": SetUp(False, config="PubkeyAcceptedAlgorithms rsa-sha2-512"),
    "a proxy that prompts": SetUp(True, config=BY_PROXY.format("", "typist"), answers=(PASSWORD,)),
    "a proxy that talks": SetUp(True, config=BY_PROXY.format("", "jump") + " -v"),
    "a slow session": SetUp(True, "slow"),
    "a slow session on the jump host": SetUp(True, config="Host db01\nProxyJump slow@127.0.0.1"),
    "a push approval": SetUp(True, "pushed", "ConnectTimeout 1"),
    "a code for sudo": SetUp(True, "coder", sudo=(PASSWORD, CODE)),
    "a wrong code for sudo": SetUp(False, "coder", sudo=(PASSWORD, "000000")),
    "root's password for sudo": SetUp(True, "suse", sudo=(ROOT_PASSWORD,)),
    "no session": SetUp(False, "none"),
    "one session": SetUp(True, "one", sudo=()),
    "two sessions": SetUp(True, "two", sudo=()),
    "an expired certificate": SetUp(True, config=LAPSED, known=(AUTHORITY, "host_ecdsa")),
    "a certificate for another name": SetUp(True, known=(AUTHORITY, "host"), host="::1"),
    "another authority": SetUp(True, known=("@cert-authority stranger", "host")),
    "an expired certificate alone": SetUp(False, config=LAPSED, known=(AUTHORITY,)),
    "an expired certificate, a changed key": SetUp(False, config=LAPSED, known=(AUTHORITY, "stranger")),
    "a revoked authority": SetUp(False, known=(AUTHORITY, "@revoked authority", "host")),
    "a revoked key with a certificate": SetUp(False, known=(AUTHORITY, "@revoked host")),
    "a revoked key": SetUp(False, config=LAPSED, known=(AUTHORITY, "@revoked host_ecdsa", "host_ecdsa")),
}


async def openssh_works(user, set_up, folder):
    askpass = folder / "askpass"
    askpass.write_text(f"#!/bin/sh\necho {shlex.quote(''.join(set_up.answers))}\n")
    askpass.chmod(0o700)
    typed = "".join(f"{answer}\\n" for answer in set_up.sudo or ())
    command = "id -un" if set_up.sudo is None else f"printf {shlex.quote(typed)} | sudo -S id -un"
    ssh = await asyncio.create_subprocess_exec(
        *("ssh", "-tt", "-F", user.config, f"{set_up.login}@{set_up.host}", command),
        env=os.environ | {"SSH_ASKPASS": str(askpass), "SSH_ASKPASS_REQUIRE": "force"},
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.DEVNULL,
    )
    printed, _ = await ssh.communicate()
    return printed.decode().strip().endswith(set_up.login if set_up.sudo is None else "root")


async def watch(transport):
    """After so many ticks, a reader has taken a channel."""
    for _ in range(6):
        assert (await transport.ask([Read("/etc/hosts")])).files


async def nictune_works(user, set_up):
    user.answers = [*set_up.answers, *(set_up.sudo or ())[1:]]
    try:
        transport = await user.connect(f"{set_up.login}@{set_up.host}")
        if set_up.sudo is None:
            return (await transport.ask([WHO])).output(WHO).strip() == set_up.login
        await watch(transport)
        await transport.elevate(*set_up.sudo[:1])
        await watch(transport)
        return (await transport.change(WHO)).output.strip() == "root"
    except NictuneError as error:
        assert not set_up.works, error
        assert not isinstance(error, ConnectionLost), "a refusal must not be repeated by reconnecting"
        return False


@pytest.mark.parametrize("name", SET_UPS)
async def test_nictune_fares_as_openssh_does(user, server, name, tmp_path, monkeypatch):
    set_up = SET_UPS[name]
    if "slow" in name and SCALE == 1:
        monkeypatch.setattr(connect, "_KEEPALIVE_SECONDS", PAM_SECONDS / 5)
    user.configure(f"StrictHostKeyChecking yes\n{set_up.config.format(config=user.config)}", set_up.key)
    entries = (entry.rpartition(" ") for entry in set_up.known)
    user.known.write_text("".join(f"{mark} * {server.public(key)}".lstrip() for mark, _, key in entries))
    outcomes = await asyncio.gather(openssh_works(user, set_up, tmp_path), nictune_works(user, set_up))
    assert outcomes == [set_up.works, set_up.works]


@pytest.mark.parametrize("jump", ["", "Host db01\nProxyJump jump@127.0.0.1"])
async def test_a_key_that_is_named_by_the_connections_hash(user, server, tmp_path, jump):
    user.configure(f"{jump}\nHost 127.0.0.1\nIdentityFile {server.keys}/plain", key=tmp_path / "%C")
    named = output("ssh", "-F", user.config, "-G", "-o", "ControlPath=%C", "db01").partition("controlpath ")[
        2
    ]
    assert not user.ssh_works()
    shutil.copy(server.keys / "plain", tmp_path / named.split()[0])
    assert user.ssh_works()
    assert (await user.connect()).user == "ann"


async def test_an_sshd_that_lists_no_signatures_gets_sha1(user, monkeypatch):
    """Unless the client asks for the list, this sshd sends none, like those before 7.2."""
    strict = [b"kex-strict-c-v00@openssh.com"]
    monkeypatch.setattr(asyncssh.SSHClientConnection, "_get_extra_kex_algs", lambda self: strict)
    user.configure("PubkeyAcceptedAlgorithms +ssh-rsa", "locked_rsa")
    user.answers = [PASSPHRASE]
    assert (await user.connect("old@db01")).user == "old"


async def test_an_approval_that_does_not_come_is_not_asked_for_again(user, server, monkeypatch):
    monkeypatch.setattr(connect, "APPROVAL_SECONDS", 0)
    with pytest.raises(HostError, match="waiting for an approval"):
        await user.connect("pushed@db01")
    monkeypatch.setattr(connect, "APPROVAL_SECONDS", 60)
    with pytest.raises(HostError, match="waiting for an approval"):
        await user.transports[0].connect()


@pytest.mark.parametrize(("login", "logins"), [("one", 2), ("two", 1)])
async def test_another_login_is_the_last_resort(user, server, login, logins):
    before = server.said.count(f"Accepted publickey for {login} ")
    transport = await user.connect(f"{login}@db01")
    await watch(transport)
    await transport.elevate()
    await watch(transport)
    assert server.said.count(f"Accepted publickey for {login} ") - before == logins


async def test_a_host_without_sessions_names_the_option(user):
    with pytest.raises(HostError, match="MaxSessions"):
        await user.connect("none@db01")


async def test_shells_that_sshd_has_closed_for_idleness_are_replaced(user, server):
    user.known.write_text(f"* {server.public('host')}")
    transport = await user.connect(f"noisy@db01:{server.impatient_port}")
    await transport.elevate()
    async with asyncio.timeout(20):
        while not (transport._root.pipe.expired and transport._sampler.pipe.expired):
            await asyncio.sleep(0.1)
    assert (await transport.change(Write("/run/idle", "1"))).ok
    assert (await transport.ask([Read("/run/idle")])).files == {"/run/idle": "1"}


async def test_sudo_gets_only_the_password_that_it_wants(user):
    transport = await user.connect("suse@db01")
    user.answers = ["wrong"]
    with pytest.raises(PasswordNeeded, match="rejected"):
        await transport.elevate(PASSWORD, asked_of=transport.sudo_account)
    assert user.asked == ["It wants the password of root, not that of suse:"]
    assert transport.sudo_account == "root"
    await transport.elevate(ROOT_PASSWORD, asked_of=transport.sudo_account)
    await transport.connect()
    assert (await transport.change(WHO)).output.strip() == "root"


async def test_sudos_code_is_asked_for_each_time_and_may_be_declined(user):
    transport = await user.connect("coder@db01")
    user.answers = [None, CODE, CODE]
    with pytest.raises(PasswordNeeded, match="such as a code, and got none"):
        await transport.elevate(PASSWORD)
    await transport.elevate(PASSWORD)
    await transport.connect()
    assert (await transport.change(WHO)).output.strip() == "root"
