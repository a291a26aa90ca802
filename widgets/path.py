"""The one line on the map that says where packets are lost."""

from rich.text import Text
from textual.strip import Strip

from nictune.core.display.text import printable

from .keyhints import clickable, hint_text
from .lines import KeptLines
from .palette import palette_of

Parts = tuple[tuple[str, str], ...]  # each text with the name of its colour


class PathLine(KeptLines):
    """What comes first is cut last. The total at the right end gives way only to news of present loss."""

    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__()
        self.auto_links = False
        self.parts: Parts = ()
        self.total = ""

    def show(self, parts: Parts, total: str) -> None:
        if (parts, total) != (self.parts, self.total):
            self.parts, self.total = parts, total
            self.refresh()

    def render_line(self, y: int) -> Strip:
        palette, width = palette_of(self), self.size.width
        inked = (
            (printable(text), palette.ink(ink, bold=ink in ("error", "warning"))) for text, ink in self.parts
        )
        left = Text.assemble(*inked)
        key = hint_text("  {path_tab=2} path", palette)
        crowded = left.cell_len + len(self.total) + key.cell_len >= width
        urgent = any(ink != "muted" for _, ink in self.parts)
        total = f" {self.total}" if self.total and not (crowded and urgent) else ""
        right = Text.assemble((total, palette.ink("foreground")), key)
        left.truncate(max(1, width - right.cell_len), overflow="ellipsis", pad=True)
        line = Strip(Text.assemble(left, right).render(self.app.console))
        return line.apply_style(palette.style() + clickable("path_tab"))
