"""The kernel's reasons for drops, from text. tests/lab/test_reasons.py has them on a real kernel."""

from collections import Counter
from random import Random

import pytest

from nictune.backends.linux.path.reason_words import MEANINGS, meaning_of
from nictune.backends.linux.path.tracefs import parse_histogram, reason_names
from nictune.backends.linux.path.tracer import find_tracer
from nictune.core.errors import HostError
from nictune.core.host.keys import TRACE
from nictune.core.path.reasons import between
from nictune.core.path.stages import STAGES, CountKind
from tests.support.linux_text import Canned
from tests.support.scale import SCALE
from tests.support.scripts import sh

TRACING = "/sys/kernel/tracing"
EVENT = "events/skb/kfree_skb"
HIST = f"{TRACING}/instances/nictune-drops/{EVENT}/hist"
BY_REASON, BY_FUNCTION = "hist:keys=reason,location.sym", "hist:keys=location.sym"
LOCATION = "\tfield:void * location;\toffset:16;\tsize:8;\tsigned:0;\n"
REASON = "\tfield:enum skb_drop_reason reason;\toffset:28;\tsize:4;\tsigned:0;\n"


def format_of(names):
    table = ", ".join(f'{{ {number}, "{name}" }}' for number, name in names.items())
    return f'format:\n{LOCATION}{REASON}\nprint fmt: "reason: %s", __print_symbolic(REC->reason, {table})\n'


def hist_of(rows, dropped=0, trigger=BY_REASON):
    """The widths are those of the kernel's own printf."""
    lines = "".join(
        f"{{ {'' if number is None else f'reason: {number:10}, '}"
        f"location: [ffffffff81a0{place:04x}] {symbol:<45} }} hitcount: {count:10}\n"
        for place, (number, symbol, count) in enumerate(rows)
    )
    return (
        "# event histogram\n#\n"
        f"# trigger info: {trigger}:vals=hitcount:sort=hitcount:size=2048 [active]\n#\n\n"
        f"{lines}\nTotals:\n    Hits: {sum(row[2] for row in rows)}\n    Entries: {len(rows)}\n"
        f"    Dropped: {dropped}\n"
    )


def kernel(event_format=None, mounts=f"tracefs {TRACING} tracefs rw,nosuid 0 0", folder=TRACING):
    canned = Canned()
    canned.files["/proc/mounts"] = f"debugfs /sys/kernel/debug debugfs rw 0 0\n{mounts}"
    canned.files["/sys/kernel/security/lockdown"] = "none [integrity] confidentiality"
    canned.outputs[f"{folder}/{EVENT}/format"] = event_format or format_of({2: "NOT_SPECIFIED"})
    canned.outputs[f"{folder}/{EVENT}/hist"] = ""
    return canned


async def counted_between(canned, first, last):
    tracer, tallies = await find_tracer(canned), []
    for canned.outputs[HIST] in (first, last):
        tallies.append(await tracer.tally())
    return between(*tallies, 3.0, tracer.caveats)


@pytest.mark.parametrize("seed", range(10 * SCALE))
def test_any_histogram_is_read_whole_or_not_at_all(seed):
    dice = Random(seed)
    numbers = dice.sample([*range(120), 0x30001, 2**32 - 1], dice.randint(1, 30))
    names = {number: f"R{dice.getrandbits(20)}_X" for number in numbers}
    assert reason_names(format_of(names)) == names
    trigger = dice.choice([BY_REASON, BY_FUNCTION])
    rows, expected = [], Counter()
    for _ in range(dice.randint(0, 12)):
        number = dice.choice(numbers[:3]) if trigger == BY_REASON else None
        function, count = dice.choice(["ip_rcv", "__udp4_lib_rcv", "f" * 60]), dice.getrandbits(40) + 1
        rows.append((number, function + dice.choice(["", ".isra.0", " [nf_tables]", ".cold [tun]"]), count))
        expected[number, function] += count
    text = hist_of(rows, dropped := dice.choice([0, 12345]), trigger)
    found = parse_histogram(text, trigger)
    assert (found.counts, found.overflow) == (expected, dropped)
    lines = text.splitlines(keepends=True)
    without_a_row = ["".join(lines[:n] + lines[n + 1 :]) for n, line in enumerate(lines) if line[0] == "{"]
    for damaged in (*(text[:end] for end in range(0, len(text), 7)), text[:-2], *without_a_row):
        with pytest.raises(HostError, match="cut short"):
            parse_histogram(damaged, trigger)


def test_a_paused_histogram_is_no_all_clear():
    with pytest.raises(HostError, match="paused"):
        parse_histogram(hist_of([]).replace("[active]", "[paused]"), BY_REASON)


