"""Each fast path against a plain one, over seeded walks."""

import random

import pytest
from msgspec.structs import replace

from nictune.backends.linux import ethtool, procfs
from nictune.backends.linux.drivers import RingNames, driver_named
from nictune.backends.linux.ethtool import StatisticsParser
from nictune.backends.linux.procfs import InterruptsParser
from nictune.core.counters.rates import frame_between
from nictune.core.counters.reading import Counters, DriverCounters, Patched
from tests.support.linux_text import parse_interrupts
from tests.support.scale import SCALE

SEEDS = range(100 * SCALE)
DESCRIPTIONS = ("  PCI-MSI 7-edge      eth0-TxRx-1", "", " ", "   12 Level     a: b 3", "   Rescheduling")
STYLES = (
    lambda counts: " " + "".join(f"{count:10} " for count in counts),
    lambda counts: "".join(f" {count:10}" for count in counts),
    lambda counts: " ".join(f"{count:10}" for count in counts),  # arm64: ten digits touch the colon
    lambda counts: "".join(f" {count}" for count in counts),
)


def damaged(rng, text, letters):
    """One character replaced, which leaves everything else in its place, or else added or removed."""
    at = rng.randrange(len(text))
    return text[:at] + rng.choice(["", *letters]) + text[at + (rng.random() < 0.8) :]


def interrupt_readings(rng):
    cpus = sorted(rng.sample(range(12), rng.randint(1, 5)))
    style, end = rng.choice(STYLES), rng.choice(["", "\n"])

    def new_row(label):
        counts = [rng.choice([0, 0, 99, 10**9 - 50, 2**32 - 99]) for _ in cpus]
        return [label, counts, rng.choice(DESCRIPTIONS), rng.randrange(len(cpus))]

    rows = [new_row(label) for label in ("7", "8", "IPI0", "LOC")]
    for _ in range(40):
        for row in rows:
            _, counts, _, busy = row
            if rng.random() < 0.7:
                counts[busy] = (counts[busy] + rng.randrange(30)) % 2**32
            if rng.random() < 0.1:
                row[3] = rng.randrange(len(cpus))
            if rng.random() < 0.1:
                counts[rng.randrange(len(cpus))] = rng.choice([0, 2**32 - 5, 10**10])
        if rng.random() < 0.05:
            rows[1] = new_row(rng.choice(["8", "9"]))
        if rng.random() < 0.03:
            rng.shuffle(rows)
        if rng.random() < 0.03:
            cpus[-1] += 1
        lines = [f"{label:>4}:{style(counts)}{description}" for label, counts, description, _ in rows]
        text = "\n".join(
            [" ".join(f"CPU{cpu}" for cpu in cpus), *lines, "ERR:  0"][: rng.choice([5] * 30 + [6])]
        )
        yield damaged(rng, text + end, "\n\n  11:-x\t") if rng.random() < 0.2 else text + end


def spelled_out(table):
    return table.cpus, [(row.label, tuple(row.counts), row.description) for row in table.rows]


def counters_of(table, at, named=None):
    rows = {row.label: row.counts for row in table.rows}
    drivers = {"eth0": DriverCounters(named, {}, {})} if named is not None else {}
    return Counters(at, "", table.cpus, rows, rows, {}, drivers, {})


def test_the_interrupts_parser_and_its_rates_agree_with_the_plain_ones():
    patched = 0
    for seed in SEEDS:
        parser, before = InterruptsParser(), None
        for at, text in enumerate(interrupt_readings(random.Random(seed))):
            fast, plain = parser.parse(text), parse_interrupts(text)
            assert spelled_out(fast) == spelled_out(plain), (seed, at)
            patched += sum(isinstance(row.counts, Patched) for row in fast.rows)
            now = counters_of(fast, 0.7 * at), counters_of(plain, 0.7 * at)
            if before:
                assert frame_between(before[0], now[0]) == frame_between(before[1], now[1]), (seed, at)
            before = now
    assert patched > 20 * len(SEEDS)


def test_a_row_whose_busy_cell_moves_on_is_not_split_again(monkeypatch):
    parser, text = InterruptsParser(), "CPU0 CPU1\n 9:          4 {:10}  eth0\n 10:   1   2  disk\n".format
    for count in (5, 6):
        parser.parse(text(count))
    monkeypatch.delattr(procfs, "_irq_row")
    assert [tuple(row.counts) for row in parser.parse(text(4_000_000_000)).rows] == [(4, 4 * 10**9), (1, 2)]


NAMES = ("rx_packets", "rx-0.bytes", "[3]: rx_discards", "rx_drop[1]", "rxq0: rx_pkts", "a b", "Rx Queue#")


def statistics_readings(rng):
    names = rng.choices(NAMES, weights=(9, 9, 9, 9, 1, 5, 1), k=rng.randint(1, 4))
    for _ in range(30):
        if rng.random() < 0.1:
            names[rng.randrange(len(names))] = rng.choice(NAMES)
        counts = rng.choices(
            [0, 7, rng.randrange(2**63), 2**64 - 1, -1, "n/a"], (9, 9, 20, 2, 1, 1), k=len(names)
        )
        text = "NIC statistics:\n" + "".join(f"     {n}: {c}\n" for n, c in zip(names, counts, strict=True))
        yield damaged(rng, text, '\n :",\\-0.e]é') if rng.random() < 0.3 else text


def test_the_statistics_parser_and_its_rates_agree_with_the_plain_ones():
    table = parse_interrupts("")
    for seed in SEEDS:
        parser, old = StatisticsParser(), {}
        for text in statistics_readings(random.Random(seed)):
            new = parser.parse(text)
            assert list(new.items()) == list(ethtool.parse_statistics(text).items()), (seed, text)
            rates = frame_between(counters_of(table, 1, old), counters_of(table, 4, new)).counters["eth0"]
            plain = {name: (new[name] - old[name]) / 3 for name in new if old.get(name, 2**99) <= new[name]}
            assert rates == pytest.approx(plain, rel=1e-12, abs=0.005), seed
            old = new


@pytest.mark.parametrize("driver", ["ice", "bnxt_en"])
def test_the_rates_of_rings_are_those_of_their_packets(driver):
    forms = ("{1}_queue_{0}_packets", "[{0}]: {1}_ucast_packets", "[{0}]: {1}_mcast_packets", "{1}_{0}_other")
    names = [form.format(ring, way) for form in forms for ring in range(2) for way in ("rx", "tx")]

    def reading(rng, at):
        kept = names if rng.random() < 0.7 else rng.sample(names, 12)
        named = {name: rng.randrange(1000) + 1000 * at * (rng.random() < 0.98) for name in kept}
        return RingNames(driver_named(driver), named, "eth0").sorted_out(named)

    def packets(*both):
        counters = (Counters(3 * at, "", (), {}, {}, {}, {"eth0": each}, {}) for at, each in enumerate(both))
        return frame_between(*counters).packets

    for seed in SEEDS:
        rng = random.Random(seed)
        old, new = reading(rng, 1), reading(rng, 2)
        assert packets(old, new) == packets(old, replace(new, ring_counters={})), seed


def test_known_names_are_not_parsed_again(monkeypatch):
    parser, text = StatisticsParser(), "NIC statistics:\n     rx_bytes: {0}\n     [0]: tx_drops: {0}\n".format
    parser.parse(text(1))
    monkeypatch.delattr(ethtool, "parse_statistics")
    assert parser.parse(text(20)) == {"rx_bytes": 20, "[0]: tx_drops": 20}
