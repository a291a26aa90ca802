"""The rescue script and irqbalance's bans, against the real kernel, ethtool and daemon."""

import asyncio
import shlex

import pytest

from nictune.app.workflows.host.session import open_session
from nictune.backends.connection import Options
from tests.lab import irqbalance
from tests.lab.cli import apply, undo
from tests.lab.hosts import SSH_CONFIG, changed
from tests.support.demo_host import proposed

pytestmark = pytest.mark.lab


def prepared(*assignments):
    """A plan's commands, and the script that leads back."""

    async def plan():
        async with open_session("guest", Options(ssh_config=SSH_CONFIG)) as session:
            await session.elevate()
            plan = (await proposed(session, *assignments)).plan
            return "\n".join(plan.lines), session.platform.rescue_script(session.host, plan)

    return asyncio.run(plan())


def rescue(guest, script):
    return guest.sh(f"sh -c {shlex.quote(script)} 2>&1; echo status $?", check=False)


def test_the_rescue_reads_every_kind_of_setting_back(guest, untouched):
    commands, script = prepared(
        "eth2/channels/combined=4",
        "eth2/ring/rx=1024",
        "eth2/coalesce/rx-usecs=100",
        "eth2/offload/gro=off",
        "eth2/rss/udp4=sdfn",
        "eth2/mtu=1400",
        "eth3/rss/spread=equal 2",
        "eth1/rx1/cpus=5",
        "eth1/rx0/rps=6-7",
        "sysctl/net.ipv4.tcp_rmem=4096 65536 1000000",
    )
    guest.afterwards("ethtool -X eth3 default; ip link set eth2 mtu 1500")
    guest.sh(commands)
    deaf = 'ethtool() { case $1 in -G | -N) ;; *) command ethtool "$@" ;; esac; }\n'
    said = rescue(guest, deaf + script).splitlines()
    assert [line for line in said if line.startswith(("nictune", "status"))] == [
        "nictune: failed: eth2/ring/rx reads 1024, not 256",
        "nictune: failed: eth2/rss/udp4 reads sdfn, not sd",
        "status 1",
    ]
    assert rescue(guest, script).endswith("status 0")
    assert changed(untouched, guest.dump()) == {}


def test_pins_add_to_bans_and_both_undo_and_the_rescue_bring_them_back(guest):
    irqbalance.start(guest, interval=3600)
    before = {1, guest.irq("eth3-rxtx-5")}  # the first is the keyboard's
    irqbalance.tell(guest, "settings ban irqs " + " ".join(map(str, before)))
    apply("eth2/q0/cpus=2")
    assert irqbalance.banned(guest) == before | {guest.irq("eth2-TxRx-0")}
    undo()
    assert irqbalance.banned(guest) == before

    apply("eth2/q0/cpus=2", options=["--irqbalance", "stop"])
    assert not guest.sh("pidof irqbalance", check=False)
    undo()
    assert irqbalance.banned(guest) == before

    commands, script = prepared("irqbalance=stopped")
    guest.sh(commands)
    assert rescue(guest, script) == "status 0"
    assert irqbalance.banned(guest) == before
