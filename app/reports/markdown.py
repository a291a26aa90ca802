"""A report as Markdown. Heatmaps become tables, and plots lines of block characters."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from .document import Block, Card, Code, Document, Folded, Heat, Notes, Plot, Prose, Table
from .numbers import figure, number
from .trial import SIMULATED

_STEPS = "▁▂▃▄▅▆▇█"
_MOST_STEPS = 60
_LIST_MARK = re.compile(r"^([0-9]*)([-+.)])")  # at its start, it would make a paragraph a list or a rule


def _text(text: str) -> str:
    escaped = re.sub(r"([\\`*\[\]|#~$!]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9]))", r"\\\1", text)
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _table(rows: Sequence[Sequence[str]], left: int = 1) -> str:
    heading, *body = (f"| {' | '.join(map(_text, row))} |" for row in rows)
    rule = "".join("|:--" if column < left else "|--:" for column in range(len(rows[0]))) + "|"
    return "\n".join([heading, rule, *body])


def _heat_table(heat: Heat) -> str:
    named = [*zip(heat.rows, heat.cells, strict=True), *([("busy %", heat.busy)] if heat.busy else [])]
    rows = [(name, *("·" if value == 0 else number(value) for value in values)) for name, values in named]
    return _table([(heat.row_title or "".join(heat.groups[:1]), *heat.columns), *rows])


def _plot_table(plot: Plot) -> str:
    peak = max((y for series in plot.series for _, y in series.points), default=0) or 1
    rows = [(f"{plot.title}, over {plot.x_title}", "from zero", "lowest", "highest")]
    by_ink = sorted(plot.series, key=lambda series: series.ink)
    for name, parts in groupby(by_ink, lambda series: series.name):
        if values := [y for series in parts for _, y in series.points]:
            stride = -(-len(values) // _MOST_STEPS)
            shown = [max(values[at : at + stride]) for at in range(0, len(values), stride)]  # keeps a burst
            line = "".join(_STEPS[max(0, round(7 * value / peak))] for value in shown)
            rows.append((name, line, figure(min(values), plot.unit), figure(max(values), plot.unit)))
    return _table(rows, left=2)


def _paragraphs(block: Block) -> Iterator[str]:
    match block:
        case Prose():
            yield _text(block.text)
        case Notes():
            yield "\n".join(f"- {_text(item)}" for item in block.items)
        case Table():
            yield _table(block.rows, block.left)
        case Code():
            yield f"{_text(block.title)}:"
            yield "\n".join(f"    {line}" for line in block.lines)  # no line can close an indented block
        case Card():
            yield f"**{block.severity.capitalize()}: {_text(block.title)}** ({_text(block.when)})"
            yield "\n".join(f"- {_text(line)}" for line in block.lines)
        case Folded():
            yield f"### {_text(block.title)}"
            yield from (part for each in block.blocks for part in _paragraphs(each))
        case Heat():
            yield f"**{_text(block.title)}**"
            yield _heat_table(block)
        case Plot():
            yield _plot_table(block)


def markdown_text(document: Document) -> str:
    verdict = f"**{document.verdict.capitalize()}.** " if document.verdict else ""
    parts = [f"# {document.kind}: {_text(document.title)}", verdict + _text(document.conclusion)]
    for topic in document.topics:
        parts += [f"**{topic.title}.** {_text(paragraph)}" for paragraph in topic.paragraphs[:1]]
        parts += [_LIST_MARK.sub(r"\1\\\2", _text(paragraph)) for paragraph in topic.paragraphs[1:]]
    parts += [f"**{SIMULATED}**"] if document.simulated else []
    parts += [part for block in document.lead for part in _paragraphs(block)]
    parts.append(_table(list(zip(*document.facts, strict=True)), left=len(document.facts)))
    for section in (section for section in document.sections if section.blocks):
        parts += [f"## {section.title}", *(part for block in section.blocks for part in _paragraphs(block))]
    return "\n\n".join(parts) + "\n"
