"""The form for a load, its results, and recording with or without it."""

from contextlib import suppress
from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.message import Message
from textual.widget import Widget
from textual.widgets import Button, Input, Label, Select, Static

from ....core.errors import InputError, NictuneError
from ....core.load import DEFAULT_PORT, TESTS, LoadSpec
from ....core.text import printable
from ...files.loads import load_from_form, parse_seconds, read_load, save_load
from ...reports.load import load_text
from ...workflows.record import DEFAULT_SECONDS
from ..choosing import ask_new_path, ask_path
from ..desk import Desk
from ..dialogs import Form
from ..jobs import Job, attempt, tell
from ..measuring import run_load, seconds_left, take_snapshot
from .base import Pane

_REMARKS = {
    "test": "RR trades small packets; STREAM moves bulk",
    "size": "bytes in each request, reply or write",
    "seconds": "how long it runs, unless you stop it",
    "address": "where the clients reach this host",
    "port": "for the netserver that nictune runs",
}
_FILE = "load.yaml"


class LoadPane(Pane):
    NAME = "load"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "to_button", show=False),
        Binding("up", "app.focus_previous", show=False),
        Binding("down", "app.focus_next", show=False),
    ]

    class Started(Message):
        pass

    def __init__(self, desk: Desk) -> None:
        super().__init__(desk)
        self._load, self._recording, self._filing = Job(self, "load"), Job(self, "record"), Job(self, "file")
        self._recorded = False
        self._suggested_address = self._problem = ""

    def compose(self) -> ComposeResult:
        fields: dict[str, Widget] = {
            "test": Select.from_values(TESTS, allow_blank=False, compact=True, id="test"),
            "size": Input("200", id="size", compact=True),
            "seconds": Input("30", id="seconds", compact=True),
            "address": Input(id="address", compact=True),
            "port": Input(str(DEFAULT_PORT), id="port", compact=True),
        }
        clients = "client1 x32, client2 x32" if self.desk.host.simulated else ""
        with VerticalScroll(can_focus=False):
            for name, field in fields.items():
                remark = Label(_REMARKS[name], classes="remark")
                yield Horizontal(
                    Label(name, classes="name"), field.add_class("short"), remark, classes="line"
                )
            hint = "ssh hosts with netperf, and their streams: client1 x100, user@client2 x60"
            field = Input(clients, placeholder=hint, id="clients", compact=True)
            yield Horizontal(Label("clients", classes="name"), field, classes="line")
            buttons = {"run": "Start netperf", "open": "Open a file", "save": "Save as"}
            yield Horizontal(
                *(Button(t, id=n, compact=True) for n, t in buttons.items()), classes="line apart"
            )
            yield Static(id="load-result")

    def enter(self) -> None:
        address, desk = self.query_one("#address", Input), self.desk
        if address.value == self._suggested_address:  # it follows the NIC on show until the user types one
            watched = filter(None, [desk.host.find_nic(desk.nic or ""), *desk.ports])
            address.value = self._suggested_address = next((a for nic in watched for a in nic.addresses), "")
        clients = self.query_one("#clients", Input)
        (self.query_one("#run") if clients.value else clients).focus()

    def action_to_button(self) -> None:
        self.query_one("#run").focus()

    def show(self) -> None:
        desk = self.desk
        self.query_one("#run", Button).label = "Stop the load" if "load" in desk.activity else "Start netperf"
        result = desk.load.run.result() if desk.load else desk.last_load
        self.query_one("#load-result", Static).update(
            Text(self._problem or (load_text(result) if result else ""))
        )

    def _spec(self) -> LoadSpec:
        values = {name: str(self.query_one(f"#{name}").value) for name in _REMARKS}  # type: ignore[attr-defined]
        return load_from_form(values, self.query_one("#clients", Input).value)

    def fill(self, spec: LoadSpec) -> None:
        self.query_one(Select).value = spec.test
        for name in ("size", "seconds", "address", "port"):
            self.query_one(f"#{name}", Input).value = str(getattr(spec, name))
        self.query_one("#clients", Input).value = ", ".join(f"{c.host} x{c.streams}" for c in spec.clients)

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
            self.desk.session.transport.require_writable()
            spec = self._spec()
            self._load.start(lambda: self._run(spec))
            self.post_message(self.Started())

    async def _run(self, spec: LoadSpec) -> None:
        self._problem = ""
        try:
            await run_load(self.desk, spec)
        except NictuneError as error:
            self._problem = printable(str(error))  # a toast fades before a remedy can be followed
            raise
        if result := self.desk.last_load:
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
            spec = self._spec()
            if path := await ask_new_path(self.screen, "Save the load", _FILE):
                save_load(path, spec)
                tell(self, f"Saved {path}")

        self._filing.start(choose)

    async def snapshot(self) -> None:
        """Ask for a label and a length, then record behind the map. While recording, cancel instead."""
        if self._recording.running:
            await self._recording.cancel()
            tell(self, "The recording was cancelled.")
            return
        if self.desk.session.recording:
            raise InputError("This is a recording already.")
        spec = None
        with suppress(InputError):
            spec = None if self._load.running else self._spec()
        box = (
            (f"run {spec.test} with {spec.streams} streams meanwhile", bool(self.desk.last_load))
            if spec
            else None
        )
        seconds = min(seconds_left(self.desk) or DEFAULT_SECONDS, 60)
        fields = {"label": "after" if self._recorded else "before", "seconds": str(seconds)}
        about = "Records the topology, every setting and every frame, for comparing and replaying."
        if answer := await self.app.push_screen_wait(Form("Record a snapshot", about, fields, box)):
            label, length = answer["label"].strip() or "unlabelled", parse_seconds(answer["seconds"].strip())
            self._recording.start(lambda: self._record(label, length, spec if "ticked" in answer else None))

    async def _record(self, label: str, seconds: int, spec: LoadSpec | None) -> None:
        path = await take_snapshot(self.desk, label, seconds, spec)
        self._recorded = True
        tell(self, f"Saved {path}")
        self.desk.changed()

    async def stop_all(self) -> None:
        await self._recording.cancel()
        await self._load.cancel()
