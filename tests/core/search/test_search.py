"""The search on made-up hosts and made-up figures."""

import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from nictune.backends.linux.tunables import TUNABLES
from nictune.core.host.settings import ON_OFF, Choices, Cpus, Integers, Risk, Setting
from nictune.core.measure.figures import measures
from nictune.core.measure.load_spec import LoadSpec
from nictune.core.placement import presets
from nictune.core.search.factors import Kind
from nictune.core.search.moves import next_move
from nictune.core.search.result import Probe, SearchScope, Why
from nictune.core.search.space import Space
from nictune.core.search.standings import Standings
from tests.support.values import host_of, port, seeded, topology

MEASURES = measures(LoadSpec())
USECS, RING, GRO = "eth0/coalesce/rx-usecs", "eth0/ring/rx", "eth0/offload/gro"
PINS = {f"eth0/q{index}/cpus": "0" for index in range(3)}


def setting(key, value, legal, *risks):
    return Setting(key, value, legal, "", "", risks=risks)


def space_of(*more, kinds=tuple(Kind), resets=True, restricted=False, sees_latency=True):
    usual = (
        setting(USECS, "70", Integers(0, 10_000)),
        setting(RING, "512", Integers(64, 2048), Risk.RESETS_LINK),
        setting(GRO, "off", ON_OFF),
    )
    host = host_of(port("eth0", 3, node=1), port("eth9", 1), pins=PINS).with_settings((*usual, *more))
    scope = SearchScope(("eth0",), kinds, resets, restricted)
    return Space(
        host,
        scope,
        TUNABLES.variables(host),
        TUNABLES.search_kinds(host),
        lambda host, wanted: host,
        {},
        sees_latency,
    )


def search(space, figures, goal="throughput", runs=50):
    probes = []
    while len(probes) < runs and (move := next_move(space, probes, MEASURES[goal], runs - len(probes))):
        probe, found = (
            Probe(move.why, move.candidate.choice, move.candidate.settings),
            figures(move.candidate.settings),
        )
        probes.append(replace(probe, figures=found) if found else replace(probe, refused="No."))
    winner = Standings(probes, MEASURES[goal]).winner
    return winner.first.settings if winner else {}, probes


def rate(settings):
    """Pins give half as much again, the delay is best at 20, and nothing else matters."""
    pinned = 1.5 if settings.keys() & PINS else 1
    return 1000 * pinned / (1 + abs(math.log((int(settings.get(USECS, 70)) + 1) / 21)) / 4)


def noisy(figure, seed, noise=0.02):
    dice = random.Random(seed)
    return lambda settings: {"throughput": figure(settings) * dice.lognormvariate(0, noise)}


def test_it_climbs_to_a_peak_that_it_did_not_try_first_and_keeps_only_what_helps():
    space = space_of()
    space.advise([{GRO: "on", RING: "2048"}], at_start=True)
    won, probes = search(space, noisy(rate, 0, noise=0))
    assert [probe.why for probe in probes[:2]] == [Why.START, Why.ADVICE]
    assert probes[1].settings == {GRO: "on", RING: "2048"}
    assert won.keys() == {USECS, *PINS} and won[USECS] == "20"
    assert len(probes) < 50, "it ends by itself"


def test_noise_seldom_hides_the_peak_or_carries_an_idle_change_along():
    winners = [search(space_of(), noisy(rate, seed))[0] for seed in range(40)]
    assert sum(rate(won) == 1500 for won in winners) >= 38
    assert sum(RING in won for won in winners) <= 10


def test_two_fixes_that_only_help_together_are_both_kept():
    space = space_of()
    space.advise([{GRO: "on"}, {RING: "1024"}], at_start=True)
    both = {GRO: "on", RING: "1024"}
    assert search(space, lambda now: {"throughput": 200 if both.items() <= now.items() else 100})[0] == both


def test_a_low_cost_that_comes_from_doing_less_does_not_win():
    def figures(settings):
        cost, work = {"200": (1, 50), "100": (4, 99)}.get(settings.get(USECS), (5, 100))
        return {"cpu-per-packet": cost, "throughput": work}

    assert search(space_of(), figures, "cpu-per-packet")[0] == {USECS: "100"}


@pytest.mark.parametrize(("key", "bad"), [("drops", 30), ("loss", 0.3), ("retransmits", 90), ("p99", 130)])
def test_the_best_candidate_without_a_cost_wins(key, bad):
    def figures(settings):
        plain = {"pps": 10_000, "drops": 0, "loss": 0, "retransmits": 0, "p99": 100}
        found = {"200": {"throughput": 150, key: bad}, "100": {"throughput": 120}}
        return plain | found.get(settings.get(USECS), {"throughput": 100})

    won, probes = search(space_of(), figures)
    assert won == {USECS: "100"}
    assert Standings(probes, MEASURES["throughput"]).of({USECS: "200"}).costs == (key,)


