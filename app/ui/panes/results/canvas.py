"""What the drawings of the Results tab have in common."""

from collections.abc import Iterable
from dataclasses import dataclass

from rich.text import Text

from nictune.app.reports.table import Rows, table
from nictune.app.ui.view import HostView
from nictune.core.display.text import printable
from nictune.core.measure.effect import Verdict
from nictune.widgets.keyhints import hint_text
from nictune.widgets.palette import Palette

_INKS = {Verdict.BETTER: "success", Verdict.WORSE: "error", None: "foreground"}


def verdict_ink(verdict: Verdict | None) -> str:
    return _INKS.get(verdict, "warning")


def badge(text: str, ink: str, palette: Palette) -> Text:
    return Text.assemble((f" {printable(text)} ", palette.style("background", ink, True)))


def banner(headline: str, verdict: Verdict, conclusion: str, palette: Palette) -> Text:
    return badge(headline.upper(), verdict_ink(verdict), palette).append(f" {printable(conclusion)}")


@dataclass(frozen=True)
class Canvas:
    view: HostView
    palette: Palette
    width: int  # without the margins and the scroll bar
    height: int

    @property
    def running(self) -> bool:
        return self.view.activity.experiment is not None

    def text(self, text: str, ink: str) -> Text:
        return Text.assemble((printable(text), self.palette.ink(ink)))

    def hint(self, template: str, ink: str = "muted") -> Text:
        return hint_text(template, self.palette, ink)

    def warnings(self, lines: Iterable[str]) -> list[Text]:
        return [self.text(line, "warning") for line in lines]

    def table(self, rows: Rows) -> list[Text]:
        """A table that is too wide loses its longest unit, and then its last columns."""
        if len(table(rows)[0]) > self.width:
            rows = [tuple(cell.replace(" trans/s", "/s") for cell in row) for row in rows]
        while len(rows[0]) > 2 and len(table(rows)[0]) > self.width:
            rows = [row[:-1] for row in rows]
        heading, *body = table(rows)
        return [self.text(heading, "muted"), *map(Text, body)]
