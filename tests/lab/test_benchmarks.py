"""The user's own benchmarks, against the real applications."""

import json
import signal

import pytest

from tests.lab.cli import nictune, started
from tests.lab.hosts import changed, wait_for

pytestmark = pytest.mark.lab

SERVERS = {
    "wrk": ("systemctl start nginx", "systemctl stop nginx"),
    "redis-benchmark": (
        "systemd-run --unit=lab-redis redis-server --bind 198.18.2.2 --protected-mode no --save ''",
        "systemctl stop lab-redis",
    ),
    "pgbench": (
        """pg_createcluster 17 lab -p 5432 -o 'listen_addresses=*' -o ssl=off -- --no-sync
        echo 'host all all 198.18.2.0/24 trust' >> /etc/postgresql/17/lab/pg_hba.conf
        pg_ctlcluster 17 lab start
        cd /; runuser -u postgres -- psql -c 'create role root login superuser' -c 'create database root'
        pgbench -h 198.18.2.2 -i -I dtGp""",
        "pg_dropcluster 17 lab --stop",
    ),
}
PORTS = {"wrk": 80, "redis-benchmark": 6379, "pgbench": 5432}


def load_file(folder, text):
    (folder / "load.yaml").write_text(text)
    return "--load", folder / "load.yaml"


def remains(clients, program):
    look = f"pgrep -r D,R,S -lx '{program}|tail|cat'; ls -d /tmp/nictune.*"
    return [said for client in clients if (said := client.sh(look, check=False))]


@pytest.mark.full
@pytest.mark.timeout(600)
@pytest.mark.parametrize("tool", SERVERS)
def test_a_trial_under_a_real_application_finds_long_coalescing_worse(
    full_guest, untouched, clients, tmp_path, tool
):
    guest, (start, stop) = full_guest, SERVERS[tool]
    guest.afterwards(stop)
    guest.sh(start)
    wait_for(lambda: guest.sh(f"ss -Hltn sport = :{PORTS[tool]}"), "the server")
    text = f"tool: {tool}\naddress: 198.18.2.2\nclients: [{{host: client1}}, {{host: client2}}]\nseconds: "
    arguments = "--set", "eth2/coalesce/rx-usecs=4000", "--yes", "--json"
    done = nictune("trial", *load_file(tmp_path, f"{text}3"), *arguments, "--pairs", 4, seconds=400)
    trial = json.loads(done.stdout)
    print(trial["effect"], trial["figures"]["throughput"])
    assert trial["verdict"] == "worse"
    # Two connections that each wait 4 ms for an interrupt cannot do more.
    assert trial["figures"]["throughput"]["new"] <= 2 / 0.004 * 1.1
    assert 3 < trial["figures"]["latency" if tool == "pgbench" else "p50"]["new"] < 1000  # in ms
    assert changed(untouched, guest.dump()) == {}
    assert remains(clients, tool) == []

    with started("trial", *load_file(tmp_path, f"{text}120"), *arguments) as process:
        wait_for(lambda: sum(tool in said for said in remains(clients, tool)) == 2, "the benchmarks")
        process.send_signal(signal.SIGKILL)
    wait_for(lambda: not remains(clients, tool), "the benchmarks to end", seconds=8)
    nictune("undo", "--unfinished", "--yes")


def test_a_command_is_read_and_the_port_that_it_names_is_measured(clients, tmp_path):
    text = r"""
        tool: command
        command: ping -q -i 0.02 -w 3 198.18.2.2
        clients: [{host: client1}, {host: client2}]
        figures:
          answers: {match: '(\d+) received', better: higher, combine: sum}
          rtt: {match: '= [\d.]+/([\d.]+)/', unit: ms}"""
    said = nictune("snapshot", *load_file(tmp_path, text), "-o", tmp_path / "run.json").stdout
    saved = json.loads((tmp_path / "run.json").read_text())
    pinged = sum(client["figures"]["answers"] for client in saved["load"]["clients"]) / 3
    assert " on eth2:" in said
    for frame in saved["frames"]:
        assert frame["nics"]["eth2"]["rx"]["packets"] == pytest.approx(pinged, rel=0.5)
    assert remains(clients, "ping") == []
