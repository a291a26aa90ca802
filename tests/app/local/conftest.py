import pytest

from tests.support.namespace_host import Machine
from tests.support.sshd import require


@pytest.fixture
def machine(tmp_path):
    require("ip", "nsenter", "sysctl")
    machine = Machine(tmp_path)
    with machine.running():
        yield machine
