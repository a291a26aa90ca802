"""The fields of a load, laid out as `LoadSpec` describes them. Only those that apply are on show."""

from typing import Any

from textual import on
from textual.app import ComposeResult
from textual.containers import Grid, Horizontal, VerticalGroup
from textual.content import Content
from textual.events import DescendantBlur, DescendantFocus
from textual.message import Message
from textual.strip import Strip
from textual.widgets import Input, Label, Select, Static, TextArea

from nictune.app.files.loads import ASKED, Texts, applying, choices
from nictune.core.measure.benchmarks import BENCHMARKS
from nictune.core.measure.load_spec import DEFAULT_WARMUP, LoadSpec, is_command, tests_of

from .load_clients import ClientTable

_CLIENTS = "clients"
_PLACEHOLDERS = {"rate": "no limit", "listen": "as address", "reply": "as size", "timeout": "auto"}
_EXAMPLES = {
    "command": "./bench --host $address",
    "figures": "throughput: {match: 'rate: ([0-9.]+)', unit: req/s}",
}


class _Lines(TextArea):
    """The arrows leave it at its first and its last line, as they leave any other field."""

    @property
    def value(self) -> str:
        return self.text

    @value.setter
    def value(self, text: str) -> None:
        if text != self.text:
            self.text = text

    def render_line(self, y: int) -> Strip:
        """Textual fails to wrap a placeholder into no room."""
        return super().render_line(y) if self.content_size.width > 0 else Strip.blank(0)

    def action_cursor_up(self, select: bool = False) -> None:
        if self.navigator.is_first_wrapped_line(self.cursor_location) and not select:
            self.screen.focus_previous()
        else:
            super().action_cursor_up(select)

    def action_cursor_down(self, select: bool = False) -> None:
        if self.navigator.is_last_wrapped_line(self.cursor_location) and not select:
            self.screen.focus_next()
        else:
            super().action_cursor_down(select)


def _field(name: str, texts: Texts) -> Input | Select[str] | ClientTable | _Lines:
    if ASKED[name].lines:
        return _Lines(texts[name], id=name, compact=True, highlight_cursor_line=False)
    if options := tests_of(texts["tool"]) if name == "test" else choices(name):
        value = texts[name] if texts[name] in options else options[0]
        return Select.from_values(options, value=value, allow_blank=False, compact=True, id=name)
    if name == _CLIENTS:
        return ClientTable(texts[name], id=name)
    return Input(texts[name], _PLACEHOLDERS.get(name, ""), id=name, compact=True)


class LoadForm(VerticalGroup):
    class Changed(Message):
        pass

    def __init__(self, texts: Texts) -> None:
        super().__init__()
        self._fields: dict[str, Any] = {name: _field(name, texts) for name in ASKED}
        self._tests, self._tool = tests_of(texts["tool"]), texts["tool"]
        self.clients: ClientTable = self._fields[_CLIENTS]

    def compose(self) -> ComposeResult:
        for row in sorted({asked.row for asked in ASKED.values()}):
            if row == ASKED[_CLIENTS].row:
                yield self.clients
                continue
            names = [name for name, asked in ASKED.items() if asked.row == row]
            with Grid(id=f"row-{row}", classes="whole" if len(names) == 1 else ""):
                for name in names:
                    with Horizontal(id=f"field-{name}", classes="field"):
                        yield Label(name, classes="name")
                        yield self._fields[name]
                        yield Label(ASKED[name].unit, classes="unit")
        yield Static(id="remark", classes="hint")

    def on_mount(self) -> None:
        self._adapt()

    def texts(self) -> Texts:
        return {name: str(field.value) for name, field in self._fields.items()}

    def fill(self, texts: Texts) -> None:
        self._offer_tests(texts["tool"], texts["test"])
        self._tool = texts["tool"]
        for name, text in texts.items():
            if name != "test":
                self._fields[name].value = text

    def _offer_tests(self, tool: str, wanted: str) -> None:
        select, tests = self._fields["test"], tests_of(tool)
        if tests != self._tests:
            self._tests = tests
            select.set_options((test, test) for test in tests)
        select.value = wanted if wanted in tests else tests[0]

    def suggest_address(self, address: str) -> None:
        self._fields["address"].placeholder = address

    @on(DescendantFocus)
    @on(DescendantBlur)
    def _show_remark(self) -> None:
        remarks = (ASKED[name].remark for name, field in self._fields.items() if field.has_focus_within)
        self.query_one("#remark", Static).update(next(remarks, ""))

    def _adapt(self) -> None:
        self._offer_tests(tool := self._fields["tool"].value, self._fields["test"].value)
        test = self._fields["test"].value
        shown = {name for name, asked in ASKED.items() if asked.applies(tool, test)}
        for name in ASKED:
            (self.clients if name == _CLIENTS else self.query_one(f"#field-{name}")).display = name in shown
        for row in self.query(Grid):
            row.display = any(field.display for field in row.children)
        self._follow_tool(tool)
        usual = LoadSpec(test=test, rate=1 if applying(self.texts())["rate"].strip() else None)
        self._fields["size"].placeholder = "fits MTU" if usual.fills_packets else str(usual.message_size())

    def _follow_tool(self, tool: str) -> None:
        for name, example in _EXAMPLES.items():
            self._fields[name].placeholder = Content(f"as {tool} needs" if tool in BENCHMARKS else example)
        old, new = ("0" if is_command(each) else str(DEFAULT_WARMUP) for each in (self._tool, tool))
        if self._fields["warmup"].value == old != new:
            self._fields["warmup"].value = new
        self._tool = tool

    @on(TextArea.Changed)
    @on(Select.Changed)
    @on(Input.Changed)
    @on(ClientTable.Changed)
    def _changed(self) -> None:
        self._adapt()
        self.post_message(self.Changed())
