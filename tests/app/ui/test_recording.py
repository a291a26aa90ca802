"""The console's own recordings reach the disk as they go."""

from nictune.app.files.snapshots import load_snapshot, saved_files, saved_snapshots
from nictune.app.ui.dialogs.base import Form
from tests.support.console import console


async def test_a_recording_is_on_the_disk_while_it_runs_and_a_stop_keeps_it():
    async with console() as ui:
        await ui.press("s")
        await ui.dialog(Form)
        await ui.press("n", "tab", *"24h", "enter")
        await ui.until(saved_files)
        (path,) = saved_files()
        so_far = len(load_snapshot(path).frames)
        assert path.suffix == ".rec" and saved_snapshots() == []
        await ui.press("s")
        await ui.is_told(f"Saved {path}")
        saved = load_snapshot(path)
        assert len(saved.frames) >= so_far and not saved.invalid and saved_snapshots() == [path]
