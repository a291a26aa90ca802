"""A lesson's page. With room it has three columns: the steps, the text, and the watched numbers as bars."""

import re

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.widgets import Static

from nictune.core.lessons.lesson import LessonMeter, Page, Phase

from .charts import bar
from .keyhints import KEY, Hint, clickable, hint, hint_text, user_key
from .palette import Palette, palette_of

_BAR = 20
_NOTICEABLE = 0.005
_MARKS = {
    Phase.ASKING: ("○", "muted"),
    Phase.MEASURING: ("◐", "warning"),
    Phase.EXPLAINING: ("●", "success"),
    Phase.FINISHED: ("●", "success"),
}
_KEYS = {
    Phase.ASKING: "{lesson.show_me=L} show me",
    Phase.EXPLAINING: "{lesson.next=N} next",
    Phase.FINISHED: "{lesson.next=N} close",
}


class LessonPanel(Horizontal):
    def __init__(self) -> None:
        super().__init__()
        self.page: Page | None = None
        self._drawn: object = None

    def compose(self) -> ComposeResult:
        yield Static(id="lesson-steps")
        with Vertical(id="lesson-page"):
            yield Static(id="lesson-text")
            foot = (Static(id=f"lesson-{name}") for name in ("status", "help", "keys"))
            yield Horizontal(*foot, id="lesson-foot")
        yield Static(id="lesson-meters")

    def show(self, page: Page) -> None:
        self.page = page
        self._draw()

    def on_resize(self) -> None:
        self._draw()

    def _draw(self) -> None:
        page, palette = self.page, palette_of(self)
        if page is None or not self.is_mounted or self._drawn == (page, palette, self.screen.classes):
            return
        self._drawn = page, palette, self.screen.classes
        roomy, (mark, ink) = self.screen.has_class("-tall"), _MARKS[page.phase]
        self.set_class(page.phase in (Phase.EXPLAINING, Phase.FINISHED), "-done")
        self.border_title = Content.from_rich_text(_heading(page, palette, self.screen.has_class("-broad")))
        task = _marked(page.task, palette, "accent" if page.phase is not Phase.EXPLAINING else "foreground")
        runs_on = self.screen.has_class("-short") and page.phase is Phase.EXPLAINING
        gap = "" if not page.task else " " if runs_on else "\n\n" if roomy else "\n"
        parts: dict[str, RenderableType] = {
            "steps": _steps(page, palette),
            "text": Text(gap).join([_marked(page.story, palette), task]),
            "status": Text.assemble((f"{mark} ", palette.ink(ink)), _marked(page.status, palette, ink)),
            "help": hint_text("{help=?} help", palette),
            "keys": hint_text(_KEYS.get(page.phase, ""), palette),
            "meters": Group(*(_meter(meter, palette, roomy) for meter in page.meters)),
        }
        for name, part in parts.items():
            widget = self.query_one(f"#lesson-{name}", Static)
            if widget.content != part:
                widget.update(part, layout=name == "text")


def _marked(text: str, palette: Palette, ink: str = "foreground") -> Text:
    looks = {"`": palette.ink("primary", bold=True), "*": palette.ink("warning", bold=True)}
    marked = Text(style=palette.ink(ink))
    template = text.template if isinstance(text, Hint) else text
    for number, part in enumerate(re.split(r"(`[^`]*`|\*[^*]*\*)", template)):
        if number % 2 and (key := KEY.fullmatch(part[1:-1])):
            marked.append(user_key(key[1], key[2]), looks["`"] + clickable(key[1]))
        else:
            marked.append(*((hint(part[1:-1]), looks[part[0]]) if number % 2 else (hint(part),)))
    return marked


def _heading(page: Page, palette: Palette, broad: bool) -> Text:
    count, done = len(page.steps), page.position + (page.phase is Phase.EXPLAINING)
    title = f"{page.position + 1}/{count} {page.steps[page.position]}" if page.position < count else "The end"
    heading = Text.assemble(
        (" LESSON ", palette.style("background", "secondary", True)),
        (f" {page.lesson} ·" if broad else "", palette.ink("muted")),
        (f" {title} ", palette.ink("foreground", bold=True)),
        ("●" * done, palette.ink("success")),
        ("○" * (count - done) + " ", palette.ink("muted")),
    )
    for meter in () if broad else page.meters[:1]:
        heading.append(f" {meter.label} ", palette.ink("muted"))
        heading.append(f"{meter.now_text} ", palette.ink("warning", bold=True))
    return heading


def _steps(page: Page, palette: Palette) -> Text:
    def line(position: int, title: str) -> Text:
        if position == page.position:
            return Text(f"▸ {title}", palette.ink("foreground", bold=True))
        mark = ("✓ ", palette.ink("success")) if position < page.position else "  "
        return Text.assemble(mark, (title, palette.ink("muted")))

    return Text("\n").join(line(*step) for step in enumerate(page.steps))


def _meter(meter: LessonMeter, palette: Palette, roomy: bool) -> Table:
    table, most = Table.grid(padding=(0, 1), expand=True), max(meter.before or 0, meter.now or 0) or 1
    table.add_column(no_wrap=True, ratio=1)
    table.add_column(no_wrap=True, justify="right")
    if not roomy:
        now = Text(meter.now_text, palette.ink("warning", bold=True))
        before = f"{meter.before_text} → ", palette.ink("muted")
        table.add_row(Text(meter.label), Text.assemble(before, now))
        return table
    table.add_row(Text(meter.label, "bold"), Text(_change(meter), palette.ink("muted")))
    rows = (
        ("before ", meter.before, meter.before_text, "muted"),
        ("now    ", meter.now, meter.now_text, "warning"),
    )
    for name, value, text, ink in rows:
        filled, rest = bar((value or 0) / most, _BAR)
        drawn = (name, palette.ink("muted")), (filled, palette.ink(ink)), (rest, palette.ink("panel"))
        table.add_row(Text.assemble(*drawn), Text(text, palette.ink(ink, bold=ink != "muted")))
    return table


def _change(meter: LessonMeter) -> str:
    if not meter.before or meter.now is None or abs(share := meter.now / meter.before - 1) < _NOTICEABLE:
        return ""
    return f"{share:+.0%}"
