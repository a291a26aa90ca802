"""The form for a load, its results, and the map that it makes."""

from collections.abc import Mapping
from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, HorizontalGroup, VerticalGroup, VerticalScroll
from textual.message import Message
from textual.widgets import Button, Input, Static

from nictune.app.files.loads import form_texts, read_load, save_load
from nictune.app.ui.actions.load import current_load, start_load, typed_load, usual_address
from nictune.app.ui.actions.save import ask_new_path, ask_path
from nictune.app.ui.jobs import attempt, start, tell
from nictune.app.ui.view import HostView
from nictune.app.workflows.host.activity import Task
from nictune.core.errors import NictuneError
from nictune.core.map.grid import build_grid
from nictune.core.measure.load_spec import NO_TOOL, is_command
from nictune.core.measure.snapshot import Snapshot
from nictune.widgets.heatmap.base import Heatmap
from nictune.widgets.palette import palette_of

from . import load_status
from .base import Pane
from .load_form import LoadForm
from .results.canvas import Canvas

_FILE = "load.yaml"
_FORM_WIDTH, _BESIDE_FROM = 100, 170  # columns
_MARGINS = 5


class _FormScroll(VerticalScroll, can_focus=False, inherit_bindings=False):
    """The arrows go from field to field, however long the results under the form are."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("pageup", "page_up", show=False),
        Binding("pagedown", "page_down", show=False),
    ]


class LoadPane(Pane):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "to_button", show=False),
        Binding("up", "app.focus_previous", show=False),
        Binding("down", "app.focus_next", show=False),
    ]
    KEYS: ClassVar[Mapping[str, str]] = {
        "load": "start",
        "snapshot": "snapshot",
        "before_after": "before/after",
        "trial": "trial",
        "sweep": "sweep",
        "tune": "search",
    }

    class Started(Message):
        pass

    def __init__(self, view: HostView, tab: str) -> None:
        super().__init__(view, tab)
        self.form, self._shown = LoadForm(typed_load(view)), view.load_texts
        self._drawn: object = None
        self._revealed: object = None

    def compose(self) -> ComposeResult:
        with _FormScroll(), HorizontalGroup(id="load-parts"):
            with VerticalGroup(id="load-form"):
                yield self.form
                buttons = {"run": "Start the load", "open": "Open a file", "save": "Save as"}
                yield Horizontal(
                    *(Button(t, id=n, compact=True) for n, t in buttons.items()), id="load-buttons"
                )
            yield Static(id="load-result")
        yield Heatmap()

    def footer_keys(self) -> Mapping[str, str]:
        if self.view.activity.is_running(Task.LOAD):
            return {**self.KEYS, "load": "stop"}
        return {**self.KEYS, "load": "try once"} if is_command(typed_load(self.view)["tool"]) else self.KEYS

    def enter(self) -> None:
        texts = typed_load(self.view)
        self.show()
        if texts["clients"] or texts["tool"] == NO_TOOL:
            self.action_to_button()
        else:
            self.form.clients.focus_first()

    def action_to_button(self) -> None:
        self.form.clients.tidy()
        self.query_one("#run" if self.query_one("#run").display else "#open").focus()

    def on_resize(self) -> None:
        self.show()

    def show(self) -> None:
        view = self.view
        if view.load_texts is not self._shown:  # a file or a lesson has set it
            self._shown = view.load_texts
            self.form.fill(typed_load(view))
        self.form.suggest_address(address := usual_address(view))
        if view.frame and (heatmap := self.query_one(Heatmap)).display:  # only a tall screen has room
            heatmap.show(build_grid(view.host, view.frame, view.ports, metric=view.metric))
        busy = tuple(view.activity.progress.values())
        if (
            drawn := (view.load_texts, address, view.last_load, busy, palette_of(self), self.size)
        ) == self._drawn:
            return
        self._drawn, running, button = (
            drawn,
            view.activity.is_running(Task.LOAD),
            self.query_one("#run", Button),
        )
        begin = "Try once" if is_command(typed_load(view)["tool"]) else "Start the load"
        button.label = "Stop the load" if running else begin
        button.display = running or typed_load(view)["tool"] != NO_TOOL
        self.set_class(beside := self.size.width >= _BESIDE_FROM, "-beside")
        width = self.size.width - _MARGINS - (_FORM_WIDTH if beside else 0)
        lines = load_status.draw(Canvas(view, palette_of(self), width, self.size.height))
        self.query_one("#load-result", Static).update(Text("\n").join(lines))
        self._reveal_try()

    def _reveal_try(self) -> None:
        """A command's form is tall, so what came of trying it may lie below the screen."""
        last = self.view.last_load
        if last is not self._revealed and isinstance(last, Snapshot | NictuneError):
            self._revealed = last
            if is_command(typed_load(self.view)["tool"]):
                result, scroll = self.query_one("#load-result"), self.query_one(_FormScroll)
                self.call_after_refresh(scroll.scroll_to_widget, result, animate=False, top=True)

    def on_load_form_changed(self) -> None:
        self._shown = self.form.texts()
        self.view.set_load(self._shown)

    @on(Button.Pressed, "#run")
    def _start_or_stop(self) -> None:
        if self.view.activity.is_running(Task.LOAD):
            self.run_worker(self.view.activity.stop(Task.LOAD), group="stop")
        else:
            self._start()

    @on(Input.Submitted)
    def _start(self) -> None:
        self.on_load_form_changed()
        with attempt():
            start_load(self.screen, self.view)
            self.action_to_button()
            self.post_message(self.Started())

    @on(Button.Pressed, "#open")
    def _open(self) -> None:
        async def choose() -> None:
            if path := await ask_path("Open a load file", _FILE):
                self.view.set_load(form_texts(read_load(path)))
                self.action_to_button()

        start(self, choose)

    @on(Button.Pressed, "#save")
    def _save(self) -> None:
        async def choose() -> None:
            spec = current_load(self.view)
            if path := await ask_new_path("Save the load", _FILE):
                save_load(path, spec)
                tell(f"Saved {path}")

        start(self, choose)
