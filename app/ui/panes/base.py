"""What every tab has in common."""

from collections.abc import Collection
from typing import ClassVar

from textual.containers import Vertical

from ..desk import Desk


class Pane(Vertical):
    NAME: ClassVar[str]
    STAGES: ClassVar[bool] = False  # the preview stays in view wherever something can be staged

    def __init__(self, desk: Desk) -> None:
        super().__init__(id=self.NAME)
        self.desk = desk

    def enter(self) -> None:
        """The tab has been opened: take the focus."""

    def spared(self) -> Collection[str]:
        """The NICs on the desk whose counters by queue this tab can do without."""
        return ()

    def show(self) -> None:
        """Draw the desk as it is now. Called on every change while the tab is open."""
