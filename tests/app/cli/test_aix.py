"""demo:aix, through the command line and the workflows."""

import asyncio
import json
import re
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nictune.app.files.demos import DemoFiles
from nictune.app.files.snapshots import load_snapshot
from nictune.app.workflows.change import proposals
from nictune.app.workflows.change.apply import carry_out
from nictune.app.workflows.host.drift import find_drift
from nictune.app.workflows.measure.recorder import record
from nictune.backends.scenarios import reboot_demo
from nictune.core.change.plan import Policy, When
from nictune.core.counters.frame import mean_frame
from nictune.core.errors import InputError
from nictune.core.measure.load_spec import Client, LoadSpec
from nictune.core.placement.presets import PRESETS
from tests.support.demo_host import apply, demo, proposed, stored, undo_all
from tests.support.samples import SAMPLES
from tests.support.values import seeded

CPU_0 = "AIX cannot move or release an interrupt that is bound to CPU 0"


def test_spread_is_the_studys_seven_bindings(nictune):
    plan = nictune("plan demo:aix --preset spread --nic ent1")
    assert plan.commands == [f"bindintcpu {30753 + n} {4 + 4 * n}" for n in range(7)]
    assert len(plan.out.splitlines()) == 7


@pytest.mark.parametrize("value", ["0", "0-3", "0-47", "node:0", "4,0"])
def test_cpu_0_is_refused_with_the_reason(nictune, value):
    assert CPU_0 in nictune(f"apply demo:aix --yes --set ent1/q*/cpus={value}", status=2).err
    Path("p.yaml").write_text(f"settings:\n  ent1/q0/cpus: '{value}'\n")
    assert CPU_0 in nictune("export demo:aix --profile p.yaml --format script", status=2).err


async def test_no_preset_or_unchecked_value_reaches_cpu_0():
    async with demo("aix") as session:
        for name in PRESETS:
            wanted = proposals.preset(session, proposals.Staged(), name, []).wanted
            assert len(wanted) == 9 and "0" not in wanted.values()
        assert proposals.drop(
            session, proposals.Staged(), session.host.nic("ent1").queues[:1], range(4)
        ).wanted == {"ent1/q0/cpus": "1"}
        with pytest.raises(InputError, match=CPU_0):
            session.platform.plan(session.host, {"ent1/q0/cpus": "0"})


@pytest.mark.parametrize(
    ("changes", "commands"),
    [
        ("no/tcp_nodelayack=0", ["no -o tcp_nodelayack=0"]),
        ("no/tcp_nodelayack=0 --when boot", ["no -r -o tcp_nodelayack=0"]),
        ("no/tcp_nodelayack@boot=0", ["no -r -o tcp_nodelayack=0"]),
        ("no/ipqmaxlen=512", ["no -r -o ipqmaxlen=512"]),
        ("no/ipforwarding=1", ["no -o ipforwarding=1"]),
        ("schedo/krlock_enable=1", ["schedo -o krlock_enable=1"]),
        ("ent2/attr/queues_*x=7", ["chdev -l ent2 -a queues_rx=7 -a queues_tx=7 -P"]),
        ("ent1/attr/intr_time=5", ["chdev -l ent1 -a intr_time=5 -U"]),
        ("ent1/attr/intr_time=5 --when boot", ["chdev -l ent1 -a intr_time=5 -P"]),
        ("ent1/attr/queues_rx=7", []),
        ("ent1/q0/cpus=4-5", ["bindintcpu 30753 4 5"]),
        ("process/kvstore/cpus=0", ["bindprocessor 7340212 0"]),
    ],
)
def test_plans(nictune, changes, commands):
    assert nictune(f"plan demo:aix --set {changes}").commands == commands


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("plan demo:aix --set ent1/attr/rx_max_pkts=300", "in steps of 256"),
        ("plan demo:aix --set ent1/attr/queues_mgt=2", "not user-settable"),
        ("plan demo:aix --set en1/attr/state=down", "not a matter of tuning"),
        ("plan demo:aix --set partition/speculation=0", "set in the firmware"),
        ("plan demo:aix --set no/tcp_nodelayak=0", "Did you mean no/tcp_nodelayack?"),
        ("plan demo:aix --set ent1/q0/cpus@boot=4", "has no setting"),
        ("plan demo:aix --set ent1/q0/cpus=4 --when boot", "export a boot script"),
        ("plan demo:aix --set schedo/krlock_enable=1 --set schedo/fast_locks=1", "exclude each other"),
        ("plan demo:aix --set process/kvstore/cpus=4-7", "a single CPU"),
        ("plan demo:aix --preset spread --nic ent0", "a virtual adapter's level"),
        ("export demo:aix --preset spread --format systemd", "/etc/rc.d/rc2.d"),
        ("plan demo:server --preset spread --when boot", "keeps no next-boot values"),
        ("demo --reboot", "takes a demo's name"),
    ],
)
def test_bad_input_names_its_cause(nictune, words, cause):
    assert cause in nictune(words, status=2).err


