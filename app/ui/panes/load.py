"""The form for a load, its results, and recording with or without it."""

from contextlib import suppress
from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.message import Message
from textual.widgets import Button, Input, Static

from nictune.app.files.loads import form_texts, load_or_passive, read_load, save_load
from nictune.app.reports.load import load_text, run_text
from nictune.app.ui.actions.save import ask_new_path, ask_path
from nictune.app.ui.dialogs.base import Form
from nictune.app.ui.jobs import Job, attempt, tell
from nictune.app.ui.measuring import run_load, seconds_left, take_snapshot
from nictune.app.ui.view import HostView
from nictune.app.workflows.measure.recorder import DEFAULT_SECONDS
from nictune.backends.demos import own_load
from nictune.core.display.text import printable
from nictune.core.errors import InputError, NictuneError
from nictune.core.measure.load_spec import LoadSpec, parse_seconds
from nictune.widgets.keyhints import hint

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
    NAME = "load"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "to_button", show=False),
        Binding("up", "app.focus_previous", show=False),
        Binding("down", "app.focus_next", show=False),
    ]

    class Started(Message):
        pass

    def __init__(self, view: HostView) -> None:
        super().__init__(view)
        self._load, self._recording, self._filing = Job(self, "load"), Job(self, "record"), Job(self, "file")
        self._recorded = False
        self._problem = ""
        clients = {"clients": "client1 x32, client2 x32"} if view.host.simulated else {}
        own = own_load(view.session.transport)
        self.form = LoadForm(form_texts(own) if own else form_texts(LoadSpec()) | clients)

    def compose(self) -> ComposeResult:
        with _FormScroll():
            yield self.form
            buttons = {"run": "Start the load", "open": "Open a file", "save": "Save as"}
            yield Horizontal(*(Button(t, id=n, compact=True) for n, t in buttons.items()), classes="line")
            yield Static(id="load-result")

    def enter(self) -> None:
        self._suggest_address()
        self.query_one("#run" if self.form.texts()["clients"] else "#clients").focus()

    def _suggest_address(self) -> None:
        watched = filter(None, [self.view.host.find_nic(self.view.nic or ""), *self.view.ports])
        self.form.suggest_address(next((address for nic in watched for address in nic.addresses), ""))

    def action_to_button(self) -> None:
        self.query_one("#run").focus()

    def show(self) -> None:
        view = self.view
        self.query_one("#run", Button).label = (
            "Stop the load" if "load" in view.activity else "Start the load"
        )
        result = view.load.run.result() if view.load else view.last_load
        text = run_text(view.last_run) if view.last_run else load_text(result) if result else ""
        self.query_one("#load-result", Static).update(Text(self._problem or text))

    def spec_or_passive(self) -> LoadSpec:
        self._suggest_address()
        return load_or_passive(self.form.texts())

    def fill(self, spec: LoadSpec) -> None:
        self.form.fill(spec)

    @on(Button.Pressed, "#run")
    async def _start_or_stop(self) -> None:
        if self._load.running:
            self.run_worker(self._load.cancel(), group="stop")
        else:
            self._start()

    @on(Input.Submitted)
    def _start(self) -> None:
        with attempt(self):
            if self._load.running or self._recording.running:
                raise InputError("A load or a recording is running.", "Wait for it, or stop it.")
            self.view.session.transport.require_writable()
            self.view.require_no_experiment()
            if (spec := self.form.spec()).passive:
                raise InputError(
                    "There is no load to start.",
                    hint("{snapshot=s} records the traffic that is there, and {trial=T} tries."),
                )
            self._load.start(lambda: self._run(spec))
            self.post_message(self.Started())

    async def _run(self, spec: LoadSpec) -> None:
        self._problem = ""
        try:
            await run_load(self.view, spec)
        except NictuneError as error:
            self._problem = printable(str(error))  # a toast fades before a remedy can be followed
            raise
        if result := self.view.last_load:
            tell(self, f"The load has {result.state}. The Load tab has its results.")

    @on(Button.Pressed, "#open")
    def _open(self) -> None:
        async def choose() -> None:
            if path := await ask_path(self.screen, "Open a load file", _FILE):
                self.fill(read_load(path))
                self.action_to_button()

        self._filing.start(choose)

    @on(Button.Pressed, "#save")
    def _save(self) -> None:
        async def choose() -> None:
            spec = self.form.spec()
            if path := await ask_new_path(self.screen, "Save the load", _FILE):
                save_load(path, spec)
                tell(self, f"Saved {path}")

        self._filing.start(choose)

    async def snapshot(self) -> None:
        """During a recording, this cancels it instead."""
        if self._recording.running:
            await self._recording.cancel()
            tell(self, "The recording was cancelled.")
            return
        if not self.view.session.live:
            raise InputError("This is a recording already.")
        self.view.require_no_experiment()
        spec = None
        with suppress(InputError):
            spec = None if self._load.running or (typed := self.spec_or_passive()).passive else typed
        box = (
            (f"run {spec.test} with {spec.streams} streams meanwhile", bool(self.view.last_load))
            if spec
            else None
        )
        seconds = min(seconds_left(self.view) or DEFAULT_SECONDS, 60)
        fields = {"label": "after" if self._recorded else "before", "seconds": str(seconds)}
        about = "Records the topology, every setting and every frame, for comparing and replaying."
        if answer := await self.app.push_screen_wait(Form("Record a snapshot", about, fields, box)):
            label, length = answer["label"].strip() or "unlabelled", parse_seconds(answer["seconds"].strip())
            self._recording.start(lambda: self._record(label, length, spec if "ticked" in answer else None))

    async def _record(self, label: str, seconds: int, spec: LoadSpec | None) -> None:
        path = await take_snapshot(self.view, label, seconds, spec)
        self._recorded = True
        tell(self, f"Saved {path}")
        self.view.changed()

    async def stop_all(self) -> None:
        await self._recording.cancel()
        await self._load.cancel()
