"""Bars and history lines in text."""

from collections.abc import Sequence

_UP = " ▁▂▃▄▅▆▇█"
_HEADROOM = 1.35  # steady traffic should not fill the graph to the brim


def bar(share: float, width: int) -> tuple[str, str]:
    """The pair holds the filled part and the rest. Anything above zero shows."""
    halves = max(1 if share > 0 else 0, round(min(share, 1.0) * width * 2))
    filled = "━" * (halves // 2) + "╸" * (halves % 2)
    return filled, "─" * (width - len(filled))


def history(values: Sequence[float | None], height: int) -> list[str]:
    """Each value is a column that rises from zero, or a gap if unknown. The top line comes first."""
    top = _HEADROOM * max((value for value in values if value), default=1.0)
    levels = [0 if value is None else max(1, round(value / top * height * 8)) for value in values]
    floors = range((height - 1) * 8, -1, -8)
    return ["".join(_UP[max(0, min(8, level - floor))] for level in levels) for floor in floors]
