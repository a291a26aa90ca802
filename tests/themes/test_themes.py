"""Colours are judged by formulas written out here, apart from those that choose them."""

import itertools

import pytest
from rich.segment import Segment
from textual.color import Color, rgb_to_lab

from nictune.core.errors import InputError
from nictune.core.yaml.text import parse_yaml
from nictune.themes import BUILT_IN, built_in, read_scheme
from nictune.widgets.filters import FewColours
from nictune.widgets.palette import LEVELS, Palette

INKS = ("foreground", "muted", "primary", "secondary", "accent", "success", "warning", "error")
# Viénot, Brettel and Mollon (1999), on linear RGB.
DICHROMATS = {
    "protan": ((0.11238, 0.88762, 0), (0.11238, 0.88762, 0), (0.00401, -0.00401, 1)),
    "deutan": ((0.29275, 0.70725, 0), (0.29275, 0.70725, 0), (-0.02234, 0.02234, 1)),
}


def lightness(colour):
    return rgb_to_lab(Color(*colour)).L


def ratio(one, other):
    dark, light = sorted(((L + 16) / 116) ** 3 if L > 8 else L / 903.3 for L in map(lightness, (one, other)))
    return (light + 0.05) / (dark + 0.05)


def seen_by(kind, colour):
    linear = [(c / 255) ** 2.2 for c in colour]
    mixed = (sum(share * c for share, c in zip(row, linear, strict=True)) for row in DICHROMATS[kind])
    return tuple(round(255 * max(0, min(1, c)) ** (1 / 2.2)) for c in mixed)


def palette(name, count=0):
    scheme = built_in(name)
    return Palette({**scheme.colours, **scheme.theme(name).variables, "terminal-colours": str(count)})


def drawn(style, count):
    """Ink and paper, as the terminal is told them."""
    if count:
        (segment,) = FewColours(count).apply([Segment("x", style)], Color(0, 0, 0))
        style = segment.style
        assert max(style.color.number, style.bgcolor.number) < count
    return tuple(style.color.triplet), tuple(style.bgcolor.triplet)


@pytest.mark.parametrize("count", [0, 256, 16])
@pytest.mark.parametrize("name", BUILT_IN)
def test_hotter_never_looks_colder_and_numbers_stay_readable(name, count):
    colours = palette(name, count)
    heat = [drawn(colours.heat(level / (LEVELS - 1)), count) for level in range(LEVELS)]
    load = [drawn(colours.load(percent), count) for percent in range(5, 95)]
    for cells in (heat, load):
        steps = [lightness(paper) * (-1 if name == "light" else 1) for _, paper in cells]
        assert steps == sorted(steps) and steps[-1] - steps[0] > 50
        assert min(ratio(*cell) for cell in cells) >= 4.4
    assert len({paper for _, paper in heat}) >= {0: LEVELS, 256: 12, 16: 3}[count]


@pytest.mark.parametrize("name", BUILT_IN)
def test_no_healthy_cell_outshines_a_full_cpu(name):
    colours = palette(name)
    screen, alarm = (lightness(drawn(style, 0)[1]) for style in (colours.style(), colours.alarm))
    for hottest in (colours.heat(1), colours.load(94)):
        assert abs(lightness(drawn(hottest, 0)[1]) - screen) < abs(alarm - screen)


@pytest.mark.parametrize("count", [0, 256, 16])
@pytest.mark.parametrize("name", BUILT_IN)
def test_text_is_readable_on_every_surface(name, count):
    for ink, paper in itertools.product(INKS, ("background", "surface", "panel")):
        assert ratio(*drawn(palette(name).style(ink, paper), count)) >= (3 if count else 4.4), (ink, paper)


@pytest.mark.parametrize("kind", DICHROMATS)
def test_the_colour_blind_theme_keeps_its_meanings_apart(kind):
    colours = palette("colour-blind")
    heat = [seen_by(kind, drawn(colours.heat(step / 12), 0)[1]) for step in range(13)]
    assert list(map(lightness, heat)) == sorted(map(lightness, heat))
    for pair in (*itertools.combinations(("success", "warning", "error"), 2), ("primary", "secondary")):
        one, other = (rgb_to_lab(Color(*seen_by(kind, colours.colour(name).rgb))) for name in pair)
        assert sum((a - b) ** 2 for a, b in zip(one, other, strict=True)) ** 0.5 > 25, pair


def read(text):
    return read_scheme(parse_yaml(text.encode(), "mine.yaml", "theme"))


def test_a_theme_may_give_only_what_differs():
    scheme = read("Based_On: Light\ncolors: {Accent: 0F0, error: '#AA0000'}\nramps: {heat: [fff, 000000]}")
    assert scheme.colours == {**built_in("light").colours, "accent": "#00ff00", "error": "#aa0000"}
    assert scheme.ramps == {"heat": ("#ffffff", "#000000"), "load": built_in("light").ramps["load"]}
    assert not scheme.theme("mine").dark


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            "colours:\n  accent: #00ff00",
            "line 2: accent needs a single value. One that starts with # goes in",
        ),
        ("colours:\n  acent: 0f0", "line 2: 'acent' is not a known key. Did you mean accent"),
        ("colours:\n  accent: green", "line 2: accent: 'green' is not a colour"),
        ("ramps:\n  heat: [fff]", "line 2: heat needs 2 to 48 colours"),
        ("version: 2\nglow: 1", "has format version 2"),
    ],
)
def test_a_bad_theme(text, said):
    with pytest.raises(InputError, match=said):
        read(text)
