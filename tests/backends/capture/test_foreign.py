"""Captures that other tools made: sosreports, sysinfo archives, and bare copies of /proc/interrupts."""

from pathlib import PurePosixPath as To

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from nictune.app.reports.show import host_json, host_text
from nictune.core.errors import NictuneError
from tests.support.captures import as_archive, as_folder, as_zip, interrupts, net_dev, opened
from tests.support.scale import SCALE

SAID = "sos_commands/networking"
VIRTIO = "devices/pci0000:00/0000:00:03.0/virtio0/net/ens3"
SOSREPORT = {
    "proc/interrupts": interrupts(
        *(f"PCI-MSIX-0000:3b:00.0 {n}-edge      mlx5_comp{n}@pci:0000:3b:00.0" for n in range(3)),
        "PCI-MSI 2097152-edge      eth7-TxRx-0",  # 0000:04:00.0, which is eno1 now
        "PCI-MSI 49153-edge      virtio0-input.0",
        "PCI-MSI 49154-edge      virtio0-output.0",
        "PCI-MSI 1048576-edge      nvme0q1",
    ),
    "proc/net": To("self/net"),
    "proc/self": To("77"),
    "proc/77/net/dev": net_dev("ens1", "eno1", "ens3", "bond0", "bond0.5"),
    "proc/stat": "\n".join(f"cpu{cpu} 10 0 10 70 0 0 10 0" for cpu in range(4)),
    "proc/sys/kernel/hostname": "db01",
    "proc/sys/net/core/netdev_budget": "300",
    "proc/irq/30/smp_affinity_list": "2",
    "proc/irq/31/smp_affinity": "00000000,0000000c",
    "sys/class/net/ens1": To("../../devices/pci0000:3a/0000:3b:00.0/net/ens1"),
    "sys/devices/pci0000:3a/0000:3b:00.0/net/ens1/device": To("../../../0000:3b:00.0"),
    "sys/devices/pci0000:3a/0000:3b:00.0/numa_node": "1",
    "sys/class/net/ens3": To(f"../../{VIRTIO}"),
    f"sys/{VIRTIO}/flags": "0x1003",
    f"{SAID}/ethtool_-i_ens1": "driver: mlx5_core\nbus-info: 0000:3b:00.0",
    f"{SAID}/ethtool_-i_eno1": "driver: igb\nbus-info: 0000:04:00.0",
    f"{SAID}/ethtool_-i_ens3": "driver: virtio_net\nbus-info: 0000:00:03.0",
    f"{SAID}/ethtool_-i_bond0": "driver: bonding\nbus-info: ",
    f"{SAID}/ethtool_ens1": "Settings for ens1:\n\tSpeed: 25000Mb/s\n\tLink detected: yes",
    f"{SAID}/ethtool_-l_ens1": "Pre-set maximums:\nCombined:\t4\nCurrent hardware settings:\nCombined:\t2",
    f"{SAID}/ethtool_-g_ens1": "Pre-set maximums:\nRX:\t8192\nCurrent hardware settings:\nRX:\t1024",
    f"{SAID}/ethtool_-g_eno1": "netlink error: Operation not supported",
    f"{SAID}/ethtool_-S_ens1": "NIC statistics:\n     rx0_packets: 5\n     rx1_packets: 6",
    f"{SAID}/ip_-o_addr": "6: bond0.5    inet 192.0.2.7/24 scope global bond0.5",
    f"{SAID}/ip_-s_-d_link": """\
2: ens1: <BROADCAST,SLAVE,UP> mtu 9000 qdisc mq master bond0 state UP mode DEFAULT
    link/ether 02:00:00:00:00:01 promiscuity 0 minmtu 68 maxmtu 9978
    bond_slave state ACTIVE mii_status UP
3: eno1: <NO-CARRIER,SLAVE,UP> mtu 9000 qdisc mq master bond0 state DOWN mode DEFAULT
5: bond0: <BROADCAST,MASTER,UP> mtu 9000 qdisc noqueue state UP mode DEFAULT
    bond mode 802.3ad miimon 100 xmit_hash_policy layer3+4 resend_igmp 1
6: bond0.5@bond0: <BROADCAST,UP> mtu 1500 qdisc noqueue state UP mode DEFAULT
    vlan protocol 802.1Q id 5 <REORDER_HDR>""",
    "sos_commands/processor/lscpu": "Thread(s) per core:  1",
    "sos_commands/process/ps_auxwww": "root 812 0.0 0.0 82 36 ? Ssl Jan01 9:01 /usr/sbin/irqbalance -f",
}


