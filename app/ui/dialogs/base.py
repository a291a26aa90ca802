"""The questions that the console asks. Each is dismissed with its answer, or with None by escape."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, TypeVar

from rich.style import Style
from rich.table import Column, Table
from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.events import Click, Key
from textual.message import Message
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Button, Checkbox, Input, Label, OptionList, Static
from textual.widgets.option_list import Option

from nictune.app.ui.clicks import press
from nictune.app.ui.jobs import tell
from nictune.app.ui.keymap import typed_key
from nictune.core.display.text import printable
from nictune.widgets.keyhints import KEY, Press, clickable, hint_text, user_key
from nictune.widgets.palette import palette_of

Answer = TypeVar("Answer")


class _Box(Vertical):
    """A dialog's frame: the title and the close button above, and the keys below."""

    heading, keys, closable = "", "", True

    def on_resize(self) -> None:
        palette, title = palette_of(self), Text(printable(self.heading))
        if self.closable:
            close = Text(" × ", palette.style("foreground", "panel", True) + clickable("", "esc"))
            room = max(1, self.outer_size.width - 6 - close.cell_len)
            title.truncate(max(1, room - 2), overflow="ellipsis")
            title.append(f" {'─' * (room - title.cell_len - 1)}", Style(bold=False))
            title.append(close)
        self.border_title = title
        self.border_subtitle = hint_text(self.keys, palette)


class Dialog(ModalScreen[Answer | None]):
    """Escape, the button in the corner and a click outside all run `action_cancel`."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "cancel", "cancel")]
    KEYS: ClassVar[str] = ""  # the template of the hints in the lower border
    ASKS: ClassVar[bool] = False  # closing it calls off something that the user began

    def __init__(self, title: str, wide: bool = False) -> None:
        super().__init__(classes="-wide" if wide else "")
        self._heading, self._box = title, _Box()

    def body(self) -> Iterable[Widget]:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        self._box.heading, self._box.keys = self._heading, self.KEYS
        with self._box:
            yield from self.body()

    def show_keys(self, template: str, closable: bool = True) -> None:
        """A dialog that is not `closable` just now loses its close button, and ignores `action_cancel`."""
        self._box.keys, self._box.closable = template, closable
        self._box.on_resize()

    def on_click(self, event: Click) -> None:
        """A stray click must not pass for an answer, so a question says that it was called off."""
        if event.widget is self and event.chain == 1 and self.is_active:
            self.action_cancel()
            if self.ASKS and not self.is_active:
                tell(f"Cancelled: {self._heading}")

    def console_keys(self) -> dict[str, str]:
        """The console's keys that the dialog names, by name. They close it, and then do their work."""
        return {name: user_key(name, default) for name, default in KEY.findall(self._box.keys) if name}

    def on_key(self, event: Key) -> None:
        for name, key in self.console_keys().items():
            if typed_key(key) == event.key:
                event.stop()
                self.app.call_later(press, self.app, Press(name))

    async def ask(self, app: App[Any] | None = None) -> Answer | None:
        """The dialog is shown until it is answered. It goes away if the caller stops waiting."""
        app = app or self.app
        answered: asyncio.Future[Answer | None] = asyncio.get_running_loop().create_future()

        def on_answer(answer: Answer | None) -> None:
            if not answered.done():
                answered.set_result(answer)

        app.call_later(app.push_screen, self, on_answer)
        try:
            return await answered
        except asyncio.CancelledError:
            app.call_later(self.answer, None)
            raise

    def answer(self, answer: Answer | None) -> None:
        if self.is_active:  # a second key may arrive before the dialog is gone
            self.workers.cancel_node(self)  # they would draw on children that are gone
            self.dismiss(answer)

    async def _on_message(self, message: Message) -> None:
        """What the children said before they were removed is of no more use."""
        if message.control is None or not self._pruning:
            await super()._on_message(message)

    def action_cancel(self) -> None:
        if self._box.closable:
            self.answer(None)


