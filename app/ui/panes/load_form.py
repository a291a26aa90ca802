"""The fields of a load, laid out as `LoadSpec` describes them."""

from typing import Any

from textual import on
from textual.app import ComposeResult
from textual.containers import Grid, Horizontal, VerticalGroup
from textual.events import DescendantBlur, DescendantFocus
from textual.message import Message
from textual.widgets import Input, Label, Select, Static

from nictune.app.files.loads import ASKED, Texts, choices
from nictune.core.measure.load_spec import LoadSpec


def _field(name: str, text: str) -> Input | Select[str]:
    if options := choices(name):
        return Select.from_values(
            options, value=text, allow_blank=False, compact=True, id=name, classes="short"
        )
    if name == "clients":
        return Input(text, placeholder="client1 x100, user@client2 x60", id=name, compact=True)
    return Input(text, id=name, compact=True, classes="short")


class LoadForm(VerticalGroup):
    class Changed(Message):
        pass

    def __init__(self, texts: Texts) -> None:
        super().__init__()
        self._fields: dict[str, Any] = {name: _field(name, texts[name]) for name in ASKED}

    def compose(self) -> ComposeResult:
        for row in sorted({asked.row for asked in ASKED.values()}):
            names = [name for name, asked in ASKED.items() if asked.row == row]
            with (Grid if len(names) > 1 else Horizontal)(classes="line"):
                for name in names:
                    yield Label(name, classes="name")
                    yield self._fields[name]
        yield Static(id="remark", classes="hint")

    def texts(self) -> Texts:
        return {name: str(field.value) for name, field in self._fields.items()}

    def fill(self, texts: Texts) -> None:
        for name, text in texts.items():
            self._fields[name].value = text

    def suggest_address(self, address: str) -> None:
        self._fields["address"].placeholder = address

    @on(DescendantFocus)
    @on(DescendantBlur)
    def _show_remark(self) -> None:
        remarks = (ASKED[name].remark for name, field in self._fields.items() if field.has_focus)
        self.query_one("#remark", Static).update(next(remarks, ""))

    @on(Select.Changed)
    @on(Input.Changed)
    def _changed(self) -> None:
        texts = self.texts()
        usual = LoadSpec(test=self._fields["test"].value, rate=1 if texts["rate"].strip() else None)
        self._fields["size"].placeholder = (
            "fits the MTU" if usual.fills_packets else str(usual.message_size())
        )
        self.post_message(self.Changed())
