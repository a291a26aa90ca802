import os

import pytest

from tests.aix import standin
from tests.app.cli.conftest import nictune  # noqa: F401 (a fixture)


@pytest.fixture(scope="session")
def running_host(tmp_path_factory):
    if reason := standin.missing():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    host = standin.StandIn(tmp_path_factory.mktemp("aix"))
    host.start()
    yield host
    host.stop()


@pytest.fixture
def aix(running_host):
    running_host.reset()
    yield running_host
    assert running_host.read("not-posix") == ""
    assert not list((running_host.root / "etc").glob("nictune-*"))


@pytest.fixture
def on_aix(aix, nictune):  # noqa: F811
    """`on_aix("plan --preset spread")` runs that command on the stand-in host."""

    def run(words, *more, target="aix", **options):
        command, _, rest = words.partition(" ")
        return nictune(f"{command} {target} {rest}", "-F", aix.config, *more, **options)

    return run