class TickBox(Checkbox):
    """Textual's own shows its X either way, and tells on from off by colour alone."""

    @property
    def BUTTON_INNER(self) -> str:  # type: ignore[override]
        return "X" if self.value else " "


def buttons(labels: Mapping[str, str]) -> Horizontal:
    return Horizontal(
        *(Button(text, id=name, compact=True) for name, text in labels.items()), classes="buttons"
    )


class Question(Dialog[str]):
    """Answers are named by their keys. The last is the safe one, and has the focus."""

    AUTO_FOCUS = "Button:last-of-type"
    ASKS = True
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "app.focus_previous", show=False),
        Binding("right", "app.focus_next", show=False),
        Binding("up", "scroll(-1)", show=False),
        Binding("down", "scroll(1)", show=False),
    ]

    def __init__(self, title: str, lines: Sequence[Text | str], answers: Mapping[str, str]) -> None:
        super().__init__(title, wide=any(len(line) > 70 for line in lines))
        self.lines = [Text(printable(line)) if isinstance(line, str) else line for line in lines]
        self._answers = answers

    def body(self) -> Iterable[Widget]:
        yield VerticalScroll(Static(Text("\n").join(self.lines)), can_focus=False)
        yield buttons({key: f"{label} ({key})" for key, label in self._answers.items()})

    def action_scroll(self, by: int) -> None:
        self.query_one(VerticalScroll).scroll_relative(y=by, animate=False)

    def on_key(self, event: Key) -> None:
        if event.key in self._answers:
            event.stop()
            self.answer(event.key)

    def on_button_pressed(self, event: Button.Pressed) -> None:
        self.answer(event.button.id)


class Menu(Dialog[str]):
    KEYS = "{=↑} {=↓} choose · {=enter} accept · {=esc} close"

    def __init__(
        self, title: str, options: Mapping[str, tuple[str, str]], current: str | None = None
    ) -> None:
        """Each option has a name and an explanation."""
        widths = [max(len(option[part]) for option in options.values()) for part in (0, 1)]
        super().__init__(title, wide=sum(widths) > 72)
        self._options, self._current = options, current

    def body(self) -> Iterable[Widget]:
        width = max(len(name) for name, _ in self._options.values())
        lines = {key: _in_columns(name.ljust(width), about) for key, (name, about) in self._options.items()}
        options = OptionList(*(Option(line, id=key) for key, line in lines.items()), compact=True)
        options.highlighted = list(lines).index(self._current) if self._current in lines else 0
        yield options

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.answer(event.option.id)


def _in_columns(name: str, about: str) -> Table:
    """A long explanation wraps within its own column."""
    grid = Table.grid(Column(no_wrap=True, min_width=len(name)), Column(), padding=(0, 2))
    grid.add_row(Text(printable(name), "bold"), Text(printable(about)))
    return grid


class Form(Dialog[dict[str, str]]):
    """The answer has each field's text, and `ticked` if the box was."""

    ASKS = True

    def __init__(
        self, title: str, about: str, fields: Mapping[str, str], box: tuple[str, bool] | None = None
    ) -> None:
        super().__init__(title)
        self._about, self._fields, self._tick = about, fields, box

    def body(self) -> Iterable[Widget]:
        yield Static(Text(printable(self._about), palette_of(self).ink("muted")))
        for name, value in self._fields.items():
            field = Input(printable(value), name=name, password=name == "password", compact=True)
            yield Horizontal(Label(name), field, classes="line")
        if self._tick:
            yield TickBox(Content(printable(self._tick[0])), self._tick[1], compact=True)
        yield buttons({"ok": "OK (enter)", "cancel": "Cancel (esc)"})

    def on_input_submitted(self) -> None:
        ticked = {"ticked": "yes"} if any(box.value for box in self.query(Checkbox)) else {}
        self.answer({field.name or "": field.value for field in self.query(Input)} | ticked)

    def on_button_pressed(self, event: Button.Pressed) -> None:
        if event.button.id == "ok":
            self.on_input_submitted()
        else:
            self.answer(None)
