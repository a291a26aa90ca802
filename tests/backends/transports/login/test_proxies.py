"""A ProxyCommand through a real bastion, whose own log counts the failed passwords."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from nictune.backends.transports import ssh
from nictune.backends.transports.credentials import Credentials
from nictune.backends.transports.requests import Read
from nictune.core.errors import ConnectionLost, HostError
from tests.support.console import console
from tests.support.login_server import CODE, PASSPHRASE, PASSWORD
from tests.support.processes import alive, until
from tests.support.terminal import NICTUNE

HOSTS = Read("/etc/hosts")


def through(user, login="typist", before="", options=""):
    """The host `inner` is reached by the bastion `db01`. Returns a count of the failures from now on."""
    jump = f"ssh -F {user.config} {options} -W %h:%p {login}@db01"
    command = f"sh -c '{before}; exec {jump}'" if before else jump
    user.configure(f"Host inner\nHostName inner.invalid\nProxyCommand {command}")
    start = len(user.server.said)
    return lambda: sum(map(user.server.said[start:].count, ("Failed", "Authentication failure")))


@pytest.mark.parametrize("login", ["typist", "pam"])
async def test_its_password_is_asked_for_once(user, login):
    failures = through(user, login)
    user.answers = ["wrong", PASSWORD]
    transport = await user.connect("inner")
    assert ["refused" in question for question in user.asked] == [False, True]
    failed_once = failures()
    user.credentials.prompter = None  # as after a hangup
    await transport.connect()
    assert (transport.user, failures()) == ("ann", failed_once) and failed_once


async def test_its_code_is_asked_for_each_time(user):
    through(user, "jump", f'[ "$("$SSH_ASKPASS" Code:)" = {CODE} ] || exit')
    user.answers = [CODE]
    transport = await user.connect("inner")
    user.answers = [CODE]
    await transport.connect()


@pytest.mark.parametrize("login", ["typist", "pam"])
@pytest.mark.parametrize("nobody", [False, True], ids=["declined", "nobody to ask"])
async def test_without_an_answer_no_password_is_sent(user, login, nobody):
    failures = through(user, login)
    if nobody:
        user.credentials = Credentials()
    else:
        user.answers = [None]
    with pytest.raises(
        HostError, match='asks ".*assword:", and ' + ("there is nobody" if nobody else "got no")
    ):
        await user.connect("inner")
    assert failures() == 0


async def test_a_refused_password_is_forgotten_and_not_sent_again(user):
    failures = through(user, options="-o NumberOfPasswordPrompts=1")
    user.answers = ["wrong"]
    with pytest.raises(HostError, match=r"was refused: .*Permission denied") as refused:
        await user.connect("inner")
    assert not isinstance(refused.value, ConnectionLost)
    user.answers = [PASSWORD]
    await user.connect("inner")
    assert failures() == 1


@pytest.mark.parametrize("answer", [PASSPHRASE, None])
async def test_its_key_can_be_unlocked_or_passed_over(user, server, answer):
    through(user, "jump", options=f"-i {server.keys}/locked")
    user.answers = [answer]
    await user.connect("inner")
    assert "passphrase" in user.asked[0]


async def test_its_unknown_host_key_is_put_to_the_user(user, server, tmp_path):
    through(user, "jump", options=f"-o UserKnownHostsFile={tmp_path}/new")
    user.answers = [False, True]
    with pytest.raises(HostError, match="continue connecting"):
        await user.connect("inner")
    await user.connect("inner")
    assert server.fingerprint("host") in user.asked[1] and (tmp_path / "new").read_text()


async def test_only_a_proxy_that_has_worked_is_tried_again(user, tmp_path, monkeypatch):
    monkeypatch.setattr(ssh, "_REFUSAL_STANDS_SECONDS", 0)
    expired = tmp_path / "expired"
    through(user, "jump", f"[ -e {expired} ] && echo Your sign-on has expired. >&2 && exit")
    worked = await user.connect("inner")
    expired.touch()
    for attempt in (worked.connect(), user.connect("inner")):
        with pytest.raises(ConnectionLost, match=r"It said: Your sign-on has expired\. Check"):
            await attempt
    expired.unlink()
    await worked.connect()
    with pytest.raises(ConnectionLost, match="sign-on has expired"):
        await user.transports[-1].connect()


async def test_a_warning_in_mid_session_stays_out_of_the_stream(user, tmp_path):
    warned = tmp_path / "warned"
    os.mkfifo(go := tmp_path / "go")
    through(user, "jump", f"(read x < {go}; echo Warning >&2; : > {warned}) >/dev/null & :")
    transport = await user.connect("inner")
    go.write_text("\n")
    await until(warned.exists)
    assert "inner.invalid" in (await transport.ask([HOSTS])).files["/etc/hosts"]


async def test_it_runs_in_the_users_shell_and_may_pass_a_socket(user, tmp_path, monkeypatch):
    monkeypatch.setenv("SHELL", "/bin/bash")
    (tmp_path / "pass.py").write_text(
        "import socket, sys\nreached = socket.create_connection(('127.0.0.1', int(input())))\n"
        "socket.send_fds(socket.socket(fileno=1), [b'0'], [reached.fileno()])"
    )
    user.configure(f"ProxyUseFdpass yes\nProxyCommand {sys.executable} {tmp_path}/pass.py <<< %p")
    assert user.ssh_works() and (await user.connect()).user == "ann"


# It looks at the host for each line that it reads, and bears signals as a command that restores one does.
HOLDER = """
import asyncio, pathlib, signal, sys
from nictune.backends.target import SshTarget
from nictune.backends.transports.requests import Read
from nictune.backends.transports.ssh import SshTransport

