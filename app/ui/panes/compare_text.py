"""The headline and the tables of the Compare tab."""

from collections.abc import Iterator

from rich.cells import cell_len
from rich.style import Style
from rich.table import Table
from rich.text import Text

from nictune.app.reports.comparison import brief_change, busier_text, figure_notes, figure_row, folded_rows
from nictune.app.reports.numbers import figure
from nictune.app.reports.table import table
from nictune.core.display.text import listed, printable
from nictune.core.measure.comparison import Comparison, Difference, Labels
from nictune.core.measure.trend import Trend
from nictune.widgets.palette import Palette

_LEAST_TILE, _WIDEST_TILE, _GAP = 36, 64, 3
_WIDEST_LABEL = 12
_INKS = {Trend.BETTER: "success", Trend.WORSE: "error", None: "foreground"}
_MARKS = {Trend.BETTER: "✓ better", Trend.WORSE: "✗ worse", None: ""}


def leading(comparison: Comparison, width: int) -> tuple[Difference, ...]:
    """These are the figures that the headline has room for."""
    return comparison.headline[: max(1, (width + _GAP) // (_LEAST_TILE + _GAP))]


def headline(comparison: Comparison, width: int, palette: Palette) -> Text:
    figures = leading(comparison, width)
    each = min(_WIDEST_TILE, (width + _GAP) // max(1, len(figures)) - _GAP)
    tiles = [list(_tile(one, _short(comparison.labels), each, palette)) for one in figures]
    lines = [Text(" " * _GAP).join(row) for row in zip(*tiles, strict=True)]
    lines += [Text(), *(_said(text, "warning", palette) for text in comparison.mismatches)]
    lines += [_said(text, "foreground", palette) for text in busier_text(comparison)]
    return Text("\n").join(lines)


def map_title(comparison: Comparison, after: bool, palette: Palette) -> Text:
    """A map shows where the work is done, and not how much of it, so its title says that."""
    snapshot = comparison.after if after else comparison.before
    title = Text.assemble((printable(comparison.labels[after]), "bold"))
    for work in comparison.headline[:1]:
        title.append(f"  {figure(work.after if after else work.before, work.unit)}", Style(bold=False))
        if after and work.trend:
            title.append(f"  {brief_change(work)} {_MARKS[work.trend]}", palette.ink(_INKS[work.trend], True))
    return title.append(f"  over {snapshot.seconds:.0f} s", palette.ink("muted"))


def _short(labels: Labels) -> Labels:
    """Long labels lose their middle, as two often differ only at the end."""
    half = _WIDEST_LABEL // 2
    first, second = (
        label if len(label) <= _WIDEST_LABEL else f"{label[:half]}…{label[1 - half :]}"
        for label in map(printable, labels)
    )
    return first, second


def _tile(difference: Difference, labels: Labels, width: int, palette: Palette) -> Iterator[Text]:
    """The bars start at zero, so that a small difference looks small."""
    trend, values = difference.trend, (difference.before or 0.0, difference.after or 0.0)
    look = palette.style("background", _INKS[trend], True) if trend else palette.ink("foreground", bold=True)
    badge = Text.assemble((f" {brief_change(difference)} {_MARKS[trend]}".rstrip() + " ", look))
    name = _fitted(
        Text.assemble((difference.name, "bold")), min(len(difference.name), width - len(badge) - 1)
    )
    yield _fitted(name + Text(" ") + badge, width)
    texts = [figure(value, difference.unit).replace(" trans/s", "/s") for value in values]
    named, numbered = max(map(cell_len, labels)), max(map(len, texts))
    inks = "muted", _INKS[trend] if trend else "primary"
    for label, text, value, ink in zip(labels, texts, values, inks, strict=True):
        line = _fitted(_said(label, "muted", palette), named + 1)
        line.append(f"{text:>{numbered}} ", palette.ink("foreground", bold=ink != "muted"))
        line.append(_bar(value / (max(values) or 1), width - line.cell_len), palette.ink(ink))
        yield _fitted(line, width)


def _bar(share: float, width: int) -> str:
    """Its blocks leave a gap to the bar above. Anything above zero shows."""
    return "▆" * max(1 if share > 0 else 0, round(share * max(0, width)))


def _fitted(text: Text, width: int) -> Text:
    text.truncate(max(1, width), overflow="ellipsis", pad=True)
    return text


def _said(text: str, ink: str, palette: Palette) -> Text:
    return Text.assemble((printable(text), palette.ink(ink)))


def figure_table(comparison: Comparison, width: int, palette: Palette) -> Text:
    """It has the figures that the headline lacks."""
    above = leading(comparison, width)
    rest = [each for each in comparison.shown if each not in above]
    rows = [(listed(comparison.nics, 2), *_short(comparison.labels), "change")]
    rows += [(*figure_row(each)[:3], brief_change(each)) for each in rest]
    heading, *body = table(rows)
    lines, numbers = [_said(heading, "muted", palette)], len(heading) - max(len(row[3]) for row in rows)
    for line, each in zip(body, rest, strict=True):
        look = palette.ink(_INKS[each.trend], bold=True) if each.trend else palette.ink("muted")
        change = f"{line[numbers:]}  {_MARKS[each.trend]}".rstrip()
        lines.append(Text.assemble(line[:numbers], (change, look)))
    return Text("\n").join(lines)


def setting_table(comparison: Comparison, palette: Palette) -> Table | Text:
    if not comparison.settings:
        return Text("No setting changed.")
    changes = Table(box=None, pad_edge=False, header_style=palette.ink("muted"))
    for title in ("what changed", *_short(comparison.labels)):
        changes.add_column(Text(title), overflow="fold")
    for key, old, new in folded_rows(comparison.settings):
        changes.add_row(Text(printable(key)), Text(printable(old)), _said(new, "accent", palette))
    return changes


def remarks(comparison: Comparison, palette: Palette) -> Table:
    notes = Table.grid(padding=(0, 1))
    for text in (*figure_notes(comparison), *comparison.cautions):
        notes.add_row(_said("·", "muted", palette), _said(text, "muted", palette))
    return notes
