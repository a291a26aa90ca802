"""The Linux findings that no demo host can show, on built values."""

import pytest
from msgspec.structs import replace

from nictune.backends.linux.tunables.port import Slot
from nictune.backends.transports.requests import Answers
from nictune.core.counters.keys import BACKLOG
from nictune.core.counters.reading import Counters, CpuCounters, DriverCounters, NicCounters, Traffic
from nictune.core.counters.since_boot import since_boot
from nictune.core.findings.finding import Severity
from nictune.core.host.host import Direction
from nictune.core.host.settings import ON_OFF, Choices, Pattern
from tests.support.observations import bond, card, fixed, having, judged, linux, numbers, steering, traffic
from tests.support.values import host_of, port, topology

BUDGET = {"sysctl/net.core.netdev_budget": "300", "sysctl/net.core.netdev_budget_usecs": "2000"}


def test_a_sound_host_has_no_findings():
    assert judged(linux(), traffic(linux())) == judged(linux()) == {}


def test_isolated():
    host = linux(cpus=topology(isolated={2}))
    finding = judged(host, traffic(host))["isolated"]
    assert finding.title == "eth0 q1 interrupts isolated CPU 2"
    assert judged(fixed(host, finding), traffic(host)) == {}
    assert judged(linux(cpus=topology(isolated={11})), traffic(host)) == {}


def test_offline():
    host = linux(pins=(1, 2, 3, 40))
    finding = judged(host, traffic(host))["offline"]
    assert finding.title == "eth0 q3 is pinned to offline CPU 40"
    assert judged(fixed(host, finding), traffic(host)) == {}
    assert "offline" not in judged(linux(pins=(1, 2, 3, "9,40")), traffic(host))


def test_quiet_queues_may_share_a_cpu_with_a_busy_one():
    host = linux(pins=(1, 1, 1, 2))
    assert judged(host, traffic(host, [9000, 20, 0, 9000])) == {}


def test_an_idle_host_hears_of_a_pile_as_a_note_but_not_of_a_lone_queue():
    assert [(f.rule, f.severity) for f in judged(linux(pins=(0, 0, 0, 0))).values()] == [("piled", "note")]
    assert judged(linux(card(queues=1), pins=(4,))) == {}


def test_one_queue_of_each_pile_stays():
    host = linux(cpus=topology(1, 8, 1), pins=(5, 5, 1, 1))
    assert judged(host, traffic(host))["piled"].fix == {"eth0/q1/cpus": "2", "eth0/q3/cpus": "3"}


def test_idle_ports_may_share_cpus_with_each_other():
    pins = {f"eth{nic}/q{ring}/cpus": str(1 + ring) for nic in range(2) for ring in range(2)}
    assert judged(host_of(card("eth0", 2), card("eth1", 2), pins=pins)) == {}


def test_the_receive_and_transmit_vectors_of_a_queue_are_no_pile_and_move_together():
    nic = replace(port("eth0", 2, 0, (Direction.RX, Direction.TX)), up=True)
    assert judged(linux(nic, pins=(1, 1, 2, 2))) == {}
    assert judged(linux(nic, pins=(1, 1, 1, 1)))["piled"].fix == {"eth0/rx1/cpus": "2", "eth0/tx1/cpus": "2"}


def test_wide_masks_are_judged_by_where_the_interrupts_land():
    host = linux(pins=("0-15",) * 4)
    landed = {f"eth0/q{ring}": {1: 5000.0} for ring in range(4)}
    findings = judged(host, replace(traffic(host), interrupts=landed))
    assert findings["piled"].title.endswith("piled on CPU 1")
    assert findings["overlap"].severity is Severity.WARNING
    assert judged(host) == {}


def test_a_hot_queue_offers_ports_in_the_udp_hash_and_never_a_move():
    host = having(linux(), {"eth0/rss/udp4": "sd"}, Pattern("sdf?n?", ""))
    hot = traffic(host, [90_000, 100, 100, 100], {1: 70})
    finding = judged(host, hot)["hot-queue"]
    assert finding.fix == {"eth0/rss/udp4": "sdfn"}
    assert judged(fixed(host, finding), hot)["hot-queue"].fix == {}  # so it was one flow, or TCP
    assert judged(fixed(host, finding), traffic(host, [22_000] * 4, {1: 20})) == {}
    assert judged(host, traffic(host, [9000, 10, 10, 10], {1: 10}))["hot-queue"].severity is Severity.NOTE
    assert judged(host, traffic(host, [900, 0, 0, 0])) == {}


