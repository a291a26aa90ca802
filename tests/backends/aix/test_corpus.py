"""The parsers on published AIX output, where that corpus stands beside the repository."""

from pathlib import Path

import pytest
from msgspec.structs import astuple

from nictune.backends.aix import adapters, cpus, devices, entstat, errors, inventory, statistics
from nictune.backends.aix.tunables import facts, kernel, levels
from nictune.backends.transports.requests import Answers, Reply
from nictune.core.host.settings import Integers
from tests.support import corpus
from tests.support.aix_text import NOBODY

CORPUS = corpus.CORPUS / "aix"
pytestmark = corpus.needs_corpus

NOT_USED = {"netstat-in", "prtconf"}


def sample(name):
    return (CORPUS / f"{name}.txt").read_text()


def answered(replies):
    return Answers(replies={query: Reply(0, text) for query, text in replies.items()})


def test_every_file_for_a_command_that_is_used_is_named_here():
    names = [f"{path.parent.name}/{path.stem}" for path in CORPUS.glob("*/*.txt")]
    ours = Path(__file__).read_text()
    assert [name for name in names if f'"{name}"' not in ours and name.split("/")[0] not in NOT_USED] == []


# adapter, start of the device type, speed; then rx and tx, each as packets, bytes and drops
REPORTS = {
    "entstat-d/elxent-multifunction-10g": ("ent0", "Int Multifunction", 10000, (0, 0, 0), (0, 0, 0)),
    "entstat-d/elxent-pcie2-10g": (
        *("ent0", "PCIe2 2-port", 10000),
        *((463507064, 480756412571, 156783), (382830643, 366357143927, 0)),
    ),
    "entstat-d/etherchannel-8023ad-parent": (
        *("ent10", "IEEE 802.3ad", None),
        *((442398, 43872971, 2288), (127492, 14402334, 0)),
    ),
    "entstat-d/etherchannel-standard-parent": (
        *("ent20", "EtherChannel", None),
        *((777899301, 751885396976, 842400), (615469971, 530889528330, 0)),
    ),
    "entstat-d/goent-1g": ("ent2", "4-Port 10/100", 1000, (238619, 18097146, 0), (241295, 1995516069, 0)),
    "entstat-d/lnc2ent-pcie3-3rx-2tx": (
        *("ent104", "PCIe3 4-Port", 10000),
        *((2187992141, 3193262576144, 0), (46468479, 124976348939, 0)),
    ),
    "entstat-d/musent-1g": ("ent6", "Gigabit Ethernet", 1000, (140451, 93120838, 2046), (0, 0, 0)),
    "entstat-d/nment-1g-blank-device-type": (
        *("ent2", "Qlogic combo", 1000),
        *((937978920, 423501173436, 0), (519793740, 556893056448, 18654)),
    ),
    "entstat-d/rrent-ct3-10g": ("ent10", "10 Gigabit", 10000, (162898, 98167179, 0), (22227, 3232073, 0)),
    "entstat-d/sea-parent": (
        "ent22",
        "Shared Ethernet",
        None,
        (272450, 22016683, 0),
        (359754, 2011436990, 0),
    ),
    "entstat-d/shient-en0s-4rx-1tx": (
        *("ent101", "PCIe2 4-Port", 10000),
        *((113841408, 7992223397, 0), (96671, 20075544, 0)),
    ),
    "entstat-d/vioent-client-full": (
        *("en0", "Virtual I/O", None),
        *((116444596, 122798204927, 0), (34322371, 2746892822, 0)),
    ),
    "entstat-d/vioent-trunk": (
        *("ent4", "Virtual I/O", None),
        *((42181793906, 58363966969519, 0), (38487896717, 8176832197522, 312738102)),
    ),
    "entstat-d/vlan-blank-device-type": ("ent13", "", None, (563761, 57750627, 2288), (600602, 63284179, 0)),
}
RINGS = {
    "entstat-d/vioent-client-full": ([116444596], []),
    "entstat-d/vioent-trunk": ([42181793906], []),
    "entstat-d/elxent-multifunction-10g": ([0, 0, 0], [0, 0]),
    "entstat-d/elxent-pcie2-10g": ([81107, 210174400, 253252022], [208079618, 174751382]),
    "entstat-d/lnc2ent-pcie3-3rx-2tx": ([9382364, 563205966, 1615438976], [25076591, 21392257]),
    "entstat-d/shient-en0s-4rx-1tx": ([118634, 22640221, 54315706, 36766847], [96671]),
}
QUEUES = {
    "entstat-d/lnc2ent-pcie3-3rx-2tx": {"tx0": 6229, "tx1": 6230, "rx0": 6231, "rx1": 6232, "rx2": 6233},
    "entstat-d/shient-en0s-4rx-1tx": {"q0": 32801, "rx1": 32802, "rx2": 32803, "rx3": 32804},
}


