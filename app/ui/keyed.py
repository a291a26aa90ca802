"""Who has keys: for the help, and for checking a remapping."""

from textual.dom import DOMNode

from ...widgets.heatmap.widget import DraggableHeatmap
from .keys import Scope
from .lesson_screen import LessonScreen
from .panes.compare import ComparePane
from .panes.counters import CountersPane
from .panes.map import MapPane
from .panes.results import ResultsPane
from .panes.tunables import TunablesPane

_TABS: tuple[Scope, ...] = (
    (DraggableHeatmap, MapPane),
    (TunablesPane,),
    (CountersPane,),
    (ComparePane,),
    (ResultsPane,),
)
ON_TABS = [owner for tab in _TABS for owner in tab]


def scopes(app: type[DOMNode]) -> list[Scope]:
    return [(app, LessonScreen, *tab) for tab in _TABS]