async def test_names_are_the_host_s_and_counts_are_those_since_the_first_reading():
    names = {6: "NETFILTER_DROP", 11: "SOCKET_RCVBUFF", 12: "OF_TOMORROW", 13: "NO_SOCKET", 14: "XDP"}
    earlier = [(11, "udp_queue_rcv_one_skb", 100), (14, "do_xdp_generic", 4)]
    later = [
        *earlier,
        (13, "__udp4_lib_rcv", 9000),
        (6, "nft_do_chain [nf_tables]", 70),
        (11, "udp_queue_rcv_one_skb", 30),
        (11, "raw_rcv", 8),
        (12, "0xffffffffc0a01234", 2),
        (0x30001, "ovs_dp_process_packet [openvswitch]", 1),
    ]
    found = await counted_between(kernel(format_of(names)), hist_of(earlier), hist_of(later))
    assert [(r.name, r.where, r.count, r.stage, r.kind) for r in found.reasons] == [
        ("SOCKET_RCVBUFF", "udp_queue_rcv_one_skb", 30, "udp-buffer", CountKind.LOSS),
        ("SOCKET_RCVBUFF", "raw_rcv", 8, None, CountKind.LOSS),
        ("OF_TOMORROW", "", 2, None, CountKind.LOSS),
        ("reason 196609", "ovs_dp_process_packet", 1, None, CountKind.LOSS),
        ("NETFILTER_DROP", "nft_do_chain", 70, "firewall", CountKind.POLICY),
        ("NO_SOCKET", "__udp4_lib_rcv", 9000, "no-socket", CountKind.HARMLESS),
    ]
    assert found.caveats == ()


async def test_a_full_histogram_is_told():
    found = await counted_between(kernel(), hist_of([], dropped=5), hist_of([], dropped=47))
    assert found.caveats == (
        "The kernel's table of reasons was full, so it has no reason for 42 more drops.",
    )


@pytest.mark.parametrize("later", [[], [(2, "ip_rcv", 4)]])
async def test_counts_that_go_backwards_are_unknown(later):
    with pytest.raises(HostError, match="backwards"):
        await counted_between(kernel(), hist_of([(2, "ip_rcv", 5)]), hist_of(later))


async def test_a_kernel_without_reasons_is_asked_for_its_functions():
    first, last = (hist_of(rows, trigger=BY_FUNCTION) for rows in ([], [(None, "nf_hook_slow", 3)]))
    found = await counted_between(kernel(f"format:\n{LOCATION}"), first, last)
    assert [(r.name, r.where, r.stage) for r in found.reasons] == [("", "nf_hook_slow", "firewall")]
    assert "Linux 5.17" in found.caveats[0]


async def test_a_kernel_that_keeps_its_names_to_itself_gives_numbers():
    canned = kernel(f'{REASON}print fmt: "reason: %s", drop_reasons[REC->reason]')
    found = await counted_between(canned, hist_of([]), hist_of([(6, "ip_rcv", 3)]))
    assert found.reasons[0].name == "reason 6" and "numbers" in found.caveats[0]


@pytest.mark.parametrize(
    ("path", "text", "why"),
    [
        ("/proc/mounts", "debugfs /sys/kernel/debug debugfs rw 0 0", "tracefs is not mounted"),
        ("/proc/mounts", f"tracefs {TRACING} tracefs ro,nosuid 0 0", "read-only"),
        ("/sys/kernel/security/lockdown", "none integrity [confidentiality]", "locked down"),
        (f"{TRACING}/{EVENT}/hist", None, "CONFIG_HIST_TRIGGERS"),
        (f"{TRACING}/{EVENT}/format", None, "skb:kfree_skb cannot be read"),
    ],
)
async def test_a_kernel_that_cannot_trace_says_why(path, text, why):
    canned = kernel()
    (canned.files if text else canned.outputs)[path] = text
    with pytest.raises(HostError, match=why):
        await find_tracer(canned)


async def test_the_setting_exists_only_on_request_and_is_unknown_to_whoever_cannot_see_it():
    folder = "/sys/kernel/debug/tracing"
    platform, host = await kernel(mounts=f"tracefs {folder} tracefs rw 0 0", folder=folder).survey()
    assert TRACE not in host.settings
    host, _ = await platform.look_up(host, TRACE)
    assert host.value(TRACE) is None
    assert platform.plan(host, {TRACE: "off"}).lines == (f"rmdir {folder}/instances/nictune-drops",)


@pytest.mark.parametrize(
    ("there", "status", "left"),
    [
        ("instances/nictune-drops", 0, ["other"]),
        ("instances", 0, ["other"]),
        ("instances/nictune-drops/busy", 1, ["nictune-drops", "other"]),
        ("", 1, []),
    ],
)
async def test_the_timer_s_script_succeeds_only_if_it_sees_that_the_instance_is_gone(
    tmp_path, there, status, left
):
    platform, host = await kernel().survey()
    host = (await platform.look_up(host, TRACE))[0].with_values({TRACE: "off"})
    script = platform.rescue_script(host, platform.plan(host, {TRACE: "reasons"}))
    for folder in (there, "instances/other") if there else ():
        (tmp_path / folder).mkdir(parents=True)
    assert sh("sleep() { :; }\n" + script.replace("/sys/kernel/tracing", str(tmp_path)))[0] == status
    assert sorted(path.name for path in tmp_path.glob("instances/*")) == left


def test_every_meaning_names_a_stage_of_the_path_or_none():
    assert {meaning.stage for meaning in MEANINGS} <= {*STAGES, None}


def test_a_drop_without_a_reason_is_harmless_only_where_its_function_says_so():
    assert meaning_of("NOT_SPECIFIED", "unix_stream_connect").kind is CountKind.HARMLESS
    assert meaning_of("NOT_SPECIFIED", "tcp_v4_rcv").kind is CountKind.LOSS
