"""Findings on a real kernel: faults made by hand are found, and the fixes remove them."""

import asyncio

import pytest

from nictune.app.workflows.change import proposals
from nictune.app.workflows.change.apply import carry_out
from nictune.app.workflows.host import findings
from nictune.app.workflows.host.session import open_session
from nictune.backends.connection import Options
from nictune.core.findings.tenants import Tenant

pytestmark = pytest.mark.lab

# At most 10,000 datagrams a second for a minute. A fix suits the traffic that it was made for, so the source
# ports are the same each time. They are many and scattered, so that any hash key feeds every queue.
SENDER = """perl -MIO::Socket::INET -e '
    @numbers = map 10000 + $_ * $_ % 22003, 1..512;
    @ports = map IO::Socket::INET->new(Proto => "udp", LocalPort => $_, ReuseAddr => 1), @numbers;
    $to = sockaddr_in(9, inet_aton("198.18.2.2"));
    for $n (0..8999) {
        send $ports[(64 * $n + $_) % @ports], "x", 0, $to for 0..63;
        select undef, undef, undef, 0.0064
    }' >/dev/null 2>&1 & echo $!"""


async def findings_under_load(session, client):
    """By id, from the first second in which the datagrams arrive in strength."""
    sender = int(client.sh(SENDER))
    try:
        async with asyncio.timeout(60):
            while True:
                frames = await findings.observe(session, 1)
                if frames[0].nics["eth2"].rx.packets > 3000:
                    return {finding.id: finding for finding in findings.findings(session, frames)}
    finally:
        client.sh(f"kill {sender}", check=False)


@pytest.mark.brief
async def test_faults_are_found_and_their_fixes_clear_them(guest, clients, ssh_config):
    """igb hashes UDP on addresses alone, so all that one client sends reaches one queue."""
    faults = {"cpu0", "remote", "eth2/hot-queue", "eth2/coalescing-high"}
    guest.afterwards("ethtool -C eth2 rx-usecs 3; ethtool -N eth2 rx-flow-hash udp4 sd")
    guest.sh("""
        ethtool -C eth2 rx-usecs 1000
        for handler in /proc/irq/*/eth2-TxRx-*; do echo 0 > $handler/../smp_affinity_list; done""")
    async with open_session("guest", Options(ssh_config)) as session:
        found = await findings_under_load(session, clients[0])
        assert faults <= found.keys()
        staged = proposals.Staged()
        for name in sorted(faults):
            staged = findings.stage_fix(session, staged, found[name])
        assert (await carry_out(session, proposals.propose(session, staged))).ok
        # Only now do the other queues get packets, and so a reason to move.
        piled = (await findings_under_load(session, clients[0]))["piled"]
        staged = findings.stage_fix(session, proposals.Staged(), piled)
        assert (await carry_out(session, proposals.propose(session, staged))).ok
        assert (faults | {"piled"}).isdisjoint(await findings_under_load(session, clients[0]))
    state = " ".join(guest.sh("ethtool -c eth2; ethtool -n eth2 rx-flow-hash udp4").split())
    assert "rx-usecs: 50 " in state and "src port" in state
    assert set(guest.pins("eth2-TxRx").values()) == set("4567")


@pytest.mark.brief
async def test_the_idle_guest_gets_an_all_clear(guest, ssh_config):
    async with open_session("guest", Options(ssh_config)) as session:
        frames = await findings.observe(session, findings.WINDOW_SECONDS)
        assert findings.findings(session, frames) == findings.unread_in(session, frames) == ()


async def test_a_process_on_a_cpu_is_found(guest, ssh_config):
    pid = int(guest.sh("taskset -c 2 perl -e 'alarm 20; 1 while 1' >/dev/null 2>&1 & echo $!"))
    try:
        async with open_session("guest", Options(ssh_config)) as session:
            assert Tenant(pid, "perl", frozenset({2})) in await session.platform.tenants(session.host)
    finally:
        guest.sh(f"kill {pid}", check=False)