def test_rps_needed():
    host = steering(linux(card(queues=1), pins=(1,)), {"eth0/rx0/rps": "none"})
    loaded = traffic(host, [400_000], {1: 95})
    finding = judged(host, loaded)["rps-needed"]
    assert (finding.severity, finding.fix) == (Severity.CRITICAL, {"eth0/rx0/rps": "2-3,10-11"})
    assert judged(fixed(host, finding), loaded) == {}
    assert judged(host, traffic(host, [100_000], {1: 25})) == {}


def test_more_queues_come_before_rps():
    host = steering(linux(card(queues=1), pins=(1,)), {"eth0/rx0/rps": "none"})
    host = numbers(host, {"eth0/channels/combined": "1"}, most=8)
    assert list(judged(host, traffic(host, [400_000], {1: 95}))) == ["few-queues"]
    assert judged(host, traffic(host, [100_000], {1: 25})) == {}


def test_rps_that_serves_rfs_is_not_needless():
    host = steering(linux(), {f"eth0/rx{ring}/rps": "0-3" for ring in range(4)})
    assert "rps-needless" in judged(host, traffic(host))
    assert judged(numbers(host, {"eth0/rx0/rfs": "4096"}), traffic(host)) == {}


def test_squeeze():
    """The simulator squeezes only a CPU that is all but full, where no budget helps."""
    host = numbers(linux(), BUDGET)
    finding = judged(host, traffic(host, softirq={1: 55}, budget={1: 240}))["squeeze"]
    assert "240 times/s" in finding.evidence
    assert list(finding.fix.values()) == ["600", "4000"]
    assert judged(fixed(host, finding), traffic(host, softirq={1: 55}, budget={1: 0})) == {}
    assert judged(host, traffic(host, budget={1: 3, 2: 3, 3: 3, 9: 3})) == {}


def test_a_limit_is_not_raised_for_ever():
    host = numbers(linux(), {"sysctl/net.core.netdev_max_backlog": "64000"})
    assert judged(host, traffic(host, backlog={1: 50}))["backlog-drops"].fix == {}
    host = numbers(linux(), {"eth0/ring/rx": "4096"}, most=4096)
    assert judged(host, traffic(host, counters={"rx_missed_errors": 50}))["ring-drops"].fix == {}


@pytest.mark.parametrize(
    "name", ["tx_deferred_ok", "tx_dropped", "rx_discards_phy", "pps_allowance_exceeded"]
)
def test_other_counters_are_no_ring_drops(name):
    assert judged(linux(), traffic(linux(), counters={name: 5000})) == {}


@pytest.mark.parametrize(
    ("driver", "usecs", "adaptive", "fires"),
    [
        ("igb", "3", "", False),
        ("e1000e", "1", "", False),
        ("ixgbe", "3", "", True),
        ("ice", "2", "on", False),
    ],
)
def test_an_adaptive_mode_is_not_too_low(driver, usecs, adaptive, fires):
    host = numbers(linux(card(driver=driver)), {"eth0/coalesce/rx-usecs": usecs})
    host = having(host, {"eth0/coalesce/adaptive-rx": adaptive or "off"}, ON_OFF)
    storm = replace(traffic(host, softirq={1: 50}), interrupts={"eth0/q0": {1: 90_000.0}})
    assert ("coalescing-low" in judged(host, storm)) == fires


def test_checksums_that_the_driver_keeps_off_are_no_finding():
    assert judged(having(linux(), {"eth0/offload/rx": "off"})) == {}


def link(autoneg, supported="Yes", medium="Twisted Pair"):
    fields = {"autoneg": autoneg, "autoneg-supported": supported, "medium": medium, "duplex": "Full"}
    return having(linux(card(speed=100)), {f"eth0/link/{name}": value for name, value in fields.items()})


