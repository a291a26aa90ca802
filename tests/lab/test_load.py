"""Loads from the clients: they measure, and however they end they leave nothing running."""

import json
import re
import signal
import subprocess
from bisect import bisect
from contextlib import suppress
from pathlib import Path

import pytest
import yaml

from nictune.core.measure.load_spec import TESTS
from tests.lab.cli import nictune, started
from tests.lab.hosts import set_cable, wait_for

pytestmark = pytest.mark.lab


@pytest.fixture
def hosts(standing_guest, clients):
    """A load changes no setting, so the guest need not be restored."""
    return [standing_guest, *clients]


@pytest.fixture
def recording(tmp_path):
    """The arguments of `snapshot` for a load."""

    def arguments(names=("client1", "client2"), **fields):
        load = {
            "address": "198.18.2.2",
            "seconds": 2,
            "warmup": 0,
            "clients": [{"host": n, "streams": 2} for n in names],
        }
        (tmp_path / "load.yaml").write_text(yaml.safe_dump(load | fields))
        return ["-o", tmp_path / "snapshot.json", "--load", tmp_path / "load.yaml"]

    return arguments


def remains(host):
    return host.sh("pgrep -r D,R,S -l 'netperf|netserver|iperf3'; ls -d /tmp/nictune.*", check=False)


def assert_nothing_remains(hosts):
    # Shorter than the lease and than the long loads, so neither can be what cleaned up.
    wait_for(lambda: not any(map(remains, hosts)), "the load's processes and folders to go", seconds=8)


@pytest.mark.parametrize(("tool", "test"), [*(("netperf", test) for test in TESTS), ("iperf3", "TCP_STREAM")])
def test_each_kind_of_load_runs_and_is_recorded(hosts, recording, tmp_path, tool, test):
    nictune("snapshot", *recording(tool=tool, test=test))
    snapshot = json.loads((tmp_path / "snapshot.json").read_text())
    results = snapshot["load"]["clients"]
    assert [(result["host"], result["alive"]) for result in results] == [("client1", 2), ("client2", 2)]
    assert all(result["rate"] > 0 for result in results)
    assert max(frame["nics"]["eth2"]["rx"]["packets"] for frame in snapshot["frames"]) > 20
    assert_nothing_remains(hosts)


@pytest.mark.parametrize("test", TESTS)
def test_each_kind_of_stream_outlasts_the_pause_after_its_setup(hosts, recording, tmp_path, test):
    clients = [{"host": name, "streams": 26} for name in ("client1", "client2")]
    nictune("snapshot", *recording(test=test, clients=clients, size=200))
    results = json.loads((tmp_path / "snapshot.json").read_text())["load"]["clients"]
    assert [(result["alive"], result["rate"] > 0) for result in results] == [(26, True)] * 2
    assert_nothing_remains(hosts)


def udp_ports(host, program):
    sockets = host.sh(f"ss -Huanp | grep {program}", False).splitlines()
    return [line.split()[3].rpartition(":")[2] for line in sockets]


def test_no_two_udp_rr_streams_share_a_port(hosts, recording):
    """If the kernel chose the ports, some of these would be the same in 98 runs of 100."""
    clients = [{"host": name, "streams": 200} for name in ("client1", "client2")]
    with started("snapshot", *recording(test="UDP_RR", clients=clients)):
        wait_for(lambda: len(udp_ports(hosts[0], "netserver")) == 400, "the data sockets")
        ports = [udp_ports(hosts[0], "netserver"), *(udp_ports(client, "netperf") for client in hosts[1:])]
        assert [len(set(each)) for each in ports] == [400, 200, 200]
    assert_nothing_remains(hosts)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL], ids=lambda how: how.name)
@pytest.mark.brief
def test_a_load_stopped_early_leaves_nothing(hosts, recording, how):
    with started("snapshot", *recording(seconds=120)) as process:
        wait_for(lambda: all(remains(client).count("netperf") == 2 for client in hosts[1:]), "the streams")
        assert "netserver" in remains(hosts[0])
        process.send_signal(how)
        assert "Traceback" not in process.communicate(timeout=60)[0]
    assert_nothing_remains(hosts)


@pytest.mark.parametrize(
    ("hidden", "load", "message"),
    [
        ("netserver", {}, "netserver is not installed on guest. Install netperf there."),
        ("netperf", {"names": ["client1", "guest-oob"]}, "netperf is not installed on guest-oob."),
        ("", {"address": "198.18.3.2"}, "Check the load's address, and any firewall"),
        (
            "",
            {"names": ["client1", "client9.invalid"]},
            "Cannot reach client9.invalid: the name is not known.",
        ),
    ],
    ids=["no netserver", "no netperf", "unreachable address", "unknown client"],
)
def test_a_load_that_cannot_start_says_why(hosts, guest, recording, tmp_path, hidden, load, message):
    if hidden:
        path = guest.sh(f"command -v {hidden}")
        guest.afterwards(f"mv {path}.hidden {path}")
        guest.sh(f"mv {path} {path}.hidden")
    (said,) = nictune("snapshot", *recording(**load), status=1).stderr.splitlines()
    assert said.count(message) == 1
    assert not (tmp_path / "snapshot.json").exists()
    assert_nothing_remains(hosts)


