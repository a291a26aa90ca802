"""Plain text in columns and paragraphs."""

from collections.abc import Iterable, Sequence

from nictune.core.display.text import printable

Rows = list[tuple[str, ...]]


def table(rows: Sequence[Sequence[str]], align: str = "", indent: str = "") -> list[str]:
    """`align` has a < or > for each column. Without it, all but the first stand to the right."""
    align = align or "<".ljust(len(rows[0]), ">")
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ("  ".join(f"{c:{a}{w}}" for c, a, w in zip(row, align, widths, strict=True)) for row in cells)
    return [(indent + line).rstrip() for line in lines]


def paragraphs(*groups: Iterable[str]) -> str:
    """Each line is made printable, and an empty one follows every group but the last."""
    lines = [line for group in groups for line in ("", *group)]
    return "\n".join(map(printable, lines[1:]))
