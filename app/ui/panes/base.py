"""What every tab has in common."""

from typing import ClassVar

from textual.containers import Vertical
from textual.widget import Widget

from nictune.app.ui.view import HostView
from nictune.app.workflows.host.monitor import Needs


class Pane(Vertical):
    FOCUS: ClassVar[str] = "Rows, VerticalScroll"
    STAGES: ClassVar[bool] = False  # the preview stays in view wherever something can be staged
    JUDGED: ClassVar[bool] = False  # the strip of findings is shown below it
    KEYED_PARTS: ClassVar[tuple[type[Widget], ...]] = ()  # widgets in it that have named keys of their own

    def __init__(self, view: HostView, tab: str) -> None:
        super().__init__(id=tab)
        self.view = view

    def enter(self) -> None:
        """A tab that has just been opened takes the focus."""
        self.query(self.FOCUS).focus()

    def needs(self) -> Needs:
        """While the tab is open, this is read along with what the map needs."""
        return Needs()

    def show(self) -> None:
        """The screen calls this on every change while the tab is open."""