def servers_on(guest):
    """By ss and ps: the addresses at which load servers wait for anyone, and the users that they run as."""
    sockets, _, users = guest.sh(
        "ss -Hltunp | grep -E 'netserver|iperf3'; echo ==; ps -o user=,ruser=,group= -C netserver,iperf3",
        False,
    ).partition("==")
    return {line.split()[4].rpartition(":")[0] for line in sockets.splitlines()}, set(users.split())


@pytest.fixture
def named(clients):
    """Only the clients know the guest as db01.test. Their /etc/hosts is a view of this file."""
    for client in clients:
        client.sh("echo 198.18.2.2 db01.test >> /run/hosts")
    yield
    for client in clients:
        client.sh('kept=$(grep -v db01.test /run/hosts); echo "$kept" > /run/hosts')


@pytest.mark.parametrize(
    ("tool", "test", "address"),
    [
        pytest.param("netperf", "TCP_CRR", "db01.test", marks=pytest.mark.brief),
        pytest.param("iperf3", "TCP_STREAM", "198.18.2.2", marks=pytest.mark.brief),
        ("netperf", "UDP_RR", "198.18.2.2"),
        ("iperf3", "UDP_STREAM", "db01.test"),
    ],
)
def test_a_server_is_unprivileged_on_one_address_and_ends_with_nictune(
    hosts, named, recording, tool, test, address
):
    guest, client, _ = hosts
    pace = {"rate": 100} if tool == "iperf3" else {}
    with started(
        "snapshot", *recording(tool=tool, test=test, address=address, seconds=120, **pace)
    ) as process:
        wait_for(lambda: client.sh("cat /tmp/nictune.*/ours", False) or process.poll(), "the streams")
        assert process.poll() is None, process.stdout.read()
        assert servers_on(guest) == ({"198.18.2.2"}, {"nobody", "nogroup"})
        if tool == "netperf":
            (passphrase,) = set(re.findall(r"-Z (\w+)", guest.sh("ps -o args= -C netserver")))
            attempt = "netperf -H 198.18.2.2 -p 12866 -t TCP_RR -l -1 {} >/dev/null 2>&1; echo $?"
            statuses = [client.sh(attempt.format(z), False) for z in ("", "-Z wrong", f"-Z {passphrase}")]
            assert [status == "0" for status in statuses] == [False, False, True]
    assert_nothing_remains(hosts)
    assert guest.sh("stat -c %a /dev/null") == "666"  # netserver sets the mode of its debug file


def test_a_name_loads_only_its_port_and_a_datagram_fills_the_mtu(hosts, named, recording, tmp_path):
    done = nictune("snapshot", "--debug", *recording(test="UDP_STREAM", address="db01.test"))
    assert " s on eth2:" in done.stdout
    assert json.loads((tmp_path / "snapshot.json").read_text())["load"]["spec"]["size"] == 1472
    kept = (tmp_path / "xdg-state/nictune/debug.log").read_text() + (tmp_path / "snapshot.json").read_text()
    assert "-Z" not in kept


def test_behind_nat_a_server_listens_where_it_faces_the_clients(hosts, guest, recording):
    """The guest's tc turns 198.18.2.99 into its own address, and back."""
    guest.afterwards("tc qdisc del dev eth2 clsact")
    mac = guest.sh("""
        tc qdisc add dev eth2 clsact
        tc filter add dev eth2 ingress protocol ip matchall action nat ingress 198.18.2.99 198.18.2.2
        tc filter add dev eth2 egress protocol ip matchall action nat egress 198.18.2.2 198.18.2.99
        cat /sys/class/net/eth2/address""")
    client = hosts[1]
    client.sh(f"ip neigh replace 198.18.2.99 lladdr {mac} dev eth0")
    try:
        with started("snapshot", *recording(["client1"], address="198.18.2.99", seconds=6)) as process:
            wait_for(lambda: netperfs_of("client1") == 2 or process.poll(), "the streams")
            seen = guest.sh("ss -Hltn sport = :12866").split()
            said = process.communicate(timeout=60)[0]
    finally:
        client.sh("ip neigh del 198.18.2.99 dev eth0")
    assert process.returncode == 0 and " s on eth2:" in said, said
    assert seen[3::5] == ["198.18.2.2:12866"]
    assert_nothing_remains(hosts)


