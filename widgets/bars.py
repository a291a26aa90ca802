"""Bars and history lines in block characters."""

from collections.abc import Sequence

_ACROSS = " ▏▎▍▌▋▊▉█"
_UP = " ▁▂▃▄▅▆▇█"


def bar(share: float, width: int) -> str:
    """Anything above zero shows at least a sliver."""
    eighths = max(share > 0, round(min(share, 1.0) * width * 8))
    return ("█" * (eighths // 8) + _ACROSS[eighths % 8]).ljust(width)[:width]


def history(values: Sequence[float | None], width: int, height: int = 1) -> list[str]:
    """Lines from the top down, newest value on the right, from zero to the peak. Unknown leaves a gap."""
    shown = values[-width:] if width > 0 else []
    peak = max((value for value in shown if value), default=1.0)
    levels = [0 if value is None else max(1, round(value / peak * height * 8)) for value in shown]
    floors = range((height - 1) * 8, -1, -8)
    return ["".join(_UP[max(0, min(8, level - floor))] for level in levels).rjust(width) for floor in floors]
