"""The questions of a login as a user meets them: on the terminal, and in the console."""

import os
import subprocess
from pathlib import Path

from nictune.app.files.recent import read_recent
from nictune.app.ui.dialogs.base import Form, Question
from nictune.app.ui.dialogs.connect import Connect
from tests.support.console import console
from tests.support.login_server import PASSPHRASE, PASSWORD
from tests.support.terminal import NICTUNE
from tests.support.tools import need


async def test_on_the_terminal_and_nothing_secret_in_the_log(user, server, terminal):
    need("busybox")
    user.known.unlink()
    user.configure("ProxyCommand env TOKEN=hunter2 busybox nc %h %p")
    terminal.start(NICTUNE, "--debug", "show", "-F", user.config, "typist@db01", "--read-only")
    assert server.fingerprint("host") in terminal.wait_for(r"record it\? \[y/N\]")
    terminal.press("y", "Enter")
    assert "typist@db01's password:" in "".join(terminal.wait_for("password:"))
    terminal.type(f"{PASSWORD}\n")
    assert PASSWORD not in "".join(terminal.wait_for("status 0"))
    log = Path(os.environ["XDG_STATE_HOME"], "nictune/debug.log")
    assert log.stat().st_mode & 0o777 == 0o600
    assert "Auth for user typist succeeded" in log.read_text()
    assert not any(secret in log.read_text() for secret in (PASSWORD, "hunter2"))


async def test_without_a_terminal_nothing_waits(user):
    command = [NICTUNE, "show", "-F", user.config, "typist@db01"]
    done = subprocess.run(command, input=PASSWORD, capture_output=True, text=True, start_new_session=True)
    assert done.returncode == 1
    assert "wants a password, and there is nobody to ask" in done.stderr


async def test_from_the_connect_screen(user, server):
    user.known.unlink()
    user.configure(key="locked")
    async with console(ssh_config=user.config, read_only=True) as ui:
        await ui.press("C")
        await ui.dialog(Connect)
        assert all(offer in ui.text for offer in ("db01", "ssh alias", "demo:router"))
        await ui.press("enter")
        await ui.dialog(Question)
        assert server.fingerprint("host") in ui.text
        await ui.press("n")
        await ui.sees("is not in known_hosts. Check")
        await ui.press("enter")
        await ui.dialog(Question)
        await ui.press("y")
        await ui.dialog(Form)
        await ui.type(PASSPHRASE)
        assert "sesame" not in ui.text
        await ui.press("enter")
        await ui.until(lambda: "READ-ONLY" in ui.text and "SIMULATED" not in ui.text)
        assert ui.view.session.transport.user == "ann"
    assert read_recent().hosts == ("db01",)


async def test_a_capture_asks_like_every_other_command(user, terminal, tmp_path):
    terminal.start(NICTUNE, "capture", "-F", user.config, "typist@db01", "-o", tmp_path / "kept")
    assert "typist@db01's password:" in "".join(terminal.wait_for("password:|status"))
    terminal.type(f"{PASSWORD}\n")
    assert "Saved a capture" in "".join(terminal.wait_for("status 0"))
