"""The mysteries check the simulator's model against the findings. They say nothing of real hosts."""

import json
from pathlib import Path

import pytest

from nictune.app.files.scenarios import read_scenario
from nictune.app.workflows.change import proposals
from nictune.app.workflows.change.apply import carry_out
from nictune.app.workflows.host.findings import findings, observe, stage_fix
from nictune.app.workflows.teaching.course import begin
from nictune.app.workflows.teaching.exercise import ExerciseRun, check, own_exercise
from nictune.backends.scenarios import objections
from nictune.backends.sim.mystery import KINDS, hidden_kind, mystery
from nictune.core.errors import InputError
from nictune.core.lessons.exercise import Bound, parse_bound
from nictune.core.lessons.page import Phase
from tests.support.demo_host import apply, demo, proposed
from tests.support.samples import SAMPLES
from tests.support.scale import SCALE

SAMPLE = (SAMPLES / "exercise-v1.yaml").read_text()
ONE_OF_EACH = range(len(KINDS))


def written(folder, text=SAMPLE):
    (folder / "shop.yaml").write_text(text)
    return folder / "shop.yaml"


@pytest.mark.slow
@pytest.mark.parametrize("seed", ONE_OF_EACH if SCALE == 1 else range(20 * SCALE))
async def test_a_mysterys_first_finding_is_its_fault_and_that_fix_meets_the_goal(seed):
    assert list(objections(mystery(seed))) == []
    async with demo(f"mystery@{seed}") as session:
        assert not all(mark.met for mark in await check(session))
        first = findings(session, await observe(session, 3))[0]
        assert first.rule == hidden_kind(seed).split()[0]
        fix = proposals.propose(session, stage_fix(session, proposals.Staged(), first))
        assert (await carry_out(session, fix)).ok
        assert all(mark.met for mark in await check(session))


def test_mysteries_vary_and_a_seed_is_the_same_for_everyone():
    assert len(set(map(hidden_kind, ONE_OF_EACH))) == len(KINDS) >= 10
    assert len({mystery(seed).processors for seed in range(60)}) > 12
    host = mystery(13)
    assert (hidden_kind(13), host.nics[0].name, host.nics[0].cpus, len(host.processors.cpus)) == (
        "rps-needed",
        "eno1",
        (6,),
        24,
    )


def test_check_fails_until_the_advised_command_has_run(nictune):
    failed = nictune("check demo:mystery@13", status=3).out
    assert failed.startswith("FAIL  Mystery 13, on demo-mystery-13 (simulated)") and "RPS" not in failed
    advised = next(
        line for line in nictune("advise demo:mystery@13").out.splitlines() if "nictune apply" in line
    )
    nictune(f"{advised.split(maxsplit=1)[1]} --yes")
    passed = json.loads(nictune("check demo:mystery@013 --json").out)
    assert passed["passed"] and passed["simulated"] and "RPS was off" in passed["cause"]
    assert [(part["figure"], part["test"], part["limit"]) for part in passed["goal"]] == [
        ("lost", "<=", 0),
        ("hottest-cpu", "<", 65),
    ]
    nictune("demo --reset")
    nictune("check demo:mystery@13", status=3)


@pytest.mark.parametrize(
    ("target", "said"),
    [("server", "has no exercise"), ("mystery", "needs a seed"), ("mystery@exact", "not a mystery's seed")],
)
def test_check_needs_an_exercise(nictune, target, said):
    assert said in nictune(f"check demo:{target}", status=2).err


def test_a_teachers_exercise_is_explained_by_the_first_finding_and_survives_an_edit_of_its_hints(nictune):
    written(Path())
    assert "missed  NIC and backlog drops" in nictune("check demo:shop.yaml", status=3).out
    nictune("apply demo:shop.yaml --yes --set eth0/q1/cpus=2 --set bond0/ring/rx=2048")
    written(Path(), SAMPLE.replace("Drag a queue.", "Drag one."))
    assert "At the start: eth0 q0 and q1 are piled on CPU 1." in nictune("check demo:shop.yaml").out


async def test_a_pin_that_irqbalance_will_take_back_does_not_pass(tmp_path):
    path = written(tmp_path, "like: server\nexercise: {brief: Mend it., goal: {drops: 0}}")
    async with demo(path) as session:
        run = ExerciseRun(own_exercise(session), session)
        await carry_out(session, await proposed(session, "eth2/q1/cpus=1", "irqbalance=running"))
        run.notice_changes(session.host, loaded=False)
        for _ in range(2):
            run.see((await observe(session, 3))[0])
        assert run.is_due
        await run.check()
        assert run.cause is None and run.page().status.startswith("That will not last")
        await apply(session, "eth2/q1/cpus=1", "irqbalance=stopped")
        run.notice_changes(session.host, loaded=False)
        for _ in range(2):
            run.see((await observe(session, 3))[0])
        await run.check()
        assert run.page().phase is Phase.FINISHED and "piled on CPU 0" in run.page().story


