"""The tables of the kinds of saved result."""

import subprocess
import sys
from typing import get_args

from nictune.app.files.snapshots import KINDS, Results, Saved
from nictune.app.renderings import EXPERIMENTS, RENDERINGS
from nictune.app.ui.panes.results.pane import DRAWINGS


def test_every_kind_is_stored_rendered_and_drawn():
    assert set(KINDS) == set(RENDERINGS) == set(get_args(Saved))
    assert set(EXPERIMENTS) == set(DRAWINGS) == set(get_args(Results))


def test_the_console_starts_without_the_reports():
    script = "import sys, nictune.app.cli.commands.console, nictune.app.ui.app; print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    loaded = set(done.stdout.split())
    assert "nictune.app.ui.screens.host" in loaded
    assert not loaded & {"nictune.app.publish", "nictune.app.renderings", "nictune.app.reports.compose"}
