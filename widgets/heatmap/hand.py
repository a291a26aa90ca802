"""What the user is pointing at and holding, by mouse or by keyboard alike."""

from dataclasses import dataclass

from .layout import Scope


@dataclass(frozen=True)
class Hand:
    row: int = 0
    column: int = 0
    selected: frozenset[str] = frozenset()  # row keys
    carried: frozenset[str] = frozenset()
    scope: Scope | None = Scope.CPU  # None while the pointer is over nothing to drop on
    visible: bool = False  # the cursor stays out of the picture until it is used
