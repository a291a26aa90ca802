"""A host that does not answer: the wait shows its phase and time left, and can be called off or repeated."""

import socket

import pytest

from nictune.app.ui.dialogs.connect import Connect
from tests.support.console import console
from tests.support.terminal import NICTUNE
from tests.support.tools import need


@pytest.fixture
def silent_host(tmp_path):
    """The ssh configuration of `mute`, a port on loopback that takes connections and says nothing."""
    need("ssh")
    with socket.create_server(("127.0.0.1", 0)) as server:
        config = tmp_path / "config"
        config.write_text(
            f"Host mute\nHostName 127.0.0.1\nPort {server.getsockname()[1]}\nConnectTimeout 2\n"
            "IdentityAgent none\nIdentityFile /dev/null\nUserKnownHostsFile /dev/null\n"
        )
        yield config


def test_on_the_terminal_before_the_console_opens(terminal, silent_host):
    line = 'trap : INT; "$@"; echo "ended $?"; sleep 60'
    terminal.tmux("new-session", "-d", "-x", "80", "sh", "-c", line, "-", NICTUNE, "mute", "-F", silent_host)
    terminal.wait_for(r"Connecting to mute: logging in to 127.0.0.1, [12] s left. Ctrl-C cancels")
    assert "Connecting" not in "".join(terminal.wait_for(r"(?s)no answer within 2 s.*Retry\?"))
    terminal.press("Enter")
    terminal.wait_for("(?s)Retry.*Connecting to mute")
    terminal.press("C-c")
    assert "Connecting" not in "".join(terminal.wait_for("ended 1"))


async def test_in_the_connect_dialog(silent_host):
    async with console(ssh_config=silent_host) as ui:
        await ui.press("C")
        await ui.dialog(Connect)
        await ui.press(*"mute", "enter")
        await ui.sees("Connecting to mute: logging in to 127.0.0.1, 1 s left")
        await ui.sees("no answer within 2 s")
        await ui.click(ui.where("enter retry"))
        await ui.sees("esc cancel")
        await ui.press("escape")
        await ui.sees("Cancelled.")
        await ui.press("escape")
        assert ui.app.screen is ui.host_screen and ui.view.session is ui.session
