"""Every setting of the host: search it, read about it, stage a value."""

from collections import Counter
from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Input, Label, Static

from nictune.app.ui.dialogs.base import Form
from nictune.app.ui.jobs import Job, attempt, start
from nictune.app.ui.view import HostView
from nictune.app.workflows.change import proposals
from nictune.backends.tunables.spelling import as_typed
from nictune.core.display.text import UNKNOWN, natural, printable
from nictune.core.errors import InputError
from nictune.core.host.host import Host, queue_named_in
from nictune.core.host.keys import PROCESSES, boot_key, is_boot_key, key_matches, process_key
from nictune.core.host.settings import Choices, Setting, Values
from nictune.widgets.keyhints import hint, named_key
from nictune.widgets.palette import palette_of
from nictune.widgets.rows import Column, Line, Rows

from .base import Pane

_COLUMNS = (
    Column("setting", 24, 48, give=0.2),
    Column("now", 7, 28),
    Column("staged", 6, 28),
    Column("legal", 12, 32),
    Column("risk", 15, 34),
)
_PAIRED_COLUMNS = (
    Column("setting", 22, 48, give=0.2),
    Column("now", 7, 28),
    Column("next boot", 9, 20),
    Column("staged", 8, 28),
    Column("legal", 8, 32),
    Column("risk", 14, 34),
)
_LARGE_GROUP = 12  # a larger group of settings goes after the small ones, which it would push off the screen
_NO_MATCH = "No setting matches. Enter looks up {}, or stages KEY=VALUE (* is a wildcard)."


class TunablesPane(Pane):
    STAGES = True
    BINDING_GROUP_TITLE = "Among the tunables (enter edits)"
    BINDINGS: ClassVar[list[BindingType]] = [
        named_key(
            "slash",
            "tunables.search",
            "search; also takes net.any.sysctl, or KEY=VALUE with *",
            footer="search",
        ),
        named_key("b", "tunables.process", "look up a process, to see and bind its CPUs"),
        named_key("backspace,delete", "tunables.unstage", "unstage this setting"),
        Binding("escape,down", "to_list", show=False),
    ]

    def __init__(self, view: HostView, tab: str) -> None:
        super().__init__(view, tab)
        self._reading, self._asking = Job(self), Job(self)
        self._drawn: object = None
        self._staged_host, self._paired = view.host, view.host.keeps_boot_values
        self._editing = self._error = ""

    def compose(self) -> ComposeResult:
        how = hint("press {tunables.search=/} to search, or {tunables.process=b} for a process")
        search = Input(placeholder=how, id="search", compact=True)
        yield Horizontal(Label("search"), search, classes="line")
        yield Rows(_PAIRED_COLUMNS if self._paired else _COLUMNS)
        yield Static(classes="about")
        yield Horizontal(Label(markup=False), Input(id="value", compact=True), id="editor", classes="line")

    def enter(self) -> None:
        self.action_to_list()
        self._reading.start_if_idle(self.view.read_afresh)

    def show(self, from_the_top: bool = False) -> None:
        view, query = self.view, self.query_one("#search", Input).value.partition("=")[0].strip()
        proposed = view.proposal()[0].wanted
        # What can only change at boot is staged under its running key, but proposed for the next boot.
        staged = {k: v for k, v in view.staged.wanted.items() if boot_key(k) not in proposed} | proposed
        drifted = {drift.key for drift in view.drift}
        if (drawn := (view.host, staged, drifted, query, view.nic, palette_of(self))) == self._drawn:
            return
        self._drawn, self._staged_host = drawn, view.session.platform.foresee(view.host, staged)
        found = _search(self._staged_host, query, [view.nic or "", *(port.name for port in view.ports)])
        lines = [_line(setting, staged, drifted) for setting in found if not is_boot_key(setting.key)]
        if self._paired:
            lines = [_with_next_boot(line, self._staged_host, staged, drifted) for line in lines]
        self.query_one(Rows).show(lines, from_the_top)
        self._explain()

    @property
    def _setting(self) -> Setting | None:
        return self._staged_host.settings.get(self.query_one(Rows).key or "")

    @on(Rows.Pointed)
    def _explain(self) -> None:
        palette, setting = palette_of(self), self._setting
        text = Text(
            printable(setting.about) if setting else _NO_MATCH.format(self.view.session.platform.looks_up)
        )
        if self._error:
            text = Text(printable(self._error), palette.ink("error"))
        elif setting and setting.risks:
            text.append(f" Risk: {', '.join(setting.risks)}.", palette.ink("warning"))
        self.query_one(".about", Static).update(text, layout=False)

    def action_search(self) -> None:
        self.query_one("#search").focus()

    def action_to_list(self) -> None:
        self._editing = self._error = ""
        self.query_one("#editor").remove_class("-open")
        self.query_one(Rows).focus()
        self._explain()

    @on(Input.Changed, "#search")
    def _searched(self) -> None:
        self.show(from_the_top=True)

    @on(Input.Submitted, "#search")
    def _search_entered(self, event: Input.Submitted) -> None:
        key, equals, value = (part.strip() for part in event.value.partition("="))
        unread = self.view.session.platform.key_to_look_up(key)

        async def look_up() -> None:
            view = self.view
            if equals:
                view.stage(await proposals.assign(view.session, view.staged, unread or key, value))
            elif unread:
                await proposals.look_up(view.session, unread)
            view.changed()

        self.action_to_list()
        start(self, look_up)

    def action_process(self) -> None:
        async def look_up() -> None:
            about = "Shows where it runs. To bind it, stage a CPU list, or node:NIC for a NIC's node."
            if answer := await Form("Which process?", about, {"name or pid": ""}).ask():
                name = answer["name or pid"].strip()
                keys = await proposals.look_up(self.view.session, process_key(name))
                if not any(key in self.view.host.settings for key in keys):
                    raise InputError(f"There is no process {name!r}.", "Give its exact name or its pid.")
                self.query_one("#search", Input).value = PROCESSES
                self.view.changed()

        self._asking.start_if_idle(look_up)

    def action_unstage(self) -> None:
        key = self.query_one(Rows).key or ""
        self.view.stage(self.view.staged.without([key, boot_key(key)]))

    def on_rows_chosen(self) -> None:
        if (setting := self._setting) is None:
            return
        now = self.view.staged.wanted.get(setting.key, str(setting.plain() if setting.value else ""))
        with attempt():
            if not setting.editable:
                raise InputError(f"{setting.key} cannot be changed ({setting.legal.describe()}).")
            if isinstance(setting.legal, Choices) and len(setting.legal.values) == 2:
                self._stage(setting, next(value for value in setting.legal.values if value != now))
            else:
                self._edit(setting, now)

    def _edit(self, setting: Setting, now: str) -> None:
        self._editing = setting.key
        self.query_one("#editor").add_class("-open")
        self.query_one("#editor Label", Label).update(printable(f"{setting.key} ="))
        field = self.query_one("#value", Input)
        field.value, field.placeholder = as_typed(setting.key, now), setting.legal.describe()
        field.focus()

    def _stage(self, setting: Setting, text: str) -> None:
        view, value = self.view, proposals.checked(self._staged_host, setting, text, typed=True)
        view.stage(proposals.move(view.session, view.staged, {setting.key: value}))

    @on(Input.Submitted, "#value")
    def _value_entered(self, event: Input.Submitted) -> None:
        try:
            if setting := self._staged_host.settings.get(self._editing):
                self._stage(setting, event.value)
        except InputError as error:
            self._error = str(error)
            self._explain()
        else:
            self.action_to_list()


