"""The AIX findings that the demo cannot show: its real settings, altered."""

import pytest
from msgspec.structs import replace

from nictune.app.workflows.change import proposals
from nictune.core.findings.finding import Severity
from nictune.core.host.host import Process
from nictune.core.host.settings import Choices, CpuBinding, Fixed
from nictune.core.host.topology import Cpu, Topology
from tests.support.demo_host import apply, demo
from tests.support.observations import bond, fixed, having, judged, traffic
from tests.support.simulated_findings import frames_of


@pytest.fixture
async def seen():
    """The demo with ent1 first, bound to cores of node 0, and a frame of it."""
    async with demo("aix") as session:
        bindings = [f"ent1/q{ring}/cpus={cpu}" for ring, cpu in enumerate((4, 8, 12, 16, 20, 5, 9))]
        await apply(session, *bindings, "ent2/q0/cpus=13", "ent2/q1/cpus=17")
        (frame,) = await frames_of(session)
        await proposals.look_up(session, "ent1/attr/rx_max_pkts")
        nics = sorted(session.host.nics, key=lambda nic: nic.name != "ent1")
        return replace(session.host, nics=tuple(nics)), frame


@pytest.mark.parametrize(
    ("release", "severity", "words"),
    [
        ("7100-05-09-2135", Severity.INFO, "no effect before"),
        ("7200-03-02-1846", Severity.INFO, "no effect before"),
        ("7200-03-03-1914", Severity.WARNING, "to 1."),
        ("7300-01-02-2320", Severity.WARNING, "its default"),
    ],
)
def test_krlock_goes_by_the_level(seen, release, severity, words):
    host, frame = seen
    finding = judged(replace(host, release=release), frame)["krlock"]
    assert (finding.severity, bool(finding.fix)) == (severity, severity is not Severity.INFO)
    assert words in finding.remedy
    assert "krlock" not in judged(replace(host, release=""), frame)


def channel(host, mode="8023ad", hashing="default", backup="NONE"):
    host = replace(host, nics=(*host.nics, bond("ent5", "ent1", "ent2", mode=mode)))
    host = having(host, {"ent5/attr/mode": mode}, Choices(("standard", "8023ad", "round_robin")))
    host = having(host, {"ent5/attr/hash_mode": hashing}, Choices(("default", "src_port", "src_dst_port")))
    return having(host, {"ent5/attr/backup_adapter": backup})


def of_channel(host, frame=None):
    return {rule: finding for rule, finding in judged(host, frame).items() if finding.subject == "ent5"}


def test_channel_hash(seen):
    host = channel(seen[0])
    assert list(of_channel(host)) == ["channel-hash"]
    assert of_channel(fixed(host, of_channel(host)["channel-hash"])) == {}


def test_channel_mode(seen):
    host = channel(seen[0], "round_robin")
    assert list(of_channel(host)) == ["channel-mode"]  # round robin takes no other hash
    assert "LACP" in of_channel(host)["channel-mode"].remedy
    assert of_channel(fixed(host, of_channel(host)["channel-mode"])) == {}


def test_a_channel_that_is_only_a_backup_pair_is_left_alone(seen):
    host = channel(seen[0], "standard", backup="ent2")
    lopsided = traffic(host, sent={"ent1": 90_000, "ent2": 0})
    assert of_channel(host, lopsided) == {}
    assert of_channel(channel(seen[0]), lopsided)["idle-member"].fix == {
        "ent5/attr/hash_mode": "src_dst_port"
    }


def partition(host, cores_by_domain, domains=None):
    nodes = [node for node, cores in enumerate(cores_by_domain) for _ in range(cores)]
    cpus = tuple(Cpu(4 * core + thread, core, node) for core, node in enumerate(nodes) for thread in range(4))
    host = replace(host, topology=Topology(cpus))
    return host.with_values({"partition/domains": str(domains or len(cores_by_domain))})


def test_scattered(seen):
    host, _ = seen
    assert (
        "would fit in 2. By domain: 5, 3, 2, 2."
        in judged(partition(host, [5, 3, 2, 2]))["scattered"].evidence
    )
    assert "1 with only memory" in judged(partition(host, [12], domains=2))["scattered"].evidence
    assert "scattered" not in judged(partition(host, [12])) | judged(partition(host, [8, 4]))


@pytest.mark.parametrize("mode", ["0", "1", "2"])
def test_speculation_and_slot_are_information_and_never_advise_less_protection(seen, mode):
    findings = judged(seen[0].with_values({"partition/speculation": mode}))
    assert all(
        findings[rule].severity is Severity.INFO and not findings[rule].fix
        for rule in ("speculation", "slot")
    )
    assert findings["speculation"].remedy.startswith("IBM advises mode 2")


def test_no_information_is_given_on_what_is_unknown(seen):
    unknown = having(seen[0], dict.fromkeys(["partition/speculation", "ent1/slot", "ent2/slot"]))
    assert not {"speculation", "slot"} & judged(unknown).keys()


def test_a_level_stuck_on_cpu_0_is_reported_but_not_moved(seen):
    host, frame = seen
    stuck = having(host, {"ent1/q0/cpus": "0"}, Fixed("bound to CPU 0 until the next reboot"))
    finding = judged(stuck, frame)["cpu0"]
    assert finding.fix == {} and "until the next reboot" in finding.remedy


def test_a_process_bound_far_away_is_released(seen):
    host, frame = seen
    host = replace(host, processes=(Process(77, "kvstore", "", 8, (44,)),))
    host = having(host, {"process/77/cpus": "44"}, CpuBinding(interrupt=False))
    on_node_0 = replace(
        host, topology=Topology(tuple(replace(c, node=int(c.id >= 44)) for c in host.topology.cpus))
    )
    finding = judged(on_node_0, frame)["application"]
    assert finding.fix["process/77/cpus"] == "any"
    released = replace(fixed(on_node_0, finding), processes=(Process(77, "kvstore", "", 8, ()),))
    assert "application" not in judged(released, frame)


def test_a_larger_ring_that_waits_for_a_reboot_is_not_offered_again(seen):
    host, _ = seen
    dropping = traffic(host, counters={"rx No Resource Errors": 400})
    assert judged(host, dropping)["ring-drops"].fix == {"ent1/attr/rx_max_pkts": "4096"}
    finding = judged(host.with_values({"ent1/attr/rx_max_pkts@boot": "4096"}), dropping)["ring-drops"]
    assert finding.fix == {} and "next reboot" in finding.remedy
