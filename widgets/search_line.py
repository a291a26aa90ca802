"""The line above a list: a search box, its key, and a remark."""

from rich.text import Text
from textual.containers import Horizontal
from textual.widgets import Input, Static

from .keyhints import hint_text
from .palette import palette_of


def put(static: Static, text: Text) -> None:
    """The widget's size must not depend on its text. Most ticks change nothing, and then cost nothing."""
    old = static.content
    if not isinstance(old, Text) or (old, old.style) != (text, text.style):
        static.update(text, layout=False)


class SearchLine(Horizontal):
    def __init__(self, key_hint: str, placeholder: str) -> None:
        self._key_hint, self._label, self._remark = key_hint, Static(classes="key"), Static(classes="remark")
        self.field = Input(placeholder=placeholder, id="search", compact=True)
        super().__init__(self._label, self.field, self._remark, classes="line")

    def show(self, remark: Text, can_clear: bool) -> None:
        clears = can_clear and self.field.value
        put(
            self._label, hint_text("{=esc} clear" if clears else f"{self._key_hint} search", palette_of(self))
        )
        put(self._remark, remark)
        self._remark.styles.width = remark.cell_len + 1
