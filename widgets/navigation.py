"""The two lines of keys around the panes: the tabs above and the footer below."""

from collections.abc import Sequence

from rich.text import Text
from textual.strip import Strip
from textual.widget import Widget

from .keyhints import clickable, hint_text, user_key
from .lines import KeptLines
from .palette import Palette, palette_of
from .status import Fitted

# What stands between a tab's key and its title, and between two tabs. The roomiest comes first.
_SPACINGS = ((" ", "  "), (" ", " "), ("", " "))
_FACTS_WIDTH = 24  # of the NIC, for which the tabs close up
_ALWAYS, _PALETTE = "{help=?} help  {quit=q} quit ", "{palette=:} commands  "
_ROOMY = 100  # columns, from which the footer names the palette too


def _strip(widget: Widget, text: Text, paper: str) -> Strip:
    plain = palette_of(widget).style(paper=paper)
    strip = Strip(text.render(widget.app.console)).apply_style(plain)
    return strip.adjust_cell_length(widget.size.width, plain)


class TabRow(KeptLines):
    """Each tab shows its key. What is left of the line names the NIC on show."""

    ALLOW_SELECT = False

    def __init__(self, tabs: Sequence[str]) -> None:
        super().__init__()
        self._tabs = tabs
        self._shown: tuple[str, Fitted] = ("", Fitted((Text(),)))

    def show(self, current: str, watched: Fitted) -> None:
        if (current, watched) != self._shown:
            self._shown = current, watched
            self.refresh()

    def _titles(self, palette: Palette, within: str, between: str) -> Text:
        text, current = Text(" "), self._shown[0]
        for number, tab in enumerate(self._tabs, 1):
            start, key = len(text), user_key(f"{tab}_tab", str(number))
            text.append(key, palette.ink("accent", bold=True))
            text.append(f"{within}{tab.capitalize()}", palette.ink("muted"))
            text.append(between if number < len(self._tabs) else " ")
            end = start + len(key + within + tab)
            text.stylize(clickable(f"{tab}_tab"), start, end + 1)
            if tab == current:
                text.stylize(palette.style("background", "primary", True), start - 1, end + 1)
        return text

    def render_line(self, y: int) -> Strip:
        palette, wordings, width = palette_of(self), self._shown[1].wordings, self.size.width
        for spacing in _SPACINGS:
            text = self._titles(palette, *spacing)
            room = width - text.cell_len - 1
            if room >= (_FACTS_WIDTH if spacing == _SPACINGS[0] else wordings[-1].cell_len):
                break
        nic = next((each for each in wordings if each.cell_len <= room), wordings[-1]).copy()
        nic.truncate(max(1, room), overflow="ellipsis")
        nic.stylize(clickable("nic"))
        return _strip(self, Text.assemble(text, " " * (room - nic.cell_len), nic), "background")


class Footer(KeptLines):
    """The keys of the open tab, as many as fit, and on the right those that must always be seen."""

    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__()
        self._keys: Sequence[str] = ()

    def show(self, keys: Sequence[str]) -> None:
        """Each is the template of a hint."""
        if keys != self._keys:
            self._keys = keys
            self.refresh()

    def render_line(self, y: int) -> Strip:
        palette, always = palette_of(self), _ALWAYS if self.size.width < _ROOMY else _PALETTE + _ALWAYS
        left, right = Text(" "), hint_text(always, palette, "foreground")
        room = self.size.width - right.cell_len
        for key in self._keys:
            text = hint_text(f"{key}  ", palette, "foreground")
            if left.cell_len + text.cell_len > room:
                break
            left.append(text)
        return _strip(self, Text.assemble(left, " " * (room - left.cell_len), right), "panel")