def ports(host):
    return {n.name: (n.driver, n.bus, [q.name for q in n.queues]) for n in host.nics if n.kind == "port"}


@pytest.mark.parametrize("build", [as_folder, as_archive, as_zip])
async def test_a_sosreport(tmp_path, build):
    session = await opened(build(tmp_path / "sosreport", SOSREPORT))
    host = session.host
    assert ports(host) == {
        "eno1": ("igb", "0000:04:00.0", ["q0"]),
        "ens1": ("mlx5_core", "0000:3b:00.0", ["q0", "q1"]),
        "ens3": ("virtio_net", "0000:00:03.0", ["rx0", "tx0"]),
    }
    assert (host.name, host.warnings, host.nic("ens1").node, host.nic("ens1").speed) == ("db01", (), 1, 25000)
    assert [(port.name, port.up) for port in host.ports("bond0.5")] == [("eno1", False), ("ens1", True)]
    assert host.nic("bond0.5").addresses == ("192.0.2.7",)
    known = {
        "irqbalance": "running",
        "ens1/q0/cpus": "2",
        "ens1/q1/cpus": "2-3",
        "ens1/ring/rx": "1024",
        "ens1/mtu": "9000",
        "bond0/bond/mode": "802.3ad",
        "bond0/bond/xmit_hash_policy": "layer3+4",
        "sysctl/net.core.netdev_budget": "300",
        "eno1/q0/cpus": None,
        "eno1/ring/rx": None,
    }
    assert {key: host.value(key) for key in known} == known
    totals = await session.monitor.totals()
    assert (totals.since_boot, totals.interrupts["ens1/q1"], totals.packets["ens1/rx1"]) == (True, {1: 31}, 6)
    assert (totals.other_interrupts, totals.cpus[2].busy) == ({0: 1, 1: 2 + 32 + 36, 2: 3, 3: 4}, 30)


@pytest.mark.parametrize(
    ("listing", "state"), [("root 9 0.0 0.0 1 1 ? S Jan01 0:00 grep irqbalance", "stopped"), ("", None)]
)
async def test_irqbalance_is_unknown_without_a_list_of_processes(tmp_path, listing, state):
    session = await opened(as_folder(tmp_path, SOSREPORT | {"sos_commands/process/ps_auxwww": listing}))
    assert session.host.value("irqbalance") == state


BUS = "0000:01:00.0"


@pytest.mark.parametrize(
    ("actions", "name", "driver", "queues"),
    [
        (["eno1", "eno1-TxRx-0", "eno1-TxRx-1"], "eno1", None, "q0 q1"),  # igb or ixgbe
        (["i40e-ens7f0-TxRx-0", f"i40e-{BUS}:fdir-TxRx-0"], "ens7f0", "i40e", "q0"),
        (["ice-ens3-TxRx-0", f"ice-{BUS}:ctrl-TxRx-0", f"irdma-{BUS}-CEQ-1"], "ens3", "ice", "q0"),
        (["eno2-rx-0", "eno2-tx-0", "eno2"], "eno2", None, "rx0 tx0"),
        (["eno2-rx-0", "eno2-rx-1", "eno2-tx-2"], "eno2", "bnxt_en", "rx0 tx0 rx1"),
        (["eno2-tx-0", "eno2-rx-1", "eno2-rx-2"], "eno2", "tg3", "rx0 tx0 rx1"),
        ([f"ena-mgmnt@pci:{BUS}", "ens5-Tx-Rx-0"], "ens5", "ena", "q0"),
        ([f"mlx5_async@pci:{BUS}", f"mlx5_comp0@pci:{BUS}"], BUS, "mlx5_core", "q0"),
        ([f"gve-ntfy-blk{n}@pci:{BUS}" for n in range(2)], BUS, "gve", "rx0 tx0"),
        (["virtio1-config", "virtio1-input.0", "virtio1-output.0"], BUS, "virtio_net", "rx0 tx0"),
        (["enp1s0"], "enp1s0", None, "v0"),
    ],
)
async def test_without_sysfs_a_nic_is_named_from_its_irqs_or_its_address(
    tmp_path, actions, name, driver, queues
):
    rows = [f"IR-PCI-MSI {524288 + n}-edge      {action}" for n, action in enumerate(actions)]
    others = ["PCI-MSI 65536-edge      virtio2-req.0", "PCI-MSI 81920-edge      qla2xxx-0", "IO-APIC  i8042"]
    host = (await opened(as_folder(tmp_path, {"proc/interrupts": interrupts(*rows, *others)}))).host
    assert ports(host) == {name: (driver, BUS, queues.split())}
    assert {cpu.node for cpu in host.topology.cpus} == {host.nic(name).node} == {None}


