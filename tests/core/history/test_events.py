"""Finding events in frames, and placing them in time."""

from datetime import datetime

import pytest
from msgspec.structs import replace

from nictune.core.counters.frame import Flow, Frame, NicRates
from nictune.core.counters.keys import FLAPS, RING
from nictune.core.errors import InputError
from nictune.core.history.events import Event, EventKind
from nictune.core.history.finder import EventFinder, find_events
from nictune.core.history.stretch import Stretch, around, typed_stretch
from nictune.core.history.track import scale_of, track_of
from nictune.core.host.host import Host, Nic, NicKind
from nictune.core.host.settings import Cpus, Setting
from nictune.core.host.topology import Topology
from nictune.core.path.owners import Owner

UDP, PIN = "udp-buffer/loss/full", "eth2/q0/cpus"
HOST = Host("web1", "linux", "6.1", Topology(()), (Nic("eth2", NicKind.PORT, up=True),)).with_settings(
    Setting(key, value, Cpus(), "", "") for key, value in ((PIN, "0"), ("irqbalance", "stopped"))
)


def frame(seconds=1, **fields):
    return replace(Frame(0, seconds, {}, None, {}, {}, {}), **fields)


def told(*frames, hosts=()):
    moments = ((n, each, hosts[n] if hosts else HOST) for n, each in enumerate(frames))
    return [(event.time, event.kind, event.words) for event in find_events(moments)]


def test_a_burst_is_one_event_with_its_socket_and_steady_loss_elsewhere_does_not_hide_it():
    rates = [0, 763, 6000, 0, 0, 0, 0, 0, 0, 0, 5]
    frames = [frame(events={UDP: {"": rate}, RING: {"eth2": 10}}) for rate in rates]
    frames[3] = replace(frames[3], owners=(Owner("udp-buffer", 8125, "statsd", 912),))
    steady, burst, later = find_events((n, each, HOST) for n, each in enumerate(frames))
    assert steady.words == "110 lost at ring on eth2 in 11 s"
    assert (burst.time, burst.end, burst.best_seen, burst.lost) == (1, 2, 2, 6763)
    assert burst.words == "6.76k lost at udp-buffer in 2 s: :8125 statsd (pid 912)"
    assert (later.time, later.lost) == (10, 5)


def test_loss_in_long_frames_is_still_one_event():
    moments = ((10 * n, frame(10, events={UDP: {"": 1}}), HOST) for n in range(3))
    assert [event.lost for event in find_events(moments)] == [30]


def test_only_loss_counts_and_a_nics_drops_stand_in_where_no_stage_is_read():
    dropping = {"eth2": NicRates(Flow(9, 9, 4), Flow(0, 0, 0))}
    assert told(frame(events={"firewall/policy/dropped": {"": 9}, RING: {"eth2": 0}}, nics=dropping)) == []
    assert told(frame(nics=dropping)) == [(0, EventKind.LOSS, "4 lost on eth2 in 1 s")]


def test_links_and_gaps():
    down = replace(HOST, nics=(replace(HOST.nics[0], up=False),))
    frames = frame(), frame(events={FLAPS: {"eth2": 2}}), frame(events={FLAPS: {"eth2": 1}})
    assert [words for _, _, words in told(*frames, hosts=[HOST, HOST, down])] == [
        "the link of eth2 went or came 2 times",
        "the link of eth2 went down",
    ]
    moments = [(0, frame(), HOST), (8, frame(8), HOST), (49, frame(), replace(HOST, boot_id="next"))]
    assert [event.words for event in find_events(moments)] == ["nothing was read for 40 s; the host rebooted"]


def test_a_move_is_told_once_whether_the_pin_or_the_interrupts_show_it_first():
    frames = [frame(interrupts={"eth2/q0": row}) for row in ({0: 9}, {0: 4, 3: 5}, {3: 9}, {3: 9})]
    moved = HOST.with_values({PIN: "3"})
    assert told(*frames, hosts=[HOST] * 3 + [moved]) == [
        (2, EventKind.MOVE, "IRQs moved: eth2/q0 from CPU 0 to 3")
    ]
    assert told(*frames, hosts=[HOST] + [moved] * 3) == [(1, EventKind.OUTSIDE, f"{PIN} 0 → 3")]


def test_our_change_is_an_apply_and_an_unread_value_is_no_change():
    finder = EventFinder(lambda key: True)
    unread = HOST.with_settings([replace(HOST.settings[PIN], value=None)])
    hosts = HOST, unread, HOST, HOST.with_values({PIN: "3"})
    kinds = [[event.kind for event in finder.see(n, frame(), host)] for n, host in enumerate(hosts)]
    assert kinds == [[], [], [], [EventKind.APPLY]]


def test_a_brief_burst_keeps_a_cell_of_an_hours_timeline():
    burst, move = Event(1000, EventKind.LOSS, "", "", 1, lost=7), Event(999, EventKind.MOVE, "", "")
    scale = scale_of(Stretch(0, 3590), 50, live=True)
    assert track_of([move, burst], scale).marks == {scale.cell(1000): burst}
    assert scale.cell(3590) == 49 and scale == scale_of(Stretch(0, 3595), 50, live=True)
    assert around(1000, [move, burst]) == Stretch(970, 1031)


def test_typed_times_reach_across_midnight_and_bad_ones_are_named():
    midnight = datetime(2030, 1, 2).timestamp()
    known = Stretch(midnight - 600, midnight + 600)
    typed = typed_stretch("23:55", " 0:01:30", known, known)
    assert (typed.start - midnight, int(typed.end - midnight)) == (-300, 90)
    assert typed_stretch("23:00", "1:00", known, known) == known
    for start, end, cause in [
        ("noon", "0:01", "'noon' is not a time"),
        ("0:05", "0:01", "0:05 comes after 0:01"),
        ("0:20", "0:30", "Nothing is known from 0:20"),
    ]:
        with pytest.raises(InputError, match=cause):
            typed_stretch(start, end, known, known)
