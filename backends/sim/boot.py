"""Starting a demo host."""

from .aix.boot import boot
from .scenario import Scenario
from .state import State, fresh_state


def booted(scenario: Scenario, before: State | None = None) -> State:
    """Only what AIX had saved for this boot is kept."""
    if scenario.aix is None:
        return fresh_state(scenario)
    return boot(scenario, before.aix.saved if before and before.aix else None)
