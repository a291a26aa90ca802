"""The whole loop through a real sshd and ksh, judged by the stand-in commands' own state."""

import asyncio
import json
import re
from pathlib import Path

import pytest

from nictune.app.files.snapshots import load_snapshot
from nictune.app.ui.dialogs.base import Form
from nictune.app.workflows.change.apply import carry_out
from nictune.app.workflows.change.lock import locked
from nictune.app.workflows.host.drift import find_drift
from nictune.app.workflows.host.session import open_session
from nictune.backends.connection import Options
from nictune.core.change.plan import Status
from nictune.core.host.entitlement import Entitlement, entitlement_in
from tests.support.captures import without_counts
from tests.support.console import console
from tests.support.demo_host import apply, proposed
from tests.support.processes import until

pytestmark = pytest.mark.slow

STUDY = (
    "--preset spread --nic ent1 --set ent4/attr/queues_rx=3 --set ent4/attr/mode=8023ad "
    "--set ent4/attr/hash_mode=src_dst_port --set en1/attr/thread=on --set en1/attr/rfc1323=1 "
    "--set no/tcp_nodelayack=0 --set schedo/krlock_enable=1 --set process/appd/cpus=15 --when both"
)


def session_on(aix):
    return open_session("aix", Options(ssh_config=aix.config))


def test_the_stand_in_refuses_what_aix_refuses(aix):
    refused = [
        "chdev -l ent1 -a queues_rx=7",
        "chdev -l ent1 -a queues_rx=7 -U",
        "chdev -l ent1 -a queues_rx=8 -P",
        "bindintcpu 31001 0 && bindintcpu -u 31001",
        "bindintcpu 31002 16",
        "schedo -o krlock_enable=32",
        "schedo -p -o krlock_enable=1",
        "grep -o a /etc/passwd",
        "sed -E p /etc/passwd",
        *(f"command -v {tool}" for tool in ("bash", "seq", "mktemp", "timeout", "setsid", "perl", "sudo")),
    ]
    script = "".join(f"{{ {line}; }} >/dev/null 2>&1 && echo 'accepted: {line}'\n" for line in refused)
    assert re.fullmatch(r"Version AJM 93.*\n", aix.sh(script + "echo $KSH_VERSION").stdout)
    assert aix.bindings() == {"31001": "0"}
    assert len(aix.read("not-posix").splitlines()) == 2
    aix.write("not-posix")


