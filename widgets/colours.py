"""Fitting colours to the fixed palettes of smaller terminals."""

import cmath
import math
from collections.abc import Sequence
from functools import cache, lru_cache

from textual.color import Color, Lab, rgb_to_lab

from nictune.core.display.colour import Rgb, luminance, rgb

# xterm's defaults. A terminal may have others, but keeps their order of lightness.
_PLAIN = "000000 cd0000 00cd00 cdcd00 0000ee cd00cd 00cdcd e5e5e5"
_BRIGHT = "7f7f7f ff0000 00ff00 ffff00 5c5cff ff00ff 00ffff ffffff"
_RAMP_WEIGHTS = {16: 5, 256: 4}  # in a ramp, lightness carries the meaning and hue only helps
_HUE_APART = math.radians(30)
_AS_LIGHT = 5  # within so much lightness, the alarm still wins by its hue
_CUBE = (0, 95, 135, 175, 215, 255)


@cache
def terminal_colours(count: int) -> dict[Rgb, int]:
    """Each colour maps to its number. Of 256, the first 16 are left out: users change them."""
    if count == 16:
        return {rgb(text): number for number, text in enumerate(f"{_PLAIN} {_BRIGHT}".split())}
    cube = [(red, green, blue) for red in _CUBE for green in _CUBE for blue in _CUBE]
    greys = [(level, level, level) for level in range(8, 239, 10)]
    return {colour: number for number, colour in enumerate(cube + greys, 16)}


@lru_cache(4096)
def lab(colour: Rgb) -> Lab:
    return rgb_to_lab(Color(*colour))


def nearest(colour: Rgb, among: Sequence[Rgb], lightness_weight: float = 1.5) -> Rgb:
    """Of 16 colours, all but the greys are vivid. A clear tint must not end as one of the greys."""
    if colour in among:
        return colour
    lightness, a, b = lab(colour)
    vivid = 2 if len(among) <= 16 and math.hypot(a, b) > 24 else 1

    def distance(candidate: Rgb) -> float:
        its_lightness, its_a, its_b = lab(candidate)
        lighter = lightness_weight * (its_lightness - lightness)
        return math.hypot(lighter, its_a - a * vivid, its_b - b * vivid)

    return min(among, key=distance)


def ordered_ramp(ramp: Sequence[Rgb], count: int, alarm: Rgb) -> list[Rgb]:
    """Rounding to a terminal's colours must never make a hotter cell look colder, or outshine the alarm."""
    way = 1 if luminance(ramp[-1]) >= luminance(ramp[0]) else -1
    offered, fitted = list(terminal_colours(count)), list[Rgb]()
    if way * luminance(ramp[-1]) < way * luminance(alarm):
        limit = nearest(alarm, offered)
        brightest = way * lab(limit)[0] + _AS_LIGHT
        offered = [c for c in offered if c != limit and way * lab(c)[0] < brightest] or offered
    for colour in ramp:
        akin = fitted[-1:] + [each for each in offered if count > 16 or _akin(each, colour)]
        fitted.append(last := nearest(colour, akin, _RAMP_WEIGHTS[count]))
        offered = [each for each in offered if way * (lab(each)[0] - lab(last)[0]) > 1]
    return fitted


def _akin(candidate: Rgb, colour: Rgb) -> bool:
    """Only greys and similar hues qualify, so that a ramp gains no hue that its theme avoids."""
    hue, its_hue = (complex(*lab(each)[1:]) for each in (colour, candidate))
    return abs(its_hue) < 2 or (abs(hue) >= 2 and abs(cmath.phase(its_hue / hue)) < _HUE_APART)
