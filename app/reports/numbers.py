"""Measured values as text."""

from nictune.core.display.text import UNKNOWN, si
from nictune.core.measure.effect import Effect

_LARGER = {"µs": "ms", "Mbit/s": "Gbit/s"}


def number(value: float | None) -> str:
    """Three significant digits are shown."""
    if value is None or abs(value) >= 99.95 or not value:
        return si(value)
    return f"{value:.{1 if abs(value) >= 9.995 else 2}f}" if abs(value) >= 0.005 else f"{value:.1g}"


def figure(value: float | None, unit: str) -> str:
    if value is None:
        return UNKNOWN
    if unit == "%":
        return f"{value:.0f}%" if abs(value) >= 10 else f"{value:.2g}%"
    if unit in _LARGER and abs(value) >= 999.5:
        value, unit = value / 1000, _LARGER[unit]
    text = str(round(value)) if unit == "µs" and value == round(value) else number(value)
    return f"{text}{unit}" if unit.startswith("/") else f"{text} {unit}".rstrip()


def change(value: float, effect: Effect, unit: str) -> str:
    """A value too small for one decimal gets more, so that its sign shows."""
    if effect.relative:
        return f"{value:+.1f}%" if abs(value) >= 0.05 or not value else f"{value:+.1g}%"
    return f"{value:+.2g} pts" if unit == "%" else ("+" if value > 0 else "") + figure(value, unit)
