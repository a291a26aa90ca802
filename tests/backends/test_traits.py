"""Headings, units, defaults and the values on offer, on the demos of both platforms."""

import pytest
from msgspec.structs import replace

from nictune.app.workflows.change.proposals import checked
from nictune.app.workflows.host.drift import OutsideNews
from nictune.app.workflows.host.session import open_session
from nictune.backends.connection import Options
from nictune.core.change.command import Run
from nictune.core.host.traits import offers, stepped
from tests.support.demo_host import apply


def demo(name):
    return open_session(f"demo:{name}", Options(hurry=True))


@pytest.mark.parametrize("name", ["server", "aix"])
async def test_every_setting_has_a_heading_and_all_that_is_offered_is_legal(name):
    async with demo(name) as session:
        host, offered = session.host, 0
        for setting in host.settings.values():
            traits = session.platform.traits(host, setting)
            assert traits.heading in session.platform.headings
            steps = (stepped(setting, setting.value or "", by, host.topology) for by in (-1, 1))
            for value in (*offers(setting, traits, host.topology), *filter(None, steps)):
                offered += bool(checked(host, setting, value))
        assert offered > 2 * len(host.settings)


async def test_a_linux_default_is_given_only_where_it_is_a_constant():
    async with demo("server") as session:

        def default(key, **changed):
            return session.platform.traits(
                replace(session.host, **changed), session.host.settings[key]
            ).default

        assert default("eth2/coalesce/rx-usecs") == "1"
        assert default("sysctl/net.core.somaxconn") == "4096"
        assert default("sysctl/net.core.netdev_max_backlog", release="") == "1000"
        for key in ("eth2/ring/rx", "sysctl/net.core.netdev_budget_usecs", "sysctl/net.ipv4.tcp_mem"):
            assert default(key) is None
        assert default("sysctl/net.core.somaxconn", release="4.18.0-553.el8") is None
        other = tuple(replace(nic, driver="gve") for nic in session.host.nics)
        assert default("eth2/mtu") == "1500" and default("eth2/mtu", nics=other) is None


async def test_aix_reports_its_own_defaults_and_units():
    async with demo("aix") as session:
        await apply(session, "ent1/attr/intr_time=50")
        told = {key: session.platform.traits(session.host, s) for key, s in session.host.settings.items()}
        assert (session.host.value("no/tcp_nodelayack"), told["no/tcp_nodelayack"].default) == ("1", "0")
        assert (told["no/sb_max"].unit, told["no/rfc1323"].unit) == ("bytes", "")
        assert (told["ent1/attr/intr_time"].default, told["ent1/attr/intr_time"].unit) == ("20", "µs")
        assert told["ent1/q0/cpus"].default is None


async def test_only_what_others_change_is_news_and_an_mtu_is_noticed_by_the_ticks():
    async with demo("server") as session:
        news = OutsideNews(session)

        async def told_after(*argv):
            assert (await session.transport.change(Run(argv))).ok
            await session.clock.sleep(12)
            await session.monitor.counters()
            return news.take()

        await apply(session, "eth2/channels/combined=4", "eth2/txqueuelen=2000")
        assert await told_after("ip", "link", "set", "dev", "eth2", "txqueuelen", "3000") == "", "it is drift"
        told = await told_after("ip", "link", "set", "dev", "eth2", "mtu", "9000")
        assert told == "Changed from outside: eth2/mtu from 1500 to 9000."
        assert await told_after("ip", "link", "set", "dev", "eth2", "mtu", "4000") == "", (
            "it was just told of"
        )
