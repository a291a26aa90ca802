"""The figure `drops` against a real kernel's own count."""

import socket
import time

import pytest

from nictune.app.workflows.host.session import open_session
from nictune.app.workflows.measure.recorder import record
from nictune.backends.connection import Options
from tests.lab.test_harm import backlog_drops
from tests.support.demo_host import has_reached

pytestmark = pytest.mark.lab


def send_bursts():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
        for _ in range(50):
            for _ in range(100):
                sender.sendto(b"x" * 64, ("198.18.2.2", 9))
            time.sleep(0.02)


@pytest.mark.brief
async def test_a_packet_lost_at_the_backlog_is_counted_once(guest, ssh_config):
    # RPS sends packets through the backlog, and coalescing hands it a burst at a time.
    guest.afterwards("ethtool -C eth2 rx-usecs 3; sysctl -w net.core.netdev_max_backlog=1000")
    guest.sh("""
        ethtool -C eth2 rx-usecs 8000; sysctl -w net.core.netdev_max_backlog=2
        for mask in /sys/class/net/eth2/queues/rx-*/rps_cpus; do echo 2 > $mask; done""")
    unsent = [send_bursts]

    def once_it_records(progress):
        if has_reached(progress) and unsent:
            unsent.pop()()

    before = backlog_drops(guest)
    async with open_session("guest", Options(ssh_config)) as session:
        snapshot = await record(session, "bursts", 4, progress=once_it_records)
    lost = backlog_drops(guest) - before
    counted = snapshot.figures()["drops"] * snapshot.seconds
    at_the_gauge = sum(frame.traffic(["eth2"]).rx.drops * frame.seconds for frame in snapshot.frames)
    print(f"The kernel lost {lost}; drops has {counted:.0f}, and the gauge {at_the_gauge:.0f}.")
    assert lost > 1000
    assert (counted, at_the_gauge) == pytest.approx((lost, lost), rel=0.02)
