"""Figures three lines high, to be read from across a room."""

from functools import lru_cache

_TOP = "█▀█|▀█ |▀▀█|▀▀█|█ █|█▀▀|█▀▀|▀▀█|█▀█|█▀█| |▀▀█"
_MID = "█ █| █ |█▀▀| ▀█|▀▀█|▀▀█|█▀█|  █|█▀█|▀▀█| | ▀▀"
_LOW = "▀▀▀|▀▀▀|▀▀▀|▀▀▀|  ▀|▀▀▀|▀▀▀|  ▀|▀▀▀|▀▀▀|▀| ▀ "
_NUMERALS = dict(
    zip("0123456789.?", zip(*(row.split("|") for row in (_TOP, _MID, _LOW)), strict=True), strict=True)
)
HEIGHT = 3


@lru_cache(maxsize=16)
def large(figure: str) -> tuple[str, ...]:
    """Anything but digits, a point and `?` stays small, on the middle line."""
    shapes = [_NUMERALS.get(char, (" ", char, " ")) for char in figure]
    return tuple(" ".join(shape[line] for shape in shapes) for line in range(HEIGHT))
