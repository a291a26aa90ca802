"""Boot scripts on a host that differs, SEAs and unused ports, through a real sshd and ksh."""

import json
from pathlib import Path

import pytest

from nictune.app.workflows.host.session import open_session
from nictune.backends.aix import planner
from nictune.backends.connection import Options
from tests.support.demo_host import proposed

pytestmark = pytest.mark.slow

EXPORT = "export --format script --set ent1/q0/cpus=8 --set no/tcp_nodelayack=0"


def test_a_script_is_refused_where_its_slot_holds_another_adapter(aix, on_aix):
    script, untouched = on_aix(EXPORT).out, aix.everything()
    aix.write("slots/ent1", 2)
    aix.write("slots/ent2", 1)
    ran = aix.sh(script)
    assert (ran.returncode, aix.everything()) == (1, untouched)
    assert "it is for ent1 at U78CB.001.TEST001-P1-C1-T1, but here that is ent2" in ran.stderr
    aix.write("slots/ent2", 9)  # as on another machine, where only the name is left to go by
    assert (aix.sh(script).returncode, aix.bindings()) == (0, {"31001": "8"})


@pytest.mark.parametrize(
    ("tool", "text", "why"),
    [
        (
            "smtctl",
            "\n".join(f"Bind processor {cpu} is bound with proc{cpu // 2}" for cpu in range(16)),
            "the core of CPU 8 had CPUs 8 9 10 11, but here it has 8 9",
        ),
        (
            "lssrad",
            "0\n   0  15000.00  0-3 8-11\n      16-19\n   1  15000.00  24-27",
            "here it is in domain 0",
        ),
    ],
)
def test_a_script_binds_nothing_on_another_topology(aix, on_aix, tool, text, why):
    script = on_aix(EXPORT).out
    aix.write(f"garbled/{tool}", text)
    ran = aix.sh(script)
    assert (ran.returncode, aix.bindings(), aix.read("running/no/tcp_nodelayack")) == (1, {}, "0")
    assert why in ran.stderr


def test_a_profile_follows_an_interface_with_its_adapter(aix, on_aix):
    Path("p.yaml").write_text(on_aix("export --format profile --set en1/attr/thread=on").out)
    aix.write("slots/ent1", 0)
    aix.write("slots/ent0", 1)
    assert "another kind of card (vioent, not shient)" in on_aix("plan --profile p.yaml", status=2).err
    aix.write("slots/ent0", 9)
    aix.write("slots/ent5", 1)
    aix.write("en5")
    plan = on_aix("plan --profile p.yaml")
    assert plan.commands == ["chdev -l en5 -a thread=on"] and "en1 is en5 here" in plan.out
    Path("p.yaml").write_text(Path("p.yaml").read_text().replace("machine: ", "machine: x"))
    assert "that address belongs to ent5" in on_aix("plan --profile p.yaml", status=2).err


def test_an_unused_port_is_never_asked_for_entstat(aix, on_aix):
    on_aix("show")
    on_aix("capture -o kept")
    script = on_aix("export --format script --set ent5/v1/cpus=9 --set ent2/q0/cpus=10").out
    assert (aix.sh(script).returncode, aix.bindings()) == (0, {"35002": "9", "32001": "10"})
    assert set(aix.ran("entstat")) == {f"entstat -d ent{number}" for number in range(5)}


def test_a_capture_that_holds_an_unused_ports_report_still_shows_it(aix, on_aix):
    on_aix("capture -o kept")
    path = Path("kept/nictune-capture.json")
    manifest = json.loads(path.read_text())
    lines = aix.sh("entstat -d ent5").stdout.splitlines()
    manifest["commands"].append({"argv": ["entstat", "-d", "ent5"], "status": 0, "lines": lines})
    path.write_text(json.dumps(manifest))
    assert json.loads(on_aix("show --json", target="./kept").out)["nics"][5]["speed"] == 10_000


async def test_a_sea_without_an_interface_is_in_use_and_guarded(aix):
    aix.write("sea")
    async with open_session("aix", Options(ssh_config=aix.config)) as session:
        host = session.host
        assert (host.nic("ent6").up, host.nic("ent5").up, host.via) == (True, True, ("ent0",))
        assert "entstat -d ent6" in aix.ran("entstat")
        assert "virtual SCSI" in host.settings["ent6/attr/thread"].about
        assert "Dog threads" in host.settings["en1/attr/thread"].about
        for change in ("ent6/attr/largesend=1", "ent5/attr/flow_ctrl=no"):
            proposal = await proposed(session, change)
            assert proposal.plan.lines[0].endswith(" -U")
            assert "can interrupt every client partition on ent6" in proposal.plan.text()
            assert proposal.plan.guarded and planner.plan(host, proposal.wanted).guarded
        session.transport.remote = False  # as on the VIOS itself
        assert (await proposed(session, "ent6/attr/largesend=1")).plan.guarded
        waiting = (await proposed(session, "ent6/attr/thread=0")).plan
        assert waiting.lines == ("chdev -l ent6 -a thread=0 -P",)
        assert waiting.notes == ("ent6 changes at the next reboot, for every client partition on ent6.",)
