"""Damaged text gives no count, or the true one. It never gives another, and never takes long."""

import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nictune.backends.counter_table import CounterSource, parse_entries
from nictune.backends.linux.path import files, namespaces, qdiscs, sockets
from nictune.backends.linux.path.table import COUNTERS, PROTOCOL_NAMES
from nictune.backends.transports.requests import Answers, Read
from tests.support.path_host import PathHost, socket_row
from tests.support.scale import SCALE
from tests.support.values import host_of, port, seeded

QDISCS = """qdisc mq 0: dev eth0 root
 Sent 900 bytes 9 pkt (dropped 120, overlimits 0 requeues 4)
 backlog 0b 0p requeues 4
qdisc fq 0: dev eth0 parent :1 limit 10000p flow_limit 100p buckets 1024
 Sent 900 bytes 9 pkt (dropped 120, overlimits 0 requeues 4)
qdisc mqprio 100: dev eth1 root tc 2 map 0 0 1 1
             queues:(0:1) (2:3)
 Sent 900 bytes 9 pkt (dropped 345, overlimits 0 requeues 0)
qdisc ingress ffff: dev eth1 parent ffff:fff1 ----------------
 Sent 900 bytes 9 pkt (dropped 67, overlimits 0 requeues 0)"""
_FILES = {r.pattern for entry in COUNTERS for r in entry.requests if isinstance(r, Read)}


def from_files(texts):
    source = CounterSource(host_of(port("eth0", 1)), Answers(texts), (0, 1), {})
    found = parse_entries(COUNTERS, source, levels=False) | parse_entries(COUNTERS, source, levels=True)
    return {(key, subject): count for key, counts in found.items() for subject, count in counts.items()}


def protocols(text):
    return files.parse_protocols(text, PROTOCOL_NAMES)


PARSERS = {
    "snmp": protocols,
    "snmp6": lambda text: files.parse_protocols6(text, PROTOCOL_NAMES),
    "files": lambda text: from_files(dict.fromkeys(_FILES, text)),
    "qdiscs": qdiscs.droppers,
    "sockets": lambda text: sockets.parse_sockets(text, "udp-buffer"),
    "namespaces": namespaces.find_namespaces,
}


@pytest.fixture(scope="module")
def texts():
    """Each counter has a value of its own."""

    class Distinct(dict):
        def __missing__(self, name):
            return self.setdefault(name, 1000 + len(self))

    host = PathHost()
    host.counts = Distinct()
    host.write(1)
    return host.files


def assert_cuts_are_harmless(parse, text):
    whole = parse(text)
    assert whole
    for end in range(len(text)):
        assert parse(text[:end]).items() <= whole.items(), text[:end]


@pytest.mark.parametrize("file", ["snmp", "netstat"])
def test_the_protocols_cut_at_any_byte(texts, file):
    assert_cuts_are_harmless(protocols, texts[f"/proc/net/{file}"])


def test_snmp6_cut_at_any_byte(texts):
    """A cut within a line's number cannot be told from a smaller number."""
    text, whole = texts["/proc/net/snmp6"], PARSERS["snmp6"](texts["/proc/net/snmp6"])
    for end in (end for end in range(len(text)) if not text[end - 1 : end + 1].isdigit()):
        found = PARSERS["snmp6"](text[:end])
        assert found.items() <= whole.items() and (not found or "Ip6.InMcastPkts" in found)


@pytest.mark.parametrize(
    "file", ["softnet_stat", "stat/nf_conntrack", "stat/arp_cache", "netfilter/nfnetlink_queue"]
)
def test_a_table_cut_at_any_byte(texts, file):
    path = f"/proc/net/{file}"
    assert_cuts_are_harmless(lambda text: from_files({path: text}), texts[path])


def test_a_limit_of_three_numbers_is_unknown_with_two():
    assert from_files({"/proc/sys/net/ipv4/tcp_mem": "1000\t2000"}) == {}