@pytest.mark.parametrize("name", REPORTS)
def test_entstat(name):
    adapter, device, speed, rx, tx = REPORTS[name]
    ((found, report),) = entstat.parse(sample(name)).items()
    assert (found, report.device_type[: len(device) or None], report.speed) == (adapter, device, speed)
    assert (astuple(report.traffic.rx), astuple(report.traffic.tx)) == (rx, tx)
    rings = report.driver.rx_packets, report.driver.tx_packets
    assert rings == tuple(dict(enumerate(way)) for way in RINGS.get(name, ([], [])))
    assert {q.name: q.irq for q in entstat.queues_of(adapter, report.levels)} == QUEUES.get(name, {})
    assert report.link_down == ("multifunction" in name)
    assert report.driver.named["rx Bad Packets"] == report.driver.named["No mbuf Errors"] == 0


def test_the_drivers_own_counters():
    named = entstat.parse(sample("entstat-d/shient-en0s-4rx-1tx"))["ent101"].driver.named
    expected = {
        "rx Interrupts": 55576285,
        "rx2 Receive Q Bytes": 3810245145,
        "[q-1]: rx_ucast_packets": 22520836,
    }
    assert {name: named[name] for name in expected} == expected
    assert not {"TLP Size", "Physical Port MTU", "Adapter Data Rate", "Version"} & named.keys()


def test_the_studys_levels():
    queues = entstat.queues_of("ent1", entstat.parse_levels(sample("entstat-d/study-en0s-interrupt-block")))
    assert {queue.name: queue.irq for queue in queues} == {f"q{n}": 30753 + n for n in range(7)}
    counts = statistics.parse_levels(sample("vmstat-i/study-shient-7q"))
    assert len(counts) == 13
    assert [astuple(counts[level]) for level in (2, 30752, 30759, 655362)] == [
        (35397, None),
        (948, "shient"),
        (41979320, "shient"),
        (485284, "vioent"),
    ]
    assert levels.parse_binding(sample("bindintcpu-q/study-bound")) == "4"
    assert levels.parse_binding(sample("bindintcpu-q/study-unbound")) == "any"


def test_a_refusal_is_quoted():
    query, text = entstat.query("en0"), sample("errors/entstat-0909-002-errno13")
    assert entstat.parse(text) == {}
    quoted = "`entstat -d en0` said: entstat: 0909-002 Unable to open device en0, errno = 13"
    assert errors.quote_reply(Answers(replies={query: Reply(1, text)}), query) == quoted


def test_ifconfig():
    assert devices.parse_interfaces(sample("ifconfig-a/ohai")) == {
        "en0": ("198.18.174.58", "198.18.174.59", "198.18.174.60", "::1"),
        "en1": ("198.19.10.211",),
        "lo0": ("127.0.0.1", "::1"),
    }
    assert devices.parse_interfaces(sample("ifconfig-a/snapper")) == {
        "en0": ("198.18.149.8", "198.18.149.7"),
        "en1": ("198.19.23.76", "198.19.23.78"),
        "lo0": ("127.0.0.1", "::1"),
    }


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("lparstat-i/power8-dedicated-smt4", ("Dedicated-SMT-4", "Capped", "2.00")),
        ("lparstat-i/shared-smt-no-width", ("Shared-SMT", "Uncapped", "0.70", "128")),
        ("lparstat-i/shared-smt4", ("Shared-SMT-4", "Uncapped", "0.30", "128")),
    ],
)
def test_lparstat(name, expected):
    tunable = facts.Facts()
    texts = map(sample, (name, "lparstat-x/study-mode0", "lssrad-av/oshi-wrapped"))
    answers = answered(dict(zip(tunable.requests(None, "partition"), texts, strict=True)))
    assert tuple(s.value for s in tunable.settings(None, "partition", answers)) == (*expected, "0", "5")


