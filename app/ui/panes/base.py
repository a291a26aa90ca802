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


class Pane(Vertical):
    FOCUS: ClassVar[str] = "Rows, VerticalScroll"
    STAGES: ClassVar[bool] = False  # the preview stays in view wherever something can be staged
    JUDGED: ClassVar[bool] = False  # the strip of findings is shown below it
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
        return self.KEYS

    def needs(self) -> Needs:
        """While the tab is open, this is read along with what the map needs."""
        return Needs()

    def show(self) -> None:
        """The screen calls this on every change while the tab is open."""