def test_qdiscs_count_at_their_root_however_many_lines_they_take():
    assert qdiscs.sending_drops(QDISCS) == {"eth0": 120, "eth1": 345}
    assert qdiscs.filter_drops(QDISCS) == {"eth1": 67}
    assert qdiscs.droppers(QDISCS)["eth0"].words == "fq limit 10000p flow_limit 100p"
    assert_cuts_are_harmless(qdiscs.sending_drops, QDISCS)


@seeded(30 * SCALE)
@given(st.permutations([("drop", 26), ("early_drop", 3), ("Novel6", 9), ("NoPorts", 4), ("InErrors", 5)]))
def test_columns_are_found_by_name_in_any_order(columns):
    names = " ".join(name for name, _ in columns)
    decimal, row = (" ".join(format(count, form) for _, count in columns) for form in ("d", "08x"))
    assert protocols(f"Udp: {names}\nUdp: {decimal}") == {"Udp.NoPorts": 4, "Udp.InErrors": 5}
    assert files.column_sum(f"{names}\n{row}\n{row}", "drop", 2) == 52
    assert files.column_sum(f"{names}\n{row}\n{row}", "table_fulls", 2) is None


@pytest.mark.parametrize("cell", ["-1", "1e3", "٣", "9" * 5000, "0x1"], ids=lambda cell: cell[:5])
def test_one_garbled_cell_spoils_its_line_so_that_no_sum_comes_out_short(cell):
    assert protocols(f"Udp: NoPorts InErrors\nUdp: 4 {cell}") == {}


WORDS = "Udp: Ip6 NoPorts drop qdisc dev root (dropped UNCONN *:53 skmem:(r0,rb /proc/1/net/snmp 0: 7 ² \0 \n"


@seeded(60 * SCALE)
@given(st.lists(st.sampled_from([*WORDS.split(" "), " ", " ", "\n", "0000000a", "9" * 5000]), max_size=30))
def test_garbage_raises_nothing_and_gives_no_negative_count(words):
    found = {name: parse("".join(words)) for name, parse in PARSERS.items()}
    assert all(count >= 0 for name in ("snmp", "snmp6", "files") for count in found[name].values())


@pytest.mark.parametrize(
    ("start", "unit"),
    [
        ("", " "),
        ("", "1 "),
        ("", "\n"),
        ("Udp: a", " a"),
        ("Ip6", "a"),
        ("TCP:", " mem 1x"),
        ("qdisc fq 0: dev eth0 parent ", "a"),
        ("", "qdisc fq 0: dev eth0 root\n"),
        ("UNCONN 0 0 ", ":1"),
        ("UNCONN 0 0 *:1 ", 'users:(("'),
    ],
)
def test_hostile_text_takes_linear_time(start, unit):
    """Quadratic time would be many seconds."""
    text, began = start + unit * (60_000 // len(unit)), time.process_time()
    for parse in PARSERS.values():
        parse(text)
    assert time.process_time() - began < 1


def test_sockets_are_read_in_the_forms_of_old_and_new_ss():
    rows = [
        'udp UNCONN 9 0 :::514 :::* users:(("rsyslogd",801,4))\n\t skmem:(r9,rb124928,t0,tb1,f0,w0,o0,bl0)',
        "tcp LISTEN 129 128 [::]:443 [::]:*",
        socket_row("UNCONN", 0, 0, 53, drops=3).replace("0.0.0.0:53", "127.0.0.53%lo:53"),
        socket_row("UNCONN", 212992, 0, 53, 'a"),b', drops=4),
    ]
    assert sockets.parse_sockets("\n".join(rows), "udp-buffer") == {
        514: sockets.Socket(124928, False, None, "rsyslogd", 801),
        53: sockets.Socket(212992, True, 7, 'a"),b', 912),
    }
    assert sockets.parse_sockets("\n".join(rows), "listen") == {
        443: sockets.Socket(128, True, None, "", None)
    }
