"""Changes land on the NICs and CPUs that were meant, with the values that were meant."""

import json
import re
import shlex
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from nictune.app.files.profiles import Profile, profile_text, read_profile
from nictune.app.files.snapshots import load
from nictune.app.publish import winning_profile
from nictune.app.reports.findings import HostFindings, findings_json
from nictune.app.workflows.change import proposals
from nictune.core.counters.busy_ports import busy_ports
from nictune.core.errors import InputError
from nictune.core.findings.finding import Finding, Severity
from nictune.core.host.origin import Card, Core, Origin, fit, origin_of
from nictune.core.host.settings import Cpus, Setting
from nictune.core.path.report import PathReport
from tests.support.samples import SAMPLES
from tests.support.values import frame, host_of, port, seeded, topology

ENO1 = {"name": "eno1", "driver": "igb", "node": 0, "speed": 1000, "cpus": [1, 2], "bus": "0000:03:00.0"}
ENS1 = {
    "name": "ens1",
    "driver": "igb",
    "node": 1,
    "speed": 10000,
    "cpus": [6, 7, 8, 9],
    "bus": "0000:81:00.0",
}
PROCESSORS = {"nodes": 2, "cores_per_node": 6, "threads_per_core": 2}
SWAPPED = [ENO1 | {"bus": ENS1["bus"]}, ENS1 | {"bus": "0000:04:00.0"}]


def host(file, name="web01", nics=(ENO1, ENS1), busy="ens1", **processors):
    scenario = {
        "hostname": name,
        "irqbalance": True,
        "processors": PROCESSORS | processors,
        "nics": list(nics),
    }
    scenario["traffic"] = [{"nic": busy, "rate": "600k", "flows": 2000, "request": 300}] if busy else []
    Path(f"{file}.yaml").write_text(json.dumps(scenario))
    return f"demo:{file}.yaml"


def export(nictune, changes):
    Path("p.yaml").write_text(nictune(f"export {host('web')} {changes} --format profile").out)


def pinned(result):
    return set(re.findall(r"# (\w+) q\d", result.out + result.err))


@pytest.mark.parametrize("version", [1, 2])
def test_a_profile_is_refused_where_name_and_bus_disagree(nictune, version):
    export(nictune, "--set ens1/mtu=9000")
    if version == 1:
        Path("p.yaml").write_text("nics: {ens1: '0000:81:00.0'}\nsettings: {ENS1/mtu: 9000}\n")
    other = host("other", "web02", SWAPPED)
    said = nictune(f"apply {other} --profile p.yaml --yes", status=2).err
    assert (
        "ens1 at 0000:81:00.0, but on web02 that address belongs to eno1, and ens1 is at 0000:04:00.0" in said
    )
    assert "9000" not in nictune(f"show {other}").out
    assert nictune(f"plan {host('alike', 'web03')} --profile p.yaml").commands == [
        "ip link set dev ens1 mtu 9000"
    ]


def test_on_its_own_machine_a_profile_follows_the_bus_and_says_so(nictune):
    export(nictune, "--set ens1/mtu=9000 --set ens1/ring/rx=4096")
    renamed = host("renamed", nics=[ENO1 | {"name": "ens1"}, ENS1 | {"name": "eno1"}])
    plan = nictune(f"plan {renamed} --profile p.yaml --set eno1/mtu=8000")
    assert plan.commands == ["ip link set dev eno1 mtu 8000", "ethtool -G eno1 rx 4096"]
    assert "# The profile's ens1 is eno1 here: that is the NIC at 0000:81:00.0." in plan.out


def carded(*cards, name="db01", machine="a1"):
    nics = (replace(port(nic, 1), bus=bus, driver=driver) for nic, bus, driver in cards)
    return replace(host_of(*nics, name=name), machine_id=machine)


@pytest.mark.parametrize(
    ("made_on", "used_on"),
    [
        (("db01", "a1"), ("db02", "a1")),
        (("db01", ""),) * 2,
        (("db01", "000"),) * 2,
        (("localhost", "a1"),) * 2,
    ],
)
def test_clones_and_empty_ids_prove_nothing(made_on, used_on):
    first = carded(("eth0", "1", "igb"), name=made_on[0], machine=made_on[1])
    second = carded(("eth1", "1", "igb"), ("eth0", "2", "igb"), name=used_on[0], machine=used_on[1])
    with pytest.raises(InputError, match="belongs to eth1"):
        fit(origin_of(first, {"eth0/mtu": "9000"}), {"eth0/mtu": "9000"}, second)


