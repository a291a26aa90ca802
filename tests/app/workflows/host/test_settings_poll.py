"""Settings are read in rotation on a large host. Here four ports of 64 queues, made of text."""

import math
from types import SimpleNamespace

import pytest

from nictune.app.workflows.host import settings_poll
from nictune.app.workflows.host.session import Session
from nictune.app.workflows.host.settings_poll import APPLIED_ROUNDS, ROUND_KEYS, SETTINGS_SECONDS
from nictune.backends.clock import FastClock
from nictune.backends.connection import Connection, Options
from nictune.backends.transports.requests import Read
from nictune.core.change.command import Run
from tests.support.linux_text import Canned

PORTS, RINGS = 4, 64


class Counting(Canned):
    """Answers plain paths at once, and notes what each batch asked for."""

    async def ask(self, requests):
        self.asked = requests
        plain = {r.pattern for r in requests if isinstance(r, Read) and "*" not in r.pattern}
        answers = await super().ask(
            [r for r in requests if not isinstance(r, Read) or r.pattern not in plain]
        )
        answers.files |= {path: self.files[path] for path in plain if self.files.get(path)}
        return answers


@pytest.fixture
async def big(monkeypatch):
    canned, clock, applied = Counting(), FastClock(), {}
    for port in range(PORTS):
        canned.port(f"eth{port}", rings=RINGS)
    platform, host = await canned.survey()
    session = Session(Connection(canned, platform, clock, Options()), host)
    watcher = session.monitor.subscribe()
    monkeypatch.setattr(settings_poll, "applied_values", lambda session: applied)

    async def next_round():
        await clock.sleep(SETTINGS_SECONDS)
        canned.files["/proc/uptime"] = f"{clock.now()} 0"
        await watcher.read()
        return canned.asked

    return SimpleNamespace(files=canned.files, session=session, applied=applied, next_round=next_round)


def repin_all(files):
    files |= {path: "5" for path in files if path.endswith("smp_affinity_list")}


async def test_every_setting_on_the_map_gets_its_turn_at_a_bounded_cost(big):
    repin_all(big.files)
    big.files |= {path: "0c" for path in big.files if path.endswith("ps_cpus")}
    for _ in range(math.ceil(PORTS * (3 * RINGS + 1) / ROUND_KEYS)):
        asked = await big.next_round()
        in_turn = sum(any(part in str(r) for part in ("/proc/irq/", "/queues/", "/mtu")) for r in asked)
        assert in_turn <= 2 * ROUND_KEYS and len(asked) - in_turn <= 34
    assert big.session.host == await big.session.platform.survey()
    assert {big.session.host.value(f"eth3/{key}") for key in ("q63/cpus", "rx9/rps")} == {"5", "2-3"}


async def test_all_that_we_set_is_read_within_seconds_however_much_it_is(big):
    settings = [key for key in big.session.host.settings if key.endswith(("/cpus", "/rps", "/rfs"))]
    big.applied |= dict.fromkeys(settings, "")
    await big.next_round()
    repin_all(big.files)
    big.files |= {path: "20" for path in big.files if path.endswith(("rps_cpus", "rps_flow_cnt"))}
    for _ in range(APPLIED_ROUNDS):
        await big.next_round()
    assert {big.session.host.value(key) for key in settings} == {"5", "20"}


async def test_a_busy_queue_that_moves_does_not_wait_for_its_turn(big):
    row = f"463:{' 463' * 8}"
    text = big.files["/proc/interrupts"]
    for counts in ("463 463", "500 463", "500 470"):
        big.files["/proc/interrupts"] = text.replace(row, f"463: {counts}{' 463' * 6}")
        await big.next_round()
    big.files["/proc/irq/463/smp_affinity_list"] = "1"
    big.files["/proc/irq/462/smp_affinity_list"] = "1"
    big.files["/proc/irq/463/effective_affinity_list"] = "1"
    await big.next_round()
    moved = big.session.host.settings["eth3/q63/cpus"]
    assert (moved.value, moved.effective, big.session.host.value("eth3/q62/cpus")) == ("1", "1", "0")


async def test_an_unchanged_host_stays_the_same_object_and_irqbalance_is_still_asked_for(big):
    host = big.session.host
    asked = [await big.next_round() for _ in range(10)]
    assert big.session.host is host
    assert sum(Run(("pidof", "irqbalance")) in requests for requests in asked) == 2
