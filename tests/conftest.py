import gc
import signal
from random import Random

import pytest

from nictune.app.workflows.measure import trial
from tests.support.cli import nictune  # noqa: F401 (a fixture)
from tests.support.terminal import terminal  # noqa: F401 (a fixture)
from tests.support.tools import (  # noqa: F401 (hooks)
    pytest_addoption,
    pytest_collection_modifyitems,
    pytest_runtest_makereport,
    pytest_terminal_summary,
)


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    """No test sees the user's journal, demos or snapshots, or another test's."""
    for name in ("STATE", "DATA", "CONFIG"):
        monkeypatch.setenv(f"XDG_{name}_HOME", str(tmp_path / f"xdg-{name.lower()}"))


@pytest.fixture(autouse=True)
def loaded_dice(monkeypatch):
    """Unless a demo's seed decides, the first six pairs are drawn as old, new, new, old, and so on."""
    monkeypatch.setattr(trial, "_dice", lambda seed: Random(15 if seed is None else seed))


def pytest_configure():
    """After `nohup` or `&`, a test's processes would ignore these signals too. A handler is not inherited."""
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def pytest_collection_finish():
    """Python's collector would walk all the collected tests again and again."""
    gc.freeze()
    gc.set_threshold(50_000)
