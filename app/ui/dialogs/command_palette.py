"""The command palette: whatever a key could do just now, found by its description."""

from textual.app import App

from nictune.app.ui.keymap import key_of
from nictune.widgets.rows import Column

from .picker import Picker, PickerEntry

_COLUMNS = (Column("Key", 3, 12, right=True), Column("Command", 20, 80))


async def run_palette(app: App[None]) -> None:
    usable = [found for found in app.screen.active_bindings.values() if found.enabled]
    usable.sort(key=lambda found: found.node not in (app.screen, app))  # the focused widget's come last
    active = {found.binding.id: found for found in usable if found.binding.id not in (None, "palette")}
    entries = [
        PickerEntry(str(name), key_of(app, found.binding), found.tooltip) for name, found in active.items()
    ]
    if name := await Picker("Commands", "Type to search", _COLUMNS, entries).ask():
        app.call_after_refresh(app.run_action, active[name].binding.action, active[name].node)
