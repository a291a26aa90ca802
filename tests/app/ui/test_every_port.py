"""No false all-clear: findings cover the ports that are not on the map, and say what could not be read."""

import json
import re

import pytest

from nictune.app.workflows.host.monitor import Needs
from nictune.app.workflows.host.port_poll import PortPoll
from tests.support.captures import SMALL, as_folder, net_dev
from tests.support.console import console, elapse
from tests.support.demo_host import demo

TWO = """
version: 1
irqbalance: false
processors: {nodes: 1, cores_per_node: 16, threads_per_core: 1}
costs: {stall: 6000}
nics:
  - {name: eth0, driver: ixgbe, node: 0, cpus: [1, 2, 3, 4, 5, 6, 7, 8], bus: "0000:03:00.0"}
  - {name: eth1, driver: ixgbe, node: 0, cpus: [10, 11, 12, 13], bus: "0000:04:00.0", rx_usecs: 50}
traffic:
  - {nic: eth1, rate: 700k, flows: 2000, request: 200, response: 200}
"""


async def test_loss_on_a_port_that_is_not_on_the_map_is_found_and_never_called_clear(tmp_path):
    (tmp_path / "two.yaml").write_text(TWO)
    async with console(f"demo:{tmp_path}/two.yaml") as ui:
        assert ui.view.nic == "eth0"
        ui.view.keep_nic()
        for _ in range(20):
            await elapse(ui)
            assert "✓" not in ui.text
        assert "eth1 drops packets at a full receive ring" in ui.text and ui.view.nic == "eth0"
        await ui.press("n")
        await ui.sees("worst finding")
        assert re.search(r"eth0 +ixgbe +0 +0 +0 +up 10G +1500 +none", ui.text)
        assert re.search(r"eth1 +ixgbe +\d+k +\d+k +[\d.]+k +up 10G +1500 +▲ ", ui.text)
        await ui.click(ui.where("eth1  "))
        await ui.until(lambda: ui.view.nic == "eth1")


FLAPPING = TWO.replace("eth1, rate: 700k", "eth0, rate: 400") + "faults: [{stage: link, nic: eth1, every: 6}]"


@pytest.mark.parametrize(
    ("scenario", "keys", "shown"),
    [(TWO, "", "eth1"), (TWO.replace("700k", "7k"), "", "eth1"), (FLAPPING, "", "eth1"), (TWO, "m", "eth0")],
    ids=["in trouble", "busy", "flapping", "the user has begun"],
)
async def test_the_console_opens_on_the_trouble(tmp_path, scenario, keys, shown):
    (tmp_path / "two.yaml").write_text(scenario)
    async with console(f"demo:{tmp_path}/two.yaml") as ui:
        await ui.press(*keys)
        for _ in range(8 if scenario is FLAPPING else 2):
            await elapse(ui)
        assert ui.view.nic == shown


async def test_the_strip_names_the_ports_that_have_not_had_their_turn(tmp_path):
    third = '  - {name: eth2, driver: ixgbe, node: 0, cpus: [14], bus: "0000:05:00.0"}\ntraffic:'
    (tmp_path / "calm.yaml").write_text(TWO.replace("traffic:", third).replace("700k", "7k"))
    async with console(f"demo:{tmp_path}/calm.yaml") as ui:
        ui.view.keep_nic()
        await elapse(ui)
        await ui.sees("No findings on eth0 and eth1; eth2 not yet checked")
        for _ in range(4):
            await elapse(ui)
        await ui.sees("✓ No findings")


async def test_a_tick_reads_at_most_one_more_port_and_an_idle_one_seldom(tmp_path):
    (tmp_path / "two.yaml").write_text(TWO)
    async with demo(tmp_path / "two.yaml") as session:
        port_poll, read = PortPoll(session), []
        subscription = session.monitor.subscribe(lambda: Needs.of(read[-1]))
        for _ in range(130):
            read.append(port_poll.begin_tick([]))
            if frame := await subscription.read():
                port_poll.end_tick(frame)
            await session.clock.sleep(1)
    assert max(map(len, read)) == 1 and ["eth0"] in read[10:], "the port that drops does not starve the other"
    assert read.count(["eth0"]) <= 9 < read.count(["eth1"])


@pytest.mark.parametrize("files", [SMALL, SMALL | {"proc/net/dev": net_dev("eth0"), "proc/stat": ""}])
def test_advise_says_what_a_capture_lacks(nictune, tmp_path, files):
    path = as_folder(tmp_path / "sos", files)
    text, result = nictune("advise", path).out, json.loads(nictune("advise --json", path).out)
    assert "only partly checked" in text.splitlines()[0]
    for what in ("the load of the CPUs", "the driver's counters of eth0"):
        assert f"Could not read {what}." in result["caveats"] and what in text
    assert re.search(r"Could not read the path's counters for [^.]*backlog", text)


async def test_the_console_gives_such_a_capture_no_tick(tmp_path):
    async with console(str(as_folder(tmp_path / "sos", SMALL))) as ui:
        await ui.sees("No findings, but could not read")


@pytest.mark.parametrize("name", ["server", "aix"])
def test_a_host_that_was_read_whole_has_no_such_caveat(nictune, name):
    assert json.loads(nictune(f"advise demo:{name} --json").out)["caveats"] == []
