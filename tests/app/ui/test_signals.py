"""The terminal is given back on a signal that ends or stops the console, and taken again after a stop."""

import os
import signal
import sys
import termios
import time
from contextlib import suppress

import psutil
import pytest

from tests.support.processes import alive
from tests.support.terminal import NICTUNE

TAKEN, GIVEN_BACK = ("1 1 0", False), ("0 0 1", True)


def state(terminal):
    """The alternate screen, mouse reports and the cursor; and whether lines are echoed and edited."""
    *flags, tty = terminal.tmux(
        "display", "-p", "#{alternate_on} #{mouse_any_flag} #{cursor_flag} #{pane_tty}"
    ).split()
    fd = os.open(tty, os.O_RDONLY | os.O_NOCTTY)
    try:
        modes, cooked = termios.tcgetattr(fd)[3], termios.ECHO | termios.ICANON | termios.ISIG
    finally:
        os.close(fd)
    return " ".join(flags), modes & cooked == cooked


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def opened():
    """It waits for a terminal's console, and gives its process. None outlives its test."""
    consoles = []

    def wait(terminal):
        terminal.wait_for(r"\d+k")
        assert state(terminal) == TAKEN
        consoles.extend(psutil.Process(int(terminal.tmux("display", "-p", "#{pane_pid}"))).children())
        return consoles[0]

    yield wait
    for console in consoles:
        with suppress(psutil.NoSuchProcess):
            console.kill()


@pytest.mark.parametrize(
    "number", [signal.SIGHUP, signal.SIGQUIT, getattr(signal, "SIGRTMIN", signal.SIGUSR1)]
)
def test_a_signal_that_ends_the_console(terminal, opened, number):
    terminal.start(NICTUNE, "demo:server")
    opened(terminal).send_signal(number)
    assert terminal.wait_for("status")[0] == f"status {128 + number}"
    assert state(terminal) == GIVEN_BACK


def test_a_signal_at_a_password_prompt_turns_the_echo_on_again(terminal):
    asking = "terminal_credentials().secret('name', 'host', 'Password:')"
    program = f"import asyncio; from nictune.app.cli.prompts import *; asyncio.run({asking})"
    terminal.start(sys.executable, "-c", program)
    terminal.wait_for("Password:")
    psutil.Process(int(terminal.tmux("display", "-p", "#{pane_pid}"))).children()[0].terminate()
    terminal.wait_for("status 143")
    assert state(terminal) == GIVEN_BACK


def test_a_terminal_that_goes_ends_the_console(terminal, opened):
    terminal.start(NICTUNE, "demo:server")
    console = opened(terminal)
    terminal.tmux("kill-server")
    until(lambda: not alive(console.pid), 20)


def test_the_console_is_whole_again_after_every_kind_of_stop(terminal, opened):
    terminal.start(NICTUNE, "demo:server")
    console = opened(terminal)
    for number in (signal.SIGTSTP, signal.SIGTTIN, signal.SIGSTOP):
        console.send_signal(number)
        until(lambda: console.status() == psutil.STATUS_STOPPED)
        assert state(terminal) == (TAKEN if number == signal.SIGSTOP else GIVEN_BACK)
        console.send_signal(signal.SIGCONT)
        terminal.wait_for("(?s)demo-server.*q quit")
        until(lambda: state(terminal) == TAKEN)
    console.terminate()
    terminal.wait_for("status 143")
    assert state(terminal) == GIVEN_BACK


def test_in_the_background_it_leaves_the_terminal_to_the_shell(terminal, opened):
    terminal.tmux("new-session", "-d", "-x", "100", "-y", "30", "sh", "-i")
    terminal.type(f"{NICTUNE} demo:server\r")
    console = opened(terminal)
    console.send_signal(signal.SIGTSTP)
    terminal.wait_for("Stopped")
    terminal.type("bg; sleep 1; echo the shell $((6 * 7))\r")
    terminal.wait_for("the shell 42")
    assert state(terminal) == GIVEN_BACK
    terminal.type("fg\r")
    terminal.wait_for("q quit")
    terminal.press("q")
    until(lambda: not console.is_running())
    assert state(terminal) == GIVEN_BACK
