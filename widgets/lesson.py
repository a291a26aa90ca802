"""A lesson's or an exercise's page. With room it has three columns: the steps, the text and the numbers."""

import re
from collections.abc import Sequence

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.widgets import Static

from nictune.core.display.text import printable
from nictune.core.lessons.exercise import Mark
from nictune.core.lessons.page import LessonMeter, Page, Phase
from nictune.core.lessons.texts import LIVE

from .charts import bar
from .keyhints import KEY, clickable, hint, hint_text, user_key
from .palette import Palette, palette_of

_BAR = 20
_LISTED_STEPS = 9
_MARKS = {
    Phase.INTRODUCING: ("○", "muted"),
    Phase.ASKING: ("○", "muted"),
    Phase.MEASURING: ("◐", "warning"),
    Phase.EXPLAINING: ("●", "success"),
    Phase.FINISHED: ("●", "success"),
}


class LessonPanel(Horizontal):
    def __init__(self) -> None:
        super().__init__()
        self.page: Page | None = None
        self._keys: Sequence[str] = ()
        self._drawn: object = None

    def compose(self) -> ComposeResult:
        yield Static(id="lesson-steps")
        with Vertical(id="lesson-page"):
            yield Static(id="lesson-text")
            yield Static(id="lesson-status")
        yield Static(id="lesson-meters")

    def show(self, page: Page, keys: Sequence[str]) -> None:
        """Each key is the template of a hint. The last is the one to press next."""
        self.page, self._keys = page, keys
        self._draw()

    def on_resize(self) -> None:
        self._draw()

    def _draw(self) -> None:
        page, palette, classes = self.page, palette_of(self), self.screen.classes
        if page is None or not self.is_mounted or self._drawn == (page, self._keys, palette, classes):
            return
        self._drawn = page, self._keys, palette, classes
        roomy, short = "-tall" in classes, "-short" in classes
        has_meters, (mark, ink) = "-broad" in classes and not short, _MARKS[page.phase]
        self.set_class(page.phase in (Phase.EXPLAINING, Phase.FINISHED), "-done")
        self.set_class(page.astray, "-astray")
        self.set_class(not page.steps, "-exercise")
        self.border_title = Content.from_rich_text(_heading(page, palette, "-broad" in classes, has_meters))
        keys = [*(["{help=?} help"] if short else []), *self._keys]
        self.border_subtitle = Content.from_rich_text(
            hint_text(f" {'  '.join(keys)} ", palette, "foreground")
        )
        status = Text.assemble((f"{mark} ", palette.ink(ink)), _marked(page.status, palette, ink))
        numbers = [
            *(_meter(m, palette, roomy) for m in page.meters),
            *(_goal(m, palette, roomy) for m in page.marks),
        ]
        parts: dict[str, RenderableType] = {
            "steps": _steps(page, palette),
            "text": _text(page, palette, classes, has_meters),
            "status": status,
            "meters": Group(*numbers),
        }
        for name, part in parts.items():
            widget = self.query_one(f"#lesson-{name}", Static)
            if widget.content != part:
                widget.update(part, layout=name == "text")


def _text(page: Page, palette: Palette, classes: frozenset[str], has_meters: bool) -> Text:
    """On a short screen an explanation runs on, and a hint takes the brief's place."""
    explains, short = page.phase is Phase.EXPLAINING, "-short" in classes
    story = "" if short and page.task and not page.steps else page.story
    parts = _marked(story, palette), _marked(page.task, palette, "foreground" if explains else "accent")
    text = Text(" " if short and explains else "\n\n" if "-tall" in classes else "\n").join(
        filter(None, parts)
    )
    if page.marks and not has_meters:
        text.append("\n").append(Text("   ").join(_verdict(mark, palette) for mark in page.marks))
    return text


def _marked(text: str, palette: Palette, ink: str = "foreground") -> Text:
    looks = {"`": palette.ink("primary", bold=True), LIVE: palette.ink("warning", bold=True)}
    marked = Text(style=palette.ink(ink))
    for number, part in enumerate(re.split(f"(`[^`{LIVE}]*`|{LIVE}[^{LIVE}]*{LIVE})", text)):
        if number % 2 and (key := KEY.fullmatch(part[1:-1])):
            marked.append(user_key(key[1], key[2]), looks["`"] + clickable(key[1], "" if key[1] else key[2]))
        else:
            marked.append(*((hint(part[1:-1]), looks[part[0]]) if number % 2 else (part,)))
    return marked