@pytest.mark.parametrize(
    ("cards", "cause"),
    [
        ([("ens1", "1", "tg3")], "another kind of card"),
        ([("eth0", "7", "tg3")], "another kind of card"),
        ([("ens1", "1", "igb"), ("ens1d1", "1", "igb")], "belongs to ens1 and ens1d1"),
        ([("eth1", "1", "igb")], "eth0 and eth1 would both be eth1"),
    ],
)
def test_a_card_in_doubt_is_refused_even_at_home(cards, cause):
    values = {"eth0/mtu": "9000", "eth1/mtu": "1400"}
    origin = origin_of(carded(("eth0", "1", "igb"), ("eth1", "2", "igb")), values)
    with pytest.raises(InputError, match=cause):
        fit(origin, values, carded(*cards))


def test_sysctls_and_nodes_follow_a_renamed_nic_too():
    values = {"sysctl/net.ipv4.conf.eth0.rp_filter": "2", "process/db/cpus": "node:eth0"}
    origin = origin_of(carded(("eth0", "1", "igb")), values)
    found = fit(origin, values, carded(("lan.1", "1", "igb"), ("eth0", "2", "igb")))
    assert {found.key(key): found.value(value) for key, value in values.items()} == {
        "sysctl/net.ipv4.conf.lan/1.rp_filter": "2",
        "process/db/cpus": "node:lan.1",
    }


@seeded(60)
@given(st.permutations("abcd"), st.integers(1, 4), st.booleans())
def test_settings_reach_their_own_card_or_their_own_name_alone(names, count, at_home):
    values = {"a/mtu": "9000", "b/mtu": "1400"}
    origin = origin_of(carded(("a", "0", "igb"), ("b", "1", "igb")), values)
    cards = [(name, str(bus), "igb") for bus, name in enumerate(names[:count])]
    try:
        found = fit(origin, values, carded(*cards, machine="a1" if at_home else "b2"))
    except InputError:
        assert not (at_home and count > 1)
        return
    assert found.key("a/mtu") == f"{names[0]}/mtu" != found.key("b/mtu")
    assert at_home or names[0] == "a" or "a" not in names[:count]


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (
            {"siblings_adjacent": True},
            "CPU 6 was in core 6,18 of node 1, but on web03 it is in core 6-7 of node 0",
        ),
        ({"nodes": 3, "cores_per_node": 4}, "core 8,20 of node 1, but on web03 it is in core 8,20 of node 2"),
        ({"nics": [ENO1, ENS1 | {"node": 0}]}, "for ens1 on node 1, but ens1 is on node 0"),
    ],
)
def test_a_profiles_cpus_are_refused_on_another_topology(nictune, other, cause):
    export(nictune, "--preset spread --nic ens1")
    target = host("other", "web03", **other)
    said = nictune(f"apply {target} --profile p.yaml --yes", status=2).err
    assert cause in said and "preset" in said
    export(nictune, "--set ens1/mtu=9000 --set ens1/rx0/rps=none")
    assert nictune(f"plan {target} --profile p.yaml").commands == ["ip link set dev ens1 mtu 9000"]


def test_version_2_of_a_profile(nictune):
    profile = read_profile(SAMPLES / "profile-v2.yaml")
    assert profile.origin.cards == {"eth2": Card("0000:81:00.0", "ixgbe", 1)}
    assert profile.origin.cores == (Core(frozenset({4, 12}), 1), Core(frozenset({5, 13}), 1))
    assert (
        "ethtool -G eth2 rx 1024"
        in nictune("plan demo:server --profile", SAMPLES / "profile-v2.yaml").commands
    )


