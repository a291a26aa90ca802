"""A search on a real kernel, from a state that is truly bad."""

import json

import pytest
import yaml

from tests.lab.cli import nictune
from tests.lab.hosts import changed

pytestmark = pytest.mark.lab

USECS = "eth2/coalesce/rx-usecs"
LOAD = {"address": "198.18.2.2", "seconds": 1, "warmup": 0, "clients": [{"host": "client1", "streams": 1}]}


def test_tune_finds_and_confirms_a_way_out_of_long_coalescing(guest, tmp_path):
    (tmp_path / "load.yaml").write_text(yaml.safe_dump(LOAD))
    load = "--load", tmp_path / "load.yaml"
    guest.afterwards("ethtool -C eth2 rx-usecs 3")
    guest.sh("ethtool -C eth2 rx-usecs 8000")
    before = guest.dump()
    # The count of runs ends it, so that a busy machine only makes it take longer.
    done = nictune("tune", *load, "--runs", 9, "--minutes", 3, "--kinds", "coalescing", "--yes", "--json")
    result = json.loads(done.stdout)
    print(done.stderr, result["conclusion"], result["seconds"])
    assert changed(before, guest.dump()) == {}
    assert result["verdict"] == "better" and result["seconds"] <= 180
    assert result["effect"]["estimate"] >= 200, "three times as many transactions"
    # A stream that waits 8 ms for an interrupt cannot do more.
    assert result["trial"]["figures"]["throughput"]["old"] <= 1 / 0.008 * 1.1
    assert int(result["settings"][USECS]) < 8000
