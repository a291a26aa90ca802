"""The setting under the cursor: what it does, the values that a click stages, and a field for any other."""

from typing import ClassVar

from rich.text import Text
from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.message import Message
from textual.widgets import Input, Static

from nictune.app.ui.jobs import attempt
from nictune.app.ui.view import HostView
from nictune.app.workflows.change import proposals
from nictune.backends.tunables.spelling import as_typed
from nictune.core.display.text import printable
from nictune.core.errors import InputError
from nictune.core.host.settings import Choices, Setting
from nictune.core.host.traits import offers, stepped
from nictune.widgets.keyhints import hint_text
from nictune.widgets.palette import palette_of
from nictune.widgets.search_line import put

from . import tunable_words as words
from .tunable_list import Notes


class Editor(Vertical):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "offer(1)", show=False),
        Binding("down", "offer(-1)", show=False),
    ]

    class Closed(Message):
        """The field has done its work."""

    def __init__(self, view: HostView) -> None:
        super().__init__()
        self._view = view
        self._shown: tuple[Setting | None, Notes, Text] | None = None
        self._offered: list[str] = []
        self._editing = self._error = ""
        self._field, self._unit = Input(id="value", compact=True), Static(id="unit")
        self._key, self._text = Static(id="key"), Static(id="text")

    def compose(self) -> ComposeResult:
        yield self._key
        yield Horizontal(self._field, self._unit, id="typing")
        yield self._text

    @property
    def _setting(self) -> Setting | None:
        return self._shown[0] if self._shown else None

    def _value(self, setting: Setting) -> str:
        return self._view.staged.wanted.get(setting.key, str(setting.plain() if setting.value else ""))

    def show(self, setting: Setting | None, notes: Notes, otherwise: Text) -> None:
        """The field is only ever for the setting on show."""
        self._shown = setting, notes, otherwise
        if self._editing and not (setting and setting.key == self._editing):
            self.close()
            self.post_message(self.Closed())
        palette, beside = palette_of(self), self.size.height > 8
        parts = [otherwise]
        if setting:
            gap = Text("\n" if beside else " · ", palette.ink("muted"))
            parts = [gap.join(words.facts(setting, notes, palette)), Text(printable(setting.about))]
            parts = [Text(printable(self._error), palette.ink("error"))] if self._error else parts
            parts = [self._offer(setting, notes), *parts] if setting.editable else parts
        put(self._key, Text(printable(setting.key) if setting else "", palette.ink("primary", bold=True)))
        put(self._text, Text("\n\n" if beside else "\n").join(parts))

    def on_resize(self) -> None:
        self._show_again()

    def _show_again(self) -> None:
        if self._shown:
            self.show(*self._shown)

    def _offer(self, setting: Setting, notes: Notes) -> Text:
        host, value = notes.host, self._value(setting)
        traits = self._view.session.platform.traits(host, setting)
        self._offered = offers(setting, traits, host.topology, notes.at_opening.get(setting.key))
        steps = [stepped(setting, value, by, host.topology) for by in (-1, 1)]
        is_staged = setting.key in self._view.staged.wanted
        buttons = words.choices(self._offered, value, steps, is_staged, palette_of(self))
        return words.flowed(buttons, self.size.width)

    def edit(self) -> None:
        """A switch just flips."""
        if not (self._shown and (setting := self._setting)):
            return
        if not setting.editable:
            raise InputError(f"{setting.key} cannot be changed ({setting.legal.describe()}).")
        value, palette = self._value(setting), palette_of(self)
        if isinstance(setting.legal, Choices) and len(setting.legal.values) == 2:
            self._stage(next(other for other in setting.legal.values if other != value))
            return
        self._editing = setting.key
        self.add_class("-typing")
        unit = self._shown[1].catalog.traits[setting.key].unit
        keys = hint_text("{=↑} {=↓} choose  {=enter} stages  {=esc} cancels", palette)
        put(self._unit, Text(printable(unit and f"{unit}   ")) + keys)
        self._field.value, self._field.placeholder = as_typed(setting.key, value), setting.legal.describe()
        self._field.focus()

    def close(self) -> None:
        if self._editing:
            self._editing = self._error = ""
            self.remove_class("-typing")
            self._show_again()

    def action_offer(self, by: int) -> None:
        if offered := [as_typed(self._editing, value) for value in self._offered]:
            now = self._field.value
            position = offered.index(now) + by if now in offered else min(0, by)
            self._field.value = offered[position % len(offered)]
            self._field.select_all()

    def _stage(self, text: str, typed: bool = False) -> None:
        if self._shown and (setting := self._setting):
            view, value = self._view, proposals.checked(self._shown[1].host, setting, text, typed)
            view.stage(proposals.move(view.session, view.staged, {setting.key: value}))

    def on_click(self, event: events.Click) -> None:
        if (value := event.style.meta.get(words.STAGE)) is not None:
            with attempt():
                self._stage(value)
            self.post_message(self.Closed())

    @on(Input.Submitted)
    def _entered(self, event: Input.Submitted) -> None:
        if not self._editing:
            return
        try:
            self._stage(event.value, typed=True)
        except InputError as error:
            self._error = str(error)
            self._show_again()
        else:
            self.post_message(self.Closed())
