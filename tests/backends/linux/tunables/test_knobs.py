"""Deferred IRQs, private flags, governors, wake latency and idle states, on a sysfs made of text."""

import pytest
from msgspec.structs import replace

from nictune.backends.linux.script import boot_script
from nictune.core.change.plan import Policy
from nictune.core.counters.keys import RING
from nictune.core.errors import InputError
from nictune.core.host.host import follow_renames
from nictune.core.host.origin import fit, origin_of
from nictune.core.host.settings import Risk
from tests.support.linux_text import NET, Canned
from tests.support.observations import fixed, judged, traffic
from tests.support.scripts import run_against

CPU = "/sys/devices/system/cpu/cpu"
GOVERNOR, WAKE = "cpufreq/scaling_governor", "power/pm_qos_resume_latency_us"
STATES = {"POLL": 0, "C1E": 10, "C6": 133}
KNOBS = ("slow-clock", "deep-sleep", "defer-unused", "unknown-threads")


def server(nic="eth0", governors="ondemand userspace powersave performance", states=STATES):
    """The threads of a core share a clock."""
    canned = Canned().port(nic, rings=2)
    canned.files |= {"/proc/irq/100/smp_affinity_list": "4", "/proc/irq/101/smp_affinity_list": "6"}
    canned.files |= {f"{NET}/{nic}/{file}": "0" for file in ("napi_defer_hard_irqs", "gro_flush_timeout")}
    flags = "legacy-rx  : off\nLinkPolling: on\niSCSI offload support: on"
    canned.outputs["ethtool", "--show-priv-flags", nic] = f"Private flags for {nic}:\n{flags}\n"
    for cpu in range(8):
        files = {GOVERNOR: "powersave", WAKE: "0", "cpufreq/related_cpus": f"{cpu & ~1} {cpu | 1}"}
        files["cpufreq/scaling_available_governors"] = governors
        for index, (name, latency) in enumerate(states.items()):
            state = {"name": name, "latency": str(latency), "disable": "0"}
            files |= {f"cpuidle/state{index}/{file}": text for file, text in state.items()}
        canned.files |= {f"{CPU}{cpu}/{file}": text for file, text in files.items()}
    return canned


async def staged(canned, wanted):
    platform, host = await canned.survey()
    for key in wanted:
        host = (await platform.look_up(host, key))[0]
    return platform, host, platform.complete(host, wanted, Policy())


WRITES = [
    ("eth0/napi/defer", "2", f"{NET}/eth0/napi_defer_hard_irqs", "2"),
    ("eth0/napi/flush-timeout", "20000", f"{NET}/eth0/gro_flush_timeout", "20000"),
    ("cpu/4/governor", "performance", f"{CPU}4/{GOVERNOR}", "performance"),
    ("cpu/4/wake-latency", "0", f"{CPU}4/{WAKE}", "n/a"),
    ("cpu/4/wake-latency", "20", f"{CPU}4/{WAKE}", "20"),
    ("cpu/4/idle/C6", "off", f"{CPU}4/cpuidle/state2/disable", "1"),
]


@pytest.mark.parametrize("nic", ["eth0", "cpu"])
@pytest.mark.parametrize(("key", "value", "path", "text"), WRITES)
async def test_a_knob_is_written_exported_and_rescued(tmp_path, nic, key, value, path, text):
    canned, key, path = server(nic), key.replace("eth0", nic), path.replace("eth0", nic)
    platform, host, wanted = await staged(canned, {key: value})
    plan, old = platform.plan(host, wanted), canned.files[path]
    assert plan.lines == (f"echo {text} > {path}",)
    assert run_against(canned, boot_script(host, wanted), tmp_path / "boot")[0] == 0
    assert (tmp_path / "boot" / path[1:]).read_text().strip() == text
    canned.files[path] = text
    assert (await platform.survey(host)).value(key) == value
    assert run_against(canned, platform.rescue_script(host, plan), tmp_path / "timer")[0] == 0
    assert (tmp_path / "timer" / path[1:]).read_text().strip() == old


async def test_a_host_without_a_knob_lacks_its_key():
    host = (await staged(Canned().port("eth0"), dict.fromkeys([key for key, *_ in WRITES], "0")))[1]
    assert not [key for key in host.settings if key.startswith(("cpu/", "eth0/napi/", "eth0/flag/"))]


async def test_idle_states_are_read_on_request():
    platform, host = await server().survey()
    assert not host.has("cpu/*/idle/*")
    host, keys = await platform.look_up(host, "cpu/*/idle/c6")
    assert keys == [f"cpu/{cpu}/idle/C6" for cpu in range(8)]
    assert {(await platform.survey(host)).value(key) for key in keys} == {"on"}


