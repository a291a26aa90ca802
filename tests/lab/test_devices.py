"""The settings of virtual interfaces, and the limits that the whole host shares."""

import pytest

from tests.lab.cli import apply, commands, nictune, sets, undo
from tests.lab.hosts import changed
from tests.lab.test_rescue import prepared, rescue

pytestmark = pytest.mark.lab

QUEUES = "grep '' /sys/class/net/*/tx_queue_len"
LIMITS = {
    "net.netfilter.nf_conntrack_max": "300000",
    "net.ipv4.neigh.default.gc_thresh2": "2048",
    "net.ipv4.neigh.default.gc_thresh3": "4096",
    "net.ipv6.neigh.default.gc_thresh2": "2049",
    "net.ipv6.neigh.default.gc_thresh3": "4097",
    "net.ipv4.tcp_mem": "100000 200000 300000",
    "net.ipv4.udp_mem": "100001 200001 300001",
    "net.ipv4.vs.conn_reuse_mode": "0",
}


def test_a_virtual_interface_takes_its_own_settings(guest, stacked, tmp_path):
    guest.afterwards(
        "ip link del vx.1; ip link del tap0; ip link del veth0; ip link set eth2 txqueuelen 1000"
    )
    guest.sh("""
        ip link add vx.1 up type vxlan id 1 dev eth2 dstport 4789
        ip tuntap add tap0 mode tap; ip link add veth0 type veth peer name veth1""")
    before, queues = guest.dump(), guest.sh(QUEUES)
    own = ("vx.1/offload/tx-checksum-ip-generic=off", "veth0/offload/tx=off", "tap0/offload/gro=off")
    above = [f"{name}/own-offload/gro=off" for name in ("bond0", "bond0.100", "br0")]
    changes = (*own, *above, "tap0/txqueuelen=5000", "eth2/txqueuelen=300")
    lines, script = prepared(*changes)
    guest.sh(lines)
    assert rescue(guest, script).endswith("status 0")
    assert (changed(before, guest.dump()), guest.sh(QUEUES)) == ({}, queues)
    apply(*changes)
    after = guest.dump()
    devices = ("vx.1", "veth0", "tap0", "bond0", "bond0.100", "br0")
    assert changed(before, after).keys() == {f"ethtool -k {name}" for name in devices}
    assert guest.sh("cat /sys/class/net/tap0/tx_queue_len /sys/class/net/eth2/tx_queue_len") == "5000\n300"
    (tmp_path / "kept.yaml").write_text(nictune("export", "--format", "profile").stdout)
    undo()
    assert (changed(before, guest.dump()), guest.sh(QUEUES)) == ({}, queues)
    apply(options=["--profile", tmp_path / "kept.yaml"])
    assert changed(after, guest.dump()) == {}
    undo()
    planned = commands(nictune("plan", *sets("br0/offload/gro=off")).stdout)
    assert planned == ["ethtool -K eth4 gro off", "ethtool -K eth5 gro off"]


def test_the_hosts_limits_change_alone_and_come_back(guest):
    guest.afterwards("modprobe -r ip_vs")
    guest.sh("modprobe -a nf_conntrack ip_vs")
    every = "sysctl -a -r 'conntrack|neigh|_mem$|[.]vs[.]' | grep -v conntrack_count"
    before = set(guest.sh(every).splitlines())
    buckets = "net.netfilter.nf_conntrack_buckets"
    said = apply(*(f"sysctl/{name}={value}" for name, value in (LIMITS | {buckets: "70000"}).items())).stdout
    after = {" ".join(line.split()) for line in set(guest.sh(every).splitlines()) - before}
    expected = LIMITS | {buckets: "70144", "net.nf_conntrack_max": "300000"}  # the second is an old name
    assert after == {f"{name} = {value}" for name, value in expected.items()} and "1 adjusted" in said
    undo()
    assert set(guest.sh(every).splitlines()) == before
