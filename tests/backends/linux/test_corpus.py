"""The parsers on output captured from real hosts, where that corpus stands beside the repository."""

from nictune.backends.linux import ethtool
from nictune.backends.linux.drivers import driver_named
from nictune.backends.linux.inventory import parse_topology
from nictune.backends.transports.requests import Answers
from nictune.core.host.cpulist import format_list, parse_list
from tests.support.captures import as_folder, interrupts, net_dev, opened
from tests.support.corpus import every, needs_corpus, sample
from tests.support.linux_text import Canned, by_ring

pytestmark = needs_corpus


NO_RINGS = (None, None, None)
# Ring 1's packets in and out and its drops, and one of the port's drop counters.
STATISTICS = {
    "be2net-ethq": ((6697989, 7626886, 0), "rx_drops_no_pbuf"),
    "bnx2-ethq": (NO_RINGS, "rx_fw_discards"),
    "bnx2x-ethq": ((170492982 + 90 + 1447, 132407943 + 8249, 0), "rx_brb_discard"),
    "bnxt_en-ethq": ((10418578771 + 9467129 + 295, 2944476622, 10611365), "rx_total_ring_discards"),
    "e1000e-ethq": (NO_RINGS, "rx_missed_errors"),
    "ena-ethq": ((3667424, 4468943, None), "queue_1_rx_page_alloc_fail"),
    "fsl_dpaa2_eth-ethq": (NO_RINGS, "[hw] rx nobuffer discards"),
    "i40e-ethq": ((13480677444, 31802682322, None), "port.rx_dropped"),
    "iavf-ethq": ((0, 0, None), "rx_discards"),
    "ice-25g": ((258725857, 3640501639, None), "rx_dropped.nic"),
    "ice-ethq": ((0, 15, None), "rx_dropped"),
    "igb-insights": ((0, 935473, 0), "rx_no_buffer_count"),
    "igb-tp": ((3452345, 33445, 0), "rx_missed_errors"),
    "mlx5_core-ethq": ((45327809, 88553947, None), "rx_discards_phy"),
    "r8169-ethq": (NO_RINGS, "rx_missed"),
    "sfc-ethq": ((115, 339, None), "port_rx_nodesc_drops"),
    "tg3-ethq": (NO_RINGS, "rx_discards"),
    "veth-sos": (NO_RINGS, "rx_queue_0_xdp_drops"),
    "virtio_net-ethq": ((10401806, 3493740, None), None),
    "virtio_net-sos": (NO_RINGS, "rx_queue_0_drops"),  # it has only ring 0
    "vmxnet3-ethq": ((143523 + 82558 + 17327, 64809 + 6, 0), "rx1: pkts rx OOB"),
}


@every("ethtool-S", STATISTICS)
def test_statistics(text, name, expected):
    counters, driver = ethtool.parse_statistics(text), driver_named(name.partition("-")[0])
    found = by_ring(driver, counters)
    rings = found.rx_packets, found.tx_packets, found.rx_drops
    assert tuple(counts.get(1) for counts in rings) == expected[0]
    assert expected[1] in (list(filter(driver.counts_drops, counters)) or [None])
    numbers = [line.split()[-1] for line in text.splitlines() if line.strip() and "Queue#" not in line]
    assert sum(counters.values()) == sum(map(int, filter(str.isdecimal, numbers)))


async def settings(flags, text, kind):
    """What the whole platform makes of one query's output."""
    canned = Canned().port("eth0")
    canned.outputs["ethtool", *flags, "eth0"] = text
    _, host = await canned.survey()
    return {key.rpartition("/")[2]: s for key, s in host.settings.items() if s.kind == kind}


SMALL_RINGS = {"rx": (256, 256), "tx": (256, 256)}
RINGS = {
    "atlantic-6.15": {"rx": (2048, 8184), "tx": (4096, 8184)},
    "generic-na": SMALL_RINGS,
    "generic-rx-buf-len": {
        "rx": (1024, 4096),
        "rx-mini": (128, 2048),
        "rx-jumbo": (512, 4096),
        "tx": (512, 4096),
    },
    "lo-unsupported": {},
    "virtio_net-sos": SMALL_RINGS,
}