@seeded(25)
@given(
    st.frozensets(st.integers(0, 4095), min_size=1, max_size=8),
    st.none() | st.integers(0, 9),
    st.text("019e", min_size=1),
)
def test_a_profiles_record_reads_back(tmp_path, cpus, node, machine):
    profile = Profile(
        {"eth0/mtu": "9000"}, Origin(machine, {"eth0": Card("0000:01:00.0", None, node)}, (Core(cpus, node),))
    )
    (tmp_path / "p.yaml").write_text(profile_text(profile))
    assert read_profile(tmp_path / "p.yaml") == profile


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ("cores: [{cpus: x}]", "line 2: 'x' is not a CPU list"),
        ("cores: [{cpus: 0-9999}]", "line 2: A core has at most"),
        ("nics: {eth2: {bus: a, node: one}}", "line 2: node must be a whole number"),
        ("nics: {eth2: {driver: igb}}", "line 2: eth2 lacks `bus`"),
    ],
)
def test_a_bad_record_names_its_line(nictune, record, cause):
    Path("p.yaml").write_text(f"settings: {{eth2/mtu: 9000}}\n{record}\n")
    assert cause in nictune("plan demo:server --profile p.yaml", status=2).err


def test_a_tunings_profile_has_the_record():
    tuning = load(SAMPLES / "tuning-v1.json")
    pinning = replace(tuning, winner=replace(tuning.winner, settings={"eth2/q0/cpus": "4"}))
    written = yaml.safe_load(profile_text(winning_profile(pinning)))
    assert written["machine"] and written["nics"]["eth2"]["driver"] and len(written["cores"]) == 1


def test_a_preset_takes_the_busy_ports_or_else_all(nictune):
    for command in ("plan", "apply --yes"):
        done = nictune(f"{command} {host('web')} --preset all-nodes")
        assert pinned(done) == {"ens1"} and "# The preset takes ens1, busy now." in done.out
    idle = nictune(f"plan {host('idle', 'idle', busy=None)} --preset all-nodes")
    assert pinned(idle) == {"eno1", "ens1"} and "takes eno1 and ens1, as no port is busy" in idle.out


def test_a_preset_on_a_snapshot_goes_by_the_recording(nictune):
    nictune(f"snapshot {host('web')} -o s.json --seconds 1")
    plan = nictune("plan s.json --preset single")
    assert pinned(plan) == {"ens1"} and "busy in the recording" in plan.out


@pytest.mark.parametrize(
    ("load_file", "ports"),
    [("address: 198.18.7.2\nclients: [{host: a}]", {"eno1"}), ("tool: none", {"ens1"})],
)
def test_a_trials_preset_covers_the_loads_ports(nictune, load_file, ports):
    Path("load.yaml").write_text(load_file)
    target = host("web", nics=[ENO1 | {"address": "198.18.7.2"}, ENS1])
    assert (
        pinned(nictune(f"trial {target} --load load.yaml --preset all-nodes", stdin="n\n", status=1)) == ports
    )


def test_our_own_connection_and_old_totals_make_no_port_busy():
    ports = port("mgmt", 64), port("data", 64)
    big = replace(host_of(*ports, cpus=topology(2, 64, 2)), via=("mgmt",))
    assert busy_ports(big, ports, [frame(rx={"mgmt": 3000, "data": 3000})]) == [ports[1]]
    assert busy_ports(big, ports, [frame(rx={"mgmt": 30_000, "data": 9})]) == [ports[0]]
    totals = replace(frame(rx={"mgmt": 5e6, "data": 9e9}), since_boot=True)
    assert busy_ports(big, ports, [totals]) == [ports[1]]


def test_a_node_leaves_out_isolated_cpus():
    isolating = host_of(
        port("eth2", 1, node=1), cpus=topology(isolated={0, 1, 2, 3, 8, 9, 10, 11, 6, 7, 14, 15})
    )
    setting = Setting("eth2/rx0/rps", "none", Cpus(optional=True), "", "rps")
    assert [proposals.checked(isolating, setting, text) for text in ("node:eth2", "node:1", "6-7")] == [
        "4-5,12-13",
        "4-5,12-13",
        "6-7",
    ]
    with pytest.raises(InputError, match=r"is isolated.*0-3,8-11"):
        proposals.checked(isolating, setting, "node:0")


@pytest.mark.parametrize("zero", ["0", "00", "0000", "00000000,00000000"])
@pytest.mark.parametrize("key", ["eth2/rx*/rps", "ETH2/TX0/XPS"])
def test_a_typed_zero_is_refused_with_both_meanings(nictune, key, zero):
    assert "none for off, or 0-0 for CPU 0" in nictune(f"plan demo:server --set {key}={zero}", status=2).err


