"""Telling a counter that has wrapped from one that was reset."""

PLAUSIBLE_PER_SECOND = 20_000_000  # no CPU takes more interrupts; a larger step is a reset
_WRAP = 2**32


def wrapping_step(old: int, new: int, most: float) -> int | None:
    """A 32-bit counter that steps back has wrapped, or was reset if a wrap would exceed `most`."""
    if new >= old:
        return new - old
    step = new + _WRAP - old
    # Over a long gap any step would be plausible, so half the range is the limit.
    return step if old < _WRAP and step <= min(most, _WRAP / 2) else None