@every("ethtool-g", RINGS)
def test_rings(text, name, expected):
    assert ethtool.parse_limits(text) == expected


CHANNELS = {
    "igb-mfd": ({"other": (1, 1), "combined": (4, 4)}, (4, 4)),
    "lo-unsupported": ({}, None),
    "virtio_net-sos": ({"combined": (1, 1)}, (1, 1)),
}


@every("ethtool-l", CHANNELS)
def test_channels(text, name, expected):
    assert (ethtool.parse_limits(text), ethtool.parse_ring_counts(text)) == expected


# How many fields there are, and those that are not 0.
COALESCING = {
    "atlantic-6.15": (4, {"rx-usecs": "256", "tx-usecs": "1022"}),
    "usb-unsupported": (0, {}),
    "virtio_net-sos": (22, {"adaptive-rx": "off", "adaptive-tx": "off", "rx-frames": "1", "tx-frames": "1"}),
}


@every("ethtool-c", COALESCING)
async def test_coalescing(text, name, expected):
    found = await settings(["-c"], text, "coalesce")
    assert (len(found), {key: s.value for key, s in found.items() if s.value != "0"}) == expected


# The features, the fixed ones among them, and GSO.
FEATURES = {
    "atlantic-6.15": (63, 40, "on"),
    "bonding-el6": (34, 24, "off (requested on)"),
    "igb-mfd": (52, 26, "on"),
    "virtio_net-sos": (56, 43, "on"),
}


@every("ethtool-k", FEATURES)
async def test_features(text, name, expected):
    features, found = ethtool.parse_features(text), await settings(["-k"], text, "offload")
    assert (len(features), sum(feature.fixed for feature in features), found["gso"].value) == expected
    assert next(f.group for f in features if f.name == "tx-checksum-ipv4") == "tx-checksumming"


@every("ethtool-x", {"azure-4rings": "default", "igb-key-unsupported": "weight 1 1 1 1"})
def test_rss_tables(text, name, expected):
    table = ethtool.parse_rss_table(text)
    assert (table.rings, len(table.entries), table.spread()) == (4, 128, expected)


GIGABIT = ("1000Mb/s", "Full", "on")
LINKS = {
    **dict.fromkeys(["bnxt_en-10gbaset", "generic-1", "generic-nonroot"], GIGABIT),
    "generic-2": ("40000Mb/s", "Full", "off"),
    "generic-link-partner": ("100Mb/s", "Full", "on"),
    "ice-25g": ("10000Mb/s", "Full", "off"),
    "igb-tp": (None, None, "on"),
    "virtio_net-unknown-speed": (None, None, "off"),
}


@every("ethtool", LINKS)
async def test_links(text, name, expected):
    found = await settings([], text, "link")
    assert tuple(found[field].value for field in ("speed", "duplex", "autoneg")) == expected


async def in_a_sosreport(folder, files, table=None):
    return (await opened(as_folder(folder, {"proc/interrupts": table or interrupts()} | files))).host


BUSES = {"atlantic-6.15": "01:00.0", "bnxt_en-6.13": "4c:00.0", "ice-25g": "22:00.3"}


@every("ethtool-i", BUSES | {"igb-tp": "01:00.0", "virtio_net-sos": "00:03.0"})
async def test_drivers_and_bus_addresses(tmp_path, text, name, expected):
    files = {"proc/net/dev": net_dev("eth0"), "sos_commands/networking/ethtool_-i_eth0": text}
    nic = (await in_a_sosreport(tmp_path, files)).nic("eth0")
    assert (nic.driver, nic.bus) == (name.partition("-")[0], f"0000:{expected}")


