"""nictune as a stranger gets it: installed into a clean environment, and run far from the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[1]

pytestmark = [pytest.mark.install, pytest.mark.timeout(900)]


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """What a commit of the working tree would hold."""
    folder = tmp_path_factory.mktemp("repository")
    for name in run("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=CHECKOUT).split("\0"):
        if (CHECKOUT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, folder / name)
    git = "git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    for step in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "All"]):
        run(*git, *step, cwd=folder)
    return folder


def wheel(repository, folder):
    run(sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", folder, repository, cwd=folder)
    (built,) = folder.glob("*.whl")
    assert {name.partition("/")[0].partition("-")[0] for name in zipfile.ZipFile(built).namelist()} == {
        "nictune"
    }
    return built


def git_url(repository, folder):
    return f"git+{repository.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_the_demo_a_lesson_and_a_report_work(source, repository, tmp_path, terminal):
    run(sys.executable, "-m", "venv", "--without-pip", "env", cwd=tmp_path)
    python, nictune = tmp_path / "env/bin/python", tmp_path / "env/bin/nictune"
    pip = sys.executable, "-m", "pip", "--python", python
    run(*pip, "install", "-q", "--no-compile", source(repository, tmp_path), cwd=tmp_path)
    (record,) = tmp_path.glob("env/lib/*/site-packages/nictune-*/RECORD")
    tops = {line.partition("/")[0] for line in record.read_text().splitlines() if "/bin/nictune," not in line}
    assert tops == {"nictune", record.parent.name}

    assert run(nictune, "--version", cwd=tmp_path).startswith("nictune 0.")
    run(nictune, "snapshot", "demo:router", "-o", "before.json", cwd=tmp_path)
    run(nictune, "apply", "demo:router", "--preset", "spread", "--yes", cwd=tmp_path)
    run(nictune, "snapshot", "demo:router", "-o", "after.json", cwd=tmp_path)
    run(nictune, "compare", "before.json", "after.json", "-o", "report.html", cwd=tmp_path)
    assert "<svg" in (tmp_path / "report.html").read_text()
    assert "nictune-tune" in run(nictune, "export", "demo:router", "--format", "script", cwd=tmp_path)

    terminal.start(nictune, "demo", "server", cwd=tmp_path)
    terminal.wait_for(r"\d+k pps")
    terminal.press("N")
    terminal.wait_for(r"(?i)step 1\b|\b1/\d")
    terminal.press("q")
    terminal.wait_for("status 0")
