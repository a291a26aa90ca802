"""A load without a size gets the one that suits its test, and results record it."""

import json
from pathlib import Path

import pytest

LOAD = "address: 198.18.2.2\nclients: [{host: a}]\nseconds: 1\nwarmup: 0\n"


@pytest.mark.parametrize(
    ("fields", "size"),
    [
        ("test: UDP_RR", 200),
        ("test: TCP_MAERTS", 131072),
        ("tool: iperf3", 131072),
        ("test: UDP_STREAM", 1472),
        ("tool: iperf3\nrate: 1k", 200),
        ("tool: iperf3\ntest: udp\nrate: 1k", 200),
        ("version: 1\ntest: TCP_STREAM\nsize: 200", 200),
    ],
)
def test_a_snapshot_records_the_size_that_ran(nictune, fields, size):
    Path("load.yaml").write_text(LOAD + fields)
    nictune("snapshot demo:server --load load.yaml -o s.json")
    assert json.loads(Path("s.json").read_text())["load"]["spec"]["size"] == size


def test_a_trial_of_the_mtu_sends_the_same_datagrams_in_both_arms(nictune):
    Path("load.yaml").write_text(f"{LOAD}test: UDP_STREAM")
    nictune("apply demo:server --set eth2/mtu=4000 --yes")
    nictune("trial demo:server --load load.yaml --set eth2/mtu=9000 --pairs 2 --yes -o t.json")
    assert json.loads(Path("t.json").read_text())["load"]["size"] == 3972
