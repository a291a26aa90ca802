import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from nictune.core.display.text import bit_rate, printable, round_si, si
from nictune.core.errors import InputError
from nictune.core.host.cpulist import format_list, format_mask, parse_list, parse_mask
from nictune.core.host.host import Direction, Host, Nic, NicKind, Queue, follow_renames
from nictune.core.host.keys import key_matches
from nictune.core.host.settings import ON_OFF, Cpus, Fixed, Integers, Pattern
from nictune.core.host.topology import Topology
from tests.support.values import host_of, port, seeded, topology

cpu_sets = st.frozensets(st.integers(0, 4095) | st.integers(0, 70), max_size=60)


@seeded()
@given(cpu_sets)
def test_lists_and_masks_round_trip(cpus):
    assert parse_list(format_list(cpus)) == cpus
    assert parse_mask(format_mask(cpus)) == cpus


@seeded()
@given(cpu_sets)
def test_a_mask_is_words_of_32_bits_with_none_to_spare(cpus):
    words = [0] * (max(cpus, default=0) // 32 + 1)
    for cpu in cpus:
        words[cpu // 32] += 2 ** (cpu % 32)
    first, *rest = reversed(words)
    assert format_mask(cpus) == ",".join([f"{first:x}", *(f"{word:08x}" for word in rest)])


@pytest.mark.parametrize(
    ("cpus", "mask"),
    [
        ("none", "0"),
        ("1-2", "6"),
        ("4-7,12", "10f0"),
        ("31", "80000000"),
        ("32", "1,00000000"),
        ("18-35", "f,fffc0000"),
        ("0-4095", ",".join(["ffffffff"] * 128)),
    ],
)
def test_kernel_spellings(cpus, mask):
    assert format_mask(parse_list(cpus)) == mask
    assert format_list(parse_mask(f"0000,{mask}\n")) == cpus


@pytest.mark.parametrize("text", ["7-4", "1,,2", "0x10", "-1", "4 5", "99999", "٤", "1-"])
def test_a_bad_list_is_named(text):
    with pytest.raises(InputError, match="is not a CPU list"):
        parse_list(text)


@pytest.mark.parametrize(
    ("legal", "text", "canonical"),
    [
        (Integers(1, 4096), " 0256 ", "256"),
        (Integers(1, 4096), "4K", "4096"),
        (ON_OFF, "ON ", "on"),
        (Cpus(), "5, 4,6", "4-6"),
        (Cpus(), " Any", "0-15"),
        (Cpus(optional=True), "none", "none"),
        (Pattern("equal [0-9]", "equal N"), "equal   2", "equal 2"),
    ],
)
def test_legal_values_get_one_spelling(legal, text, canonical):
    assert legal.check(text, topology()) == canonical


@pytest.mark.parametrize(
    ("legal", "text", "said"),
    [
        (Integers(1, 4096), "4097", "1 to 4096"),
        (Integers(1, 4096), "0", "out of range"),
        (Integers(1, 4096), "1.5", "not a whole number"),
        (ON_OFF, "of", "Did you mean off"),
        (Cpus(), "none", "At least one"),
        (Cpus(optional=True), "", "At least one"),
        (Cpus(), "14-17", "CPU 16-17 is offline"),
        (Pattern("equal [0-9]", "equal N"), "equal 2; id", "Give equal N"),
        (Fixed("shown only"), "1", "shown only"),
    ],
)
def test_illegal_values_say_why(legal, text, said):
    with pytest.raises(InputError, match=said):
        legal.check(text, topology())


def test_a_star_stays_within_one_part_of_a_key():
    assert key_matches("eth*/q*/cpus", "eth2/q10/cpus")
    assert not key_matches("eth2/*", "eth2/q0/cpus")
    assert not key_matches("eth0.1/mtu", "eth0x1/mtu")


@pytest.mark.parametrize(
    ("value", "width", "text"),
    [
        (None, 5, "n/a"),
        (float("nan"), 5, "n/a"),
        (0, 5, "0"),
        (0.5, 5, "<1"),
        (999.4, 5, "999"),
        (999.5, 5, "1.00k"),
        (84_120, 5, "84.1k"),
        (84_120, 4, "84k"),
        (999_600, 5, "1.00M"),
        (210_000, 3, ".2M"),
        (-1500, 5, "-1.50k"),
    ],
)
def test_si(value, width, text):
    assert si(value, width) == text


@seeded(100)
@given(st.floats(1000, 1e15), st.integers(4, 6))
def test_si_fits_and_stays_close(value, width):
    text = si(value, width)
    assert len(text) <= width
    assert float(text[:-1]) * 1000 ** " kMGTP".index(text[-1]) == pytest.approx(value, rel=0.051)


@seeded(300)
@given(st.floats(1, 10) | st.floats(9.9, 10), st.integers(3, 17), st.integers(3, 6))
def test_si_takes_the_first_spelling_that_fits(digits, power, width):
    def spellings(value):
        for suffix in "kMGTPE":
            value /= 1000
            yield from ((f"{value:.{decimals}f}", suffix) for decimals in (2, 1, 0))

    value = digits * 10**power
    fitting = (
        (n, suffix) for n, suffix in spellings(value) if len(n.replace(".", "")) <= 3 and len(n) < width
    )
    number, suffix = next(fitting)
    assert si(value, width) == number + suffix or not float(number)


def test_scale_numbers_and_bit_rates():
    assert [round_si(value) for value in (100, 1500, 10_000, 200_000)] == ["100", "1.5k", "10k", "200k"]
    assert [bit_rate(value) for value in (None, 10, 125e6)] == ["n/a", "80 b/s", "1.00 Gb/s"]


def test_control_codes_are_stripped():
    assert printable("a\x1b[2J\nb\u202e") == "a\ufffd[2J b\ufffd"


def test_saved_values_follow_a_card_and_never_pass_to_the_one_that_took_its_name():
    host = host_of(replace(port("eth2", 1), bus="0000:82:00.0"))
    saved, buses = {"eth3/mtu": "9000", "eth2/mtu": "1400"}, {"eth2": "0000:81:00.0", "eth3": "0000:82:00.0"}
    assert follow_renames(saved, buses, host) == {"eth2/mtu": "9000", "0000:81:00.0/mtu": "1400"}


def test_a_pin_saved_under_a_vector_s_number_is_undone_once_its_queue_is_known():
    queues = (Queue("eth0", Direction.BOTH, 0, position=1), Queue("eth0", Direction.BOTH, 1, position=2))
    host = Host("db01", "linux", "6.1", Topology(()), (Nic("eth0", NicKind.PORT, queues=queues),))
    saved = {"eth0/v2/cpus": "4", "eth0/v7/cpus": "5"}
    assert follow_renames(saved, {}, host) == {"eth0/q1/cpus": "4", "eth0/v7/cpus": "5"}
