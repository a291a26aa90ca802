"""AIX's path, channels and entitlement, on the demos with some of their answers replaced."""

import re
from contextlib import asynccontextmanager

import pytest
from msgspec.structs import replace

from nictune.app.reports.show import host_text
from nictune.backends.aix import entstat, netstat, statistics
from nictune.backends.aix.counters import COUNTERS
from nictune.backends.counter_table import CounterSource, Depth, parse_entries
from nictune.backends.demos import reboot_running_demo
from nictune.backends.sim.aix import system
from nictune.backends.transports.requests import Answers
from nictune.core.errors import InputError
from nictune.core.host.entitlement import entitlement_in
from nictune.core.host.host import Nic, NicKind
from nictune.core.host.settings import Choices, Integers
from nictune.core.path.counts import counted_once
from tests.support.demo_host import apply, demo, proposed, stored, undo_all
from tests.support.observations import fixed, having, judged, traffic
from tests.support.simulated_findings import frames_of


@pytest.fixture
def edited(monkeypatch):
    """A count in the replacement is written `{n}`, and grows by 500 a second."""

    @asynccontextmanager
    async def opened(name, pattern="^$", replacement="", count=0):
        execute = system.execute

        def editing(machine, command):
            text = replacement.format(n=int(500 * machine.uptime))
            return re.sub(pattern, text, execute(machine, command), count=count)

        monkeypatch.setattr(system, "execute", editing)
        async with demo(name) as session:
            (frame,) = await frames_of(session)
            yield session, frame, judged(session.host, frame)

    return opened


@pytest.mark.parametrize(
    ("pattern", "replacement", "rule", "stage", "fix"),
    [
        ("0 ipintrq", "{n} ipintrq", "ip-queue", "ip", {"no/ipqmaxlen": "400"}),
        ("0 packets dropped by", "{n} packets dropped by", "dog-threads", "ip", {}),
        ("0 discarded due", "{n} discarded due", "listen", "listen", {"no/somaxconn": "4096"}),
        ("0 socket buffer", "{n} socket buffer", "udp-buffer", "udp-buffer", {"no/udp_recvspace": "168320"}),
        ("0 data packets", "{n}0 data packets", "retransmits", "retransmit", {}),
        ("mbuf Errors: 0", "mbuf Errors: {n}", "mbufs", "mbuf", {}),
        ("CRC Errors: 0", "CRC Errors: {n}", "link-errors", "link", {}),
        ("Receiver Failures: 0", "Receiver Failures: {n}", "hypervisor-send", "hypervisor", {}),
        ("Overflow: 0", "Overflow: {n}", "tx-queue", "tx-ring", {}),
    ],
)
async def test_each_stage_has_its_finding(edited, pattern, replacement, rule, stage, fix):
    async with edited("aix-shared", pattern, replacement) as (_, _, findings):
        assert {name for name, finding in findings.items() if finding.stage} == {"buffers", rule}
        assert (findings[rule].stage, findings[rule].fix) == (stage, fix)


async def test_what_the_hypervisor_loses_beyond_the_buffers_is_its_own_finding(edited):
    async with edited("aix-shared", r"Receive Failures: \d+", "Receive Failures: {n}0") as (_, _, findings):
        assert findings["hypervisor-receive"].stage == "hypervisor"


async def test_lost_buffers_count_once_and_their_fix_ends_the_loss_after_a_reboot(edited):
    async with edited("aix-shared") as (session, frame, findings):
        assert session.platform.path(session.host, frame).lost == pytest.approx(
            frame.nics["ent1"].rx.drops, abs=1
        )
        assert sum(frame.interrupts["ent1/rx0"].values()) > 0 and frame.packets["ent1/rx0"] > 50_000
        await apply(session, *(f"{key}={value}" for key, value in findings["buffers"].fix.items()))
        assert "next reboot" in judged(session.host, frame)["buffers"].remedy
        reboot_running_demo(session.transport)
        async with session.turn:
            await session.survey()
        (frame,) = await frames_of(session)
        assert frame.nics["ent1"].rx.drops == 0 and "buffers" not in judged(session.host, frame)


async def test_a_virtual_adapter_without_a_report_is_not_called_clean(edited):
    async with edited("aix-shared", r"(?s)ETHERNET STATISTICS \(ent1\).*", "0909-003") as (session, frame, _):
        path = session.platform.path(session.host, frame)
        assert [path.at(stage).lacking for stage in ("hypervisor", "buffers")] == [("ent1",), ("ent1",)]
        assert [queue.irq for queue in session.host.nic("ent0").queues] == [655362]


async def test_a_row_without_a_level_names_none(edited):
    async with edited("aix-shared", "vioentdd", "otherdd") as (session, _, _):
        assert re.search(r"^  rx0 +n/a ", host_text(session.host, None), re.MULTILINE)


