from types import SimpleNamespace

import pytest

from nictune.core.counters.frame import Flow, Frame, NicRates
from nictune.core.map.traffic import Loss, link_use

IDLE = Flow(0, 0, 0)


def use_of(**ports):
    """Each port is given as its speed, and the packets and their size that it receives."""
    rates = {name: NicRates(Flow(pps, pps * size, 0), IDLE) for name, (_, pps, size) in ports.items()}
    nics = [SimpleNamespace(name=name, up=True, speed=speed) for name, (speed, *_) in ports.items()]
    return link_use(Frame(0, 1, {}, None, {}, rates, {}), nics, sending=False)


@pytest.mark.parametrize(("size", "full"), [(60, 14_880_952), (42, 14_880_952), (1514, 812_744)])
def test_a_link_is_full_at_ethernet_s_line_rate(size, full):
    use = use_of(eth0=(10_000, 1000, size))
    assert (round(1000 / use.share), use.size, use.port) == (full, max(size, 60), "")


def test_the_fullest_link_counts_and_one_without_a_true_speed_does_not():
    use = use_of(ent0=(None, 9e5, 1514), ent1=(10_000, 81_274, 1514), ent2=(1000, 40_637, 1514))
    assert (use.port, round(use.share, 2)) == ("ent2", 0.5)
    assert use_of(eth0=(None, 5, 100)) is None and use_of(eth0=(10, 5e4, 1000)) is None


def test_loss_that_was_not_all_counted_is_never_zero():
    unread, dropping = NicRates(Flow(9, 900, 0, partial=True), IDLE), NicRates(Flow(9, 900, 7), IDLE)
    assert Loss().with_ports(NicRates(IDLE, IDLE)).known == 0
    assert Loss().with_ports(unread).known is None and Loss(5).with_ports(unread).known == 5
    assert Loss(checked=False, partial=True).with_ports(dropping).known == 7
