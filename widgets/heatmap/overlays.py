"""Words that run across several cells: the label of a band, and the figure beside a narrow tile."""

from collections.abc import Sequence
from itertools import groupby

from rich.segment import Segment

from nictune.core.display.text import si
from nictune.core.host.cpulist import format_list
from nictune.core.map.rows import Row

from .picture import MapPicture


def with_band(picture: MapPicture, row: Row, cells: Sequence[Segment], band: Segment) -> list[Segment]:
    """The band runs over the frames. Its label keeps clear of whatever else the row shows."""
    line, runs = picture.across(cells), _runs(picture, [cell is band for cell in cells])
    wordings = _band_wordings(picture, row)
    fitting = ((run, words) for words in wordings for run in runs if len(words) + 2 <= len(run))
    labelled, words = next(fitting, (None, ""))
    for run in runs:
        text = (f" {words} " if run is labelled else "").ljust(len(run), band.text[0])
        line = written(line, run.start, Segment(text, band.style))
    return line


def _band_wordings(picture: MapPicture, row: Row) -> tuple[str, ...]:
    grid = picture.grid
    figure = f"{si(row.total)} {grid.unit}"
    if row.allowed >= grid.topology.ids:
        return f"unbound: any CPU, {figure}", f"unbound, {figure}", "unbound"
    return f"any of CPUs {format_list(row.allowed)}, {figure}", figure, si(row.total)


def with_figure(
    picture: MapPicture, cells: Sequence[Segment], empty: Sequence[bool], column: int, figure: Segment
) -> list[Segment]:
    """The figure stands right beside its tile, on the side that has room."""
    line, columns, width = picture.across(cells), picture.columns, len(figure.text)
    tile = columns.framed + columns.starts[column] - columns.starts[picture.first_column]
    runs = [run for run in _runs(picture, empty) if len(run) >= width]
    if any(0 < run.start - tile <= 2 for run in runs):
        return written(line, tile + 2, figure)
    if any(0 <= tile - run.stop <= 1 for run in runs):
        return written(line, tile - 1 - width, figure)
    return line


def _runs(picture: MapPicture, chosen: Sequence[bool]) -> list[range]:
    """Each run of chosen columns is given in characters, from the start of the frame."""
    columns, column, runs = picture.columns, picture.first_column, []
    for is_chosen, group in groupby(chosen):
        span = range(column, column + len(list(group)))
        if is_chosen:
            start = columns.framed + columns.starts[column] - columns.starts[picture.first_column]
            runs.append(range(start, start + columns.width(span)))
        column = span.stop
    return runs


def written(line: list[Segment], x: int, words: Segment) -> list[Segment]:
    before, _, *after = Segment.divide(line, [x, x + len(words.text), Segment.get_line_length(line)])
    return [*before, words, *(after[0] if after else ())]
