"""What every tab has in common."""

from collections.abc import Collection
from typing import ClassVar

from textual.containers import Vertical

from nictune.app.ui.view import HostView


class Pane(Vertical):
    NAME: ClassVar[str]
    STAGES: ClassVar[bool] = False  # the preview stays in view wherever something can be staged

    def __init__(self, view: HostView) -> None:
        super().__init__(id=self.NAME)
        self.view = view

    def enter(self) -> None:
        """A tab that has just been opened takes the focus here."""

    def spared(self) -> Collection[str]:
        """The tab can do without these NICs' per-queue counters."""
        return ()

    def show(self) -> None:
        """The screen calls this on every change while the tab is open."""
