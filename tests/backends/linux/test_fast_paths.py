"""Each fast path against a plain one, over seeded walks."""

import random
import struct
from array import array
from functools import cache

import pytest
from msgspec.structs import replace

from nictune.backends.linux import interrupts
from nictune.backends.linux.drivers import driver_named
from nictune.backends.linux.ethtool import parse_statistics
from nictune.backends.linux.interrupts import InterruptsParser
from nictune.backends.linux.shortcuts.statistics import Statistics
from nictune.backends.transports.probes import Ask, Probe
from nictune.backends.transports.requests import Figures
from nictune.core.counters.columns import Column, as_column, picker, places_of, steps_of
from nictune.core.counters.interrupts import RowChoice, rows_between
from nictune.core.counters.rates import frame_between
from nictune.core.counters.reading import Counters
from nictune.core.counters.wrapping import PLAUSIBLE_PER_SECOND, wrapping_step
from tests.support.linux_text import by_ring, parse_interrupts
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


def near(rates):
    return pytest.approx(rates, rel=1e-12, abs=0.005)


def plain_rates(old, new, seconds):
    then, now = ((*table.rows, replace(table.rows[0], label="shared")) for table in (old, new))
    before, rates = {row.label: row.counts for row in then}, {}
    for row in (row for row in now if row.label in before):
        pairs = zip(before[row.label], row.counts, strict=False)
        steps = [wrapping_step(*pair, PLAUSIBLE_PER_SECOND * seconds) for pair in pairs]
        if None not in steps:
            rates[row.label] = {cpu: n / seconds for cpu, n in zip(new.cpus, steps, strict=False) if n}
    return rates


@cache
def choice_of(names):
    """As in a watch, it lasts for as long as the rows do. The first row is taken under two names."""
    return RowChoice({label: number for number, (label, _) in enumerate(names)} | {"shared": 0})


def as_rows(table):
    return choice_of(tuple(table.names)).of(table.counts)


@pytest.mark.parametrize("block_lines", [1, 3, 64])
def test_the_interrupts_parser_and_its_rates_agree_with_the_plain_ones(block_lines, monkeypatch):
    monkeypatch.setattr(interrupts, "_BLOCK_LINES", block_lines)
    patched = 0
    for seed in SEEDS:
        parser, before, rng = InterruptsParser(), None, random.Random(seed)
        for at, text in enumerate(interrupt_readings(rng)):
            fast, plain = parser.parse(text), parse_interrupts(text)
            assert spelled_out(fast) == spelled_out(plain), (seed, at)
            patched += sum(row.counts != base for row, base in zip(fast.rows, fast.counts.bases, strict=True))
            if before and 0 < len({label for label, _ in fast.names}) == len(fast.names) and before[0].names:
                rates = rows_between(as_rows(before[0]), as_rows(fast), fast.cpus, 0.7)
                expected = plain_rates(before[1], plain, 0.7)
                assert dict(rates) == {name: near(row) for name, row in expected.items()}, (seed, at)
                some = rng.choice([list(rates)[1:], list(rates)[::-2], ["7", "gone"]])
                rows = [expected.get(name, {}) for name in some]
                sums = {cpu: sum(each.get(cpu, 0) for each in rows) for row in rows for cpu in row}
                assert rates.summed(some) == near(sums), (seed, at)
            before = fast, plain
    assert patched > 20 * len(SEEDS)


def test_a_row_whose_busy_cell_moves_on_is_not_split_again(monkeypatch):
    parser, text = InterruptsParser(), "CPU0 CPU1\n 9:          4 {:10}  eth0\n 10:   1   2  disk\n".format
    for count in (5, 6):
        parser.parse(text(count))
    monkeypatch.delattr(interrupts, "_irq_row")
    assert [tuple(row.counts) for row in parser.parse(text(4_000_000_000)).rows] == [(4, 4 * 10**9), (1, 2)]


NAMES = ("rx_packets", "rx-0.bytes", "[3]: rx_discards", "9%d", "a b", " padded ", "Rx Queue#", "", "a\nb")
COUNTS = (0, 1, 7, 2**32, 2**63 - 1, 2**63, 2**64 - 1)


