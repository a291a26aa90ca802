"""On a real kernel, the path's counts equal what the senders and the receivers count themselves."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import lose_packets
from tests.support.tools import need

NAMESPACES = ("unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc")
# Nothing answers on eth0, and its peer takes no frame for that address.
HOST = """
mount -t sysfs -o ro sysfs /sys
ip link set lo up mtu 1500
ip link add eth0 type veth peer name peer0
for nic in eth0 peer0; do echo 1 > /proc/sys/net/ipv6/conf/$nic/disable_ipv6; ip link set $nic up; done
ip address add 192.0.2.2/30 dev eth0
ip neighbour add 192.0.2.1 lladdr 02:00:00:00:00:01 dev eth0
tc qdisc add dev eth0 root tbf rate 8kbit burst 2000 limit 3000
"$@"
"""
pytestmark = pytest.mark.slow


def test_each_loss_is_counted_exactly_and_named_with_its_owner():
    need("unshare", "nsenter", "ip", "tc", "ss")
    if subprocess.run([*NAMESPACES, "true"], capture_output=True).returncode:
        pytest.skip("namespaces take root")
    program = [*NAMESPACES, "sh", "-ec", HOST, "sh", sys.executable, "-P", lose_packets.__file__]
    ended = subprocess.run(program, capture_output=True, text=True, timeout=60)
    assert ended.returncode == 0, ended.stderr
    own, shown = json.loads(ended.stdout)
    assert min(own[name] for name in ("udp4", "udp6", "nested", "listen", "qdisc")) > 20
    # The neighbours' counters are of all namespaces, and so is the backlog.
    rows = {
        r["stage"]: r for r in shown["stages"] if r["count"] and r["stage"] not in ("backlog", "neighbour")
    }
    assert {stage: (row["kind"], row["subject"], row["count"]) for stage, row in rows.items()} == {
        "udp-buffer": ("loss", None, own["udp4"] + own["udp6"] + own["nested"]),
        "listen": ("loss", None, own["listen"]),
        "qdisc": ("loss", "eth0", own["qdisc"]),
    }
    sockets = [owner for stage in ("udp-buffer", "listen") for owner in rows[stage]["owners"]]
    assert {o["port"]: (o["pid"], o["size"], o.get("elsewhere", False)) for o in sockets} == {
        8125: (own["pid"], 16384, False),
        8126: (own["pid"], 16384, False),
        5353: (own["nested pid"], 16384, True),
        8080: (own["pid"], 4, False),
    }
    assert {owner["process"] for owner in sockets} == {Path(sys.executable).name[:15]}
    assert rows["qdisc"]["owners"][0]["text"].startswith("tbf rate 8Kbit")
