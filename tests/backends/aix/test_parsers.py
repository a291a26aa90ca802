"""The parsers on text written in the published formats, and on text that is in none."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nictune.backends.aix import adapters, cpus, devices, entstat, statistics
from nictune.backends.aix.tunables import TUNABLES, facts, kernel, levels, process
from nictune.backends.transports.requests import Answers, Reply
from nictune.core.change.command import Run
from nictune.core.host.host import Host
from nictune.core.host.settings import Choices, Integers, Risk
from nictune.core.host.topology import Cpu, Topology

quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)
HOST = Host("h", "aix", "", Topology((Cpu(0, 0, None),)), ())

MUSENT = """ETHERNET STATISTICS (ent6) :
General Statistics:
Assigned Interrupt Source Numbers:
\tBus interrupt level 0 : 4100
\tBus interrupt level 1 : 4101
Receive statistics for RXQ number: 1
\tNumber of receive packets: 70
Receive statistics for RXQ number: 2
\tNumber of receive packets: 80
"""


def answered(replies):
    queries = {
        Run(tuple(line.split()), root): text for line, text in replies.items() for root in (False, True)
    }
    return Answers(replies={query: Reply(0, text) for query, text in queries.items()})


def test_levels_without_roles_claim_no_queue_and_rings_count_from_zero():
    report = entstat.parse(MUSENT)["ent6"]
    assert {q.name: q.irq for q in entstat.queues_of("ent6", report.levels)} == {"v0": 4100, "v1": 4101}
    assert (report.driver.rx_packets, report.traffic) == ({0: 70, 1: 80}, None)


@pytest.mark.parametrize("attributes", ["real_adapter  ent0 Real True\nvirt_adapters ent1 Virt True", ""])
def test_a_sea_counts_only_its_real_side(attributes):
    sections = (("ent2", "Shared Ethernet Adapter"), ("ent0", "PCIe2"), ("ent1", "Virtual I/O"))
    replies = {
        devices.ADAPTERS.line: "ent0:x:Real\nent1:x:Trunk\nent2:sea:SEA",
        "lsattr -El ent2": attributes,
        "entstat -d ent2": "".join(f"ETHERNET STATISTICS ({n}) :\nDevice Type: {t}\n" for n, t in sections),
    }
    host = Host("h", "aix", "", HOST.topology, adapters.parse_nics(answered(replies)))
    assert (host.nic("ent2").kind, host.nic("ent2").members) == ("bridge", ("ent0", "ent1"))
    assert [port.name for port in host.ports("ent2")] == ["ent0"]
    assert adapters.report_sources(answered(replies)) == dict.fromkeys(("ent0", "ent1", "ent2"), "ent2")


@pytest.mark.parametrize(
    ("replies", "cores", "guessed"),
    [
        ({"mpstat -v": "0   1.0\n   0  1.0\n   1  1.0\n4   1.0\n   2  1.0\n   3  1.0"}, [0, 0, 1, 1], False),
        (
            {"lsdev -Cc processor": "proc4 Available 00-04", "lsattr -El proc4": "smt_threads 4 SMT False"},
            [0, 0, 0, 0],
            False,
        ),
        ({"smtctl": "Bind processor 0 is bound with proc0"}, [0, 1, 2, 3], True),
    ],
)
def test_cores_without_smtctl(replies, cores, guessed):
    available = {"bindprocessor -q": "The available processors are:  0 1 2 3"}
    topology, warnings = cpus.parse_topology(answered(available | replies))
    assert ([cpu.core for cpu in topology.cpus], bool(warnings)) == (cores, guessed)
    assert [bool(cpu.barred) for cpu in topology.cpus] == [True, False, False, False]


names = st.from_regex(r"[a-z][a-z_0-9]{0,14}", fullmatch=True)
rows = st.tuples(
    st.from_regex(r"([a-zA-Z0-9,.]{1,12})?", fullmatch=True),
    st.from_regex(r"[A-Z][a-z]{1,8}( (True|[a-z]{1,6})){0,3}", fullmatch=True),
    st.sampled_from(["True", "True+", "False"]),
)


@quick
@given(st.dictionaries(names, rows, max_size=6))
def test_any_aligned_listing_is_read_back(table):
    table = table | {"mtu": ("1500", "Size", "True")}
    widths = [max(len(row[i]) for row in [(name, *rest) for name, rest in table.items()]) for i in range(3)]
    text = "\n".join(" ".join([*map(str.ljust, (n, *row[:2]), widths), row[2]]) for n, row in table.items())
    found = devices.parse_attributes(text).items()
    flags = {(False, False): "False", (True, False): "True", (True, True): "True+"}
    assert {name: (a.value, a.description, flags[a.settable, a.live]) for name, a in found} == table


@quick
@given(st.permutations(["min", "dev", "us", "sy", "%ec", "wa"]), st.integers(0, 2**64))
def test_mpstat_goes_by_header(columns, count):
    values = {"dev": count, "us": 1.5, "sy": 20.0}
    row = " ".join(str(values.get(column, 7)) for column in columns)
    text = f"cpu {' '.join(columns)}\n 12 {row}\n  U - - -\nALL {row}"
    assert statistics.parse_cpus(text) == {12: statistics.CpuReport(count, 1.5, 20.0)}


FRAGMENTS = [
    *MUSENT.splitlines(),
    *[
        "Transmit Statistics:",
        "Packets: 1",
        "cpu dev us sy",
        "1 2 3",
        "   1  9.0  7-3",
        "   4-2",
        " ",
        "\n",
        "\n",
    ],
    *["a,1,2,3,4,5,u,D", "Range: 1 -", "BND COMMAND", "- - -", "1...2 (+0)", "x True", "²", "9" * 30, "\x1b"],
]


@settings(quick, max_examples=300)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=12), st.sampled_from(["", "\n"]))
def test_no_text_breaks_a_parser(fragments, joint):
    text = joint.join(fragments)
    listings = [
        *(entstat.parse, devices.parse_adapters, devices.parse_cards, devices.parse_attributes),
        *(devices.parse_interfaces, statistics.parse_levels, statistics.parse_cpus, cpus.parse_domains),
        *(kernel.parse_table, kernel.parse_values, facts.parse_lparstat),
    ]
    assert all(isinstance(parse(text), dict) for parse in listings)
    assert isinstance(devices.parse_range(text), Integers | Choices | None)
    assert (levels.parse_binding(text), kernel.parse_help(text).limits) == (None, None)
    assert all(cpu is None or cpu >= 0 for cpu in process.parse_threads(text))


@pytest.mark.parametrize(
    ("said", "value"), [("4 8", "4,8"), ("4, 5,6", "4-6"), ("4 (shared)", None), ("", None)]
)
def test_bindings(said, value):
    assert levels.parse_binding(f"Interrupt level 9 is bound to cpu(s): {said}\n") == value


def tunables(replies):
    return {s.key: s for s in TUNABLES["kernel"].settings(HOST, "no", answered(replies))}


def test_a_tunables_type_decides_what_can_be_done():
    found = tunables(
        {
            "no -F -x": "sb_max,1M,1M,2M,4K,8E-1,byte,D,\nsomaxconn,5,5,5,0,9,n,I,\nrfc1323,0,0,0,0,1,b,S,\n"
            "ipqmaxlen,1,1,1,0,9,n,B,\nndogthreads,n/a,0,n/a,0,9,n,D,\n"
            "##Restricted tunables\ntcp_sendspace,1,1,1,0,9,n,C,sb_max"
        }
    )
    assert (found["no/sb_max"].value, found["no/sb_max@boot"].value) == ("1048576", "2097152")
    assert found["no/sb_max"].legal == Integers(4096, 2**63 - 1)
    assert (found["no/somaxconn"].legal, found["no/somaxconn"].risks) == (Integers(5, 9), (Risk.NO_UNDO,))
    assert not any(found[f"no/{name}"].editable for name in ("rfc1323", "ipqmaxlen", "ndogthreads"))
    assert found["no/tcp_sendspace"].risks == (Risk.RESTARTS_INETD, Risk.RESTRICTED)


def test_without_the_table_the_running_value_and_the_help_serve():
    found = tunables({"no -a": "  rfc1323 = 1", "no -h rfc1323": "Values:\n Range: 0 - 1\n Type: Connect"})
    assert {key: (s.value, s.legal) for key, s in found.items()} == {"no/rfc1323": ("1", Integers(0, 1))}
