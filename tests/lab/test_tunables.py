"""Every kind of tunable: apply it, see it on the guest, undo it, and find the guest as it was."""

import re

import pytest

from tests.lab import irqbalance
from tests.lab.cli import apply, undo
from tests.lab.hosts import RELOAD_IGB, changed, wait_for

pytestmark = pytest.mark.lab

IGB, VIRTIO = "/sys/class/net/eth2", "/sys/class/net/eth1"


def current(name, value):
    """A line of `ethtool -l` or `-g`, below the maximums."""
    return rf"(?s).*Current hardware settings:.*\n{name}:\s+{value}(\n.*)?"


def lines(*wanted):
    return "(?s)" + "".join(rf"(?=(.*\n)?\s*{line}(\n|$))" for line in wanted) + ".*"


def assert_only_changes(before, after, expected):
    """`expected` holds a pattern for each entry of the dump that must have changed. No other may."""
    assert changed(before, after).keys() == expected.keys()
    for name, pattern in expected.items():
        assert re.fullmatch(pattern, after[name]), f"{name}: {after[name]}"


def undo_restores(guest, before):
    undo()
    assert changed(before, guest.dump()) == {}


# Each run of nictune costs seconds here, so kinds that cannot mask one another share a plan.
@pytest.mark.brief
def test_affinity_steering_and_sysctls(guest, untouched):
    apply(
        "eth0/tx0/cpus=5",
        "eth1/rx1/cpus=6",
        "eth2/q0/cpus=2",
        "eth2/q7/cpus=1,3",
        "eth3/q2/cpus=4",
        "eth2/rx1/rps=5-7",
        "eth2/rx2/rfs=1000",
        "eth2/tx3/xps=0,4",
        "eth1/tx0/xps=none",
        "sysctl/net.core.rps_sock_flow_entries=32768",
        "sysctl/net.ipv4.tcp_rmem=4096 262144 8388608",
        "sysctl/net.ipv4.tcp_fin_timeout=17",  # not one that nictune knows
        options=["--xps-follows"],
    )
    expected = {
        "irq eth0-tx-0": "5",
        "irq virtio2-input.1": "6",
        "irq eth2-TxRx-0": "2",
        f"{IGB}/queues/tx-0/xps_cpus": "04",
        "irq eth2-TxRx-7": "1,3",
        f"{IGB}/queues/tx-7/xps_cpus": "0a",
        "irq eth3-rxtx-2": "4",
        "/sys/class/net/eth3/queues/tx-2/xps_cpus": "10",
        f"{IGB}/queues/rx-1/rps_cpus": "e0",
        f"{IGB}/queues/rx-2/rps_flow_cnt": "1024",
        f"{IGB}/queues/tx-3/xps_cpus": "11",
        f"{VIRTIO}/queues/tx-0/xps_cpus": "00",
        "/proc/sys/net/core/rps_sock_flow_entries": "32768",
        "/proc/sys/net/ipv4/tcp_rmem": "4096\t262144\t8388608",
        "/proc/sys/net/ipv4/tcp_fin_timeout": "17",
    }
    assert_only_changes(untouched, guest.dump(), expected)
    undo_restores(guest, untouched)


def test_rings_coalescing_pause_rss_and_mtu(guest, untouched):
    guest.afterwards(RELOAD_IGB)  # the kernel marks a written RSS table as user-set, which no dump shows
    said = apply(
        "eth2/ring/rx=1020",
        "eth2/coalesce/rx-usecs=100",
        "eth2/pause/autoneg=off",
        "eth2/pause/rx=off",
        "eth2/rss/spread=equal 2",
        "eth2/rss/udp4=sdfn",
        "eth2/mtu=9000",
    ).stdout
    assert re.search(r"^adjusted +ethtool -G eth2 rx 1020 .*reads 1024", said, re.MULTILINE)
    expected = {
        "ethtool -g eth2": current("RX", 1024),
        "ethtool -c eth2": lines(r"rx-usecs:\s+100"),
        "ethtool -a eth2": lines(r"Autonegotiate:\s+off", r"RX:\s+off", r"TX:\s+on"),
        "ethtool -x eth2": r"(?s)RX flow hash[^\n]*\n( *[0-9]+:( +0 +1){4}\n){16}RSS hash key.*",
        "udp4 eth2": lines("IP SA", "IP DA", "L4 bytes 0 & 1.*", "L4 bytes 2 & 3.*"),
        f"{IGB}/mtu": "9000",
    }
    assert_only_changes(untouched, guest.dump(), expected)
    undo_restores(guest, untouched)


def test_offloads_with_dependent_features(guest, untouched):
    guest.afterwards("ethtool -K eth3 rx on tx-tcp-segmentation on tx-tcp6-segmentation on")
    # The opposite, `tso on`, would also switch on tx-tcp-mangleid-segmentation, which starts off.
    apply("eth2/offload/sg=off", "eth3/offload/tso=off", "eth3/offload/rx=off")
    expected = {
        "ethtool -k eth2": lines(
            "scatter-gather: off",
            "tcp-segmentation-offload: off",
            r"generic-segmentation-offload: off \[requested on\]",
        ),
        "ethtool -k eth3": lines("tcp-segmentation-offload: off", "rx-checksumming: off"),
    }
    assert_only_changes(untouched, guest.dump(), expected)
    undo_restores(guest, untouched)