async def test_an_undo_says_that_it_needs_another_reboot():
    async with demo("aix-shared") as session:
        await apply(session, "ent1/attr/min_buf_small=2048")
        assert "reboot" not in (await undo_all(session)).summary
        await apply(session, "ent1/attr/min_buf_small=2048")
        reboot_running_demo(session.transport)
        async with session.turn:
            await session.survey()
        assert (await undo_all(session)).summary == (
            "Undone for the next boot: 1 pending. Until then, ent1/attr/min_buf_small is 2048."
        )


async def test_a_routine_tick_leaves_netstat_for_later():
    async with demo("aix-shared") as session, session.turn:
        ticks = [await session.sample(["ent1"], (), Depth.ROUTINE) for _ in range(3)]
    key = "udp-buffer/loss/full"
    assert [(key in tick.events, key in tick.postponed) for tick in ticks][1:] == [
        (True, False),
        (False, True),
    ]


async def test_entitlement_is_a_finding_only_at_the_cap(edited):
    async with edited("aix-shared") as (_, frame, findings):
        share = entitlement_in(frame.levels)
        assert (share.entitled, share.cap, "entitlement" in findings) == (1.5, 4, False)
        assert share.used == pytest.approx(sum(load.busy for load in frame.cpus.values()) / 100, rel=0.1)
    async with edited("aix-shared", "ent=1.5 mode=Uncapped", "ent=0.8 mode=Capped") as (_, _, findings):
        assert "raise its entitlement" in findings["entitlement"].remedy


def test_shared_time_is_scaled_by_the_core_and_dedicated_time_is_not():
    table = "\ncpu us sy pc\n0 60 20 0.30\n1 10 10 0.20\n"
    cores = {0: 0, 1: 0, 2: 1}
    for mode in ("ent=1.0 mode=Capped", "mode=Donating"):
        assert statistics.parse_interval(mode + table).loads(cores) == {0: (30, 10), 1: (5, 5), 2: (0, 0)}
    assert statistics.parse_interval("mode=Capped" + table).loads(cores)[0] == (60, 20)


@pytest.mark.parametrize(
    ("pattern", "replacement", "rule", "words"),
    [
        ("Distributing: Enabled", "Distributing: Disabled", "channel-member", "ent1 is not distributing"),
        (
            r"(Partner State:\s+Synchronization:) IN_SYNC",
            r"\1 OUT_OF_SYNC",
            "channel-member",
            "ent1 has a partner that is out of sync.",
        ),
        ("Hash mode", "Active channel: backup channel\nHash mode", "channel-backup", "backup"),
        ("Hash mode", "Aggregation status: Failed\nHash mode", "channel-member", "not Aggregated"),
    ],
)
async def test_a_channel_that_hides_a_failure(edited, pattern, replacement, rule, words):
    async with edited("aix-channel", pattern, replacement, count=1) as (_, _, findings):
        assert [name for name, finding in findings.items() if finding.stage == "link"] == [rule]
        assert words in findings[rule].evidence and "ent2" not in findings[rule].evidence


async def test_the_hash_changes_live_under_the_timer_and_shares_what_is_sent(edited):
    async with edited("aix-channel") as (session, frame, findings):
        untouched = stored("aix-channel")["aix"]
        assert frame.nics["ent2"].tx.packets == 0 and not any(f.stage for f in findings.values())
        plan = (await proposed(session, "ent3/attr/hash_mode=src_dst_port")).plan
        assert (list(plan.lines), plan.guarded) == (["ethchan_config -c ent3 hash_mode src_dst_port"], True)
        assert (await apply(session, "ent3/attr/hash_mode=src_dst_port")).ok
        (frame,) = await frames_of(session)
        assert frame.nics["ent2"].tx.packets == pytest.approx(frame.nics["ent1"].tx.packets, rel=0.1)
        assert (await undo_all(session)).ok and stored("aix-channel")["aix"] == untouched


async def test_a_hash_in_unknown_words_is_not_taken_for_the_default(edited):
    async with edited("aix-channel", "Destination IP address", "Layer 4") as (session, _, _):
        assert session.host.value("ent3/attr/hash_mode") is None


async def test_large_send_must_agree_along_the_way():
    async with demo("aix-channel") as session:
        assert "large-send" not in judged(session.host)
        uneven = session.host.with_values({"ent2/attr/large_send@boot": "no"})
        assert judged(uneven)["large-send"].fix == {"ent2/attr/large_send": "yes"}


