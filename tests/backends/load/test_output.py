"""The tools' command lines, and what is made of their output."""

import re
import shlex
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from nictune.backends.load.iperf3 import Iperf3
from nictune.backends.load.netperf import Netperf
from nictune.backends.load.scripts import READY
from nictune.backends.load.timeline import Timeline
from nictune.backends.load.usage import PREFIX, SCRIPT, ClientUsage
from nictune.core.measure.load_result import ClientResult, Latency, LoadResult, LoadState, Window
from nictune.core.measure.load_spec import Client, LoadSpec
from tests.support.processes import stand_ins
from tests.support.tools import need

SPEC = LoadSpec("192.0.2.1", (Client("one", 2),))
IPERF = replace(SPEC, tool="iperf3", test="UDP_STREAM")


@pytest.mark.parametrize(
    ("fields", "middle"),
    [
        ({"reply": 900}, "-t TCP_RR -l 99 -j -- -r 200,900"),
        ({"test": "UDP_RR"}, "-t UDP_RR -l 99 -j -- -r 200,200 -e 1"),
        ({"test": "TCP_STREAM"}, "-t TCP_STREAM -l 99 -f m -- -m 131072"),
        ({"test": "TCP_STREAM", "direction": "send"}, "-t TCP_MAERTS -l 99 -f m -- -m ,131072"),
        ({"test": "UDP_STREAM"}, "-t UDP_STREAM -l 99 -f m -- -m 1472 -R 1"),
    ],
)
def test_netperf_command_lines(fields, middle):
    spec = replace(SPEC, **fields)
    line = shlex.join(Netperf(spec).command(spec.legs()[0], 99))
    assert re.match(
        rf"netperf -H 192.0.2.1 -p 12866 -P 0 -D -0.5 -Z \w{{32}} {middle} -H 192.0.2.1 -o ", line
    )


@pytest.mark.parametrize(
    ("streams", "pause"), [((25, 25), 0), ((30, 30), 1), ((100, 100, 100, 60, 60), 8), ((1000,) * 3, 30)]
)
def test_many_streams_wait_for_each_other_s_setup_and_do_not_count_as_flowing_meanwhile(streams, pause):
    spec = replace(SPEC, clients=tuple(Client(f"c{n}", count) for n, count in enumerate(streams)))
    for leg in spec.legs():
        line = shlex.join(Netperf(spec).command(leg, 99))
        assert re.findall(r" -s (\d+) .* -- ", line) == ([str(pause)] if pause else [])
    parser = Netperf(spec).parser(spec.legs()[:1])
    parser.hear_probe("Sorry, Demo Mode not configured into this netperf.")
    parser.hear_client(READY, 0)
    assert [parser.flowing(pause + seconds) for seconds in (2.9, 3.1)] == [0, streams[0]]


@pytest.mark.parametrize(
    ("fields", "ports"),
    [
        ({}, [",$((12867 + n))", ",$((12869 + n))"]),
        ({"listen": "192.0.2.7"}, []),
        ({"test": "UDP_STREAM"}, []),
        ({"test": "UDP_RR"}, ["$((12872 + n)),$((12867 + n))", "$((12874 + n)),$((12869 + n))"]),
        ({"test": "UDP_RR", "port": 65528}, ["$((65534 + n)),$((65529 + n))"]),
    ],
)
def test_netperf_s_streams_get_ports_of_their_own_where_they_need_them(fields, ports):
    spec = replace(SPEC, clients=(Client("one", 2), Client("two", 3)), **fields)
    scripts = "".join(Netperf(spec).launch(leg, 99) for leg in spec.legs())
    assert re.findall(r" -- .* -P (.*?) & ", scripts) == ports


def test_iperf3_gets_a_port_for_each_leg_and_its_share_of_the_rate():
    clients = (Client("one", 130), Client("two", 20, size=500, address="192.0.2.9", port=5201))
    spec = replace(IPERF, clients=clients, direction="both", rate=3000).checked()
    assert [(leg.port, leg.streams) for leg in spec.legs()] == [
        *((12866, 128), (12867, 2), (12868, 128), (12869, 2), (5201, 20), (5202, 20))
    ]
    line = shlex.join(Iperf3(spec).command(spec.legs()[-1], 99))
    assert line.startswith("iperf3 -c 192.0.2.9 -p 5202") and line.endswith("-P 20 -l 500 -b 40000 -u -R")


def test_streams_that_start_apart_add_up_to_what_the_link_carried():
    """Ten streams share 100 a second. The sum of their own means would be 190."""
    timeline = Timeline()
    for second in range(20):
        running = range(max(0, second - 9), min(10, second + 1))
        for _ in running:
            timeline.add(5000 + second, 5001 + second, 100 / len(running), heard=second + 1 + second % 3)
    assert timeline.most_streams == 10
    assert timeline.rate(Window(2.1, 17.7)) == pytest.approx(100)


def test_a_window_is_found_on_a_clock_that_is_hours_off():
    timeline = Timeline()
    for second in range(10):
        timeline.add(9000 + second, 9001 + second, 10 * second, heard=second + (1.01 if second == 4 else 3))
    assert timeline.rate(Window(6.01, 8.01)) == pytest.approx(65)


def netperf_says(spec, *summaries, interim=True):
    parser = Netperf(spec).parser(spec.legs())
    parser.hear_probe("" if interim else "Sorry, Demo Mode not configured into this netperf.")
    for second in range(1, 5) if interim else ():
        for rate in (" 100.00", "50.00"):
            parser.hear_client(f"{rate},Trans/s,1.000,{1798176620 + second}.000", second)
    parser.end(4)
    for line in summaries:
        parser.hear_client(line, 4)
    return parser


