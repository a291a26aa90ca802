"""A packet's way as a chain of boxes, and what is known of the stop that it has reached."""

from collections.abc import Iterator, Sequence

from rich.style import Style
from rich.text import Text

from nictune.core.display.text import percent, printable, si
from nictune.core.path.journey import Stop
from nictune.core.path.stages import CountKind

from .charts import bar, history
from .palette import Palette

STOP = "stop"  # a style's meta holds the number of the stop that a click goes to
_SHORT_NAMES = {"application": "app"}
_SHARE_WIDTH, _SHARE_BAR = 24, 10
_FULL_SCALE = {"hash": 1.0, "CPU": 100.0}

Series = Sequence[float | None]


def chain(
    stops: Sequence[Stop],
    at: int,
    graphs: Sequence[Series],
    size: tuple[int, int],
    unit: str,
    palette: Palette,
) -> Text:
    """`size` is the width in all, and the height of the graphs. The packet is under the stop `at`."""
    width, height = size
    arrow = "▸" if width < 100 else "─▸" if width < 140 else "──▸"
    inner = max(1, (width - len(arrow) * (len(stops) - 1)) // len(stops) - 2)
    boxes = [list(_box(stop, n == at, graphs[n], (inner, height), palette)) for n, stop in enumerate(stops)]
    for number, (stop, box) in enumerate(zip(stops, boxes, strict=True)):
        box.append(_track(stop, number - at, inner + 2, unit, palette))
        for line in box:
            line.stylize(Style.from_meta({STOP: number}))
    lines = []
    for row in range(len(boxes[0])):
        line = Text()
        for number, box in enumerate(boxes):
            if number:
                line.append(
                    arrow if row == 2 else " " * len(arrow),
                    palette.ink("primary" if number <= at else "faint"),
                )
            line.append(box[row])
        lines.append(line)
    return Text("\n", no_wrap=True, overflow="crop").join(lines)


def _centred(text: str, width: int, style: Style) -> Text:
    line = Text(printable(text))
    line.truncate(width, overflow="ellipsis")
    line.align("center", width)
    return Text(line.plain, style)


def _box(stop: Stop, here: bool, graph: Series, size: tuple[int, int], palette: Palette) -> Iterator[Text]:
    (inner, height), troubled = size, stop.full or stop.lost > 0
    frame = palette.ink("error" if troubled else "primary" if here else "faint", bold=here)
    corners, across, side = ("┏┓┗┛", "━", "┃") if here else ("╭╮╰╯", "─", "│")
    name = f" {stop.name if len(stop.name) + 2 <= inner else _SHORT_NAMES.get(stop.name, stop.name)} "[:inner]
    left = (inner - len(name)) // 2
    title = palette.style("background", "primary", True) if here else palette.ink("foreground", bold=True)
    right = across * (inner - left - len(name)) + corners[1]
    yield Text.assemble((corners[0] + across * left, frame), (name, title), (right, frame))
    rows = [
        _centred(stop.subject, inner, palette.ink("muted")),
        _centred(stop.figure, inner, palette.ink("error" if stop.full else "foreground", bold=True)),
    ]
    if height and inner > 2:
        ink = palette.ink("error") if stop.full else palette.ink("primary" if here else "faint")
        lines = history(graph[2 - inner :], height, _FULL_SCALE.get(stop.name, 0))
        rows += (Text(f"{line} ".rjust(inner), ink) for line in lines)
    for row in rows:
        yield Text.assemble((side, frame), row, (side, frame))
    yield Text(corners[2] + across * inner + corners[3], frame)


def _track(stop: Stop, ahead: int, width: int, unit: str, palette: Palette) -> Text:
    if stop.lost or stop.full:
        told = f"▲ {si(stop.lost)}{unit}" if stop.lost else "▲ full"
        told += " lost" if stop.lost and len(told) + 5 <= width else ""
        return _centred(told, width, palette.ink("error", bold=True))
    return _centred("●" if not ahead else "", width, palette.ink("primary", bold=True))


def fact_lines(stop: Stop, since_boot: bool, palette: Palette) -> list[Text]:
    """Its facts come first, then the stages that count something, and last the quiet ones."""
    lines = [Text(printable(fact)) for fact in stop.facts]
    for report in (each for each in stop.stages if each.amounts):
        first = report.amounts[0]
        mark, ink = ("▲", "error") if first.count.kind is CountKind.LOSS else ("◆", "muted")
        owner = next((f" Where: {each.words}." for each in report.owners if not each.logged), "")
        told = f"{first.count.told(first.amount, since_boot)}.{owner}"
        lines.append(Text.assemble((f"{mark} {report.name}  ", palette.ink(ink, bold=True)), printable(told)))
    quiet = [each for each in stop.stages if not each.amounts]
    states = {
        "✓ clean": [e for e in quiet if not (e.gap or e.lacking)],
        "not checked": [e for e in quiet if e.gap or e.lacking],
    }
    told = "; ".join(f"{state}: {', '.join(e.name for e in its)}" for state, its in states.items() if its)
    return [*lines, Text(told, palette.ink("muted"))] if told else lines


def share_bars(stop: Stop, size: tuple[int, int], palette: Palette) -> list[Text]:
    """The largest shares are shown, as many as fit, and always the followed queue's."""
    columns, own = max(1, size[0] // _SHARE_WIDTH), stop.subject.rpartition(" ")[2]
    ranked = sorted(stop.shares, key=lambda share: (share[0] != own, -share[1]))
    shown = [share for share in stop.shares if share in ranked[: columns * size[1]]]
    most, cells = max((share for _, share in shown), default=1.0), []
    for name, share in shown:
        ink, (filled, rest) = "primary" if name == own else "muted", bar(share / most, _SHARE_BAR)
        parts = (f"{name:<5}{filled}", palette.ink(ink)), (rest, palette.ink("panel"))
        cells.append(Text.assemble(*parts, (f" {percent(share):<8}", palette.ink(ink))))
    rows = -(-len(cells) // columns)
    return [Text("").join(cells[row::rows]) for row in range(rows)]
