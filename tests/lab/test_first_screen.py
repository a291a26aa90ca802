"""Common faults of a real host are there before the console opens, and its first screen names each."""

import asyncio
import re
import threading

import pytest

from tests.lab import test_path as path
from tests.lab.test_path import GUEST, Fault, datagrams, top_finding
from tests.support.console import console

pytestmark = pytest.mark.lab


class Requests(Fault):
    streams, setup = 1, ""

    def __init__(self, guest, client):
        self.client = client
        guest.afterwards("pkill -x netserver; ethtool -C eth2 rx-usecs 3")
        guest.sh(f"netserver -L {GUEST} -4\n{self.setup}")

    def cause(self):
        self.client.sh(f"for n in $(seq {self.streams}); do netperf -H {GUEST} -l 25 -t TCP_RR & done; wait")


class Piled(Requests):
    streams, setup = 8, "for queue in /proc/irq/*/eth2-TxRx-*; do echo 4 > $queue/../smp_affinity_list; done"


class Coalescing(Requests):
    setup = "ethtool -C eth2 rx-usecs 4000"


class OneFlow(Fault):
    def cause(self):
        datagrams(50, 0.02)


# Each fault has the words that name it, and the only keys that its fix may set.
CASES = {
    Piled: ("piled on CPU 4", r"eth2/\w+/(cpus|xps)"),
    Coalescing: ("rx-usecs", "eth2/coalesce/rx-usecs"),
    path.UdpBuffer: ("statsd reads too slowly", r"sysctl/net\.core\.rmem_\w+"),
    path.Listen: ("httpd accepts too slowly", r"sysctl/net\.core\.somaxconn"),
    path.Qdisc: ("qdisc", ""),
    path.Backlog: ("The backlog of CPU 1 overflows", r"sysctl/net\.core\.netdev_max_backlog"),
    OneFlow: ("gets most of the packets", "eth2/rss/udp4|eth2/rx[0-9]/rps"),
    path.Flapping: ("link of eth2", ""),
}


@pytest.mark.parametrize("kind", CASES)
async def test_the_first_screen_names_the_fault_and_offers_only_its_fix(guest, clients, ssh_config, kind):
    fault, stop = kind(guest, clients[0]) if issubclass(kind, Requests) else kind(guest), threading.Event()
    words, keys = CASES[kind]

    def keep_causing():
        while not stop.is_set():
            fault.cause()

    causing = asyncio.create_task(asyncio.to_thread(keep_causing))
    try:
        async with console("guest", size=(140, 42), ssh_config=ssh_config) as ui:
            first = (await ui.until(lambda: ui.view.frame)).at  # on the guest's clock
            await ui.until(lambda: (top := top_finding(ui)) and words in f"{top.title} {top.evidence}", 30)
            await ui.sees(words)
            finding, seconds = top_finding(ui), ui.view.frame.at - first
            print(f"{kind.__name__}: in {seconds:.1f} s, on {ui.view.nic}: {finding.title} {finding.fix}")
            assert seconds <= 10 and ui.view.nic == "eth2"
            await ui.press("f")
            assert all(re.fullmatch(keys, key) for key in ui.view.staged.wanted), ui.view.staged.wanted
    finally:
        stop.set()
        await causing
