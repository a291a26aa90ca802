"""What every tab has in common."""

from collections.abc import Mapping
from typing import ClassVar

from textual.containers import Vertical
from textual.widget import Widget

from nictune.app.ui.view import HostView
from nictune.app.workflows.host.monitor import Needs

# These fill up a tab's ten keys.
COMMON_KEYS = {
    "apply": "apply",
    "undo": "undo",
    "findings": "findings",
    "nic": "NIC",
    "load": "load",
    "snapshot": "snapshot",
    "trial": "trial",
    "browse": "saved",
    "export": "export",
    "pause": "pause",
}
# While a moment is on show, these take the place of a tab's own.
MOMENT_KEYS = {
    "previous_frame": "back",
    "next_frame": "on",
    "history": "events",
    "mark": "mark",
    "save_stretch": "save",
    "report": "report",
    "previous_event": "last event",
    "next_event": "next event",
    "findings": "findings",
    "nic": "NIC",
}


class Pane(Vertical):
    FOCUS: ClassVar[str] = "Rows, VerticalScroll"
    STAGES: ClassVar[bool] = False  # the preview stays in view wherever something can be staged
    JUDGED: ClassVar[bool] = False  # the strip of findings is shown below it
    TIMED: ClassVar[bool] = False  # it has the timeline below it, and can show the past
    KEYED_PARTS: ClassVar[tuple[type[Widget], ...]] = ()  # widgets in it that have named keys of their own
    # The keys that matter most here, by name, each with a word or two. The footer shows as many as fit, and
    # help opens on the first ten.
    KEYS: ClassVar[Mapping[str, str]] = {}

    def __init__(self, view: HostView, tab: str) -> None:
        super().__init__(id=tab)
        self.view = view

    def enter(self) -> None:
        """A tab that has just been opened takes the focus."""
        self.query(self.FOCUS).focus()

    def footer_keys(self) -> Mapping[str, str]:
        """A pane may reword or leave out some of its `KEYS`, by what is going on."""
        if not (self.TIMED and self.view.moment):
            return self.KEYS
        own = {name.rpartition(".")[2]: name for name in self.KEYS}
        return {own.get(name, name): words for name, words in MOMENT_KEYS.items()}

    def needs(self) -> Needs:
        """While the tab is open, this is read along with what the map needs."""
        return Needs()

    def show(self) -> None:
        """The screen calls this on every change while the tab is open."""