@pytest.mark.parametrize(
    ("figure", "text", "sign", "limit"),
    [
        ("drops", "0", "≤", 0),
        ("hottest-cpu", "<80%", "<", 80),
        ("hottest-cpu", "Under 80 %", "<", 80),
        ("pps", "1.1M", "≥", 1_100_000),
        ("rx", ">= 700k/s", "≥", 700_000),
        ("throughput", "over 900 Mbit/s", ">", 900),
        ("cpu-per-packet", "at most 2.5us", "≤", 2.5),
    ],
)
def test_a_bound_is_read_as_people_write_it(figure, text, sign, limit):
    assert parse_bound(figure, text) == Bound(figure, sign, limit)


def test_a_figure_is_not_rounded_across_its_bound_and_an_unknown_one_fails():
    bound = Bound("hottest-cpu", "<", 65)
    assert [bound.text(value) for value in (64.4, 64.8, 65.2)] == ["64%", "64.8%", "65%"]
    assert Bound("rx", "≥", 123_456).words == "≥ 123456/s" and not bound.holds(None)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (
            "hottest_cpu",
            "hotest_cpu",
            r"line 14: 'hotest_cpu' is not a known key. Did you mean hottest-cpu\?",
        ),
        ("<95%", "low", "line 14: hottest-cpu: 'low' is not a bound"),
        ("<95%", "<95/s", "line 14: .* not in the figure's unit. Its unit is %"),
        ("<95%", "<950%", "line 14: .* more than all"),
        ("drops: 0,", "drops: under 0,", "line 14: drops: nothing can be < 0"),
        ('{drops: 0, hottest_cpu: "<95%"}', "", "line 14: a goal needs 1 to 4 figures"),
        (' {drops: 0, hottest_cpu: "<95%"}', "\n    pps: >700k", "line 15: not valid YAML.* in quotes"),
        ("hints:", "clues:", "line 15: 'clues' is not a known key"),
        ("at noon", "x" * 400, "line 13: brief has 4.. characters. The most is 400"),
        ("went {drops}", "went {drop}", r"line 26: .* no reading named 'drop'. Did you mean drops\?"),
        ("of: drops", "of: cost", "line 21: a reading of cost lacks `cpu` or `queue`"),
        ("of: drops", "of: drops, port: bond0", "line 21: 'bond0' is no port"),
        ("own-cpu]}", "own-cpu], load: running}", "line 24: the step waits for a load"),
        ("[eth0, eth1]", "[eth0, eth9]", "line 8: the bond names 'eth9'"),
        ("[eth0, eth1]", "[eth0, eth0]", "line 8: eth0 is in a bond already"),
        ("hash: layer3+4", "hash: layer4", "line 8: 'layer4' is not a known value of hash"),
        ("nic: bond0", "nic: eth0", "line 10: .* which is in bond0. The NICs are: bond0"),
        ("rx_ring: 256", "rx_ring: 100", "line 5: ixgbe does not take a ring of 100"),
        ("rss_queues: 2", "rss_queues: 3", "line 6: eth1 has only 2 queues"),
    ],
    ids=lambda text: text[:24],
)
def test_a_mistake_is_named_with_its_line(tmp_path, old, new, said):
    with pytest.raises(InputError, match=said):
        read_scenario(written(tmp_path, SAMPLE.replace(old, new)))


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("q1/cpus: 2", "q1/cpus: 1", "after its answer, eth0 q0 shares CPU 1 with q1"),
        ("q1/cpus: 2", "q7/cpus: 2", "eth0/q7/cpus"),
        ("[eth0/*]", "[eth1/*]", "its goal is met before it begins"),
        ("of: drops", "of: softirq, cpu: 9", "it watches CPU 9"),
    ],
)
async def test_a_step_that_cannot_be_finished_is_refused_before_the_host_is_reset(tmp_path, old, new, said):
    async with demo(written(tmp_path, SAMPLE.replace(old, new))) as session:
        await apply(session, "eth1/q0/cpus=5")
        with pytest.raises(InputError, match=f"line 20: the step 'Apart': .*{said}"):
            await begin(session)
        await session.refresh()
        assert session.host.value("eth1/q0/cpus") == "5"


def test_a_host_with_too_many_ways_for_its_traffic_is_refused(tmp_path):
    cpus = list(range(128))
    text = f"""processors: {{nodes: 1, cores_per_node: 128, threads_per_core: 2}}
nics: [{{cpus: {cpus}, rps: {cpus}}}]
traffic: [&one {{nic: eth0, rate: 1k, flows: 900, request: 100}}, *one]"""
    with pytest.raises(InputError, match="line 3: its traffic can take 32,768 ways"):
        read_scenario(written(tmp_path, text))
