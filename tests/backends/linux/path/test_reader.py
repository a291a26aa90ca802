"""What a reading costs the host, and whom it names."""

from nictune.backends.counter_table import Depth
from nictune.backends.linux.path import queries
from nictune.core.counters.rates import frame_between
from tests.support.path_host import PathHost, counters, socket_row


def with_container(host, pid=700):
    listing = f"11 /proc/self/net/snmp\n11 /proc/1/net/snmp\n22 /proc/{pid}/net/snmp"
    host.says(queries.NAMESPACES, listing).outputs["ls", "-i", f"/proc/{pid}/net/snmp"] = listing
    host.files |= {f"/proc/{pid}/comm": "nginx", f"/proc/{pid}/net/snmp": "Udp: RcvbufErrors\nUdp: 40"}
    return host


async def tick(host, at, moves=""):
    """The programs that a routine reading starts come with it."""
    host.counts.update(counters(moves))
    await host.clock.sleep(1)
    host.ran.clear()
    reading = await host.read(at, Depth.ROUTINE, ports=())
    return reading, [argv[0] for argv in host.ran]


async def test_on_a_healthy_host_with_containers_four_ticks_in_five_start_no_process():
    host = with_container(PathHost())
    ran = [(await tick(host, at, "eth0.rx=500 Udp.InDatagrams=500"))[1] for at in range(22)]
    assert [sorted(programs) for programs in ran[2:] if programs] == [["sh", "tc"]] * 4


async def test_a_qdisc_that_drops_is_read_at_every_tick_until_it_stops():
    host = PathHost()
    ran = [(await tick(host, at, "qdisc=9" if at < 5 else ""))[1] for at in range(9)]
    assert ["tc" in programs for programs in ran] == [True] * 6 + [False] * 3


async def test_ss_runs_only_when_a_counter_calls_for_it_and_names_each_socket_once():
    host, runs = PathHost(), []
    for at in range(12):
        host.sockets(queries.UDP, socket_row("UNCONN", 0, 0, 8125, drops=at))
        reading, programs = await tick(host, at, "Udp.RcvbufErrors=9" if 3 <= at < 8 else "")
        runs.append(programs.count("ss"))
        assert [(o.port, o.process) for o in reading.owners] == ([(8125, "statsd")] if 3 <= at < 8 else [])
    assert runs == [0, 0, 0, 2, 0, 0, 1, 0, 0, 0, 0, 0]


async def test_a_socket_that_dropped_only_before_the_watch_is_not_named():
    host, old = PathHost(), socket_row("UNCONN", 0, 0, 53, "named", drops=9000)
    await tick(host.sockets(queries.UDP, old), 0, "Udp.RcvbufErrors=9000")
    host.sockets(queries.UDP, old, socket_row("UNCONN", 0, 0, 8125, drops=5))
    assert [owner.port for owner in (await tick(host, 1, "Udp.RcvbufErrors=5"))[0].owners] == [8125]


async def test_another_namespaces_loss_counts_from_the_first_look_and_is_named_by_its_process():
    host = with_container(PathHost())
    before = await host.read(0)
    host.files["/proc/700/net/snmp"] = "Udp: RcvbufErrors\nUdp: 100"
    frame = frame_between(before, await host.read(1))
    assert sum(frame.events["udp-buffer/loss/full"].values()) == 60
    assert [owner.words for owner in frame.owners] == ["nginx (pid 700), in another namespace"]


async def test_namespaces_that_cannot_be_listed_are_said_to_be_unread():
    hidden = PathHost().says(queries.NAMESPACES, "11 /proc/self/net/snmp\n11 /proc/4000/net/snmp")
    assert (await hidden.read(0)).unread == ("other network namespaces",)