@pytest.mark.parametrize(
    ("name", "count", "expected", "fixed"),
    [
        ("lsattr-El/etherchannel-8023ad", 18, {"adapter_names": "ent0,ent1", "mac_swap": "no"}, 0),
        (
            "lsattr-El/interface-en-thread",
            21,
            {"alias4": "", "mtu": "1500", "rfc1323": "", "thread": "off"},
            0,
        ),
        ("lsattr-El/proc0", 5, {"smt_threads": "2", "type": "PowerPC_POWER5"}, 5),
        ("lsattr-El/study-en0s-grep-queues", 3, {"queues_mgt": "1", "queues_rx": "7", "queues_tx": "7"}, 1),
        ("lsattr-El/study-en0s-head", 6, {"alt_addr": "0x000000000000", "busintr": "30752"}, 5),
    ],
)
def test_lsattr(name, count, expected, fixed):
    found = devices.parse_attributes(sample(name))
    assert (len(found), {key: found[key].value for key in expected}) == (count, expected)
    assert sum(not attribute.settable for attribute in found.values()) == fixed
    assert all(attribute.description[0].isupper() and not attribute.live for attribute in found.values())


def test_ranges():
    assert devices.parse_range(sample("lsattr-Rl/study-queues_rx")) == Integers(1, 7)
    assert devices.parse_range(sample("lsattr-Rl/study-vnic-rx_que_num")) == Integers(1, 16)


def test_cards():
    names = "lscfg-vpl/study-en0s", "lscfg-vpl/study-int-multifunction", "lscfg-vl/virtual-and-hea"
    cards = [card for name in names for card in devices.parse_cards(sample(name)).items()]
    assert [(name, card.place, card.feature, card.description[:12]) for name, card in cards] == [
        ("ent1", "C1 (U78CD.001.SER0001-P1-C1-T1)", "EN0S", "PCIe2 4-Port"),
        ("ent0", "C8 (U497B.001.SER0001-P2-C8-T1)", "", "Int Multifun"),
        ("ent0", "C4 (U8233.E8B.SER0001-V3-C4-T1)", "", "Virtual I/O "),
        ("ent2", "C6 (U78A0.001.SER0002-P1-C6-T3)", "", "Logical Host"),
        ("ent1", "C6 (U78A0.001.SER0002-P1-C6-T1)", "", "Logical Host"),
    ]


def test_adapters_as_a_whole():
    hea = "Logical Host Ethernet Port (lp-hea)"
    assert devices.parse_adapters(sample("lsdev-Cc-adapter/format-lpar-61")) == {
        "ent0": "Virtual I/O Ethernet Adapter (l-lan)",
        "ent1": hea,
        "ent2": hea,
    }
    channel = sample("entstat-d/etherchannel-8023ad-parent").replace("(ent10)", "(ent3)")
    replies = {
        devices.ADAPTERS: sample("lsdev-Cc-adapter/format-blade-61"),
        devices.INTERFACES: "en3: flags=1e084863,480<UP>",
        devices.saved_query("ent3"): sample("lsattr-El/etherchannel-8023ad"),
        devices.saved_query("ent0"): sample("lsattr-El/study-en0s-head"),
        entstat.query("ent3"): channel + "\n" + sample("entstat-d/elxent-pcie2-10g"),
        entstat.query("ent2"): sample("entstat-d/goent-1g"),
    }
    member, silent, plain, bond = adapters.parse_nics(answered(replies))
    assert (bond.kind, bond.mode, bond.members, bond.queues) == ("bond", "8023ad", ("ent0", "ent1"), ())
    assert ([(q.name, q.irq) for q in member.queues], member.up, member.rx_rings) == (
        [("v0", 30752)],
        True,
        3,
    )
    assert "`entstat -d ent1` was not answered" in silent.why_no_queues
    assert (plain.speed, plain.up) == (1000, False) and "neither entstat nor lsattr" in plain.why_no_queues