def test_cpu_0_can_be_typed_saved_and_suggested(nictune):
    assert "eth2 rx0 RPS to CPU 0, was none" in nictune("apply demo:server --yes --set eth2/rx0/rps=0-0").out
    nictune(
        "plan demo:server --set eth2/rx0/rps=0", status=2
    )  # the value that it has, but perhaps meant as off
    Path("p.yaml").write_text(nictune("export demo:server --format profile").out)
    assert "RPS none, was CPU 0" in nictune("undo demo:server --yes").out
    steering = ["echo 1 > /sys/class/net/eth2/queues/rx-0/rps_cpus"]
    assert nictune("plan demo:server --profile p.yaml").commands == steering
    finding = Finding("rule", "", Severity.NOTE, "", "", "", "", {"eth2/rx0/rps": "0"})
    found = HostFindings(host_of(), 1, [finding], ["plan", "demo:server"], PathReport(()))
    (advice,) = findings_json(found)["findings"]
    assert nictune("", *shlex.split(advice["command"])).commands == steering


def test_leading_zeros_are_refused_when_typed_and_kept_in_files(nictune):
    for value in ("010", "4,05", "01-3", "00"):
        assert "leading zero" in nictune(f"plan demo:server --set eth2/q1/cpus={value}", status=2).err
    Path("p.yaml").write_text("settings: {eth2/q1/cpus: 010}")
    assert "echo 10 > " in nictune("plan demo:server --profile p.yaml").out


@pytest.mark.parametrize("axis", ["eth2/rx0/rps=0,4", "eth2/mtu=1k,1400"])
def test_a_sweep_with_an_ambiguous_value_does_not_start(nictune, axis):
    assert " could " in nictune(f"sweep demo:server --vary {axis} --yes", status=2).err


@pytest.mark.parametrize(
    "words",
    [
        "demo:server --set eth2/mtu=9k",
        "demo:server --set eth2/coalesce/rx-usecs=9K",
        "demo:server --set sysctl/net.core.netdev_budget_usecs=9k",
        "demo:server --set sysctl/net.core.busy_poll=9k",
        "demo:aix --set en1/attr/mtu=9k",
        "demo:aix --set ent1/attr/intr_time@boot=9k",
        f"{SAMPLES / 'snapshot-v1.json'} --set eth2/mtu=9k",
        "demo:server --profile p.yaml",
    ],
)
def test_times_and_mtus_take_no_suffix(nictune, words):
    Path("p.yaml").write_text("version: 1\nsettings: {eth2/mtu: 9k}")
    assert "could be 9000 or 9216" in nictune(f"plan {words}", status=2).err


def test_sizes_and_counts_keep_their_suffixes(nictune):
    keys = (
        "eth2/ring/rx",
        "eth2/rx0/rfs",
        "sysctl/net.core.rps_sock_flow_entries",
        "sysctl/net.core.somaxconn",
    )
    assert nictune("plan demo:server", *(f"--set={key}=2k" for key in keys)).out.count("2048") >= 4
    assert nictune("plan demo:aix --set no/sb_max=2m").commands == ["no -o sb_max=2097152"]


@pytest.mark.parametrize("change", ["ent1/attr/jumbo_frames=yes", "no/ipqmaxlen=512"])
def test_yes_saves_nothing_for_the_next_boot_unasked(nictune, change):
    before = nictune("show demo:aix --json").out
    said = nictune(f"apply demo:aix --yes --set no/tcp_nodelayack=0 --set {change}", status=2).err
    assert change.partition("=")[0] in said and "--when boot" in said
    Path("p.yaml").write_text(nictune(f"export demo:aix --set {change} --format profile").out)
    nictune("apply demo:aix --yes --profile p.yaml", status=2)
    assert json.loads(nictune("show demo:aix --json").out)["settings"] == json.loads(before)["settings"]
    typed = change.replace("=", "@boot=")
    for asked in (f"{change} --yes --when boot", f"{change} --yes --when both", f"{typed} --yes", change):
        assert "1 pending" in nictune(f"apply demo:aix --set {asked}", stdin="y\n").out
        nictune("undo demo:aix --yes")


def test_yes_still_changes_a_live_attribute(nictune):
    changes = "--set ent1/attr/intr_time=5 --set en1/attr/mtu=1400"
    Path("p.yaml").write_text(nictune(f"export demo:aix {changes} --format profile").out)
    for words in (changes, "--profile p.yaml"):
        assert "2 applied" in nictune(f"apply demo:aix --yes {words}").out
        nictune("undo demo:aix --yes")
