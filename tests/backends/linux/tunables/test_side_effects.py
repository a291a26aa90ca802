"""Sysctls of dotted interfaces, RSS tables in the way of channels, and what a refusal or a change means."""

import pytest

from nictune.backends.transports.requests import Reply
from nictune.core.errors import InputError
from nictune.core.host.keys import key_matches
from nictune.core.host.settings import Risk
from tests.support.linux_text import LIMITS, Canned

CONF = "/proc/sys/net/ipv6/conf"


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("net.ipv6.conf.*.disable_ipv6", ["eth0", "eth0/103", "eth0/103/7"]),
        ("net.ipv6.conf.eth0.*.disable_ipv6", ["eth0/103", "eth0/103/7"]),
        ("net.ipv6.conf.eth0.103.disable_ipv6", ["eth0/103"]),
        ("net.ipv6.conf.eth0/103.disable_ipv6", ["eth0/103"]),
        ("net/ipv6/conf/eth0.103.7/disable_ipv6", ["eth0/103/7"]),
    ],
)
async def test_a_sysctl_of_a_dotted_interface_is_found_in_every_spelling(typed, meant):
    canned = Canned().port("eth0")
    canned.files |= {f"{CONF}/{name}/disable_ipv6": "0" for name in ("eth0", "eth0.103", "eth0.103.7")}
    platform, host = await canned.survey()
    host, _ = await platform.look_up(host, "sysctl/net.ipv6.conf.eth0.disable_ipv6")
    host, patterns = await platform.look_up(host, f"sysctl/{typed}")
    wanted = {key: "1" for key in host.settings if any(key_matches(pattern, key) for pattern in patterns)}
    lines = [f"sysctl -w net.ipv6.conf.{name}.disable_ipv6=1" for name in meant]
    assert sorted(platform.plan(host, wanted).lines) == sorted(lines)


async def test_forwarding_is_refused_while_it_would_purge_an_advertised_route():
    canned, zeros = Canned().port("eth0"), "0" * 32
    route = f"{zeros} 00 {zeros} 00 fe80{'0' * 27}1 00000400 00000001 00000000 00450003     eth0"
    canned.files |= {"/proc/net/ipv6_route": route, f"{CONF}/all/forwarding": "0"}
    platform, host = await canned.survey()
    host, _ = await platform.look_up(host, key := "sysctl/net.ipv6.conf.all.forwarding")
    with pytest.raises(InputError, match="the route to ::/0 on eth0"):
        await platform.refuse_losses(host, {key: "1"})
    canned.files[f"{CONF}/eth0/accept_ra"] = "2"
    await platform.refuse_losses(host, {key: "1"})


async def test_ipv4_forwarding_is_known_to_switch_lro_off():
    canned = Canned().port("eth0")
    canned.files["/proc/sys/net/ipv4/ip_forward"] = "0"
    canned.outputs["ethtool", "-k", "eth0"] = "large-receive-offload: on"
    platform, host = await canned.survey()
    host, _ = await platform.look_up(host, key := "sysctl/net.ipv4.ip_forward")
    assert "lro on" in platform.rescue_script(host, platform.plan(host, {key: "1"}))


async def test_a_table_that_ends_at_16_of_more_queues_is_not_reset_while_there_are_more():
    canned = Canned().port("eth0", "ixgbe", rings=32).rss("eth0", 32, 16)
    canned.outputs["ethtool", "-l", "eth0"] = LIMITS.format("Combined", 32, 63)
    platform, host = await canned.survey()
    plan = platform.plan(host, {"eth0/channels/combined": "8"})
    assert plan.lines == ("ethtool -X eth0 equal 8", "ethtool -L eth0 combined 8", "ethtool -X eth0 default")
    assert not plan.steps[-1].late  # it reads as the default by then, but still counts as user-set


async def test_a_table_that_is_to_change_is_handed_back_before_queues_are_added():
    platform, host = await Canned().port("eth0", "bnxt_en").rss("eth0", 4, 2).survey()
    plan = platform.plan(host, {"eth0/channels/combined": "8", "eth0/rss/spread": "default"})
    assert plan.lines[:2] == ("ethtool -X eth0 default", "ethtool -L eth0 combined 8")


@pytest.mark.parametrize(
    ("change", "said", "named"),
    [
        ("eth0/channels/combined=2", "netlink error: Device or resource busy", "irdma"),
        ("eth0/channels/combined=2", "netlink error: Operation not supported", "Flow Director"),
        ("eth0/channels/combined=8", "netlink error: Invalid argument", "rss/spread=default"),
        ("sysctl/net.core.netdev_budget_usecs=5", "sysctl: setting key: Invalid argument", "two timer ticks"),
    ],
)
async def test_a_refusal_names_its_likely_cause(change, said, named):
    canned = Canned().port("eth0")
    canned.files["/proc/sys/net/core/netdev_budget_usecs"] = "8000"
    platform, host = await canned.survey()
    (step,) = platform.plan(host, dict([change.split("=")])).steps
    assert named in platform.explain(step, Reply(1, said))


@pytest.mark.parametrize(
    ("adaptive", "last", "lost"), [("off", 10, True), ("off", 50, False), ("on", 10, False)]
)
async def test_coalescing_cannot_be_undone_where_the_queues_have_values_of_their_own(adaptive, last, lost):
    canned = Canned().port("eth0", "ice")
    canned.outputs["--show-coalesce"] = "".join(
        f"Queue: {queue}\nAdaptive RX: {adaptive}  TX: off\nrx-usecs: {usecs}\n\n"
        for queue, usecs in enumerate((50, 50, 50, last))
    )
    platform, host = await canned.survey()
    (step,) = platform.plan(host, {"eth0/coalesce/rx-usecs": "20"}).steps
    assert (Risk.NO_UNDO in step.risks) == lost


async def test_an_unknown_driver_is_assumed_to_restart_for_rss_and_gro():
    _, host = await Canned().port("eth0", "novel").survey()
    for name in ("rss/spread", "rss/udp4", "offload/gro"):
        assert Risk.RESETS_LINK in host.settings[f"eth0/{name}"].risks
