"""What the map and the gauges show of steal, of estimated time and of loss that was not read."""

import re

from nictune.app.files import snapshots
from nictune.core.measure.snapshot import Snapshot
from tests.backends.linux.test_cpu_time import stat
from tests.support.console import console, elapse
from tests.support.linux_counters import Counted


async def test_a_virtual_machine_whose_driver_was_not_read(tmp_path):
    host = Counted(eth0="ixgbe")
    await host.read(100, stat=stat((0, 0, 0, 0)))
    frame = await host.read(101, stat=stat((0, 45, 0, 15)), irqs=5000, eth0=(9000,))
    snapshots.save(tmp_path / "vm.json", Snapshot("vm", "2026-01-01T00:00:00+00:00", host.host, (frame,)))
    async with console(str(tmp_path / "vm.json"), (80, 24)) as ui:
        await ui.sees("steal")
        assert re.search(r"softirq │ +40 .*≈%.*\n.*busy +│ +40 .*\n.*steal +│ +15 ", ui.text), ui.text
        assert "lost n/a" in ui.text
        await ui.pilot.resize_terminal(120, 36)
        await ui.sees("NIC drops n/a")


async def test_the_gauge_of_loss_covers_what_is_lost_beyond_the_nic():
    async with console("demo:sockets") as ui:
        await elapse(ui)
        await elapse(ui)
        assert re.search(r"lost 1\d\.\dk/s .* NIC drops 0/s", ui.lines[2])


async def test_a_host_without_steal_has_no_line_for_it():
    async with console("demo:server", (80, 24)) as ui:
        await elapse(ui)
        assert "busy" in ui.text and "steal" not in ui.text