async def test_empty_acks_are_left_alone_far_from_the_packet_limit():
    async with demo("aix-channel") as session:
        host = replace(session.host, nics=session.host.nics[1:])
    assert "nodelayack" not in judged(host, traffic(host, sent={"ent1": 20_000}))
    assert "200 ms" in judged(host, traffic(host, sent={"ent1": 400_000}))["nodelayack"].remedy


async def test_values_that_depend_on_each_other():
    async with demo("aix") as session:
        plan = (await proposed(session, "ent1/attr/jumbo_frames=yes", "en1/attr/mtu=9000")).plan
        assert list(plan.lines) == ["chdev -l ent1 -a jumbo_frames=yes -P", "chdev -l en1 -a mtu=9000 -P"]
        for alone, cause in (
            ("en1/attr/mtu=9000", "jumbo_frames no"),
            ("ent0/attr/min_buf_small=4096", "above"),
        ):
            with pytest.raises(InputError, match=cause):
                await proposed(session, alone)
        assert (await proposed(session, "en0/attr/mtu=9000")).plan.steps  # virtual Ethernet needs no switch


async def test_only_some_tunables_take_k_and_only_from_7_3():
    async with demo("aix-shared") as session:
        changes = "no/ipqmaxlen=250", "no/somaxconn@boot=2048"
        assert set((await proposed(session, *changes)).plan.lines) == {
            "no -r -K -o ipqmaxlen=250",
            "no -r -o somaxconn=2048",
        }
        assert (await apply(session, *changes)).ok and (await undo_all(session)).ok
    async with demo("aix") as session:
        assert list((await proposed(session, changes[0])).plan.lines) == ["no -r -o ipqmaxlen=250"]


async def test_an_interfaces_own_option_is_shown_and_its_tunable_marked():
    async with demo("aix-shared") as session:
        values = [session.host.value(f"en1/{part}/tcp_sendspace") for part in ("attr", "in-force")]
        assert values == ["unset", "262144"]
        assert session.host.settings["no/tcp_sendspace"].about.startswith("Overridden on en0 and en1.")
        assert (
            "changes nothing on en0 and en1"
            in (await proposed(session, "no/tcp_sendspace=64k")).plan.notes[0]
        )
        untouched = stored("aix-shared")["aix"]
        assert (await apply(session, "en1/attr/tcp_sendspace=64k")).ok
        assert session.host.value("en1/in-force/tcp_sendspace") == "65536"
        assert (await undo_all(session)).ok and stored("aix-shared")["aix"] == untouched


async def test_a_ring_whose_sizes_are_listed_can_be_raised():
    async with demo("aix-channel") as session:
        host = having(
            session.host,
            dict.fromkeys(("ent1/attr/rx_max_pkts", "ent1/attr/rx_max_pkts@boot"), "64"),
            Choices(("32", "64", "128", "256", "512")),
        )
    host = replace(host, nics=host.nics[1:])
    finding = judged(host, traffic(host, counters={"rx No Resource Errors": 400}))["ring-drops"]
    assert fixed(host, finding).value("ent1/attr/rx_max_pkts") == "256"


SEA = """\
ETHERNET STATISTICS (ent5) :
Device Type: Shared Ethernet Adapter
General Statistics:
Real Side Statistics:
    Packets dropped: 3
Virtual Side Statistics:
    Packets dropped: 900
Other Statistics:
    Thread queue overflow packets: 0
    Queue full dropped packets: 200
    Queue max packets queued: 8192
    Queue full dropped packets: 600
"""


async def test_a_seas_threads_add_up_and_its_queue_can_be_raised():
    driver = entstat.parse(SEA)["ent5"].driver
    async with demo("aix-channel") as session:
        sea = Nic("ent5", NicKind.BRIDGE, driver="sea", up=True, members=("ent3",))
        host = having(
            replace(session.host, nics=(*session.host.nics, sea)),
            {"ent5/attr/queue_size": "8192"},
            Integers(2, 65535),
        )
    events = parse_entries(COUNTERS, CounterSource(host, Answers(), (), {"ent5": driver}), levels=False)
    events = counted_once(events, COUNTERS)
    assert events == {"bridge/loss/queue": {"ent5": 800}, "bridge/loss/dropped": {"ent5": 103}}
    assert judged(host, replace(traffic(host), events=events))["sea-queue"].fix == {
        "ent5/attr/queue_size": "16384"
    }
    plan = session.platform.plan(host, {"ent3/attr/hash_mode": "src_port"})
    assert list(plan.lines) == ["ethchan_config -c -p ent5 ent3 hash_mode src_port"]


def test_netstat_keeps_its_protocols_apart_and_reads_singulars():
    text = "udp:\n\t1 socket buffer overflow\nip:\n\t7 total packets received\n"
    text += "ipv6:\n\t9 total packets received\n"
    assert netstat.parse(text) == {"udp overflows": 1, "ip received": 7}