def _search(host: Host, query: str, nics: list[str]) -> list[Setting]:
    """Keys are searched, or else explanations. The NIC on show leads, and the host's settings follow."""
    words, settings = query.lower().split(), host.settings.values()
    found = [s for s in settings if key_matches(query, s.key) or all(word in s.key.lower() for word in words)]
    found = found or [setting for setting in settings if all(word in setting.about.lower() for word in words)]
    kinds = {kind: position for position, kind in enumerate(dict.fromkeys(s.kind for s in settings))}
    sizes = Counter((setting.kind, setting.subject) for setting in settings)
    names = {nic.name for nic in host.nics}

    def order(setting: Setting) -> tuple[object, ...]:
        owner = setting.key.partition("/")[0]
        group = (0 if owner in nics else 2, natural(owner)) if owner in names else (1, ())
        per_queue = queue_named_in(setting.key) is not None
        crowded = sizes[setting.kind, setting.subject] > _LARGE_GROUP
        return group, per_queue, crowded, kinds[setting.kind], natural(setting.key) if per_queue else ()

    return sorted(found, key=order)


def _line(setting: Setting, staged: Values, drifted: set[str]) -> Line:
    key, ink = setting.key, "foreground" if setting.editable else "muted"
    now = (f"{setting.value} !", "error") if key in drifted else (setting.value or UNKNOWN, ink)
    name = key, "accent" if key in staged else ink
    legal, risks = (setting.legal.describe(), "muted"), (", ".join(setting.risks), "warning")
    return Line(key, (name, now, (staged.get(key, ""), "accent"), legal, risks))


def _with_next_boot(line: Line, host: Host, staged: Values, drifted: set[str]) -> Line:
    """A setting's two values stand side by side, and what is staged says which of them it is for."""
    (name, ink), now, (for_now, _), *rest = line.cells
    twin = boot_key(line.key)
    value, for_boot = (host.value(twin) or UNKNOWN) if twin in host.settings else "", staged.get(twin, "")
    at_boot = value, "muted" if value == host.value(line.key) else "warning"
    if for_boot and for_boot != for_now:
        for_now = f"{for_now}, boot {for_boot}" if for_now else f"boot {for_boot}"
    elif for_boot:
        for_now = f"both {for_now}"
    cells = (name, "accent" if for_now else ink), now, (f"{value} !", "error") if twin in drifted else at_boot
    return Line(line.key, (*cells, (for_now, "accent"), *rest))
