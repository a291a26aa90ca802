"""All of the main screen that the first map does not need. It is imported and mounted just after."""

from collections.abc import Callable

from textual.screen import Screen

from .advice import Advice
from .changing import Changing
from .desk import Desk
from .experiments import Experiments
from .panes.compare import ComparePane
from .panes.counters import CountersPane
from .panes.journal import JournalPane
from .panes.load import LoadPane
from .panes.results import ResultsPane
from .panes.tunables import TunablesPane


class Backstage:
    def __init__(
        self, screen: Screen[None], desk: Desk, changing: Changing, open_tab: Callable[[str], None]
    ) -> None:
        self.tunables, self.load, self.compare = TunablesPane(desk), LoadPane(desk), ComparePane(desk)
        self.panes = (
            self.tunables,
            CountersPane(desk),
            self.load,
            self.compare,
            JournalPane(desk),
            ResultsPane(desk),
        )
        for pane in self.panes:
            pane.display = False
        self.advice = Advice(screen, desk)
        self.experiments = Experiments(screen, desk, changing, lambda: open_tab(ResultsPane.NAME))
