"""The dialog in which a sweep is picked: one or two things to vary, and their values."""

from collections.abc import Iterable, Iterator
from typing import ClassVar

from rich.text import Text
from textual import on
from textual.containers import Horizontal
from textual.widget import Widget
from textual.widgets import Button, Input, Label, Select, Static

from nictune.app.ui.jobs import tell
from nictune.app.ui.view import HostView
from nictune.app.workflows.measure.sweep import plan_sweep
from nictune.app.workflows.measure.sweep_choices import sweep_choices
from nictune.core.display.text import counted, minutes_text, printable
from nictune.core.errors import InputError, NictuneError
from nictune.core.measure.load_spec import LoadSpec
from nictune.core.measure.sweep import Axis, Sweep, parse_axis
from nictune.widgets.palette import palette_of

from .base import Dialog, buttons

_AXES = ("vary", "and")
_NOTHING, _TYPED = "", "="  # neither can be a key
_TYPING = "Type KEY=V1,V2,... A key may also be CLIENT:SETTING, or clients:SETTING for all of them."
_REPEATS = (1, 2, 3, 5, 10)


def _listing(axis: Axis) -> str:
    return ("; " if any("," in value for value in axis.values) else ", ").join(axis.values)


class SweepDialog(Dialog[Sweep]):
    """It opens with the choices of the `last` sweep, if there was one."""

    AUTO_FOCUS = "#vary-values"
    KEYS: ClassVar[str] = "{=tab} next field · {=esc} cancel"
    ASKS = True

    def __init__(self, view: HostView, load: LoadSpec, last: Sweep | None) -> None:
        super().__init__(f"What to vary on {view.host.name}")
        self._session, self._load, self._last = view.session, load, last
        self._choices = sweep_choices(view.session, view.ports, load)
        axes = last.axes if last else [choice.axis for choice in self._choices.values()][:1]
        self._first = dict(zip(_AXES, axes, strict=False))
        self._picked = {"vary": _TYPED, "and": _NOTHING} | {
            name: axis.key if axis.key in self._choices else _TYPED for name, axis in self._first.items()
        }

    def body(self) -> Iterable[Widget]:
        for name in _AXES:
            yield from self._axis(name)
        held = " ".join(f"{key}={value}" for key, value in self._last.held.items()) if self._last else ""
        hold = Input(held, "KEY=VALUE ... to set for the whole sweep", id="hold", compact=True)
        yield Horizontal(Label("hold"), hold, classes="line")
        repeats = self._last.repeats if self._last else 1
        times = Select.from_values(_REPEATS, value=repeats, allow_blank=False, id="repeats", compact=True)
        yield Horizontal(Label("repeats"), times, classes="line close")
        yield Static(id="outlook")
        yield buttons({"ok": "Preview (enter)", "cancel": "Cancel (esc)"})

    def _axis(self, name: str) -> Iterator[Widget]:
        picked, axis = self._picked[name], self._first.get(name)
        options = [(Text("nothing else"), _NOTHING)] if name == "and" else []
        options += [(Text(printable(key)), key) for key in self._choices]
        options.append((Text("another key, typed"), _TYPED))
        select = Select(options, value=picked, allow_blank=False, id=name, compact=True)
        text = f"{f'{axis.key}=' if picked == _TYPED else ''}{_listing(axis)}" if axis else ""
        yield Horizontal(Label(name), select, classes="line" if name == "and" else "line close")
        values = Input(printable(text), id=f"{name}-values", compact=True)
        yield Horizontal(Label("over"), values, id=f"{name}-over", classes="line close")
        yield Static(id=f"{name}-note", classes="note")

    def on_mount(self) -> None:
        self._update()

    def on_select_changed(self, event: Select.Changed) -> None:
        name, key = event.select.id or "", str(event.value)
        if name in _AXES and key != self._picked[name]:
            self._picked[name], choice = key, self._choices.get(key)
            self.query_one(f"#{name}-values", Input).value = _listing(choice.axis) if choice else ""
        self._update()

    @on(Input.Changed)
    def _update(self) -> None:
        for name, key in self._picked.items():
            note = self.query_one(f"#{name}-note", Static)
            note.display = self.query_one(f"#{name}-over").display = key != _NOTHING
            note.update(Text(printable(self._choices[key].about if key in self._choices else _TYPING)))
        try:
            sweep = self._planned()
            least = minutes_text(sweep.run_count * (self._load.seconds + self._load.warmup))
            shape = "A grid" if len(sweep.axes) == 2 else "A curve"
            outlook, ink = f"{shape} of {counted(sweep.size, 'point')}, in at least {least}.", "accent"
        except NictuneError as error:
            outlook, ink = str(error), "warning"
        self.query_one("#outlook", Static).update(Text(printable(outlook), palette_of(self).ink(ink)))

    def _planned(self) -> Sweep:
        axes, held = [], dict[str, str]()
        for name, key in self._picked.items():
            text = self.query_one(f"#{name}-values", Input).value
            if key != _NOTHING:
                axes.append(parse_axis(text if key == _TYPED or "=" in text else f"{key}={text}"))
                held |= choice.held if (choice := self._choices.get(axes[-1].key)) else {}
        held = {key: value for key, value in held.items() if all(key != axis.key for axis in axes)}
        for word in self.query_one("#hold", Input).value.split():
            key, _, held[key] = word.partition("=")
            if not (key and held[key]):
                raise InputError("hold takes KEY=VALUE pairs, with spaces between them.")
        repeats = self.query_one("#repeats", Select).selection or 1
        return plan_sweep(self._session, self._load, axes, held, repeats=repeats)

    @on(Input.Submitted)
    @on(Button.Pressed, "#ok")
    def _accept(self) -> None:
        """The dialog stays open on a mistake, which it already shows."""
        try:
            self.answer(self._planned())
        except NictuneError as error:
            tell(str(error), "warning")

    @on(Button.Pressed, "#cancel")
    def _cancel(self) -> None:
        self.action_cancel()
