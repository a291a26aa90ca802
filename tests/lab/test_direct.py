"""What the resident reader takes from the kernel, beside what the guest's own commands print."""

import re

import pytest

from nictune.app.workflows.host.session import open_session
from nictune.backends.connection import Options
from nictune.core.change.command import Run
from tests.lab.hosts import wait_for
from tests.support.console import console

pytestmark = pytest.mark.lab

PORTS = ("eth0", "eth1", "eth2", "eth3")  # e1000e, virtio_net, igb and vmxnet3
BY_NETLINK = re.compile(r" +[rt]x_queue_\d+_(packets|bytes)")


@pytest.fixture
async def session(guest, ssh_config):
    async with open_session("viewer@guest", Options(ssh_config)) as session:
        await session.monitor.counters()
        yield session


def lines(text):
    return [(name, int(count)) for name, count in re.findall(r"^(.*): (\d+)$", text, re.MULTILINE)]


def send_from_every_cpu(guest):
    send = "$s = IO::Socket::INET->new(PeerAddr => q(198.18.1.1:9), Proto => udp); $s->send(x) for 1..50"
    guest.sh(f"for cpu in $(seq 0 7); do taskset -c $cpu perl -MIO::Socket::INET -e '{send}'; done")


async def agree_with_ethtool(guest, session):
    """The result has the number of each port's counters."""
    sizes = []
    for port in PORTS:
        query = Run(("ethtool", "-S", port))
        before = lines(guest.sh(f"echo; {query.line}"))
        ours = lines((await session.transport.ask([query])).output(query))
        after = lines(guest.sh(f"echo; {query.line}"))
        assert session.transport.is_direct
        ours = [line for line in ours if port != "eth1" or not BY_NETLINK.fullmatch(line[0])]
        assert [name for name, _ in ours] == [name for name, _ in before] and len(ours) > 20
        for (name, count), (_, least), (_, most) in zip(ours, before, after, strict=True):
            assert least <= count <= most, (port, name)
        sizes.append(len(ours))
    return sizes


async def virtio_counts(session):
    """The packets of /proc/net/dev come first, and then those of each queue."""
    counters = await session.monitor.counters()
    nic, driver = counters.nics["eth1"], counters.drivers["eth1"]
    return (nic.rx.packets, nic.tx.packets), (driver.rx_packets, driver.tx_packets)


@pytest.mark.brief
async def test_direct_counters_equal_ethtools_and_virtios_queues_add_up(guest, session):
    async def unaccounted(queues):
        send_from_every_cpu(guest)
        while (counts := await virtio_counts(session)) != await virtio_counts(session):
            pass  # the last packets of our own login to the guest
        totals, by_queue = counts
        assert [list(each) for each in by_queue] == [list(range(queues))] * 2 and all(by_queue[1].values())
        return [total - sum(each.values()) for total, each in zip(totals, by_queue, strict=True)]

    guest.afterwards("ethtool -L eth1 combined 4; ethtool -L eth2 combined 8")
    sizes = await agree_with_ethtool(guest, session)
    assert await unaccounted(4) == [0, 0]
    guest.sh("ethtool -L eth1 combined 2; ethtool -L eth2 combined 3")
    wait_for(lambda: guest.sh("cat /sys/class/net/eth2/carrier") == "1", "the link")
    fewer = await agree_with_ethtool(guest, session)
    assert [new < old for new, old in zip(fewer, sizes, strict=True)] == [False, True, True, False]
    assert await unaccounted(2) == await unaccounted(2)  # the queues that are gone keep their counts
    guest.sh("ethtool -L eth1 combined 4; ethtool -L eth2 combined 8")
    wait_for(lambda: guest.sh("cat /sys/class/net/eth2/carrier") == "1", "the link")
    assert await agree_with_ethtool(guest, session) == sizes
    assert await unaccounted(4) == [0, 0]


async def test_the_console_slows_down_on_a_guest_where_watching_is_dear(guest, ssh_config):
    """Without Perl, each tick starts processes, which emulation makes very dear."""
    guest.afterwards("umount /usr/bin/perl")
    guest.sh("mount --bind /usr/bin/false /usr/bin/perl")
    async with console("guest", size=(160, 42), ssh_config=ssh_config) as ui:
        await ui.until(lambda: re.search(r"uses [1-4]% of a CPU +slowed to \d+ s", ui.lines[0]))
        assert not ui.view.session.transport.is_direct and ui.view.frame.counters