def test_discovery(on_aix):
    host = json.loads(on_aix("show --json").out)
    nics = {nic["name"]: nic for nic in host["nics"]}
    assert (host["platform"], host["release"]) == ("aix", "7200-05-03-2148")
    assert [(cpu["core"], cpu["node"]) for cpu in host["cpus"]] == [(n // 4, n // 8) for n in range(16)]
    assert [warning[:24] for warning in host["warnings"]] == ["mpstat and lssrad number"]
    assert (nics["ent4"]["kind"], nics["ent4"]["members"]) == ("bond", ["ent2", "ent3"])
    levels = {queue["name"]: queue["irq"] for queue in nics["ent3"]["queues"]}
    assert levels == {"tx0": 33001, "tx1": 33002, "rx0": 33003, "rx1": 33004}
    assert [queue["irq"] for queue in nics["ent5"]["unlabelled_vectors"]] == [35001, 35002]
    assert (len(nics["ent0"]["queues"]), nics["ent0"]["up"], nics["ent5"]["up"]) == (1, True, False)
    queue = nics["ent2"]["queues"][0]
    assert (queue["cpus"], queue["interrupts"]) == (list(range(16)), None)
    assert queue["total_interrupts"] > 0 and queue["rx_packets"] > 0
    expected = {
        "partition/type": "Shared-SMT-4",
        "partition/speculation": "1",
        "ent1/slot": "C1 (U78CB.001.TEST001-P1-C1-T1)",
        "ent0/attr/min_buf_small": 512,
        "en1/attr/rfc1323": "unset",
        "schedo/krlock_enable@boot": 0,
    }
    assert {key: host["settings"][key] for key in expected} == expected


def test_the_study_is_applied_as_previewed_and_undone(aix, on_aix):
    untouched = aix.everything()
    commands = on_aix(f"plan {STUDY}").commands
    assert commands == [
        "chdev -l ent2 -a queues_rx=3 -P",
        "chdev -l ent3 -a queues_rx=3 -P",
        "ethchan_config -c ent4 hash_mode src_dst_port",
        "chdev -l ent4 -a mode=8023ad -P",
        "chdev -l en1 -a rfc1323=1 -a thread=on",
        "no -p -o tcp_nodelayack=0",
        "printf '%s\\n' yes no | schedo -p -o krlock_enable=1",
        "bindintcpu 31001 4",
        "bindintcpu 31002 8",
        "bindintcpu 31003 12",
        "bindprocessor 4242 15",
    ]
    assert aix.everything() == untouched
    assert "Done: 8 applied, 3 pending." in on_aix(f"apply --yes {STUDY}").out
    assert aix.ran("chdev") == [command for command in commands if command.startswith("chdev")]
    assert aix.bindings() == {"31001": "4", "31002": "8", "31003": "12", "appd": "15"}
    assert (aix.both("ent3/queues_rx"), aix.both("schedo/krlock_enable")) == (("2", "3"), ("1", "1"))
    assert "bindintcpu -q 31002" in aix.read("log").partition("bindintcpu 31002 8")[2]
    assert "bindintcpu -u 31001" in on_aix("undo --yes").commands
    assert aix.everything() == untouched


def test_the_boot_script_finds_new_levels_and_a_second_run_changes_nothing(aix, on_aix):
    others = "--set ent3/rx1/cpus=5 --set ent3/tx0/cpus=6-7 --set ent5/v1/cpus=9 --set ent2/q1/cpus=10"
    script = on_aix(f"export --format script {STUDY} {others}").out
    assert not re.search(r"3[1235]00\d", script)
    aix.reboot()
    first = aix.sh(script)
    assert (first.returncode, first.stderr) == (0, "")
    levels = {
        "31101": "4",
        "31102": "8",
        "31103": "12",
        "33104": "5",
        "33101": "6 7",
        "35102": "9",
        "32102": "10",
    }
    assert aix.bindings() == levels | {"appd": "15"}
    assert (aix.both("en1/thread"), aix.both("ent4/mode")) == (("on", "on"), ("standard", "8023ad"))
    assert (aix.both("no/tcp_nodelayack"), aix.both("schedo/krlock_enable")) == (("0", "0"), ("1", "1"))
    state = aix.everything()
    aix.write("log")
    assert aix.sh(script).returncode == 0
    assert (aix.everything(), aix.ran("chdev"), aix.ran("no -p")) == (state, [], [])


def test_the_boot_script_goes_on_past_a_failure_and_names_it(aix, on_aix):
    script = on_aix("export --format script --preset spread --nic ent1 --set no/tcp_nodelayack=0").out
    aix.write("running/ent1/queues_rx", 2)
    aix.write("deaf", "tcp_nodelayack")
    ran = aix.sh(script.replace("bind_queue 4 ", "bind_queue 0 "))
    assert (ran.returncode, aix.bindings()) == (1, {"31002": "8"})
    assert re.findall(r"failed: (\S+)", ran.stderr) == ["no/tcp_nodelayack", "ent1/q0/cpus", "ent1/q2/cpus"]


def test_undo_after_a_reboot_restores_what_lasted(aix, on_aix):
    aix.write("saved/no/tcp_sendspace", 32768)
    on_aix(
        "apply --yes --set ent1/attr/queues_rx=7 --set no/tcp_sendspace=64k --set ent1/q0/cpus=4 --when both"
    )
    aix.reboot()
    undone = on_aix("undo --yes")
    assert undone.commands[:2] == ["chdev -l ent1 -a queues_rx=3 -P", "no -p -o tcp_sendspace=32768"]
    assert (aix.both("ent1/queues_rx"), aix.both("no/tcp_sendspace")) == (("7", "3"), ("32768", "32768"))


def test_an_idle_adapter_changes_at_once_and_its_levels_are_looked_up_again(aix, on_aix):
    aix.write("bound/35001", 6)
    on_aix("apply --yes --set ent5/attr/queues_rx=3 --set ent5/attr/flow_ctrl=no --set ent5/v1/cpus=9")
    assert aix.ran("chdev") == ["chdev -l ent5 -a flow_ctrl=no -a queues_rx=3"]
    assert aix.bindings()["35102"] == "9"
    on_aix("undo --yes")
    assert (aix.both("ent5/queues_rx"), aix.bindings()["35201"]) == (("2", "2"), "6")
    assert "35202" not in aix.bindings()


def test_a_live_change_leaves_a_saved_one_waiting(aix, on_aix):
    aix.write("saved/ent1/flow_ctrl", "no")
    untouched = aix.everything()
    assert "flow_ctrl" not in on_aix("export --format script --set ent1/attr/intr_time=50").out
    on_aix("apply --yes --set ent1/attr/intr_time=50")
    assert aix.ran("chdev") == [
        "chdev -l ent1 -a intr_time=50 -a flow_ctrl=yes -U",
        "chdev -l ent1 -a flow_ctrl=no -P",
    ]
    assert (aix.both("ent1/intr_time"), aix.both("ent1/flow_ctrl")) == (("50", "50"), ("yes", "no"))
    on_aix("undo --yes")
    assert aix.everything() == untouched


def test_round_robin_goes_only_with_the_default_hash(on_aix):
    changes = "--set ent4/attr/mode=round_robin --set ent4/attr/hash_mode=src_port"
    assert "does not go with hash_mode src_port" in on_aix(f"plan {changes}", status=2).err
    offered = re.findall(r"^#   (\w+ \S+ \w+)", on_aix("plan --set ent2/attr/vendor_knob=2").out, re.M)
    assert offered[:4] == ["ifconfig en4 down", "rmdev -l ent4", "chdev -l ent2", "mkdev -l ent4"]


def test_refusals_are_explained_and_rolled_back(aix, on_aix):
    untouched = aix.everything()
    aix.write("busy")
    failed = on_aix("apply --yes --set ent1/attr/queues_rx@boot=7 --set ent5/attr/queues_rx=4", status=1)
    assert "The device is in use" in failed.err and "0514-062" in failed.err
    aix.write("deaf", "tcp_sendspace")
    failed = on_aix("apply --yes --set no/tcp_nodelayack=0 --set no/tcp_sendspace=64k", status=1)
    assert "reported no error, but no/tcp_sendspace reads 16384" in failed.err
    assert "Give 1 to 7" in on_aix("apply --yes --set ent1/attr/queues_rx=8", status=2).err
    assert aix.everything() == untouched


def test_a_level_that_is_stuck_on_cpu_0_is_left_out(aix, on_aix):
    aix.write("bound/31001", 0)
    applied = on_aix("apply --yes --preset spread --nic ent1")
    assert "ent1 q0 cannot be moved (bound to CPU 0 until the next reboot)" in applied.out
    assert "bound to CPU 0" in on_aix("apply --yes --set ent1/q0/cpus=any", status=2).err
    assert aix.bindings() == {"31001": "0", "31002": "4", "31003": "8"}
    aix.write("bound/31002", 0)
    assert "ent1/q1/cpus" in on_aix("undo --yes --force").out
    assert aix.bindings() == {"31001": "0", "31002": "0"}


def test_text_that_is_not_understood_is_shown_as_it_came(aix, on_aix):
    aix.write("garbled/bindintcpu", "Niveau \x1b[31minconnu")
    aix.write("garbled/smtctl", "?")
    aix.write("no-lsattr-P")
    host = json.loads(on_aix("show --json").out)
    assert "said: Niveau \ufffd[31minconnu" in host["warnings"][1]
    assert "said: lsattr: illegal option -- P" in host["warnings"][2]
    assert (host["settings"]["ent1/attr/queues_rx"], host["settings"]["ent1/attr/queues_rx@boot"]) == (
        None,
        3,
    )
    assert [cpu["core"] for cpu in host["cpus"]] == [n // 4 for n in range(16)]
    assert "neither confirmed nor undone" in on_aix("apply --yes --set ent1/q0/cpus=4", status=2).err


def test_an_ordinary_user_sees_what_is_allowed_and_why_not_more(on_aix):
    shown = on_aix("show", target="guest@aix").out
    assert "ent1 has no rows: `entstat -d ent1` said: entstat: 0909-002 Unable to open device" in shown
    assert re.search(r"no/tcp_nodelayack +1 +next boot 1", shown) and "schedo/krlock" not in shown
    assert "not root" in on_aix("apply --yes --set no/tcp_nodelayack=0", target="guest@aix", status=1).err


def test_sudo_comes_first_where_only_root_can_see(aix, on_aix):
    with aix.sudo():
        changes = "--set ent1/q0/cpus=4 --set schedo/krlock_enable=1"
        on_aix(f"apply --yes {changes}", target="guest@aix", stdin="secret\n")
        assert (aix.bindings(), aix.both("schedo/krlock_enable")) == ({"31001": "4"}, ("1", "0"))
        on_aix("undo --yes", target="guest@aix", stdin="secret\n")
        assert (aix.bindings(), aix.both("schedo/krlock_enable")) == ({}, ("0", "0"))


def test_a_snapshot_under_load_with_aix_as_host_and_client(aix, on_aix, nictune):
    aix.write("bound/31001", 4)
    load = {"address": "198.18.1.2", "seconds": 2, "clients": [{"host": "aix", "streams": 3}]}
    Path("load.yaml").write_text(json.dumps(load))
    refused = on_aix("snapshot -o loaded.json --load load.yaml", status=1)
    assert "no way to start it as nobody" in refused.err and not aix.ran("netserver")
    (perl := aix.root / "usr/bin/perl").symlink_to("/opt/real/perl")
    try:
        on_aix("snapshot -o loaded.json --load load.yaml")
    finally:
        perl.unlink()
    assert aix.ran("netserver")
    snapshot = load_snapshot(Path("loaded.json"))
    frame = snapshot.frames[-1]
    assert (snapshot.load.state, snapshot.load.problems) == ("finished", ())
    assert snapshot.load.clients[0].rate == pytest.approx(1500, rel=0.5)
    assert len([line for line in aix.ran("netperf") if "-l -1" not in line]) == 3
    assert list(frame.interrupts["ent1/q0"]) == [4] and len(frame.interrupts["ent1/q1"]) == 16
    assert "ent1/q1" in frame.estimated and "ent1/q0" not in frame.estimated
    assert frame.nics["ent2"].rx.packets == pytest.approx(6000, rel=0.5)
    assert (frame.cpus[4].softirq, frame.cpus[4].busy) == (30, 38)  # logical CPU 8
    assert nictune("plan loaded.json --set ent1/q0/cpus=any").commands == ["bindintcpu -u 31001"]
    compared = nictune("compare loaded.json loaded.json").out
    assert "transactions" in compared and "n/a" not in compared


def test_an_idle_shared_partition_is_idle_and_its_virtual_adapter_has_a_row(aix, on_aix):
    aix.write("shared")
    on_aix("snapshot -o idle.json --seconds 1")
    frame = load_snapshot(Path("idle.json")).frames[-1]
    assert [round(frame.cpus[cpu].busy, 1) for cpu in range(16)] == [1.8] * 4 + [0] * 12
    assert entitlement_in(frame.levels) == Entitlement(0.02, 0.5, 4)
    assert sum(frame.interrupts["ent0/rx0"].values()) == pytest.approx(1000, rel=0.5)
    assert frame.events["buffers/loss/none"]["ent0"] == pytest.approx(125, rel=0.5)


def test_padmin_reads_changes_and_undoes_through_oem_setup_env(aix, on_aix):
    untouched = aix.everything()
    on_aix("apply --yes --set ent4/attr/hash_mode=src_dst_port", target="padmin@aix")
    assert aix.read("hashing") == "src_dst_port" and aix.ran("oem_setup_env")
    on_aix("undo --yes", target="padmin@aix")
    assert aix.everything() == untouched
    aix.write("no-oem")
    refused = on_aix("show", target="padmin@aix", status=1).err
    assert "is not valid" in refused and "On a VIOS, log in as padmin" in refused


async def test_a_slow_oslevel_holds_nothing_up(aix):
    aix.write("slow-oslevel")
    async with session_on(aix) as session:
        assert session.host.release == "7.2"
        (aix.state / "slow-oslevel").unlink()
        async with asyncio.timeout(60):
            while session.host.release != "7200-05-03-2148":
                await session.monitor.counters()


def test_a_job_from_before_a_crash_is_not_waited_for(aix, on_aix):
    (job := aix.root / "etc/nictune-job").mkdir()
    (job / "pid").write_text("1\n")
    (job / "boot").write_text("   .        system boot Jan 01 00:00\n")
    on_aix("apply --yes --set en1/attr/thread=on")
    assert aix.both("en1/thread") == ("on", "on")


async def test_drift_is_noticed(aix):
    async with session_on(aix) as session:
        await apply(session, "ent1/q0/cpus=4", "ent1/attr/queues_rx=7")
        assert find_drift(session) == []
        aix.sh("bindintcpu -u 31001; chdev -l ent1 -a queues_rx=5 -P")
        await session.refresh()
        found = {(drift.key, drift.ours, drift.now) for drift in find_drift(session)}
        assert found == {("ent1/q0/cpus", "4", "any"), ("ent1/attr/queues_rx@boot", "7", "5")}


@pytest.mark.parametrize(("change", "guarded"), [("en1/attr/thread=on", False), ("en0/attr/thread=on", True)])
async def test_chdev_outlasts_a_lost_connection_and_signals(aix, change, guarded):
    aix.write("slow")
    async with session_on(aix) as session:
        proposal = await proposed(session, change)
        assert proposal.plan.guarded == guarded
        applying = asyncio.create_task(carry_out(session, proposal))
        await until((aix.state / "halfway").exists)
        session.transport._links[0]._connection.abort()
        await until(lambda: len(aix.ran("smtctl")) > 2)  # it has connected again, and chdev still runs
        (aix.state / "slow").unlink()
        outcome = await applying
    assert [result.status for result in outcome.results] == [Status.APPLIED]
    assert (aix.both(change[:3] + "/thread"), len(aix.ran("chdev"))) == (("on", "on"), 1)


async def test_the_timer_restores_the_host_when_we_are_gone(aix):
    untouched = aix.everything()
    async with session_on(aix) as session:
        plan = (await proposed(session, "en0/attr/mtu=9000", "no/ipforwarding=1", "ent1/q0/cpus=4")).plan
        async with locked(session, "apply"):
            guard = session.transport.guard("test")
            await guard.arm(session.platform.rescue_script(session.host, plan), 3)
            for step in plan.steps:
                assert (await guard.change(step.command)).ok
        assert aix.both("en0/mtu") == ("9000", "9000")
    await until((aix.root / "etc/nictune/test/undone").exists)
    assert aix.everything() == untouched


def test_another_account_undoes_a_next_boot_value_after_a_reboot(aix, on_aix, monkeypatch, tmp_path):
    untouched = aix.everything()
    on_aix("apply --yes --when both --set no/tcp_nodelayack=0")
    aix.reboot()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "colleague"))
    on_aix("undo --yes")
    assert aix.everything() == untouched


def test_a_capture_opens_as_the_host_does_and_changes_nothing(aix, on_aix, tmp_path):
    live, untouched = json.loads(on_aix("show --json").out), aix.everything()
    on_aix("capture -o kept")
    assert aix.everything() == untouched
    assert without_counts(json.loads(on_aix("show --json", target="./kept").out)) == without_counts(live)
    manifest = json.loads((tmp_path / "kept/nictune-capture.json").read_text())
    said = {" ".join(command["argv"]): command for command in manifest["commands"]}
    assert "Interrupt level 33004 is unbound" in said["bindintcpu -q 33004"]["lines"][0]
    assert {"mpstat -a 1 1", "no -a", "schedo -F -x", "route -n get 127.0.0.1"} <= set(said)
    assert any(command["status"] == 1 for command in said.values())


async def test_in_the_console_sudo_is_offered_at_once_and_a_drag_binds(aix):
    with aix.sudo():
        async with console("guest@aix", ssh_config=aix.config) as ui:
            await ui.dialog(Form)
            await ui.press(*"secret", "enter")
            await ui.until(lambda: ui.view.host.queues)
            await ui.sees("unbound: any CPU")
            await ui.drag(ui.cell("ent1 q2", 5), ui.cell("ent1 q2", 12))
            assert ui.previewed == ["bindintcpu 31003 12"]
            await ui.apply()
    assert aix.bindings() == {"31003": "12"}