async def test_wake_latency_is_read_on_request_without_idle_states():
    platform, host = await server(states={}).survey()
    assert not host.has("cpu/*/wake-latency")
    host = await platform.survey((await platform.look_up(host, "cpu/4/wake-latency"))[0])
    assert {k: v for k, v in host.values().items() if "wake" in k} == {"cpu/4/wake-latency": "any"}


async def test_a_governor_goes_for_its_whole_policy():
    platform, host, wanted = await staged(server(), {"cpu/5/governor": "performance"})
    assert wanted == {"cpu/4/governor": "performance", "cpu/5/governor": "performance"}
    with pytest.raises(InputError, match="CPUs 4-5 share one governor"):
        platform.plan(host, wanted | {"cpu/4/governor": "ondemand"})
    assert "userspace" not in host.settings["cpu/5/governor"].legal.values


async def test_a_script_finds_an_idle_state_by_its_name(tmp_path):
    _, host, wanted = await staged(server(), {"cpu/4/idle/C6": "off"})
    assert run_against(server(states={"POLL": 0, "C6": 133}), boot_script(host, wanted), tmp_path)[0] == 0
    assert (tmp_path / f"{CPU[1:]}4/cpuidle/state1/disable").read_text() == "1\n"


async def test_another_topology_is_refused(tmp_path):
    _, host, wanted = await staged(server(), {"cpu/4/wake-latency": "20"})
    other = server()
    other.files |= {f"{CPU}{cpu}/topology/thread_siblings_list": str(cpu) for cpu in range(8)}
    with pytest.raises(InputError, match="another topology"):
        fit(origin_of(host, wanted), wanted, (await other.survey())[1])
    assert run_against(other, boot_script(host, wanted), tmp_path)[0] == 1
    assert (tmp_path / f"{CPU[1:]}4/{WAKE}").read_text() == "0"


async def test_the_keys_of_cpus_do_not_follow_a_nic_named_cpu():
    before, after = (await server("cpu").survey())[1], (await server().survey())[1]
    saved = {"cpu/4/governor": "powersave", "cpu/mtu": "1500"}
    assert list(follow_renames(saved, before.identities(), after)) == ["cpu/4/governor", "eth0/mtu"]
    assert list(map(fit(origin_of(before, saved), saved, after).key, saved)) == ["cpu/4/governor", "eth0/mtu"]


async def test_a_private_flag_may_reset_the_link_and_move_others():
    platform, host = await server().survey()
    assert [key for key in host.settings if "/flag/" in key] == [
        "eth0/flag/legacy-rx",
        "eth0/flag/LinkPolling",
    ]
    (known,) = platform.plan(host, {"eth0/flag/legacy-rx": "on"}).steps
    assert known.command.line == "ethtool --set-priv-flags eth0 legacy-rx on"
    assert known.risks == (Risk.RESETS_LINK,) and known.touches("eth0/flag/LinkPolling")
    plan = platform.plan(host, {"eth0/flag/LinkPolling": "off"})
    assert Risk.UNVETTED in plan.steps[0].risks
    rescue = platform.rescue_script(host, plan)
    assert rescue.index("LinkPolling on legacy-rx off") < rescue.index("rx 256")
    assert "field linkpolling; expect on" in rescue


def knob_findings(host, frame):
    return {rule: finding for rule, finding in judged(host, frame).items() if rule in KNOBS}


async def test_a_healthy_or_idle_host_has_no_finding():
    host = (await server(governors="performance powersave").survey())[1]
    assert not knob_findings(host, traffic(host, softirq={4: 50, 6: 50}))
    host = (await server().survey())[1].with_values({"eth0/napi/defer": "2"})
    assert not knob_findings(host, traffic(host, [0, 0]))


@pytest.mark.parametrize(
    ("rule", "values", "load", "lost", "keys"),
    [
        ("slow-clock", {}, 70, 50, ["cpu/4/governor", "cpu/6/governor"]),
        ("deep-sleep", {}, 10, 50, ["cpu/4/wake-latency", "cpu/6/wake-latency"]),
        ("defer-unused", {"eth0/napi/defer": "2"}, 10, 0, ["eth0/napi/flush-timeout"]),
    ],
)
async def test_a_finding_is_cleared_by_its_fix(rule, values, load, lost, keys):
    host = (await server().survey())[1].with_values(values)
    frame = replace(traffic(host, softirq={4: load, 6: load}), events={RING: {"eth0": lost}})
    found = knob_findings(host, frame)
    assert list(found) == [rule] and list(found[rule].fix) == keys
    assert not knob_findings(fixed(host, found[rule]), frame)