def test_a_busy_adapter_waits_for_the_reboot(nictune):
    applied = nictune("apply demo:aix --yes --set ent2/attr/queues_rx=7 --set ent2/q0/cpus=4 --when both").out
    assert re.search(r"^pending +chdev -l ent2 -a queues_rx=7 -P +# waits for a reboot$", applied, re.M)
    offered = ["ifconfig en2 down detach", "chdev -l ent2 -a queues_rx=7", "chdev -l en2 -a state=up"]
    assert "".join(f"#   {line}\n" for line in offered) in applied and "# Warning: that cuts en2" in applied
    assert re.search(r"ent2/attr/queues_rx +2 +next boot 7", nictune("show demo:aix").out)
    nictune("demo aix --reboot")
    queues = json.loads(nictune("show demo:aix --json").out)["nics"][2]["queues"]
    assert [(q["name"], len(q["cpus"])) for q in queues] == [
        (n, 48) for n in ["q0", "q1", "rx2", "rx3", "rx4", "rx5", "rx6"]
    ]
    assert nictune("undo demo:aix --yes").commands[0] == "chdev -l ent2 -a queues_rx=2 -P"
    assert "Nothing to undo" in nictune("undo demo:aix --yes").out


def test_undo_restores_two_values_that_differed(nictune):
    nictune("apply demo:aix --yes --set no/somaxconn=2000 --set no/somaxconn@boot=3000")
    nictune("apply demo:aix --yes --set no/somaxconn=4000 --when both")
    assert nictune("undo demo:aix --yes").commands[:2] == ["no -o somaxconn=2000", "no -r -o somaxconn=3000"]


def test_a_profile_of_what_was_applied_tunes_a_fresh_host_alike(nictune):
    changes = "--preset spread --set ent2/attr/queues_rx=7 --set no/ipforwarding=1 --when both"
    expected = nictune(f"plan demo:aix {changes}").commands
    nictune(f"apply demo:aix --yes {changes}")
    Path("p.yaml").write_text(nictune("export demo:aix --format profile").out)
    nictune("demo aix --reset")
    assert nictune("plan demo:aix --profile p.yaml").commands == expected


async def test_a_saved_value_that_did_not_take_hold_at_boot_is_drift():
    async with demo("aix") as session:
        await apply(session, "no/tcp_nodelayack=0", "ent1/q0/cpus=4", policy=Policy(when=When.BOTH))
        reboot_demo("aix", DemoFiles())
        await session.refresh()
        assert find_drift(session) == []
        await session.transport.change((await proposed(session, "no/tcp_nodelayack=1")).plan.steps[0].command)
        await session.refresh()
        assert [(drift.key, drift.now) for drift in find_drift(session)] == [("no/tcp_nodelayack", "1")]


async def test_each_step_of_the_study_raises_the_packet_rate():
    clients = tuple(Client(f"client{n}", streams) for n, streams in enumerate((100, 100, 100, 60, 60)))

    async def received(session):
        snapshot = await record(session, "", 2, LoadSpec("198.18.1.2", clients))
        return mean_frame(snapshot.frames).nics["ent1"].rx.packets

    async with demo("aix") as session:
        rates = [await received(session)]
        await carry_out(
            session,
            proposals.propose(session, proposals.preset(session, proposals.Staged(), "spread", ["ent1"])),
        )
        for change in ("schedo/krlock_enable=1", "no/tcp_nodelayack=0"):
            rates.append(await received(session))
            await apply(session, change)
        rates.append(await received(session))
    assert all(later > 1.05 * earlier for earlier, later in pairwise(rates)), rates
    assert 2 * rates[-1] == pytest.approx(2_800_000, rel=0.05)