# The mode, the hash policy, and whether each member is up.
BONDS = {
    "802.3ad-v3.7.1": ("802.3ad", "layer2", {"enp0s8": False, "enp0s9": True}),
    "active-backup-arp": ("active-backup", None, {"enp17s0f0": True, "enp17s0f1": True}),
    "active-backup-v3.6.0": ("active-backup", None, {"eth2": True, "eth3": False}),
    "balance-rr-v3.7.1": ("balance-rr", None, {"eno1": True, "eno2": True}),
    "balance-xor-v3.7.1": ("balance-xor", "layer2+3", {"eno1": True, "eno2": True}),
}


@every("proc-net-bonding", BONDS)
async def test_bonds(tmp_path, text, name, expected):
    files = {"proc/net/dev": net_dev("bond0", *expected[2]), "proc/net/bonding/bond0": text}
    host = await in_a_sosreport(tmp_path, files)
    members = {member: host.nic(member).up for member in host.nic("bond0").members}
    assert (host.value("bond0/bond/mode"), host.value("bond0/bond/xmit_hash_policy"), members) == expected


# The online CPUs, the nodes that have any, and the CPUs of the last of them.
LSCPU = {
    "ppc64-power7-64cpu": ("0-63", 1, "0-63"),
    "s390-lpar": ("1-5,8-19", 0, "1-5,8-19"),
    "x86-kvm-2cpu": ("0-1", 1, "0-1"),
    "x86_64-epyc_7451": ("0-95", 8, "42-47,90-95"),
}


@every("lscpu", LSCPU)
async def test_nodes_from_lscpu(tmp_path, text, name, expected):
    header = " ".join(f"CPU{cpu}" for cpu in sorted(parse_list(expected[0])))
    topology = (await in_a_sosreport(tmp_path, {"sos_commands/processor/lscpu": text}, header)).topology
    last = topology.on_node(max(topology.nodes, default=None))
    assert (len(topology.nodes), format_list(cpu.id for cpu in last)) == expected[1:]


@every("topology", {})
def test_cores_and_nodes_agree_with_lscpu(text, name, expected):
    files = dict(line.split(":", 1) for line in text.splitlines() if ":" in line)
    online = tuple(sorted(parse_list(files["/sys/devices/system/cpu/online"])))
    rows = [line.split(",") for line in sample(f"lscpu-p/{name}").splitlines() if line[0] != "#"]
    cpus = parse_topology(Answers(files), online).cpus
    assert [(cpu.id, cpu.node) for cpu in cpus] == [(int(r[0]), int(r[3]) if r[3] else None) for r in rows]
    # lscpu numbers the cores of each kind apart, and this machine has four kinds of one thread each.
    cores = range(8) if name.startswith("arm") else [int(row[1]) for row in rows]
    assert [cpu.core for cpu in cpus] == list(cores)


# Each NIC that the vectors' names alone give away, and its number of queues.
NICS = {
    "ena-arm64-8cpu-nospace": {"eth0": 8},
    "ena-arm64-ens5-t1": {"ens5": 4},
    "ena-arm64-ens5-t2": {"ens5": 4},
    "i40e-1152cpu-excerpt": dict.fromkeys(["eth0", "enp195s0f1", "enp195s0f2", "enp195s0f3"], 4),
    "i686-1cpu": {"ens3": 1},
    "s390x-2cpu": {},
    "virtio-7nics-2cpu": {f"0000:00:{slot:02x}.0": 2 for slot in range(3, 10)},
    "virtio-el8-24cpu": {"0000:00:03.0": 2, "0000:00:04.0": 2},
    "x86-8cpu-pcp": {"enp0s25": 1},
    "x86-unnamed-irq-8cpu": {"enp0s25": 1},
    "x86-vmware-jc": {"ens33": 1},
}


@every("proc-interrupts", NICS)
async def test_nics_from_interrupts_alone(tmp_path, text, name, expected):
    host = await in_a_sosreport(tmp_path, {}, text)
    assert {nic.name: len(nic.queues) for nic in host.nics} == expected
