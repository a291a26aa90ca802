"""Where nictune itself runs: with streams closed, in a container, or on Windows."""

import subprocess
import sys

from nictune.backends.capture.manifest import MANIFEST
from tests.support.captures import as_folder

MAIN = "from nictune.app.cli.main import main; main()"


def run(words, tmp_path, closing="", code=MAIN):
    command = ["sh", "-c", f'exec "$@" {closing}', "sh", sys.executable, "-c", code, *words.split()]
    return subprocess.run(command, cwd=tmp_path, stdin=subprocess.DEVNULL, capture_output=True, text=True)


def test_without_standard_input_there_is_nobody_to_ask(tmp_path):
    ended = run("apply demo:server --preset spread", tmp_path, "<&-")
    assert (ended.returncode, "nobody to ask" in ended.stderr) == (2, True)


def test_a_snapshot_needs_no_stream(tmp_path, nictune):
    assert run("snapshot demo:server --seconds 1 -o a.json", tmp_path, "<&- >&- 2>&-").returncode == 0
    nictune("show a.json")


def test_windows_is_told_of_wsl_before_anything_that_it_lacks_is_imported(tmp_path):
    lacking = "import os, sys; sys.modules.update(termios=None, fcntl=None, pwd=None, resource=None)"
    ended = run("demo", tmp_path, code=f"{lacking}; {MAIN.replace('; ', '; os.name = str(); ')}")
    assert (ended.returncode, ended.stderr.count("\n"), "WSL" in ended.stderr) == (1, 1, True)


def test_a_linux_host_that_hides_its_interrupts(tmp_path, nictune):
    as_folder(tmp_path / "host", {MANIFEST: '{"version": 1}', "proc/sys/kernel/osrelease": "6.1"})
    assert "as it is in many containers" in nictune("show ./host", status=1).err