def test_a_noisy_latency_seldom_bars_a_good_candidate():
    def figures(seed):
        dice = random.Random(seed)
        return lambda settings: {"throughput": rate(settings), "p99": dice.lognormvariate(5, 0.1)}

    assert sum(rate(search(space_of(), figures(seed))[0]) == 1500 for seed in range(40)) >= 36


@pytest.mark.parametrize(("start", "most"), [("3", 50), ("120", 100)])
def test_without_a_latency_figure_coalescing_is_not_raised_far(start, most):
    space = space_of(setting(USECS, start, Integers(0, 10_000)), sees_latency=False)
    space.advise([{USECS: "250"}], at_start=True)
    probes = search(space, lambda settings: {"throughput": 100 + int(settings.get(USECS, start))})[1]
    assert max(int(probe.settings.get(USECS, 0)) for probe in probes) == most
    assert f"raising {USECS} past 50 µs" in space.untried()[0]


def test_of_two_with_as_many_packets_the_one_that_does_more_work_wins():
    space = space_of()
    space.advise([{GRO: "on"}], at_start=True)

    def figures(settings):
        return {"pps": 150 if settings.keys() & PINS else 100, "throughput": 150 if GRO in settings else 100}

    assert search(space, figures, "pps")[0].keys() == {GRO, *PINS}


def test_a_refused_value_is_asked_for_once_and_does_not_bar_the_rungs_behind_it():
    def figures(settings):
        return settings.get(USECS) != "5" and {"throughput": 1e4 / (int(settings.get(USECS, 70)) + 20)}

    won, probes = search(space_of(), figures)
    assert won == {USECS: "0"} and sum(bool(probe.refused) for probe in probes) == 1


@seeded(25)
@given(st.sets(st.sampled_from(Kind)), st.booleans(), st.integers(0, 99))
def test_no_candidate_leaves_its_scope_whatever_the_findings_advise(kinds, resets, seed):
    barred = (
        setting("eth0/attr/jumbo", "no", Choices(("no", "yes")), Risk.REBOOT),
        setting("sysctl/odd", "0", Integers(0, 1), Risk.UNVETTED),
        setting("eth9/ring/rx", "256", Integers(64, 4096)),
    )
    process = replace(setting("process/7/cpus", "0-15", Cpus()), kind="process")
    space = space_of(*barred, process, kinds=tuple(kinds), resets=resets)
    fix = {"eth0/attr/jumbo": "yes", "sysctl/odd": "1", "eth9/ring/rx": "512", "process/7/cpus": "4-7"}
    space.advise([fix, {GRO: "on", RING: "2048", "eth0/q0/cpus": "5", USECS: "33"}], at_start=True)
    allowed = {
        Kind.PLACEMENT: set(PINS),
        Kind.COALESCING: {USECS},
        Kind.RINGS: {RING} if resets else set(),
        Kind.APPLICATION: {"process/7/cpus"},
        Kind.TUNABLES: {GRO},
    }
    touched = {key for probe in search(space, noisy(rate, seed), runs=25)[1] for key in probe.settings}
    assert touched == set().union(*(allowed.get(kind, ()) for kind in kinds))


@pytest.mark.parametrize(
    ("legal", "sizes"),
    [
        (Integers(100, 1000, 100), {"200", "500", "1000"}),
        (Choices(("128", "384", "3000")), {"128", "384", "3000"}),
    ],
)
def test_a_ladder_has_only_legal_values(legal, sizes):
    options = space_of(setting(RING, "300", legal)).factors["ring"].options
    assert {option.values[RING] for option in options} == sizes


def test_a_fixed_delay_turns_adaptive_coalescing_off():
    switch = "eth0/coalesce/adaptive-rx"
    space = space_of(setting(switch, "on", ON_OFF))
    assert space.candidate({"rx-usecs": "10"}).settings == {USECS: "10", switch: "off"}
    assert space.candidate({"rx-usecs": "adaptive"}).settings == {}


def test_by_load_keeps_hot_queues_off_one_core():
    nic = port("eth0", 4, node=1)
    host = host_of(nic, cpus=topology(cores=2))
    packets = {"eth0/rx0": 90, "eth0/rx1": 10, "eth0/rx2": 80, "eth0/rx3": 10}

    def hot_cores(name):
        pins = presets.layout_pins(host, [nic], name, packets)
        return {host.topology.find(int(pins[f"eth0/q{index}/cpus"])).core for index in (0, 2)}

    assert (len(hot_cores(presets.SPREAD)), len(hot_cores(presets.BY_LOAD))) == (1, 2)