def test_paced_udp_both_ways_arrives_at_its_rate(hosts, recording, tmp_path):
    nictune(
        "snapshot", *recording(tool="iperf3", test="UDP", direction="both", rate=400, size=500, seconds=4)
    )
    clients = json.loads((tmp_path / "snapshot.json").read_text())["load"]["clients"]
    sent = sum(client["rate"] / (1 - client["loss"] / 100) for client in clients)
    assert sent == pytest.approx(400 * 500 * 8 / 1e6, rel=0.1)
    assert_nothing_remains(hosts)


def netperfs_of(client):
    """Seen from outside its namespace, so it works while its cable is out."""
    pids = subprocess.run(["ip", "netns", "pids", f"nictune-lab-{client}"], capture_output=True, text=True)
    names = []
    for pid in pids.stdout.split():
        with suppress(OSError):
            names.append(Path(f"/proc/{pid}/comm").read_text().strip())
    return names.count("netperf")


def test_bound_servers_and_streams_end_by_themselves_on_a_cut_network(hosts, guest, recording):
    cables = ("ctl", "client1", "client2")
    with started("snapshot", *recording(seconds=600, bind=True)) as process:
        wait_for(lambda: netperfs_of("client1") == netperfs_of("client2") == 2, "the streams")
        allowed = guest.sh(
            "for p in $(pgrep netserver); do grep -s Cpus_allowed_list /proc/$p/status; done", False
        )
        assert {line.split()[1] for line in allowed.splitlines()} == {"4-7"}
        wait_for(
            lambda: hosts[1].sh("cat /tmp/nictune.*/beat").count("x") >= 2, "heartbeats to renew the lease"
        )
        try:
            for cable in cables:
                set_cable(cable, "down")
            wait_for(
                lambda: not (remains(guest) or netperfs_of("client1") or netperfs_of("client2")), "the lease"
            )
        finally:
            for cable in cables:
                set_cable(cable, "up")
        assert "Traceback" not in process.communicate(timeout=90)[0] and process.returncode == 1
    assert_nothing_remains(hosts)


def test_a_link_flap_and_a_lost_stream_make_a_run_invalid(hosts, guest, recording, tmp_path):
    with started("snapshot", *recording(seconds=600)) as process:
        wait_for(lambda: netperfs_of("client1") == netperfs_of("client2") == 2, "the streams")
        guest.sh("sleep 4; ethtool -G eth2 rx 512; sleep 2; ethtool -G eth2 rx 256; sleep 2")
        hosts[2].sh("kill -9 $(pgrep netperf | tail -1)")
        said = process.communicate(timeout=120)[0]
    assert process.returncode == 1 and "The run is invalid." in said
    reasons = json.loads((tmp_path / "snapshot.json").read_text())["invalid"]
    assert "The link of eth2 flapped during the run." in reasons
    assert any(reason.startswith("client2: 1 of 2 streams were lost") for reason in reasons)
    assert_nothing_remains(hosts)


_COUNT_PACKETS = """
    while read -r now rest < /proc/uptime && read -r count < /sys/class/net/eth2/statistics/rx_packets; do
        echo $now $count; sleep 0.5
    done > /tmp/counts 2>&1 &
    echo $!"""


def packets_at(counts, moment):
    after = bisect(counts, [moment])
    (t0, n0), (t1, n1) = counts[after - 1 : after + 1]
    return n0 + (n1 - n0) * (moment - t0) / (t1 - t0)


def test_420_streams_from_five_clients_agree_with_the_nic(guest, recording, tmp_path):
    streams = {f"client{number}": count for number, count in enumerate((100, 100, 100, 60, 60), 1)}
    counter = guest.sh(_COUNT_PACKETS)
    guest.afterwards(f"kill {counter}; rm /tmp/counts")
    clients = [{"host": name, "streams": count} for name, count in streams.items()]
    nictune("snapshot", *recording(clients=clients, seconds=15, warmup=2))
    snapshot = json.loads((tmp_path / "snapshot.json").read_text())
    results, frames = snapshot["load"]["clients"], snapshot["frames"]
    assert {result["host"]: result["alive"] for result in results} == streams
    counts = [list(map(float, line.split())) for line in guest.sh("cat /tmp/counts").splitlines()]
    start, end = frames[0]["at"] - frames[0]["seconds"], frames[-1]["at"]
    received = (packets_at(counts, end) - packets_at(counts, start)) / (end - start)
    transactions = sum(result["rate"] for result in results)
    print(f"{transactions:.0f} transactions/s, {received:.0f} packets/s received, over {end - start:.1f} s")
    assert transactions == pytest.approx(received, rel=0.05)
    wait_for(lambda: not (remains(guest) or any(map(netperfs_of, streams))), "the streams to go", seconds=8)