def test_topology():
    power8 = {
        cpus.AVAILABLE: sample("bindprocessor-q/power8-8cpu"),
        cpus.SMTCTL: sample("smtctl/power8-smt4-proc0-proc8"),
        inventory.RELEASE: sample("oslevel-s/aix61"),
    }
    host = inventory.parse_inventory(NOBODY, answered(power8))
    assert [(cpu.id, cpu.core) for cpu in host.topology.cpus] == [(n, n // 4) for n in range(8)]
    assert host.release == "6100-09-00-0000"
    assert cpus.parse_smtctl(sample("smtctl/study-smt4")) == [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11]]
    assert cpus.parse_virtual(sample("mpstat-v/shared-smt8")) == [list(range(8))]
    assert cpus.parse_processors(sample("lsdev-Cc-processor/power8")) == ["proc0", "proc8"]
    wrapped = {cpu for first in (64, 72, 80, 88) for cpu in range(first, first + 4)}
    domains = {0: set(range(64)), 1: wrapped, 2: set(range(92, 96)), 3: set(), 4: set()}
    assert cpus.parse_domains(sample("lssrad-av/oshi-wrapped")) == domains


def test_mpstat():
    old, new = (
        statistics.parse_cpus(sample(n)) for n in ("mpstat-a/shared-smt8-t1", "mpstat-a/shared-smt8-t2")
    )
    assert astuple(old[0]) == (117140, 66.7, 18.4, 0)
    steps = [new[cpu].device_interrupts - old[cpu].device_interrupts for cpu in old]
    assert steps == [251, 220, 213, 209, 211, 208, 208, 209]


def test_tunables():
    values = kernel.parse_values(sample("no-a/snapper"))
    expected = {"tcp_nodelayack": "0", "sb_max": "1048576", "delayackports": "{}", "use_sndbufpool": "1"}
    assert {name: values[name] for name in expected} == expected
    assert len(values) == sample("no-a/snapper").count(" = ")
    manual = kernel.parse_help(sample("schedo-h/study-krlock_enable"))
    assert (manual.default, manual.limits, manual.type) == ("1", (0, 31), "Dynamic")
    assert manual.purpose.startswith("krlock bitwise options 1-enabled")


CASES = corpus.CORPUS.parent / "cases"


def case(name):
    return (CASES / "aix" / f"{name}.txt").read_text()


def test_an_idle_shared_partition_reads_as_idle():
    interval = statistics.parse_interval(case("mpstat-1-1-idle-shared"))
    loads = interval.loads({cpu: cpu // 4 for cpu in range(8)})
    # The first core ran for 0.02 of the second, so CPU 0's 38 + 51 are 1.78% of it.
    assert [round(sum(load), 2) for load in loads.values()] == [1.78, 0.38, 0.84, 0.86, 0, 0, 0, 0]
    assert (interval.used, interval.entitled, interval.mode) == (0.02, 1.0, "Uncapped")
    older = statistics.parse_interval(case("mpstat-a-shared-wt"))
    assert astuple(older.cpus[1]) == (13207567, 32.6, 11.5, 0) and (older.used, older.entitled) == (0.01, 0.5)


def test_the_buffers_attributes_and_the_refusals_of_7_3():
    attributes = devices.parse_attributes(case("lsattr-El-vioent-buffers"))
    assert [int(a.value) for a in attributes.values()] == [
        64,
        64,
        64,
        256,
        2048,
        2048,
        24,
        24,
        24,
        128,
        512,
        512,
    ]
    assert devices.parse_range(case("lsattr-Rl-buf_mode")).values == ("min", "max", "max_min")
    assert "with -K added" in errors.explain(None, Reply(1, case("no-73-requires-K")))
    assert "without it" in errors.explain(None, Reply(1, case("no-73-refuses-K")))


def test_a_trunks_report_explains_its_drops():
    (trunk,) = entstat.parse(sample("entstat-d/vioent-trunk")).values()
    assert trunk.driver.named["Invalid VLAN ID Packets"] == 312_738_106
    assert [trunk.states[f"{row}-small"] for row in ("least", "most", "peak", "lowest")] == [
        512,
        2048,
        791,
        502,
    ]


def test_the_captured_client_vios_and_quiet_partition(nictune):
    client, vios, quiet = (CASES / f"aix_{name}.tar.gz" for name in ("client", "vios", "delayed_ack_cured"))
    advice = nictune("advise", client).out
    assert "2.40M packets lost for want of buffers" in advice and "min_buf_small=4096" in advice
    assert "max_buf_small=4096" in advice and "655362" in nictune("show", client).out
    assert nictune("plan", client, "--set=no/ipqmaxlen=250").commands == ["no -r -K -o ipqmaxlen=250"]
    assert "[ent4/buffers]" in nictune("advise", vios).out
    assert "every client partition" in nictune("plan", vios, "--set=ent5/attr/jumbo_frames=yes").out
    assert "nodelayack" not in nictune("advise", quiet).out
