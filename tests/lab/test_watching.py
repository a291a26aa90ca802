"""What nictune sees: the host as it is, other people's changes, and parts that come and go."""

import asyncio
import re

import pytest

from nictune.app.workflows.host.drift import find_drift
from nictune.app.workflows.host.session import open_session
from nictune.backends.connection import Options
from nictune.core.errors import ConnectionLost
from tests.lab import irqbalance
from tests.lab.cli import apply, show, undo
from tests.lab.hosts import RELOAD_IGB, set_cable, wait_for

pytestmark = pytest.mark.lab


@pytest.fixture
async def session(guest, ssh_config):
    async with open_session("guest", Options(ssh_config)) as session:
        yield session


async def frame_when(watcher, condition):
    async with asyncio.timeout(60):
        while not ((frame := await watcher.read()) and condition(frame)):
            await asyncio.sleep(0.3)
    return frame


def counts(guest, handler):
    """An IRQ's count on each CPU."""
    return list(map(int, guest.sh(f"grep ' {handler}$' /proc/interrupts").split()[1:9]))


def received(guest, queue):
    return int(re.search(rf"rx_queue_{queue}_packets: (\d+)", guest.sh("ethtool -S eth2"))[1])


@pytest.mark.brief
def test_show_agrees_with_the_guest(guest, clients):
    guest.pin("eth2-TxRx-3", "1,6")
    guest.pin("virtio2-output.2", 7)
    guest.sh(
        "ethtool -G eth2 tx 512; ethtool -K eth2 gro off; echo 30 > /sys/class/net/eth2/queues/rx-2/rps_cpus"
    )
    wait_for(lambda: guest.sh("cat /sys/class/net/eth2/carrier") == "1", "the link")
    clients[0].sh("bash -c 'for n in {1..200}; do echo > /dev/tcp/198.18.2.2/9; done 2>&1'", check=False)
    least, packets = counts(guest, "eth2-TxRx-3"), received(guest, 3)
    host = show()
    nics = {nic["name"]: nic for nic in host["nics"]}
    assert [(c["id"], c["core"], c["node"]) for c in host["cpus"]] == [(n, n // 2, n // 4) for n in range(8)]
    assert {name: (nic["driver"], nic["node"], len(nic["queues"])) for name, nic in nics.items()} == {
        "eth0": ("e1000e", None, 2),
        "eth1": ("virtio_net", None, 8),
        "eth2": ("igb", 1, 8),
        "eth3": ("vmxnet3", None, 8),
        "eth4": ("e1000e", None, 0),
        "eth5": ("e1000e", None, 0),
    }
    queue = nics["eth2"]["queues"][3]
    assert (queue["name"], queue["irq"], queue["cpus"]) == ("q3", guest.irq("eth2-TxRx-3"), [1, 6])
    for cpu, most in enumerate(counts(guest, "eth2-TxRx-3")):
        assert least[cpu] <= queue["interrupts"].get(str(cpu), 0) <= most
    assert 0 < packets <= queue["rx_packets"] <= received(guest, 3)
    (queue,) = (queue for queue in nics["eth1"]["queues"] if queue["name"] == "tx2")
    assert (queue["irq"], queue["cpus"]) == (guest.irq("virtio2-output.2"), [7])
    expected = {
        "eth2/ring/tx": 512,
        "eth2/offload/gro": "off",
        "eth2/rx2/rps": "4-5",
        "eth1/channels/combined": 4,
        "sysctl/net.core.rmem_max": int(guest.sh("cat /proc/sys/net/core/rmem_max")),
        "irqbalance": "stopped",
    }
    assert {key: host["settings"][key] for key in expected} == expected


async def test_stacked_interfaces_show_their_members_and_count_traffic_once(guest, stacked, session):
    nics = {nic["name"]: (nic["kind"], nic["mode"], nic["members"]) for nic in show()["nics"]}
    assert nics["bond0"] == ("bond", "balance-xor", ["eth4", "eth5"])
    assert nics["bond0.100"] == ("vlan", None, ["bond0"])
    assert nics["br0"] == ("bridge", None, ["bond0.100"])
    # Two neighbours that the bond's layer2 hash sends through different members.
    guest.sh("""
        ip address add 198.18.4.2/24 dev br0
        for n in 1 2; do ip neighbour add 198.18.4.1$n lladdr 52:54:00:18:04:0$n dev br0; done""")
    send = "$s = IO::Socket::INET->new(PeerAddr => qq(198.18.4.1$_:9), Proto => udp); $s->send(x) for 1..150"
    watcher = session.monitor.subscribe()
    await watcher.read()
    guest.sh(f"perl -MIO::Socket::INET -e 'for (1, 2) {{ {send} }}'")
    frame = await watcher.read()
    assert all(frame.nics[member].tx.packets * frame.seconds > 100 for member in ("eth4", "eth5"))
    for name in ("br0", "bond0.100", "bond0"):
        traffic = frame.traffic(port.name for port in session.host.ports(name))
        assert traffic.tx.packets * frame.seconds == pytest.approx(300, abs=10)


def test_banned_pins_survive_an_irqbalance_that_moves_another(guest):
    irqbalance.start(guest, interval=1)
    theirs = guest.irq("eth3-rxtx-5")
    irqbalance.tell(guest, f"settings ban irqs {theirs}")
    apply("eth2/q0/cpus=1,6", "eth2/q1/cpus=2,5", options=["--irqbalance", "ban"])
    assert irqbalance.banned(guest) == {theirs, guest.irq("eth2-TxRx-0"), guest.irq("eth2-TxRx-1")}
    # irqbalance never chooses such a pair itself. SIGHUP has it place every IRQ afresh.
    for _ in range(2):
        guest.pin("eth2-TxRx-2", "1,6")
        guest.sh("kill -HUP $(pidof irqbalance)")
        wait_for(lambda: guest.pins()["eth2-TxRx-2"] != "1,6", "irqbalance to move the unbanned pin")
    pins = guest.pins()
    assert (pins["eth2-TxRx-0"], pins["eth2-TxRx-1"]) == ("1,6", "2,5")
    undo()
    assert irqbalance.banned(guest) == {theirs}


@pytest.mark.brief
async def test_a_pin_overwritten_from_outside_is_flagged(guest, session):
    apply("eth2/q0/cpus=2", "eth2/q1/cpus=3")
    watcher = session.monitor.subscribe()
    await frame_when(watcher, lambda frame: True)
    assert find_drift(session) == []
    guest.pin("eth2-TxRx-1", 6)
    await frame_when(watcher, lambda frame: find_drift(session))
    (drift,) = find_drift(session)
    assert (drift.key, drift.ours, drift.now) == ("eth2/q1/cpus", "3", "6")
    assert "another administrator" in drift.cause


async def test_a_cpu_that_goes_and_returns_is_followed(guest, session):
    switch = "/sys/devices/system/cpu/cpu3/online"
    guest.afterwards(f"echo 1 > {switch}")
    guest.pin("eth2-TxRx-0", 6)
    watcher = session.monitor.subscribe()
    await watcher.read()
    guest.sh(f"echo 0 > {switch}")
    await frame_when(watcher, lambda frame: 3 not in frame.cpus)
    assert session.host.topology.ids == {0, 1, 2, 4, 5, 6, 7}
    # CPU 6 is now the sixth column of /proc/interrupts, not the seventh. igb's watchdog supplies interrupts.
    await frame_when(watcher, lambda frame: frame.interrupts.get("eth2/q0", {}).keys() == {6})
    guest.sh(f"echo 1 > {switch}")
    await frame_when(watcher, lambda frame: 3 in frame.cpus)
    assert session.host.topology.ids == set(range(8))


async def test_a_nic_that_goes_and_returns_is_followed(guest, session):
    guest.afterwards(RELOAD_IGB)
    apply("eth2/q0/cpus=2")
    watcher = session.monitor.subscribe()
    await watcher.read()
    guest.sh("modprobe -r igb")
    await frame_when(watcher, lambda frame: "eth2" not in frame.nics)
    assert session.host.find_nic("eth2") is None
    guest.sh("modprobe igb")
    await frame_when(watcher, lambda frame: "eth2/q7" in frame.interrupts and "eth2/rx7" in frame.packets)
    assert session.host.nic("eth2").queues[7].irq == guest.irq("eth2-TxRx-7")
    assert [drift.key for drift in find_drift(session)] == ["eth2/q0/cpus"]


async def test_watching_resumes_after_a_cut(guest, session):
    watcher = session.monitor.subscribe()
    await watcher.read()
    set_cable("ctl", "down")
    try:
        with pytest.raises(ConnectionLost):
            await watcher.read()
        guest.pin("eth2-TxRx-0", 2)
    finally:
        set_cable("ctl", "up")
    await frame_when(watcher, lambda frame: "eth2" in frame.nics)
    assert session.host.value("eth2/q0/cpus") == "2"


def test_undoing_channels_lifts_the_bans_of_vectors_that_go(guest):
    irqbalance.start(guest, interval=3600)
    apply("eth2/channels/combined=2", "eth2/q0/cpus=1", options=["--irqbalance", "ban"])
    assert irqbalance.banned(guest) == {guest.irq("eth2-rx-0"), guest.irq("eth2-tx-0")}
    undo()
    assert irqbalance.banned(guest) == set()
