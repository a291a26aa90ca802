"""--mask on real hosts, whose own names differ from their aliases."""

import json
import re
import subprocess

import pytest

from tests.lab.cli import nictune
from tests.lab.hosts import SSH_CONFIG, changed

pytestmark = pytest.mark.lab


def name_of(alias):
    command = ["ssh", "-F", SSH_CONFIG, alias, "uname -n"]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


def test_a_masked_sweep_names_neither_the_host_nor_its_client(guest, untouched, tmp_path):
    load, report = tmp_path / "load.yaml", tmp_path / "report.md"
    load.write_text("{address: 198.18.2.2, seconds: 1, warmup: 0, clients: [{host: client1}]}")
    vary = "--vary", "client1:sysctl/net.ipv4.tcp_window_scaling=0,1"
    done = nictune("sweep", "--load", load, *vary, "--yes", "--json", "--mask", "--debug", "-o", report)
    log = (tmp_path / "xdg-state/nictune/debug.log").read_text()
    names = "|".join(map(re.escape, ("guest", "client1", name_of("guest"), name_of("client1"))))
    for text in (done.stdout, done.stderr, report.read_text(), log):
        assert not re.findall(rf".{{0,30}}(?:\b(?:{names})\b|198\.18\.).{{0,30}}", text)
    assert json.loads(done.stdout)["host"] == "host-1" and changed(untouched, guest.dump()) == {}
