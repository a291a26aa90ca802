"""A comparison knows a NIC by its bus address, names those that it leaves out, and marks what got better."""

from msgspec.structs import replace

from nictune.app.reports.comparison import folded_rows
from nictune.core.host.settings import Change
from nictune.core.measure.comparison import compare
from nictune.core.measure.snapshot import Snapshot
from nictune.core.measure.trend import Trend, trends
from tests.support.values import frame, host_of, port


def snapshot(cpu="0", **ports):
    """Each port is given as its bus address and its packets. The first has a pin."""
    nics = (replace(port(name, 1), bus=bus) for name, (bus, _) in ports.items())
    host = host_of(*nics, pins={f"{next(iter(ports))}/q0/cpus": cpu})
    rx = {name: pps for name, (_, pps) in ports.items()}
    return Snapshot("", "", host, (frame(1, rx, {f"{name}/q0": {0: pps} for name, pps in rx.items()}),))


def figure(comparison, name="rx packets"):
    return next((each.before, each.after) for each in comparison.figures if each.name == name)


def test_a_renamed_port_is_compared_with_itself():
    before = snapshot(eth1=("81:00.0", 400), eno1=("03:00.0", 0))
    after = snapshot("4", ens1=("81:00.0", 500), eno1=("03:00.0", 0))
    for nic in (None, "eth1", "ens1"):
        comparison = compare(before, after, nic)
        assert figure(comparison) == figure(comparison, "queue interrupts") == (400, 500)
        assert comparison.settings == (Change("ens1/q0/cpus", "0", "4"),)
        assert "ens1 is named eth1 in 'before': both are at 81:00.0." in comparison.caveats
        assert ("Left out, as another interface was chosen: eno1." in comparison.caveats) is bool(nic)


def test_ports_that_have_swapped_names_are_not_confused():
    before, after = snapshot(a=("1", 400), b=("2", 7)), snapshot(b=("1", 500), a=("2", 9))
    assert figure(compare(before, after, "b")) == (400, 500)


def test_a_port_that_is_gone_does_not_pass_for_the_one_that_took_its_name():
    comparison = compare(snapshot(a=("1", 400), b=("2", 7)), snapshot(b=("1", 500)))
    assert figure(comparison) == (400, 500)
    assert "Left out, as only 'before' has it: b@2." in comparison.caveats


def test_ports_without_a_match_are_named():
    comparison = compare(snapshot(a=("1", 400), c=("3", 1)), snapshot(b=("2", 500), c=("4", 2)))
    assert (comparison.nics, figure(comparison)) == (("c",), (1, 2))
    assert comparison.caveats[:2] == (
        "Left out, as only 'before' has it: a.",
        "Left out, as only 'after' has it: b.",
    )


def test_cautions_use_the_labels_and_tell_equal_ones_apart():
    before, after = replace(snapshot(a=("1", 400)), label="piled", invalid=("Why.",)), snapshot(a=("1", 900))
    assert compare(before, replace(after, label="before")).mismatches == ("'piled' is invalid. Why.",)
    assert compare(before, replace(after, label="piled")).mismatches == ("'piled 1' is invalid. Why.",)


def test_only_a_fair_pair_has_better_and_worse():
    before, after = snapshot(a=("1", 400)), snapshot(a=("1", 900))

    def trend(*pair):
        return next(each.trend for each in compare(*pair).figures if each.key == "pps")

    assert (trend(before, after), trend(after, before)) == (Trend.BETTER, Trend.WORSE)
    assert trend(before, snapshot(a=("1", 410))) is None
    assert trend(replace(before, invalid=("Why.",)), after) is None


def test_more_work_makes_neither_busier_cpus_nor_the_same_share_of_loss_worse():
    old = {"pps": 1e5, "cpu": 20, "hottest-cpu": 30, "retransmits": 500, "drops": 0}
    new = {"pps": 4e5, "cpu": 70, "hottest-cpu": 99, "retransmits": 2000, "drops": 9000}
    assert trends(old, new) == {"pps": Trend.BETTER, "drops": Trend.WORSE}


def test_unknown_and_zero_figures_get_no_row():
    comparison = compare(snapshot(a=("1", 400)), snapshot(a=("1", 900)))
    assert all(each.before or each.after for each in comparison.shown)
    assert "NIC and backlog drops" in comparison.zeros and "mean CPU steal" not in comparison.zeros


def test_pins_fold_into_the_cpus_that_they_use():
    pins = [Change(f"a/q{n}/cpus", old, str(4 + n)) for n, old in enumerate(("0", "0-1", None))]
    swapped = [Change("b/q0/cpus", "1", "2"), Change("b/q1/cpus", "2", "1")]
    assert folded_rows([*pins, *swapped, Change("c/q0/cpus", "1", "2")]) == [
        ("a/q*/cpus (3)", "0-1 and absent", "4-6"),
        ("b/q*/cpus (2)", "1-2", "rearranged"),
        ("c/q0/cpus", "1", "2"),
    ]


def test_two_ports_at_one_address_go_by_their_names():
    before, after = snapshot(a=("1", 400), b=("1", 7)), snapshot(b=("1", 9), a=("1", 500))
    assert figure(compare(before, after, "a")) == (400, 500)
