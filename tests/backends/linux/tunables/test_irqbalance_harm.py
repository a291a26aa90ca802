"""irqbalance is never crashed, never sent half a list, and never robbed of its bans."""

import json

import pytest

from nictune.backends.clock import FastClock
from nictune.backends.linux.balancer import VERSION
from nictune.backends.linux.platform import Linux
from nictune.backends.linux.script import boot_script
from nictune.core.change.command import Run
from nictune.core.change.plan import Balancer, Risk
from nictune.core.errors import InputError
from tests.backends.linux.test_planner import plan_for
from tests.support.linux_text import Canned
from tests.support.scripts import lay_out, pins, run_against, run_in, sh

pytestmark = pytest.mark.slow

PIN = {"eth0/q0/cpus": "4"}
UNSAFE = ["irqbalance version 1.6.0", "irqbalance version 1.5", "irqbalance version 0.99", "Usage: 1.9.2", ""]


class Overheard(Canned):
    def __init__(self):
        super().__init__()
        self.messages = []

    async def ask(self, requests):
        self.messages += [r.argv[-1] for r in requests if isinstance(r, Run) and r.argv[0] == "perl"]
        return await super().ask(requests)


def host_with(banned=(), version="irqbalance version 1.9.2", rings=4):
    canned = Overheard().port("eth0", rings=rings).irqbalance(banned)
    canned.outputs[VERSION.argv] = version
    return canned


def banned_in(root):
    return sorted(map(int, (root / "banned").read_text().split()))


@pytest.mark.parametrize("version", UNSAFE)
async def test_an_old_or_unknown_version_is_left_alone_and_stopped_for_a_pin(version):
    canned = host_with([9], version)
    platform, host = await canned.survey()
    await platform.reread(host, ["eth0/q0/ban", "irqbalance"])
    assert (await plan_for(canned, PIN)).lines[0] == "systemctl stop irqbalance"
    assert canned.messages == []


@pytest.mark.parametrize("version", ["1.7", "1.7.0", "1.9.5", "1.10.0", "2.0"])
async def test_a_later_version_is_asked_live_and_in_scripts(tmp_path, version):
    canned = host_with([9], f"irqbalance version {version}")
    _, host = await canned.survey()
    assert host.value("irqbalance/banned") == "9"
    assert run_against(canned, boot_script(host, {"eth0/q1/ban": "on"}), tmp_path) == (0, "", "")
    assert banned_in(tmp_path) == [9, 101]


@pytest.mark.parametrize(
    ("version", "cause"), [(UNSAFE[0], "irqbalance 1.6.0 cannot"), ("", "known to be 1.7")]
)
async def test_a_refused_ban_names_the_version(version, cause):
    with pytest.raises(InputError, match=cause):
        await plan_for(host_with(version=version), PIN, balancer=Balancer.BAN)


@pytest.mark.parametrize("version", UNSAFE)
async def test_a_script_leaves_an_old_or_unknown_version_alone(tmp_path, version):
    _, host = await host_with().survey()
    script = boot_script(host, PIN | {"eth0/q0/ban": "on"})
    status, _, said = run_against(host_with([9], version), script, tmp_path)
    assert (status, pins(tmp_path)) == (1, {100: "4"}) and "1.7.0" in said
    assert not (tmp_path / "messages").exists()


def test_a_daemon_that_outlived_its_program_has_no_known_version(tmp_path):
    lay_out(host_with(), tmp_path)
    assert "1.9.2" in run_in(tmp_path, VERSION.argv[-1])[1]
    sh("rm proc/700/exe; cp bin/irqbalance proc/700/exe", cwd=tmp_path)
    assert run_in(tmp_path, VERSION.argv[-1])[1] == ""


@pytest.mark.parametrize(
    ("banned", "policy", "first"),
    [
        ([], {}, "irqbalance"),
        ([9], {}, "settings ban irqs 9 100 ."),
        ([9], {"balancer": Balancer.STOP}, "irqbalance"),
    ],
)
async def test_pins_add_to_bans_that_are_in_force_unless_told_to_stop(banned, policy, first):
    assert (await plan_for(host_with(banned), PIN, **policy)).steps[0].command.argv[-1] == first


async def test_the_longest_message_has_499_bytes():
    others = [*range(1000, 1094), 500]
    message = (await plan_for(host_with([1, *others]), PIN)).steps[0].command.argv[-1]
    assert len(message) == 499
    with pytest.raises(InputError, match="do not fit") as refusal:
        await plan_for(host_with([10, *others]), PIN)
    assert "--irqbalance stop" in refusal.value.remedy


