"""A change made on the host itself, by someone whose SSH login it can cut."""

import os
import shlex
import signal
import subprocess

import pytest

from tests.support.namespace_host import send, wait_for
from tests.support.processes import stand_ins
from tests.support.sshd import require

FILTER, TIMEOUT = "net.ipv4.conf.eth0.rp_filter", "net.ipv4.tcp_fin_timeout"
CUTTING, HARMLESS = f"--set sysctl/{FILTER}=1", f"--set sysctl/{TIMEOUT}=17"


@pytest.fixture
def logged_in(machine):
    """The login is no ancestor of nictune's, as under tmux."""
    command = machine.login("sh", "-c", "echo in; read line")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as ssh:
        assert ssh.stdout.readline().strip() == b"in"
        yield machine
        ssh.stdin.write(b"\n")


def test_without_a_login_there_is_nobody_to_cut_off(machine):
    assert "timer" not in machine.nictune(f"apply local --yes {CUTTING}")
    assert machine.sysctl(FILTER) == "1"


def test_with_yes_a_change_stays_only_if_the_peer_still_answers(logged_in):
    assert "a timer on the host" in logged_in.nictune(f"apply local --yes {HARMLESS}")
    said = logged_in.nictune(f"apply local --yes --revert-after 10 {CUTTING}", status=1)
    assert "the timer on the host restored the old values" in said
    assert (logged_in.sysctl(TIMEOUT), logged_in.sysctl(FILTER)) == ("17", "0")


def test_at_a_terminal_a_change_stays_only_if_a_key_comes_through(machine, terminal):
    lines = (
        shlex.join(map(str, machine.program(f"apply local --revert-after 10 {c}")))
        for c in (HARMLESS, CUTTING)
    )
    terminal.start(*machine.login("sh", "-c", "; ".join(lines)))
    terminal.wait_for(r"Run these on")
    terminal.type("y\r")
    terminal.wait_for("Press Enter within 10 s")
    terminal.press("Enter")
    terminal.wait_for(r"(?s)Done: 1 applied.*Run these on")
    terminal.type("y\r\r\r")
    wait_for(lambda: machine.sysctl(FILTER) == "1")
    terminal.wait_for("the timer on the host restored the old values")
    assert (machine.sysctl(TIMEOUT), machine.sysctl(FILTER)) == ("17", "0")


def test_where_sudo_would_stop_the_timer_nothing_that_needs_one_is_run(logged_in, tmp_path):
    require("sudo")
    (tmp_path / "sudoers").write_text(
        "Defaults log_subcmds, intercept_type=trace, !fqdn, !syslog\nroot ALL=(ALL) ALL\n"
    )
    logged_in.sh("chmod 440 sudoers; mount --bind sudoers /etc/sudoers; mount -t tmpfs tmpfs /var/log")
    trial = "trial local --yes --load none.yaml --set sysctl/net.ipv4.tcp_window_scaling=0"
    for words in (f"apply local --yes {HARMLESS}", trial):
        command = logged_in.inside("sudo", *logged_in.program(words))
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=60)
        assert done.returncode == 1 and "log_subcmds" in done.stderr, done.stderr
    assert (logged_in.sysctl(TIMEOUT), logged_in.sh("ls /run/nictune")) == ("60", "")


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGTERM, signal.SIGINT])
def test_a_signal_during_an_apply_rolls_it_back(machine, monkeypatch, tmp_path, number):
    wait = f"touch {tmp_path}/begun; until [ -e {tmp_path}/go ]; do sleep 0.05; done"
    stand_ins(monkeypatch, tmp_path / "bin", sysctl=f'{wait}; PATH={os.environ["PATH"]} exec sysctl "$@"')
    names = ("net.ipv4.tcp_tso_win_divisor", "net.ipv4.tcp_window_scaling")
    with machine.start(f"apply local --yes --set sysctl/{names[0]}=8 --set sysctl/{names[1]}=0") as apply:
        wait_for((tmp_path / "begun").exists)
        send(apply, number)
        (tmp_path / "go").touch()
        said = apply.communicate(timeout=60)[0]
    assert apply.returncode == 1 and "Stopped. Rolled back in 1 step" in said, said
    assert [machine.sysctl(name) for name in names] == ["3", "1"]
