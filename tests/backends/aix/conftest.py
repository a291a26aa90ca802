import pytest

from tests.support.aix_standin import StandIn
from tests.support.sshd import require


@pytest.fixture(scope="session")
def running_host(tmp_path_factory):
    require("ksh93", "mawk", "perl", "ps")
    host = StandIn(tmp_path_factory.mktemp("aix"))
    with host.serving():
        yield host


@pytest.fixture
def aix(running_host):
    running_host.reset()
    yield running_host
    assert running_host.read("not-posix") == ""
    assert not list((running_host.root / "etc").glob("nictune-*"))


@pytest.fixture
def on_aix(aix, nictune):
    """`on_aix("plan --preset spread")` runs that command on the stand-in host."""

    def run(words, *more, target="aix", **options):
        command, _, rest = words.partition(" ")
        return nictune(f"{command} {target} {rest}", "-F", aix.config, *more, **options)

    return run
