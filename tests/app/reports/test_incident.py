"""The report of a single recording, on frames that a demo gave."""

import re
from datetime import datetime
from pathlib import Path

import pytest
from msgspec.structs import replace

from nictune.app.files.snapshots import load
from nictune.app.publish import publish
from nictune.app.reports.mask import Mask
from nictune.app.workflows.host.incident import gather_incident
from nictune.core.counters.series import HeldSeries
from nictune.core.host.evidence import Evidence, Output
from nictune.core.host.settings import Change
from nictune.core.measure.incident import Incident
from nictune.core.measure.snapshot import Firing, Snapshot
from tests.support.demo_host import apply, demo, record_commands

NIGHT = "2026-03-01T03:00:00+01:00"
START = datetime.fromisoformat(NIGHT).timestamp()
UDP, RING = "udp-buffer/loss/", "ring/loss/full"


class Moments(HeldSeries):
    """Each frame has a host of its own, and follows the last by a second unless `times` say otherwise."""

    def __init__(self, moments, times=None):
        frames, self._hosts = zip(*moments, strict=True)
        super().__init__(frames, self._hosts[-1], times or [START + n + 1 for n in range(len(frames))])

    def host_at(self, index):
        return self._hosts[index]


async def watched(session, seconds):
    moments = []
    with session.monitor.subscribe() as subscription:
        await subscription.read()
        for _ in range(seconds):
            await session.clock.sleep(1)
            moments.append((replace(await subscription.read(), seconds=1.0), session.host))
    return moments


def recording(moments, times=None, **fields):
    return Snapshot("night", NIGHT, moments[-1][1], Moments(moments, times), **fields)


def written(folder, snapshot, ending="md", masked=False):
    publish(path := folder / f"r.{ending}", [snapshot], Mask([snapshot]) if masked else None)
    return path.read_text().replace("\\", "") if ending == "md" else path.read_text()


def opening(text):
    return text.partition("\n## ")[0]


def losing(frame, udp=0, ring=0):
    """It loses so many packets at the socket and at the ring."""
    key = next(key for key, rates in frame.events.items() if key.startswith(UDP) and any(rates.values()))
    events = {**frame.events, key: {"": udp}, RING: {"eth0": ring}}
    return replace(frame, events=events, owners=frame.owners if udp else ())


@pytest.fixture
async def sockets():
    async with demo("sockets") as session:
        return (await watched(session, 3))[-1]


def test_a_burst_of_two_seconds_in_twenty_minutes_is_the_problem(tmp_path, sockets):
    frame, host = sockets
    quiet, burst = (losing(frame), host), (losing(frame, udp=3000), host)
    text = written(tmp_path, recording([quiet] * 601 + [burst] * 2 + [quiet] * 597))
    said = "6,000 packets were lost at the udp-buffer stage, from 03:10:01 to 03:10:03 (2 s)."
    assert text.startswith(f"# Incident: night\n\n{said} The socket was :8125 statsd (pid 912)")
    assert "**Likely cause.** statsd reads too slowly" in opening(text)
    assert "stopped at 03:10:03" in opening(text) and "not at the end" in text
    assert re.search(r"lost on the path, at its peaks.*\n.*\n.*█.*\| 3\.00k/s \|", text)


def test_what_set_off_the_trigger_comes_before_a_greater_loss(tmp_path, sockets):
    frame, host = sockets
    moments = [(losing(frame, ring=9000), host)] * 5 + [(losing(frame, udp=500, ring=9000), host)] * 2
    text = opening(written(tmp_path, recording(moments, trigger=Firing("udp-buffer", START + 6, ""))))
    assert "1,000 packets were lost at the udp-buffer" in text and "63,000 were lost at ring" in text
    assert "63,000 packets were lost at the ring stage of eth0" in written(tmp_path, recording(moments))


def test_an_all_clear_says_what_was_checked_and_what_was_not_seen(tmp_path, sockets):
    frame, host = sockets
    times = [START + 1, START + 2, START + 302]
    text = opening(written(tmp_path, recording([(losing(frame), host)] * 3, times)))
    assert re.search(r"No loss was counted \(\d+ stages checked for 3 s; not .*firewall", text)
    assert "Nothing is known of 5 min" in text
    blind = opening(written(tmp_path, recording([(replace(frame, events={}, owners=()), host)])))
    assert "Whether packets were lost is unknown" in blind and "No loss" not in blind


