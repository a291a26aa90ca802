import subprocess
from pathlib import Path

import pytest

from tests.support.terminal import NICTUNE
from tests.support.tools import need

PATH = f"{Path(NICTUNE).parent}:/usr/bin:/bin"


@pytest.fixture
def home(tmp_path):
    (tmp_path / ".ssh").mkdir()
    (tmp_path / ".ssh/config").write_text("Host warehouse\n")
    (tmp_path / "yesterday.json").touch()
    return tmp_path


def test_bash_completes_commands_options_targets_and_files(terminal, home):
    terminal.start("bash", "--norc", cwd=home, PATH=PATH, HOME=home, PS1="$ ")
    terminal.type('eval "$(nictune completion bash)"; echo ready$?\n')
    terminal.wait_for(r"ready0\s+\$ ")
    for typed, whole in (
        ("sna", "snapshot"),
        ("demo:ro", "demo:router"),
        ("show root@war", "show root@warehouse"),
        ("plan x --pre", "plan x --preset"),
        ("--asc", "--ascii"),
        ("show yes", "show yesterday.json"),
    ):
        terminal.type(f"nictune {typed}\t\x01echo :\n")
        terminal.wait_for(rf"\n:nictune {whole}\s+\$ ")


def test_fish(home):
    need("fish")
    script = "nictune completion fish | source; complete -C 'nictune show demo:ro'"
    done = subprocess.run(
        ["fish", "-c", script], env={"PATH": PATH, "HOME": home}, capture_output=True, text=True
    )
    assert done.stdout.startswith("demo:router\t"), done.stderr
