import pytest

from tests.app.local.machine import Machine
from tests.sshd import require


@pytest.fixture
def machine(tmp_path):
    require("ip", "nsenter", "sysctl")
    machine = Machine(tmp_path)
    with machine.running():
        yield machine
