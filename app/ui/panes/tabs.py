"""The tabs, in their order. A pane is imported when it is first needed, so the map waits for no other."""

from importlib import import_module

from textual.dom import DOMNode

from .base import Pane

# By the tab's name: its module in this folder, and its pane there.
TABS = {
    "map": ("map", "MapPane"),
    "path": ("path", "PathPane"),
    "tunables": ("tunables", "TunablesPane"),
    "counters": ("counters", "CountersPane"),
    "load": ("load", "LoadPane"),
    "compare": ("compare", "ComparePane"),
    "journal": ("journal", "JournalPane"),
    "results": ("results.pane", "ResultsPane"),
}


def pane_of(tab: str) -> type[Pane]:
    module, name = TABS[tab]
    pane: type[Pane] = getattr(import_module(f".{module}", __package__), name)
    return pane


def key_owners() -> list[tuple[type[DOMNode], ...]]:
    """Each tab comes with all that has keys while it is open."""
    return [(*pane.KEYED_PARTS, pane) for pane in map(pane_of, TABS)]
