"""A result that stands for as long as it is asked for with the very same objects."""

from collections.abc import Callable
from functools import wraps
from operator import is_
from typing import TypeVar, TypeVarTuple

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")


def while_same(function: Callable[[*Arguments], Result]) -> Callable[[*Arguments], Result]:
    """Unlike `lru_cache` it hashes nothing, so it suits a `Host`, which most ticks leave as it is."""
    last: tuple[tuple[object, ...], Result] | None = None

    @wraps(function)
    def remembering(*arguments: *Arguments) -> Result:
        nonlocal last
        if last is None or len(last[0]) != len(arguments) or not all(map(is_, last[0], arguments)):
            last = arguments, function(*arguments)
        return last[1]

    return remembering
