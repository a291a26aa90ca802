"""A missing or mistyped TARGET reaches no host."""

import re
import socket
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from nictune.app.cli import connecting
from nictune.app.files.recent import remember_host
from tests.support.sshd import keygen
from tests.support.tools import need

CHANGING = {
    "apply": "--set eth2/ring/rx=1024",
    "undo": "",
    "trial": "--set eth2/ring/rx=1024",
    "sweep": "--vary size=1,2",
    "tune": "",
}


@pytest.fixture
def no_session(monkeypatch):
    """Whatever goes wrong, this machine is not opened."""

    def opened(target, options):
        raise SystemExit(f"opened {target}")

    monkeypatch.setattr(connecting, "open_session", opened)


@pytest.mark.parametrize("command", CHANGING)
def test_with_yes_a_change_needs_a_target(nictune, no_session, command):
    words = f"{command} {CHANGING[command]} --read-only"
    assert "a TARGET is needed" in nictune(f"{words} --yes", status=2).err
    nictune(f"{words} --yes local", status="opened local")
    nictune(words, status="opened None")


def test_every_changing_example_in_the_manual_names_a_target():
    top = Path(__file__).parents[3]
    text = "".join(page.read_text() for page in (top / "README.md", *top.glob("docs/*.md")))
    examples = re.findall(rf"(?m)^    nictune +(?:{'|'.join(CHANGING)})\b *(\S*)", text)
    assert len(examples) > 10 and all(re.match(r"\w", word) for word in examples)


@pytest.fixture
def dialled(nictune):
    """The calls to a listener, to which `-F config` sends every name."""
    need("ssh", "ssh-keygen")
    calls = []
    with socket.create_server(("127.0.0.1", 0)) as listener:

        def hang_up():
            with suppress(OSError):
                while True:
                    connection, peer = listener.accept()
                    calls.append(peer)
                    connection.close()

        port, known = listener.getsockname()[1], Path("known").absolute()
        Path("config").write_text(
            f"Host undoer\nHost *\nHostName 127.0.0.1\nPort {port}\nUserKnownHostsFile {known}\n"
        )
        for name in ("before.json", "web01.json", "sosreport-db01.tar.xz"):
            Path(name).touch()
        Path("sysinfo/proc").mkdir(parents=True)
        Path("sysinfo/proc/interrupts").touch()
        threading.Thread(target=hang_up, daemon=True).start()
        yield calls
        listener.shutdown(socket.SHUT_RDWR)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("undoo", "Did you mean undo? For a host of that name, write USER@undoo or undoo:22."),
        ("shwo", "Did you mean show?"),
        ("Tune", "Did you mean tune?"),
        ("help", "Did you mean --help?"),
        ("advise sosreport-db02.tar.xz", "No such file or directory. Check the path."),
        ("advise sosreport-db01.tar.gz", "Did you mean sosreport-db01.tar.xz?"),
        ("advise sosreport-db01", "Did you mean ./sosreport-db01.tar.xz?"),
        ("show web.YAML", "No such file"),
        ("show sos.zip", "No such file"),
        ("show before", "Did you mean ./before.json?"),
        ("before.jsno", "Did you mean ./before.json?"),
        ("capture sysinfo -o out", "Did you mean ./sysinfo?"),
    ],
)
def test_a_slip_is_not_dialled(nictune, dialled, words, said):
    assert said in nictune(f"{words} -F config", status=2).err and not dialled


@pytest.mark.parametrize("words", ["app1", "root@tun", "show tun", "undoer", "show web02", "show root@a.zip"])
def test_a_host_is_dialled(nictune, dialled, words):
    nictune(f"{words} -F config", status=1)
    assert dialled


def test_a_recent_host_is_dialled(nictune, dialled):
    remember_host("root@tun:22")
    nictune("tun -F config", status=1)
    assert dialled


def test_a_host_in_a_hashed_known_hosts_is_dialled_but_vouches_for_no_other(nictune, dialled):
    keygen(Path("key"))
    key = Path("key.pub").read_text()
    Path("known").write_text(f"tun {key}127.0.0.1 {key}")
    subprocess.run(["ssh-keygen", "-H", "-f", "known"], check=True, capture_output=True)
    nictune("undoo -F config", status=2)
    assert not dialled
    nictune("tun -F config", status=1)
    assert dialled
