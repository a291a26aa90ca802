from tests.backends.capture.test_foreign import SOSREPORT
from tests.support.captures import as_folder
from tests.support.console import console


async def test_a_capture_shows_totals_and_can_be_planned_for_but_not_changed(tmp_path):
    async with console(str(as_folder(tmp_path / "sos", SOSREPORT))) as ui:
        await ui.sees("irqs since boot")
        assert "CAPTURE" in ui.lines[0] and "irq/s" not in ui.text and "pps" not in ui.text
        await ui.press("p", "enter")
        await ui.until(lambda: any("smp_affinity_list" in line for line in ui.previewed))
        await ui.press("a")
        await ui.is_told("This is a capture.")


async def test_a_ports_pasted_counters_open_on_their_tab(tmp_path):
    (tmp_path / "stats").write_text("NIC statistics:\n     rx_packets: 900\n     rx_out_of_buffer: 4321\n")
    async with console(str(tmp_path / "stats")) as ui:
        await ui.sees("4,321")
        await ui.press("1")
        await ui.is_told("There is no map")