def test_counters_that_come_as_numbers_are_those_of_their_text():
    as_numbers = 0
    for seed in SEEDS:
        rng, shortcut = random.Random(seed), Statistics("eth0")
        order = rng.choice("<>")
        for _ in range(10):
            names = rng.choices(NAMES, (9, 9, 9, 3, 3, 3, 1, 1, 1), k=rng.randint(1, 3))
            counts = rng.choices(COUNTS, k=len(names))
            layout = f"{order}I" + "32s" * len(names) + "Q" * len(names)
            data = struct.pack(layout, len(names), *map(str.encode, names), *counts)
            reply = shortcut.reply({Probe(Ask.STATISTICS, "eth0"): data}, order)
            lines = "".join(f"     {name}: {count}\n" for name, count in zip(names, counts, strict=True))
            assert reply.output == f"NIC statistics:\n{lines}", seed
            if isinstance(reply.said, Figures):
                as_numbers += 1
                assert list(reply.said.counts.items()) == list(parse_statistics(lines).items()), seed
    assert as_numbers > 5 * len(SEEDS)


def test_counters_that_are_subtracted_all_at_once_never_borrow_from_each_other():
    places, at_once = places_of(("a", "b", "c")), 0
    for seed in range(30 * len(SEEDS)):
        rng = random.Random(seed)
        old, new = (dict(zip(places, rng.choices(COUNTS, k=3), strict=True)) for _ in range(2))
        rates = steps_of(*(Column(places, array("Q", each.values())) for each in (old, new)), 3)
        assert dict(zip(rates, rates.steps, strict=True)) == {
            name: new[name] - old[name] for name in new if new[name] >= old[name]
        }, seed
        assert dict(rates) == near({name: (new[name] - old[name]) / 3 for name in rates}), seed
        at_once += isinstance(rates.steps, array)
    assert at_once > len(SEEDS)


def test_counters_that_come_and_go_have_a_rate_only_where_both_readings_have_them():
    for seed in SEEDS:
        rng = random.Random(seed)
        old, new = ({name: rng.choice(COUNTS) for name in rng.sample(NAMES[:4], 3)} for _ in range(2))
        plain = {name: (new[name] - old[name]) / 3 for name in new if old.get(name, 2**99) <= new[name]}
        assert dict(steps_of(as_column(old), as_column(new), 3)) == near(plain), seed


@pytest.mark.parametrize(("driver", "parts"), [("ice", slice(1)), ("bnxt_en", slice(1, 3))])
def test_the_rates_of_rings_are_those_of_their_packets(driver, parts):
    forms = ("{1}_queue_{0}_packets", "[{0}]: {1}_ucast_packets", "[{0}]: {1}_mcast_packets", "{1}_{0}_other")
    rings = [(ring, way) for ring in range(2) for way in ("rx", "tx")]

    def reading(rng, at):
        kept = rings if rng.random() < 0.7 else rng.sample(rings, 3)
        names = (form.format(*ring) for form in forms for ring in kept)
        return {name: rng.randrange(1000) + 1000 * at * (rng.random() < 0.9) for name in names}

    def packets(named):
        known = (ring for ring in rings if forms[0].format(*ring) in named)
        return {f"eth0/{way}{n}": sum(named[f.format(n, way)] for f in forms[parts]) for n, way in known}

    for seed in SEEDS:
        rng = random.Random(seed)
        both = reading(rng, 1), reading(rng, 2)
        drivers = ({"eth0": by_ring(driver_named(driver), named)} for named in both)
        frame = frame_between(
            *(Counters(3 * n, "", (), {}, {}, {}, its, {}) for n, its in enumerate(drivers))
        )
        old, new = map(packets, both)
        expected = {ring: (new[ring] - old[ring]) / 3 for ring in new if old.get(ring, 1e9) <= new[ring]}
        assert frame.packets == near(expected), seed


def test_a_picker_takes_its_places_in_their_order():
    numbers = array("Q", range(100, 140))
    for seed in SEEDS:
        chance = random.Random(seed)
        even = list(range(chance.randrange(9), chance.randrange(40), chance.randint(1, 5)))
        for places in (even, even[::-1], even + even[-1:], chance.sample(range(40), chance.randrange(5))):
            assert list(picker(places)(numbers)) == [100 + place for place in places], places