def test_autoneg():
    finding = judged(link("off"))["autoneg"]
    assert "100M, full duplex" in finding.evidence and "ethtool -s eth0 autoneg on" in finding.remedy
    assert judged(link("on")) == {}
    assert judged(link("off", supported="No")) == judged(link("off", medium="FIBRE")) == {}


def slot(speed, width, ports=1):
    """Read as the kernel writes it."""
    nics = [card(f"eth{n}", 0, speed=10_000, bus=f"0000:03:00.{n}") for n in range(ports)]
    host = host_of(*nics)
    texts = {"current_link_speed": speed, "current_link_width": width}
    texts |= {"max_link_speed": "5.0 GT/s PCIe", "max_link_width": "8"}
    for nic in nics:
        files = {f"/sys/class/net/{nic.name}/device/{name}": text for name, text in texts.items()}
        host = host.with_settings(Slot().settings(host, nic.name, Answers(files=files)))
    return host


def test_pcie():
    finding = judged(slot("5.0 GT/s PCIe", "4", ports=2))["pcie"]
    assert (finding.id, finding.severity) == ("eth0/pcie", Severity.WARNING)
    assert "5 GT/s x4 (16 Gb/s)" in finding.evidence and "20 Gb/s" in finding.evidence
    assert judged(slot("2.5 GT/s", "8"))["pcie"].severity is Severity.NOTE
    assert judged(slot("5.0 GT/s PCIe", "8", ports=2)) == {}
    assert judged(slot("Unknown", "0")) == judged(slot("5.0 GT/s PCIe", "255")) == {}


def bonded(up=(True, True), mode="802.3ad", policy="layer2"):
    members = [card(f"eth{n}", 0, up=state) for n, state in enumerate(up)]
    host = host_of(*members, bond("bond0", "eth0", "eth1", mode=mode))
    return having(host, {"bond0/bond/xmit_hash_policy": policy}, Choices(("layer2", "layer3+4")))


def test_dead_member():
    assert judged(bonded((True, False)))["dead-member"].title == "eth1 of bond0 has no link"
    assert judged(bonded()) == {}
    assert judged(bonded((False, False))) == {}  # the bond is off, or no link state is known


def test_idle_member():
    lopsided = traffic(bonded(), sent={"eth0": 80_000, "eth1": 1})
    finding = judged(bonded(), lopsided)["idle-member"]
    assert "eth0 80.0k/s and eth1 1/s" in finding.evidence
    assert judged(fixed(bonded(), finding), traffic(bonded(), sent={"eth0": 45_000, "eth1": 35_000})) == {}
    assert judged(bonded(mode="active-backup"), lopsided) == {}
    assert judged(bonded(), traffic(bonded(), sent={"eth0": 80, "eth1": 0})) == {}


def totals(missed=0, backlog_drops=None):
    flow = Traffic(40_000_000, 0, 0)
    driver = DriverCounters({"rx_missed_errors": missed}, dict.fromkeys(range(4), 10_000_000), {})
    queues = {f"eth0/q{ring}": (10, 2_000_000) for ring in range(4)}
    cpus = {1: CpuCounters(100, 100, 100)}
    events = {} if backlog_drops is None else {BACKLOG: {"cpu/1": backlog_drops}}
    return since_boot(
        Counters(
            9e5,
            "",
            (0, 1),
            queues,
            {},
            {"eth0": NicCounters(flow, flow)},
            {"eth0": driver},
            cpus,
            events=events,
        )
    )


def test_totals_since_boot_say_so_and_are_never_critical():
    findings = judged(linux(pins=()), totals(missed=900_000, backlog_drops=5000))
    assert list(findings) == ["ring-drops", "piled", "backlog-drops"]
    assert all("since boot" in f.evidence and "/s" not in f.evidence for f in findings.values())
    assert Severity.CRITICAL not in {finding.severity for finding in findings.values()}
    assert findings["piled"].fix == {}  # an affinity that is unknown could not be restored


def test_a_few_drops_since_boot_are_no_finding():
    assert judged(linux(), totals(missed=12, backlog_drops=3)) == {}