def test_percentiles_are_the_worst_stream_s_and_the_rate_is_the_window_s():
    parser = netperf_says(SPEC, "enable_enobufs failed: x", "900,4.0,10,20,700,1,1", "900,4.0,30,40,50,1,1")
    reading = parser.reading(Window(1, 3))
    assert (reading.rate, reading.latency) == (pytest.approx(150), Latency(30, 40, 700))
    assert (parser.flowing(4), parser.reported(), parser.complaint) == (2, 2, "")


def test_udp_counts_as_received():
    parser = netperf_says(
        replace(SPEC, test="UDP_STREAM"), "9,4.0,-1,-1,-1,600,100", "9,4.0,-1,-1,-1,400,100"
    )
    reading = parser.reading(Window(1, 3))
    assert (reading.rate, reading.loss, reading.latency) == (pytest.approx(30), 80, None)


def test_a_netperf_without_interim_results_counts_only_if_all_began_before_the_window():
    parser = netperf_says(SPEC, "100,4.0,1,1,1,1,1", "50,2.5,1,1,1,1,1", interim=False)
    assert parser.reading(Window(2, 4)).rate == 150 and "whole-life" in parser.reading(Window(2, 4)).caution
    assert parser.reading(Window(1, 4)).rate is None


def test_iperf3_is_read_at_the_receiver():
    parser = Iperf3(IPERF).parser(IPERF.legs())
    parser.hear_client("12866|[  5]   0.00-1.00   sec   122 KBytes  9000 Kbits/sec  626", 1)
    for line in (
        "Accepted connection from 192.0.2.7, port 45482",
        "[  5]   0.00-1.00   sec   122 KBytes  1000 Kbits/sec  0.043 ms  0/600 (0%)",
        "[  6]   0.00-1.00   sec   122 KBytes  500 Kbits/sec  0.013 ms  300/600 (50%)",
        "[SUM]   0.00-1.00   sec   244 KBytes  1500 Kbits/sec  0.028 ms  300/1200 (25%)",
        "[  5]   0.00-1.00   sec   244 KBytes   999 Kbits/sec  0.319 ms  0/1250 (0%)  receiver",
    ):
        parser.hear_server(12866, line, 1)
    reading = parser.reading(Window(0, 1))
    assert (reading.rate, reading.loss, parser.flowing(1)) == (1.5, 25, 2)


def test_loss_is_weighted_by_what_each_client_sent():
    clients = (ClientResult("a", 1, rate=90, loss=10), ClientResult("b", 1, rate=150, loss=50))
    assert LoadResult(IPERF, LoadState.FINISHED, clients).loss == pytest.approx(40)


def usage_of(streams, *seconds):
    usage = ClientUsage(streams)
    for second, text in enumerate(seconds):
        for line in text.splitlines():
            usage.hear(line.strip())
        usage.conclude(second)
    return usage.cpu(None), usage.retransmits(None)


def test_one_stream_can_saturate_a_client_with_idle_cpus():
    names = "Tcp: MaxConn RetransSegs"
    seconds = (
        f"cpu 0 0 0 0 0\ncpu0 0 0 0 0 0\ncpu1 0 0 0 0 0\n{names}\nTcp: -1 5",
        f"cpu 50 0 48 102 0\ncpu0 50 0 48 2 0\ncpu1 0 0 0 100 0\n{names}\nTcp: -1 12",
    )
    assert (usage_of(1, *seconds), usage_of(8, *seconds)) == ((98, 7), (49, 7))
    result = LoadResult(
        SPEC, LoadState.FINISHED, (ClientResult("one", 1, cpu=98), ClientResult("two", 8, cpu=49))
    )
    assert [caution.split(",")[0] for caution in result.cautions] == ["one is saturated"]


@pytest.mark.parametrize("shell", ["sh", "ksh"])
def test_usage_without_proc_come_from_tools_in_the_layout_of_aix(shell, tmp_path, monkeypatch):
    need(shell)
    vmstat = """System configuration: lcpu=8 mem=4096MB ent=0.50
        r  b   avm   fre  re  pi  po  fr   sr  cy  in   sy  cs us sy id wa    pc    ec
        1  0 41000 52000   0   0   0   0    0   0  12  300 190  1  1 98  0  0.01   2.0
        9  0 41000 52000   0   0   0   0    0   0 900 9000 800 10 65 25  0  0.40  80.0"""

    def second(resent):
        netstat = f"echo '\t90 data packets (1 bytes)\n\t{resent} data packets (5120 bytes) retransmitted'"
        stand_ins(monkeypatch, tmp_path / "bin", vmstat=f"echo '{vmstat}'", netstat=netstat)
        script = SCRIPT.replace("/proc/", "absent/")
        return subprocess.check_output([shell, "-c", script], cwd=tmp_path, text=True).replace(PREFIX, "")

    assert usage_of(4, second(10), second(13)) == (75, 3)
    assert usage_of(4, "", "") == (None, None)


_PIECES = [
    "1",
    "-1",
    "0.5",
    "nan",
    "1e400",
    "9" * 30,
    "²",
    ",",
    " ",
    "|",
    "cpu0",
    "Tcp:",
    "id",
    "RetransSegs",
    "x",
]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.sampled_from(_PIECES), max_size=14).map("".join), max_size=6))
def test_noise_is_never_a_flowing_load(lines):
    usage = ClientUsage(1)
    for parser in (Netperf(SPEC).parser(SPEC.legs()), Iperf3(IPERF).parser(IPERF.legs())):
        for line in lines:
            parser.hear_client(line, 1)
            parser.hear_server(12866, line, 1)
            usage.hear(line)
            usage.conclude(1)
        assert parser.reported() == 0 and parser.reading(Window(0, 1)).latency is None
    assert usage.retransmits(None) is None
