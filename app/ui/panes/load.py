"""The form for a load, and its results."""

from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.message import Message
from textual.widgets import Button, Input, Static

from nictune.app.files.loads import form_texts, load_from_form, read_load, save_load
from nictune.app.reports.load import load_text, run_text
from nictune.app.ui.actions.load import addressed, start_load, typed_load, usual_address
from nictune.app.ui.actions.save import ask_new_path, ask_path
from nictune.app.ui.jobs import attempt, start, tell
from nictune.app.ui.view import HostView
from nictune.app.workflows.host.activity import Task
from nictune.backends.load.base import LoadRun
from nictune.core.display.text import printable
from nictune.core.errors import NictuneError
from nictune.core.measure.load_spec import LoadSpec
from nictune.core.measure.snapshot import Snapshot

from .base import Pane
from .load_form import LoadForm

_FILE = "load.yaml"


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

    class Started(Message):
        pass

    def __init__(self, view: HostView, tab: str) -> None:
        super().__init__(view, tab)
        self.form, self._shown = LoadForm(typed_load(view)), view.load_texts

    def compose(self) -> ComposeResult:
        with _FormScroll():
            yield self.form
            buttons = {"run": "Start the load", "open": "Open a file", "save": "Save as"}
            yield Horizontal(*(Button(t, id=n, compact=True) for n, t in buttons.items()), classes="line")
            yield Static(id="load-result")

    def enter(self) -> None:
        self.query_one("#run" if typed_load(self.view)["clients"] else "#clients").focus()

    def action_to_button(self) -> None:
        self.query_one("#run").focus()

    def show(self) -> None:
        view = self.view
        if view.load_texts is not self._shown:  # a file or a lesson has set it
            self._shown = view.load_texts
            self.form.fill(view.load_texts)
        self.form.suggest_address(usual_address(view))
        running = view.activity.is_running(Task.LOAD)
        self.query_one("#run", Button).label = "Stop the load" if running else "Start the load"
        self.query_one("#load-result", Static).update(Text(_outcome(view.last_load)))

    def on_load_form_changed(self) -> None:
        self._shown = self.form.texts()
        self.view.set_load(self._shown)

    def _spec(self) -> LoadSpec:
        return load_from_form(addressed(self.view, self.form.texts()))

    @on(Button.Pressed, "#run")
    def _start_or_stop(self) -> None:
        if self.view.activity.is_running(Task.LOAD):
            self.run_worker(self.view.activity.stop(Task.LOAD), group="stop")
        else:
            self._start()

    @on(Input.Submitted)
    def _start(self) -> None:
        with attempt():
            start_load(self.screen, self.view)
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
            spec = self._spec()
            if path := await ask_new_path("Save the load", _FILE):
                save_load(path, spec)
                tell(f"Saved {path}")

        start(self, choose)


def _outcome(load: LoadRun | Snapshot | NictuneError | None) -> str:
    if isinstance(load, Snapshot):
        return run_text(load)
    if isinstance(load, NictuneError):
        return printable(str(load))
    return load_text(load.result()) if load else ""