async def test_it_opens_with_the_change_its_result_and_the_way_back(tmp_path):
    async with demo("sockets") as session:
        moments = await watched(session, 4)
        await apply(session, "sysctl/net.core.rmem_default=425984")
        await apply(session, "eth0/ring/tx=1024")  # it also reads the link's settings again
        moments += await watched(session, 5)
        sent = record_commands(session)
        incident = await gather_incident(session, note="Ticket 4711.\n- <b>ask</b> Kim")
    text = written(tmp_path, recording(moments, incident=incident))
    assert re.findall(r"(?m)^\*\*([A-Z][a-z ]+)\.\*\*", opening(text)) == [
        *("Likely cause", "Change", "Result", "To take it back", "Note")
    ]
    assert "**Change.** At 03:00:05: Raised the transmit ring of eth0 from 512 to 1024. Raised net." in text
    assert re.search(r"Loss on the path went from \S+k/s to 0/s", opening(text))
    assert "nictune undo TARGET --all" in opening(text) and "sysctl -w net.core.rmem_default=212992" in text
    assert "| Firmware | 1.0 (simulated) |" in text and "| ring/rx | eth0 | 512 |" in text
    assert "ixgbe 0000:03:00.0 eth0: link is up" in text and not sent
    assert "- &lt;b&gt;ask&lt;/b&gt; Kim" in written(tmp_path, recording(moments, incident=incident), "html")
    unknown = opening(written(tmp_path, recording(moments, incident=replace(incident, entries=()))))
    assert "not by nictune: Raised" in unknown and "undo does not cover this" in unknown
    killed = replace(incident, entries=(), gathered=NIGHT)  # the journal was read only before the change
    assert "not by nictune" not in written(tmp_path, recording(moments, incident=killed))


def test_a_change_after_the_loss_had_stopped_gets_no_credit(tmp_path, sockets):
    frame, host = sockets
    quiet, changed = losing(frame), host.with_values({"eth0/ring/rx": "4096"})
    moments = [(losing(frame, udp=900), host)] + [(quiet, host)] * 40 + [(quiet, changed)] * 5
    assert "does not show that the change cured it" in opening(written(tmp_path, recording(moments)))


def test_a_change_that_was_put_back_is_none_to_take_back(tmp_path, sockets):
    frame, host = sockets
    moments = [(frame, host), (frame, host.with_values({"eth0/ring/rx": "4096"})), (frame, host)]
    snapshot = recording(moments, changed_meanwhile=(Change("eth0/ring/rx", "512", "4096"),))
    text = written(tmp_path, snapshot)
    assert "and then put back" in opening(text) and "ethtool -G" not in text


@pytest.mark.parametrize("ending", ["html", "md"])
def test_the_mask_covers_the_log_the_serial_numbers_and_the_note(tmp_path, sockets, ending):
    frame, host = sockets
    lines = (
        "[SN] Serial number: MT1911X05377",
        "Capabilities: [140 v1] Device Serial Number 00-1b-21-ff-ff-aa-bb-cc",
        "Partition Name    : payroll",
        "Serial Number: AB 77QQ9",
        "Vendor SN      : AQJ0KZ7",
        "Serial Number...............YL10JH7AB0CD",
        "Location Code......U78AA.001.WZSGD5L-P1-C7",
    )
    log = (
        "ixgbe eth0: 00:1b:21:dd:ee:01, or 001b21ddee01, on acmepay",
        "From 10.9.8.7:53, card MT1911X05377",
    )
    evidence = Evidence(log=Output("log", "dmesg", log), outputs=(Output("card", "lspci", lines, "eth0"),))
    note = "acmepay and db7.corp.example, for kim@corp.example; swapped AQJ0KZ7, set net.core.rmem_max@boot"
    snapshot = recording([(frame, replace(host, name="acmepay"))], incident=Incident("", evidence, note=note))
    secrets = r"payroll|77QQ9|MT1911|ff-aa-bb|AQJ0|YL10|WZSG|dd:ee|ddee|acmepay|10\.9\.8|db7|kim|corp"
    assert len(set(re.findall(secrets, written(tmp_path, snapshot, ending)))) == secrets.count("|") + 1
    masked = written(tmp_path, snapshot, ending, masked=True)
    assert not re.findall(secrets, masked) and "net.core.rmem_max@boot" in opening(masked)


def test_an_old_recording_says_what_it_lacks(tmp_path):
    text = written(tmp_path, load(Path(__file__).parents[1] / "samples" / "snapshot-v1.json"))
    assert "Could not read the firmware, the slots and the kernel's messages" in text


async def test_a_big_host_shows_its_busy_part_and_folds_the_rest(tmp_path):
    async with demo("big") as session:
        snapshot = recording(await watched(session, 1))
    maps = written(tmp_path, snapshot).partition("## Queues by CPU")[2].partition("\n## ")[0]
    heading, _, *rows = (line for line in maps.split("\n\n")[2].splitlines())
    assert "| 160 |" in heading and heading.count("|") < 32 and rows[0].startswith("| eth5 q0 |")
    assert len(rows) < 30 and any(row.startswith("| eth0: 32 folded |") for row in rows)
    assert "The busiest 16 of 256 queues and 10 of 512 CPUs are shown." in maps
