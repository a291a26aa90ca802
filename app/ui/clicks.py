"""A click on a hint does what its key does, whichever widget drew it."""

from typing import Any

from textual import events
from textual.app import App
from textual.geometry import Offset
from textual.widget import Widget

from nictune.widgets.keyhints import Press, press_of

from .keymap import keys_in_force, typed_key


class HintClicks:
    """It sees the mouse before any widget does, so a hint's click means nothing else to its widget."""

    def __init__(self, app: App[Any]) -> None:
        self._app = app
        self._held: Press | None = None
        self._last: tuple[Offset, float, int] | None = None  # where, when, and under how many screens

    async def take(self, event: events.Event) -> bool:
        """False leaves the event to the widgets."""
        app = self._app
        if not isinstance(event, events.MouseDown | events.MouseUp) or event.is_forwarded:
            return False
        if event.button != 1 or app.mouse_captured or not app.screen_stack:
            return False
        if self._is_echo(event):
            return True
        pointed = press_of(app.screen.get_style_at(*event.screen_offset))
        if isinstance(event, events.MouseDown):
            self._held = pointed
            return pointed is not None
        held, self._held = self._held, None
        if held and held == pointed:
            self._last = event.screen_offset, event.time, len(app.screen_stack)
            await press(app, held)
        return held is not None

    def _is_echo(self, event: events.MouseEvent) -> bool:
        """The second half of a double click must not land on, or close, what the first half opened."""
        if self._last is None:
            return False
        where, when, screens = self._last
        soon = event.time - when < self._app.CLICK_CHAIN_TIME_THRESHOLD
        return soon and where == event.screen_offset and screens != len(self._app.screen_stack)


async def press(app: App[Any], pressed: Press) -> None:
    """A named key works even while a field takes the letters. Named in a dialog, it closes the dialog."""
    if not pressed.name:
        app.simulate_key(typed_key(pressed.key))
        return
    if app.screen.is_modal and pressed.name not in keys_in_force(app.screen):
        await app.screen.run_action("cancel")
        app.call_after_refresh(_run, app, pressed.name)  # by then, whoever asked has had the answer
    else:
        await _run(app, pressed.name)


async def _run(app: App[Any], name: str) -> None:
    if found := keys_in_force(app.screen).get(name):
        owner, binding = found
        if isinstance(owner, Widget) and owner.focusable:  # the keys that follow are meant for it, too
            owner.focus()
        await app.run_action(binding.action, owner)
