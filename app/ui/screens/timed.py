"""The part of the main screen that moves through time."""

from collections.abc import Awaitable, Callable
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.screen import Screen

from nictune.app.ui.jobs import attempt
from nictune.app.ui.panes.base import Pane
from nictune.app.ui.view import HostView
from nictune.widgets.keyhints import named_key
from nictune.widgets.timeline import Timeline, Times


class TimedScreen(Screen[None]):
    BINDING_GROUP_TITLE = "The history, and a replay"
    BINDINGS: ClassVar[list[BindingType]] = [
        named_key("Z", "history", "list what has happened, and go back to it"),
        named_key("left_square_bracket", "previous_frame", "the frame before", "step(-1)"),
        named_key("right_square_bracket", "next_frame", "the next frame", "step(1)"),
        named_key("ctrl+left", "minute_back", "a minute back", "jump(-60)"),
        named_key("ctrl+right", "minute_on", "a minute on", "jump(60)"),
        named_key("left_parenthesis", "previous_event", "the event before", "to_event(-1)"),
        named_key("right_parenthesis", "next_event", "the next event", "to_event(1)"),
        named_key("k", "mark", "mark one end of a stretch here, or clear the mark"),
        named_key("W", "save_stretch", "save a stretch of the history as a snapshot"),
        Binding("escape", "to_present", show=False),
    ]

    view: HostView
    pane: Pane

    def _converse(self, conversation: Callable[[], Awaitable[object]], any_time: bool = False) -> None:
        raise NotImplementedError

    async def action_tab(self, name: str) -> None:
        raise NotImplementedError

    def _show_timeline(self) -> None:
        view, timeline = self.view, self.query_one(Timeline)
        if not self.pane.TIMED or view.session.capture:
            look = "-unused"
        else:
            look = "-past" if view.playhead.is_past else "-replay" if view.session.recording else "-present"
        if not timeline.has_class(look):
            timeline.set_classes(look)
        if view.frozen is None and (known := view.history.known):  # a pause holds the timeline too
            shown = view.moment.time if view.moment else None
            timeline.show(Times(known, view.session.live, view.history.edition, shown, view.playhead.marked))

    async def _move(self, move: Callable[[], None]) -> None:
        """The map opens if the tab on show knows only the present."""
        with attempt():
            move()
        if self.view.playhead.is_past and not self.pane.TIMED:
            await self.action_tab("map")

    async def action_step(self, frames: int) -> None:
        await self._move(lambda: self.view.playhead.step(frames))

    async def action_jump(self, seconds: float) -> None:
        await self._move(lambda: self.view.playhead.jump(seconds))

    async def action_to_event(self, by: int) -> None:
        await self._move(lambda: self.view.playhead.to_event(by))

    async def action_mark(self) -> None:
        await self._move(self.view.playhead.toggle_mark)

    def action_to_present(self) -> None:
        self.view.playhead.to_present()

    async def on_timeline_pointed(self, event: Timeline.Pointed) -> None:
        playhead, time = self.view.playhead, event.moment
        await self._move(playhead.to_present if time is None else lambda: playhead.go_to_time(time))

    def action_history(self) -> None:
        from nictune.app.ui.actions.history import choose_event

        async def choose() -> None:
            if (time := await choose_event(self.view)) is not None:
                await self._move(lambda: self.view.playhead.go_to_time(time))

        self._converse(choose, any_time=True)

    def action_save_stretch(self) -> None:
        from nictune.app.ui.actions.history import save_stretch

        self._converse(lambda: save_stretch(self.view), any_time=True)

    def action_report(self) -> None:
        from nictune.app.ui.actions.history import write_incident_report

        self._converse(lambda: write_incident_report(self.view), any_time=True)