async def test_a_script_sends_no_list_that_would_be_cut(tmp_path):
    _, host = await host_with().survey()
    crowded = [10, 500, *range(1000, 1094)]
    status, _, said = run_against(host_with(crowded), boot_script(host, {"eth0/q0/ban": "on"}), tmp_path)
    assert (status, banned_in(tmp_path)) == (1, crowded) and "do not fit" in said


async def test_bans_that_could_not_be_sent_again_are_locked_and_a_stop_says_so():
    canned = host_with(range(1000, 1100))
    assert Risk.NO_UNDO in (await plan_for(canned, {"irqbalance": "stopped"})).steps[0].risks
    with pytest.raises(InputError, match="too long"):
        await plan_for(canned, {"irqbalance/other-bans": "none"})


async def test_the_timer_sends_the_bans_again_after_the_start(tmp_path):
    platform, host = await host_with([9, 102]).survey()
    script = platform.rescue_script(host, platform.plan(host, PIN | {"irqbalance": "stopped"}))
    assert run_against(Canned().port("eth0"), script, tmp_path) == (0, "systemctl\nstart\nirqbalance\n", "")
    assert banned_in(tmp_path) == [9, 102]


async def test_a_start_waits_for_the_socket_if_bans_are_to_follow():
    canned = Canned().port("eth0")
    clock = FastClock()
    platform = Linux(canned, clock)
    host = await platform.survey()
    start, _ = platform.plan(host, {"irqbalance": "running", "irqbalance/other-bans": "9"}).steps
    canned.outputs["pidof", "irqbalance"] = "700"

    async def sleep(seconds):
        canned.irqbalance()

    clock.sleep = sleep
    assert (await platform.settle(host, start)).value("irqbalance/banned") == "none"


async def test_a_boot_script_starts_irqbalance_again_if_no_pin_held(tmp_path):
    _, host = await host_with().survey()
    script = boot_script(host, {"irqbalance": "stopped", "eth0/q3/cpus": "4"})
    status, ran, _ = run_against(host_with(rings=2), script, tmp_path)
    assert (status, ran.split()[1::3]) == (1, ["stop", "start"])


def state(nictune):
    shown = json.loads(nictune("show demo:server --json").out)["settings"]
    values = shown if isinstance(shown, dict) else {setting["key"]: setting["value"] for setting in shown}
    return {
        key: values.get(key) for key in ("irqbalance", "irqbalance/banned", "eth2/q0/cpus", "eth2/q1/cpus")
    }


@pytest.fixture
def banned_demo(nictune):
    nictune("apply demo:server --set eth2/q0/cpus=4 --set eth2/q1/cpus=12 --irqbalance ban --yes")
    nictune("apply demo:server --set irqbalance/other-bans=9 --yes")
    before = state(nictune)
    assert before["irqbalance/banned"] == "9 48 49"
    return before


@pytest.mark.parametrize("option", ["", "--irqbalance stop"])
def test_a_trial_ends_as_it_began(nictune, banned_demo, option):
    assert "INVALID" not in nictune(f"trial demo:server --set eth2/q3/cpus=14 --yes {option}").out
    assert state(nictune) == banned_demo


@pytest.mark.parametrize("more", ["", "--set eth2/channels/combined=4"])
def test_an_undo_brings_the_bans_back(nictune, banned_demo, more):
    nictune(f"apply demo:server --set eth2/q3/cpus=14 --irqbalance stop --yes {more}")
    assert state(nictune)["irqbalance"] == "stopped"
    nictune("undo demo:server --yes")
    assert state(nictune) == banned_demo
    nictune("undo demo:server --all --yes")
    assert state(nictune)["irqbalance/banned"] == "none"


def test_a_rollback_brings_the_bans_back(nictune, banned_demo, monkeypatch):
    monkeypatch.setattr("nictune.backends.sim.linux.commands.write_sysctl", lambda *arguments: None)
    said = nictune(
        "apply demo:server --set irqbalance=stopped --set sysctl/net.core.dev_weight=999 --yes", status=1
    )
    assert "the host is as before" in said.out + said.err
    assert state(nictune) == banned_demo


def test_advice_adds_to_bans_that_are_in_force(nictune, banned_demo):
    nictune("apply demo:server --set eth2/q3/cpus=14 --irqbalance leave --yes")
    findings = json.loads(nictune("advise demo:server --json").out)["findings"]
    (fix,) = [finding["fix"] for finding in findings if "irqbalance" in finding["title"]]
    assert fix == {"eth2/q3/ban": "on"}
