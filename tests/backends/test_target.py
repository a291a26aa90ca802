from pathlib import Path

import pytest

from nictune.backends.target import DemoTarget, FileTarget, LocalTarget, SshTarget, parse_target
from nictune.core.errors import InputError


@pytest.mark.parametrize(
    ("text", "target"),
    [
        (None, LocalTarget()),
        ("demo", DemoTarget("server")),
        ("demo:router", DemoTarget("router")),
        ("runs/a", FileTarget(Path("runs/a"))),
        ("db01", SshTarget("db01")),
        ("ops@corp@db01:2200", SshTarget("db01", "ops@corp", 2200)),
        ("2001:db8::1", SshTarget("2001:db8::1")),
        ("root@[::1]:2200", SshTarget("::1", "root", 2200)),
    ],
)
def test_targets(text, target):
    assert parse_target(text) == target
    if isinstance(target, SshTarget):
        assert str(target) == text


@pytest.mark.parametrize("text", ["", "-oProxyCommand=x", "a b", "db01:0", "db01:70000", "~no-such-user/a"])
def test_bad_targets(text):
    with pytest.raises(InputError, match=r"not a target|home folder"):
        parse_target(text)
