"""The sysctls that limit the packet path."""

import pytest

from nictune.backends.transports.base import Login
from nictune.core.errors import InputError
from tests.support.linux_text import Canned

MOST_TRACKED = "net.netfilter.nf_conntrack_max"


async def surveyed(values):
    canned = Canned().port("eth0")
    canned.remote, canned.logins = True, (Login("192.0.2.1", "192.0.2.2"),)
    canned.files |= {"/proc/sys/" + name.replace(".", "/"): value for name, value in values.items()}
    return await canned.survey()


@pytest.mark.parametrize(
    ("name", "old", "new", "guarded"),
    [
        (MOST_TRACKED, "65536", "262144", False),
        (MOST_TRACKED, "65536", "9000", True),
        (MOST_TRACKED, "0", "262144", True),
        ("net.netfilter.nf_conntrack_buckets", "65536", "1024", False),
        ("net.ipv4.neigh.default.gc_thresh3", "1024", "4096", False),
        ("net.ipv6.neigh.default.gc_thresh3", "1024", "8", True),
        ("net.ipv4.tcp_mem", "10\t20\t30", "10 40 60", False),
        ("net.ipv4.udp_mem", "10\t20\t30", "20 21 22", True),
        ("net.ipv4.vs.conn_reuse_mode", "1", "0", False),
    ],
)
async def test_a_limit_changes_alone_and_is_guarded_only_if_it_can_cut_a_login(name, old, new, guarded):
    platform, host = await surveyed({name: old})
    setting = host.settings[f"sysctl/{name}"]
    plan = platform.plan(host, {setting.key: setting.legal.check(new, host.topology)})
    assert (plan.guarded, plan.reach, setting.risks) == (guarded, (setting.key,), ())


async def test_a_host_without_the_module_lacks_the_key():
    _, host = await surveyed({})
    assert host.has("sysctl/net.core.somaxconn") and not host.has("sysctl/net.netfilter.*")


async def test_a_limit_below_the_tracked_connections_is_refused():
    platform, host = await surveyed({MOST_TRACKED: "65536", "net.netfilter.nf_conntrack_count": "5000"})
    await platform.refuse_losses(host, {f"sysctl/{MOST_TRACKED}": "6000"})
    with pytest.raises(InputError, match="5000 are tracked"):
        await platform.refuse_losses(host, {f"sysctl/{MOST_TRACKED}": "4000"})