async def main():
    transport = SshTransport(SshTarget("inner"), pathlib.Path(sys.argv[1]), True)
    await transport.connect()
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    while sys.stdin.readline():
        print(len((await transport.ask([Read("/etc/hosts")])).files), flush=True)

asyncio.run(main())
"""


async def test_it_outlasts_signals_to_our_group_but_not_our_end(user, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(temporary := tmp_path_factory.mktemp("t")))
    through(user, "jump", "sleep 60 >/dev/null & :")  # a part that does not notice the end of its input
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([sys.executable, "-c", HOLDER, user.config], process_group=0, **pipes) as holder:
        for number in (0, signal.SIGINT, signal.SIGHUP):
            os.killpg(holder.pid, number)
            holder.stdin.write(b"\n")
            assert holder.stdout.readline() == b"1\n"
        proxy = psutil.Process(holder.pid).children(recursive=True)
        assert {"ssh", "sleep"} <= {process.name() for process in proxy}
        holder.kill()
    await until(lambda: not any(alive(process.pid) for process in proxy))
    assert not list(temporary.iterdir())


def started_by(config):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            found += [process] if str(config) in process.cmdline() else []
    return found


async def test_the_command_without_a_terminal(user):
    failures = through(user)
    command = [NICTUNE, "show", "-F", user.config, "inner"]
    done = subprocess.run(command, input="", capture_output=True, text=True, start_new_session=True)
    assert (done.returncode, failures(), done.stderr.count("\n")) == (1, 0, 1)
    assert "nobody to ask" in done.stderr


@pytest.mark.parametrize("ending", [None, signal.SIGINT, signal.SIGKILL])
async def test_on_the_terminal(user, terminal, ending):
    failures = through(user)
    terminal.start(NICTUNE, "show", "-F", user.config, "inner", "--read-only")
    terminal.wait_for("typist@127.0.0.1's password:")
    if ending:
        next(each for each in started_by(user.config) if NICTUNE in each.cmdline()).send_signal(ending)
    else:
        terminal.type(f"{PASSWORD}\n")
    screen = "\n".join(terminal.wait_for(r"status \d"))
    assert ("status 0" in screen) == (ending is None) and "Traceback" not in screen, screen
    await until(lambda: not started_by(user.config))
    assert failures() == 0


async def test_in_the_console(user):
    failures = through(user)
    async with console(ssh_config=user.config, read_only=True) as ui:
        await ui.press("C")
        await ui.type("inner")
        await ui.press("enter")
        await ui.sees("typist@127.0.0.1's password:")
        await ui.type(PASSWORD)
        await ui.press("enter")
        await ui.until(lambda: "READ-ONLY" in ui.text and "SIMULATED" not in ui.text)
    assert failures() == 0
