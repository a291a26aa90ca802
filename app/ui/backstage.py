"""All of the main screen that the first map does not need. It is imported and mounted just after."""

from collections.abc import Callable

from textual.screen import Screen

from .actions.apply import ApplyActions
from .actions.experiments import Experiments
from .dialogs.findings import Advice
from .panes.compare import ComparePane
from .panes.counters import CountersPane
from .panes.journal import JournalPane
from .panes.load import LoadPane
from .panes.results.pane import ResultsPane
from .panes.tunables import TunablesPane
from .view import HostView


class Backstage:
    def __init__(
        self, screen: Screen[None], view: HostView, changing: ApplyActions, open_tab: Callable[[str], None]
    ) -> None:
        self.tunables, self.load, self.compare = TunablesPane(view), LoadPane(view), ComparePane(view)
        self.panes = (
            self.tunables,
            CountersPane(view),
            self.load,
            self.compare,
            JournalPane(view),
            ResultsPane(view),
        )
        for pane in self.panes:
            pane.display = False
        self.advice = Advice(screen, view)
        self.experiments = Experiments(screen, view, changing, lambda: open_tab(ResultsPane.NAME))
