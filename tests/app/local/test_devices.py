"""Transmit queues, and the limits that each network namespace has of its own, on a real kernel."""

import json

LENGTHS = "cat /sys/class/net/eth0/tx_queue_len /sys/class/net/vx.1/tx_queue_len"
LIMITS = {
    "net.core.somaxconn": "9000",
    "net.ipv4.tcp_max_syn_backlog": "9001",
    "net.ipv4.tcp_syncookies": "2",
    "net.ipv4.ipfrag_high_thresh": "4000000",
    "net.ipv6.ip6frag_high_thresh": "4000001",
}


def test_queues_and_limits_are_set_undone_and_set_again_from_an_export(machine):
    machine.sh("ip link add vx.1 up type vxlan id 1 dev eth0 dstport 4789")
    nics = json.loads(machine.nictune("show local --json"))["nics"]
    assert {nic["name"]: nic["driver"] for nic in nics} == {"eth0": "veth", "eth1": "veth", "vx.1": "vxlan"}

    def state():
        return machine.sh(f"{LENGTHS}; sysctl -n {' '.join(LIMITS)}").split()

    before, after = state(), ["0", "4096", *LIMITS.values()]
    sysctls = " ".join(f"--set sysctl/{name}={value}" for name, value in LIMITS.items())
    machine.nictune(f"apply local --yes --set eth0/txqueuelen=0 --set vx.1/txqueuelen=4k {sysctls}")
    assert state() == after
    (machine.folder / "boot").write_text(machine.nictune("export local --format script"))
    assert "Undone" in machine.nictune("undo local --yes", account="bob")
    assert state() == before
    assert machine.sh("sh boot >&2 && echo done") == "done" and state() == after