def _heading(page: Page, palette: Palette, broad: bool, has_meters: bool) -> Text:
    count, position = len(page.steps), page.position
    badge = Text(" LESSON " if count else " EXERCISE ", palette.style("background", "secondary", True))
    heading = Text.assemble(badge)
    if not count or position < 0:
        heading.append(f" {printable(page.title)} ", palette.ink("foreground", bold=True))
    else:
        heading.append(f" {printable(page.title)} ·" if broad else "", palette.ink("muted"))
        title = f"{position + 1}/{count} {printable(page.steps[position])}" if position < count else "The end"
        heading.append(f" {title} ", palette.ink("foreground", bold=True))
    if count:
        done = max(0, position + (page.phase is Phase.EXPLAINING))
        heading.append("●" * done, palette.ink("success"))
        heading.append("○" * (count - done) + " ", palette.ink("muted"))
    for meter in () if has_meters else page.meters[:1]:
        heading.append(f" {printable(meter.label)} ", palette.ink("muted"))
        heading.append(f"{meter.now_text} ", palette.ink("warning", bold=True))
    return heading


def _steps(page: Page, palette: Palette) -> Text:
    def line(position: int, title: str) -> Text:
        if position == page.position:
            return Text(f"▸ {printable(title)}", palette.ink("foreground", bold=True))
        mark = ("✓ ", palette.ink("success")) if position < page.position else "  "
        return Text.assemble(mark, (printable(title), palette.ink("muted")))

    first = max(0, min(page.position - 1, len(page.steps) - _LISTED_STEPS))
    return Text("\n").join([line(*step) for step in enumerate(page.steps)][first:])


def _table() -> Table:
    table = Table.grid(padding=(0, 1), expand=True)
    table.add_column(no_wrap=True, ratio=1)
    table.add_column(no_wrap=True, justify="right")
    return table


def _bar_row(table: Table, name: str, share: float, text: str, ink: str, palette: Palette) -> None:
    filled, rest = bar(share, _BAR)
    drawn = (f"{name:<7}", palette.ink("muted")), (filled, palette.ink(ink)), (rest, palette.ink("panel"))
    table.add_row(Text.assemble(*drawn), Text(text, palette.ink(ink, bold=ink != "muted")))


def _meter(meter: LessonMeter, palette: Palette, roomy: bool) -> Table:
    """Until something has changed there is one number, and noise never gets an arrow or a percentage."""
    table, label = _table(), printable(meter.label)
    now = Text(meter.now_text, palette.ink("warning", bold=True))
    if not roomy:
        before = f"{meter.before_text} → " if meter.moved else "", palette.ink("muted")
        table.add_row(Text(label), Text.assemble(before, now))
    elif meter.before is None:
        table.add_row(Text(label, "bold"), now)
        table.add_row()
    else:
        most = max(meter.before, meter.now or 0) or 1
        table.add_row(Text(label, "bold"), Text(_change(meter), palette.ink("muted")))
        _bar_row(table, "before", meter.before / most, meter.before_text, "muted", palette)
        _bar_row(table, "now", (meter.now or 0) / most, meter.now_text, "warning", palette)
    return table


def _change(meter: LessonMeter) -> str:
    if not meter.moved:
        return "no effect"
    return f"{meter.now / meter.before - 1:+.0%}" if meter.before and meter.now is not None else ""


def _look(mark: Mark) -> tuple[str, str]:
    return ("○", "muted") if mark.value is None else ("✓", "success") if mark.met else ("✗", "error")


def _verdict(mark: Mark, palette: Palette) -> Text:
    sign, ink = _look(mark)
    goal = f" (goal {mark.bound.words})".replace(" ", "\xa0"), palette.ink("muted")
    return Text.assemble(
        (f"{sign} ", palette.ink(ink)),
        f"{mark.bound.measure.name} ",
        (mark.text, palette.ink(ink, bold=True)),
        goal,
    )


def _goal(mark: Mark, palette: Palette, roomy: bool) -> Table:
    table, bound, (sign, ink) = _table(), mark.bound, _look(mark)
    name = Text.assemble((f"{sign} ", palette.ink(ink)), (bound.measure.name, "bold" if roomy else ""))
    if not roomy:
        table.add_row(
            name,
            Text.assemble(
                (mark.text, palette.ink(ink, bold=True)), (f" ({bound.words})", palette.ink("muted"))
            ),
        )
        return table
    most = 100 if bound.measure.unit == "%" else max(bound.limit, mark.value or 0) or 1
    table.add_row(name)
    _bar_row(table, "goal", bound.limit / most, bound.words, "muted", palette)
    _bar_row(table, "now", (mark.value or 0) / most, mark.text, ink, palette)
    return table