async def test_a_sysinfo_archive_knows_class_driver_and_node(tmp_path):
    device = f"sys/devices/pci0000:00/{BUS}"
    files = {
        "proc/interrupts": interrupts(
            f"PCI-MSIX-{BUS} 0-edge      novel-a",
            "PCI-MSIX-0000:02:00.0 0-edge      crypto-rx-0",
            "PCI-MSI 1-edge      mlx5_comp0@pci:0000:03:00.0",
        ),
        f"sys/bus/pci/devices/{BUS}": To(f"../../../../{device}"),
        f"{device}/driver": To("../../../bus/pci/drivers/novel"),
        f"{device}/modalias": "pci:v00001234d00000001sv00000000sd00000000bc02sc00i00",
        f"{device}/numa_node": "1",
        "sys/bus/pci/devices/0000:02:00.0/modalias": "pci:v00001234d00000002sv00000000sd00000000bc10sc00i00",
        "sys/bus/pci/devices/0000:03:00.0": To("../../../devices/0000:03:00.0"),  # which was not kept
        "proc/irq/32/node": "0",
    }
    host = (await opened(as_archive(tmp_path / "sysinfo.tgz", files))).host
    found = [(nic.name, nic.driver, nic.node) for nic in host.nics]
    assert found == [(BUS, "novel", 1), ("0000:03:00.0", "mlx5_core", 0)]


_DAMAGE = st.sampled_from(
    ["", "-1", "x", "9" * 5000, "0-99999", "²", "\x1b[2J", "CPU0", To("."), To("/sys"), None]
)
_EXTRA = [f"sys/class/net/bond0/{name}" for name in ("lower_bond0", "lower_bond0.5", "bonding/mode", "speed")]
_EXTRA += ["proc/uptime", "sys/devices/system/node/node0/cpulist", "sys/class/net/eno1/queues/rx-0/rps_cpus"]
# Only nonsense in one of these, or a loop among the interfaces, can spoil a whole capture.
_CRUCIAL = {
    "proc/interrupts",
    "proc/uptime",
    "proc/irq/30/smp_affinity_list",
    "sys/devices/pci0000:3a/0000:3b:00.0/numa_node",
    "sys/class/net/eno1/queues/rx-0/rps_cpus",
    *(f"sys/class/net/bond0/{name}" for name in ("speed", "lower_bond0", "lower_bond0.5")),
}
EXAMPLES = 40 * SCALE


@settings(max_examples=EXAMPLES, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(damage=st.dictionaries(st.sampled_from([*SOSREPORT, *_EXTRA]), _DAMAGE, min_size=1, max_size=4))
@example(damage={"proc/sys/kernel/hostname": "\x1b[2J", f"{SAID}/ethtool_-S_ens1": None})
async def test_a_damaged_capture_opens_or_is_refused_in_words(tmp_path, damage):
    files = {name: content for name, content in (SOSREPORT | damage).items() if content is not None}
    try:
        session = await opened(as_archive(tmp_path / "a.tar", files, mode="w"))
    except NictuneError as error:
        assert error.remedy and damage.keys() & _CRUCIAL
        return
    counters = await session.monitor.counters()
    assert host_json(session.host, counters)["cpus"]
    assert "\x1b" not in host_text(session.host, counters)


async def test_a_number_that_is_none_is_unknown(tmp_path):
    session = await opened(as_folder(tmp_path, SOSREPORT | {"proc/sys/net/core/netdev_budget": "x"}))
    assert host_json(session.host, None)["settings"]["sysctl/net.core.netdev_budget"] is None