def tune_by_hand(guest, nic, handlers):
    """On a queue that stays and on one that goes."""
    for handler in handlers:
        guest.pin(handler, 3)
    guest.sh(f"cd {nic}/queues; for q in 0 3; do echo 42 > tx-$q/xps_cpus; echo 0c > rx-$q/rps_cpus; done")
    return guest.dump()


def test_undoing_virtio_channels_brings_back_pins_and_xps(guest):
    guest.afterwards("ethtool -L eth1 combined 4")
    before = tune_by_hand(guest, VIRTIO, ["virtio2-input.0", "virtio2-output.3"])
    preview = apply("eth1/channels/combined=2").stdout
    assert re.search(r"ethtool -L eth1 combined 2 +# .*resets pins and XPS", preview)
    after = guest.dump()
    assert re.fullmatch(current("Combined", 2), after["ethtool -l eth1"])
    assert after["irq virtio2-input.0"] != "3" and after[f"{VIRTIO}/queues/tx-0/xps_cpus"] != "42"
    undo_restores(guest, before)


@pytest.mark.brief
def test_one_plan_lowers_igb_to_five_channels_and_pins_them(guest):
    guest.sh(f"echo 81 > {IGB}/queues/tx-7/xps_cpus")
    before = tune_by_hand(guest, IGB, ["eth2-TxRx-0", "eth2-TxRx-7"])
    apply("eth2/channels/combined=5", *(f"eth2/q{queue}/cpus={queue + 1}" for queue in range(5)))
    assert re.fullmatch(current("Combined", 5), guest.sh("ethtool -l eth2"))
    assert guest.pins("eth2-") == {f"eth2-TxRx-{queue}": str(queue + 1) for queue in range(5)}
    undo_restores(guest, before)


def test_pins_follow_igb_when_it_splits_its_vectors(guest):
    before = tune_by_hand(guest, IGB, ["eth2-TxRx-0", "eth2-TxRx-7"])
    apply("eth2/channels/combined=2", "eth2/q0/cpus=1", "eth2/q1/cpus=2")
    assert guest.pins("eth2-") == {"eth2-rx-0": "1", "eth2-tx-0": "1", "eth2-rx-1": "2", "eth2-tx-1": "2"}
    undo_restores(guest, before)


def test_undo_returns_to_split_vectors_with_their_own_pins(guest):
    guest.sh("ethtool -L eth2 combined 4")
    before = tune_by_hand(guest, IGB, ["eth2-rx-0", "eth2-tx-3"])
    apply("eth2/channels/combined=8", "eth2/q0/cpus=1", "eth2/q7/cpus=2")
    pins = guest.pins("eth2-")
    assert (len(pins), pins["eth2-TxRx-0"], pins["eth2-TxRx-7"]) == (8, "1", "2")
    undo_restores(guest, before)


def test_a_pin_stops_irqbalance_and_undo_starts_it_again(guest):
    irqbalance.start(guest, interval=3600)
    running = guest.dump()
    apply("eth2/q0/cpus=2")
    assert_only_changes(running, guest.dump(), {"irqbalance": "stopped", "irq eth2-TxRx-0": "2"})
    undo_restores(guest, running)


def test_a_process_is_bound_with_all_its_threads_to_the_node_of_a_nic(guest, untouched):
    guest.afterwards("systemctl stop threads")
    feed = "head -c 2000000 /dev/urandom; sleep 600"
    guest.sh(f"systemd-run --collect -u threads sh -c '({feed}) | xz -0 -T3 --block-size=64k >/dev/null'")

    def allowed():
        found = guest.sh("grep -h Cpus_allowed_list /proc/$(pidof xz)/task/*/status", check=False)
        return found.split()[1::2]

    wait_for(lambda: len(allowed()) == 4, "xz to start its threads")
    guest.sh("taskset -p -c 1 $(ls /proc/$(pidof xz)/task | tail -1)")
    before = allowed()
    apply("process/xz/cpus=node:eth2")
    assert allowed() == ["4-7"] * 4
    undo_restores(guest, untouched)
    assert allowed() == before == ["0-7", "0-7", "0-7", "1"]


def test_settings_aimed_at_a_bond_or_its_vlan_reach_the_members(guest, stacked):
    apply("bond0/bond/xmit_hash_policy=layer3+4", "bond0/ring/rx=512", "bond0.100/rx0/cpus=6")
    expected = {
        "/sys/class/net/bond0/bonding/xmit_hash_policy": r"layer3\+4 1",
        **{f"ethtool -g {nic}": current("RX", 512) for nic in ("eth4", "eth5")},
        **{f"irq {nic}-rx-0": "6" for nic in ("eth4", "eth5")},
    }
    assert_only_changes(stacked, guest.dump(), expected)
    undo_restores(guest, stacked)
