from nictune.core.host.changes import SettingChanges
from nictune.core.host.host import Host
from nictune.core.host.settings import Change, Integers, Setting
from nictune.core.host.topology import Topology

KEY, GONE = "eth0/mtu", "gone"


def host_with(value):
    settings = {} if value == GONE else {KEY: Setting(KEY, value, Integers(68, 9000), "", "mtu")}
    return Host("h", "linux", "", Topology(()), (), settings)


def after(*readings):
    """Each reading after the first is a value, and whether we held the lock."""
    changes, host = SettingChanges(), host_with(readings[0])
    for value, ours in readings[1:]:
        changes.note(host, host := host_with(value), ours)
    return changes, changes.since_opening(host)


def test_a_change_from_outside_is_news_once():
    changes, changed = after("1500", ("4000", False), ("9000", False))
    assert changed == {KEY: "1500"} and changes.came_from_outside(KEY)
    assert changes.take_news() == [Change(KEY, "1500", "9000")]
    assert changes.take_news() == []


def test_our_own_change_is_no_news_and_its_undo_leaves_nothing_changed():
    changes, changed = after("1500", ("9000", True))
    assert changed == {KEY: "1500"} and not changes.came_from_outside(KEY) and not changes.take_news()
    assert after("1500", ("9000", True), ("1500", True))[1] == {}


def test_a_value_that_could_not_be_read_for_a_while_is_compared_with_the_last_known():
    for gap in (None, GONE):
        changes, changed = after("1500", (gap, False), ("1500", False))
        assert not changed and not changes.take_news()
        changes, changed = after("1500", (gap, False), ("9000", False))
        assert changed == {KEY: "1500"} and changes.take_news() == [Change(KEY, "1500", "9000")]
        assert after(gap, ("9000", False))[1] == {}
