"""What a tunable says for itself: how it is searched, and how it is read."""

import pytest

from nictune.app.workflows.change.proposals import look_up
from nictune.backends.aix import tunables as aix
from nictune.backends.linux import tunables as linux
from nictune.backends.tunables.base import Pace
from nictune.core.search.factors import Kind
from tests.support.demo_host import demo
from tests.support.linux_text import Canned
from tests.support.observations import card, having, numbers
from tests.support.values import host_of


@pytest.mark.parametrize("name", ["rx_max_pkts", "rx_que_elem", "rx_que_size", "rx_que_sz", "rxdesc_que_sz"])
def test_the_search_sees_every_ring_of_aix(name):
    host = numbers(host_of(card("ent0")), {f"ent0/attr/{name}": "512"})
    assert [(variable.kind, variable.keys) for variable in aix.TUNABLES.variables(host)] == [
        (Kind.RINGS, (f"ent0/attr/{name}",))
    ]


def test_the_queue_count_is_in_the_channels_that_the_driver_uses():
    counts = {"eth0/channels/combined": "0", "eth0/channels/rx": "4", "eth0/channels/tx": "2"}
    (variable,) = linux.TUNABLES.variables(numbers(host_of(card()), counts))
    assert variable.keys == ("eth0/channels/rx", "eth0/channels/tx")


@pytest.mark.parametrize(
    ("driver", "usecs", "switch", "delay"),
    [
        ("igb", "1", None, None),
        ("igb", "3", None, None),
        ("igb", "50", None, 50),
        ("i40e", "3", "off", 3),
        ("i40e", "50", "on", None),
    ],
)
def test_an_adaptive_mode_is_not_taken_for_a_delay(driver, usecs, switch, delay):
    host = numbers(host_of(card(driver=driver)), {"eth0/coalesce/rx-usecs": usecs})
    host = having(host, {"eth0/coalesce/adaptive-rx": switch})
    (variable,) = linux.TUNABLES.variables(host)
    assert variable.number(host) == delay


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("numa", "process/netserver/cpus"),
        ("aix", "no/*"),
        ("aix", "ent1/attr/*"),
    ],
)
async def test_whatever_a_look_up_brings_is_known_to_come_on_request(name, pattern):
    async with demo(name) as session:
        before = session.host.settings.keys()
        await look_up(session, pattern)
        on_request = session.platform.tunables.keys_on_request(session.host)
        assert set() < session.host.settings.keys() - before <= on_request
        assert not on_request & {queue.cpus_key for queue in session.host.queues}


async def test_a_sysctl_comes_on_request():
    platform, host = await Canned().survey()
    host, (key,) = await platform.look_up(host, "sysctl/net.ipv4.tcp_fin_timeout")
    assert key in platform.tunables.keys_on_request(host)


@pytest.mark.parametrize(("name", "layers"), [("server", {"cpus", "mtu", "rps", "xps"}), ("aix", {"cpus"})])
async def test_the_layers_of_the_map_are_polled_with_it(name, layers):
    async with demo(name) as session:
        keys = session.platform.tunables.keys_at(session.host, Pace.ON_THE_MAP)
        assert {key.rpartition("/")[2] for key in keys} == layers
