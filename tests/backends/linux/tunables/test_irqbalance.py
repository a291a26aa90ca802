from nictune.backends.clock import FastClock
from nictune.backends.linux.platform import Linux
from tests.support.linux_text import Canned


async def test_a_start_is_read_back_only_once_the_daemon_is_there():
    canned = Canned().port("eth0")

    class StartsMeanwhile(FastClock):
        async def sleep(self, seconds):
            canned.irqbalance()
            await super().sleep(seconds)

    platform = Linux(canned, StartsMeanwhile())
    host = await platform.survey()
    (step,) = platform.plan(host, {"irqbalance": "running"}).steps
    assert (await platform.settle(host, step)).value("irqbalance") == "running"


async def test_a_daemon_that_never_starts_is_not_waited_for_for_ever():
    platform, host = await Canned().port("eth0").survey()
    (step,) = platform.plan(host, {"irqbalance": "running"}).steps
    assert (await platform.settle(host, step)).value("irqbalance") == "stopped"


async def test_bans_are_found_again_after_a_restart():
    canned = Canned().port("eth0")
    platform, host = await canned.survey()
    assert host.value("eth0/q1/ban") is None
    canned.irqbalance()
    assert (await platform.reread(host, ["eth0/q1/ban"])).value("eth0/q1/ban") == "off"