def test_a_trial_finds_binding_better_and_refuses_what_waits_for_a_reboot(nictune):
    Path("load.yaml").write_text("address: 198.18.1.2\nseconds: 2\nclients: [{host: a, streams: 200}]\n")
    trial = "trial demo:aix --load load.yaml --yes --json"
    assert json.loads(nictune(f"{trial} --preset spread --nic ent1").out)["verdict"] == "better"
    assert json.loads(nictune("show demo:aix --json").out)["settings"]["ent1/q0/cpus"] == "any"
    assert "waits for a reboot" in nictune(f"{trial} --set ent2/attr/queues_rx=7", status=2).err


def test_a_snapshot_marks_its_estimates(nictune):
    nictune("apply demo:aix --yes --set ent1/q0/cpus=4")
    nictune("snapshot demo:aix -o s.json --seconds 2")
    frame = mean_frame(load_snapshot(Path("s.json")).frames)
    assert set(frame.estimated) == set(frame.interrupts) - {"ent1/q0"}
    assert (list(frame.interrupts["ent1/q0"]), len(frame.interrupts["ent1/q1"])) == ([4], 48)
    assert sum(frame.other_interrupts.values()) == pytest.approx(900, rel=0.4)  # the disk
    assert frame.cpus[4].softirq > 3 * frame.cpus[8].softirq


@pytest.mark.parametrize("damage", [(b"", b""), (b'"ent2/queues_rx":"7"', b'"ent2/queues_rx":"x"')])
async def test_the_version_1_state_opens_whole_unless_it_is_damaged(damage):
    DemoFiles().save("aix", (SAMPLES / "demo-aix-v1.json").read_bytes().replace(*damage))
    async with demo("aix") as session:
        values = list(
            map(session.host.value, ("ent1/q6/cpus", "ent2/attr/queues_rx@boot", "no/tcp_nodelayack"))
        )
    assert values == (["any", "2", "1"] if any(damage) else ["28", "7", "0"])


def test_the_version_1_snapshot_opens_whole(nictune):
    snapshot = load_snapshot(SAMPLES / "snapshot-aix-v1.json")
    assert snapshot.frames[0].estimated == ("ent2/q0", "ent2/q1")
    assert nictune("plan", SAMPLES / "snapshot-aix-v1.json", "--set=ent1/q6/cpus=any").commands == [
        "bindintcpu -u 30759"
    ]
    assert CPU_0 in nictune("plan", SAMPLES / "snapshot-aix-v1.json", "--set=ent1/q6/cpus=0", status=2).err


CHANGES = st.sampled_from(
    [
        *(f"ent{n}/q{q}/cpus={cpus}" for n in (1, 2) for q in (0, 1) for cpus in ("4", "8-9", "any")),
        *(
            f"ent2/attr/{name}={value}"
            for name in ("queues_rx", "intr_time", "intr_time@boot")
            for value in (3, 7)
        ),
        *("en1/attr/thread=on", "en1/attr/rfc1323=1", "en1/attr/rfc1323=unset", "en0/attr/mtu@boot=9000"),
        *("no/sb_max=2m", "no/sb_max@boot=4m", "no/ipqmaxlen=200", "schedo/krlock_enable=3"),
        *("process/kvstore/cpus=12", "process/kvstore/cpus=any"),
    ]
)
APPLIES = st.tuples(st.lists(CHANGES, min_size=1, max_size=4), st.sampled_from([When.NOW, When.BOTH]))


def settings_of(state):
    pins = [sorted(channel["affinity"]) for port in state["ports"].values() for channel in port["channels"]]
    return state["aix"], pins, state["bound_threads"]


@seeded(15)
@given(st.lists(APPLIES, min_size=1, max_size=3))
def test_any_applies_hold_and_are_undone_exactly(applies):
    async def check():
        DemoFiles().reset("aix")
        async with demo("aix") as session:
            session.journal.path.unlink(missing_ok=True)
            untouched = settings_of(stored("aix"))
            for changes, when in applies:
                outcome = await apply(session, *changes, policy=Policy(when=when))
                assert outcome.ok, outcome
                assert (await proposed(session, *changes, policy=Policy(when=when))).plan.steps == ()
            assert not session.standing() or (await undo_all(session)).ok
            assert settings_of(stored("aix")) == untouched

    asyncio.run(check())
