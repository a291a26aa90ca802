"""Who has keys: for the help, and for checking a remapping."""

from textual.dom import DOMNode

from nictune.widgets.heatmap.widget import DraggableHeatmap

from .keymap import KeyScope
from .panes.compare import ComparePane
from .panes.counters import CountersPane
from .panes.map import MapPane
from .panes.results.pane import ResultsPane
from .panes.tunables import TunablesPane
from .screens.lesson import LessonScreen

_TABS: tuple[KeyScope, ...] = (
    (DraggableHeatmap, MapPane),
    (TunablesPane,),
    (CountersPane,),
    (ComparePane,),
    (ResultsPane,),
)
ON_TABS = [owner for tab in _TABS for owner in tab]


def scopes(app: type[DOMNode]) -> list[KeyScope]:
    return [(app, LessonScreen, *tab) for tab in _TABS]
