"""The command palette: whatever a key could do just now, found by its description."""

from textual.app import App

from nictune.app.ui.clicks import press
from nictune.app.ui.keymap import key_of, keys_in_force
from nictune.widgets.keyhints import Press
from nictune.widgets.rows import Column

from .picker import Picker, PickerEntry

_COLUMNS = (Column("Key", 3, 12, right=True), Column("Command", 20, 80))


async def run_palette(app: App[None]) -> None:
    entries = [
        PickerEntry(name, key_of(binding), binding.tooltip)
        for name, (_, binding) in keys_in_force(app.screen).items()
        if name != "palette"
    ]
    if name := await Picker("Commands", "Type to search", _COLUMNS, entries).ask():
        app.call_after_refresh(press, app, Press(name))
