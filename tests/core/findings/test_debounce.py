"""Findings do not flicker."""

import random

from nictune.app.workflows.host.findings import FindingsTracker
from nictune.core.findings.debounce import FindingsDebouncer
from nictune.core.findings.finding import Finding, Severity
from nictune.core.path.tally import Tally
from tests.support.demo_host import apply, demo
from tests.support.observations import judged, linux, traffic

CRITICAL, WARNING = Severity.CRITICAL, Severity.WARNING


def finding(rule="piled", severity=WARNING, evidence=""):
    return Finding(rule, "", severity, "", evidence, "", "")


def shown_over(steady, looks):
    seen = []
    for at, fired in enumerate(looks):
        steady.update(at, fired)
        seen.append([(each.rule, each.severity) for each in steady.shown])
    return seen


def test_a_finding_comes_after_two_seconds_and_goes_after_five():
    seen = shown_over(FindingsDebouncer(), [[finding()]] * 3 + [[]] * 6)
    assert [len(each) for each in seen] == [0, 0, 1, 1, 1, 1, 1, 1, 0]


def test_a_blip_neither_raises_nor_clears():
    blinking = [[finding()], []] * 10
    assert not any(shown_over(FindingsDebouncer(), blinking))
    assert all(shown_over(FindingsDebouncer([finding()]), blinking))


def test_rank_and_order_hold_still_while_the_evidence_stays_current():
    steady = FindingsDebouncer([finding("a"), finding("b")])
    looks = [
        [finding("b", severity, str(n)), finding("a")] for n, severity in enumerate([CRITICAL, WARNING] * 5)
    ]
    assert all(seen == [("a", WARNING), ("b", WARNING)] for seen in shown_over(steady, looks))
    assert steady.shown[1].evidence == "9"
    assert shown_over(steady, [[finding("b", CRITICAL), finding("a")]] * 3)[-1][0] == ("b", CRITICAL)


def test_a_load_that_wanders_around_a_threshold_shows_one_steady_finding():
    """It stays on either side for longer than the delays, so only the lower threshold can hold it."""
    host, chance, steady, seen = linux(), random.Random(3), FindingsDebouncer(), []
    for at in range(120):
        frame = traffic(host, [(2200 if at // 10 % 2 == 0 else 1700) + chance.uniform(-150, 150), 0, 0, 0])
        fired = list(judged(host, frame).values())
        steady.update(
            at, fired, list(judged(host, frame, lenient=True).values()) if steady.misses(fired) else ()
        )
        seen.append(len(steady.shown))
    assert seen == [0, 0] + [1] * 118


async def test_a_fix_of_ours_clears_at_once_and_old_rates_are_forgotten():
    async with demo() as session:
        tracker, watcher = FindingsTracker(session, Tally()), session.monitor.subscribe()

        async def second():
            await session.clock.sleep(1)
            tracker.see(await watcher.read())
            return tracker.findings and [each.id for each in tracker.findings]

        await watcher.read()
        before = [await second() for _ in range(25)]
        assert before[0][0] == "piled" and before == before[:1] * 25
        await apply(session, *(f"{key}={value}" for key, value in tracker.findings[0].fix.items()))
        tracker.notice_changes()
        assert tracker.findings is None
        assert [await second() for _ in range(4)] == [None, (), (), ()]
