"""Every setting of the host: search it, read about it, stage a value."""

from collections.abc import Mapping
from typing import ClassVar

from rich.text import Text
from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.widgets import Input

from nictune.app.ui.dialogs.base import Form
from nictune.app.ui.jobs import Job, attempt, start
from nictune.app.ui.view import HostView
from nictune.app.workflows.change import proposals
from nictune.app.workflows.host.freshness import Freshness
from nictune.core.display.text import printable
from nictune.core.errors import InputError
from nictune.core.host.keys import PROCESSES, boot_key, process_key
from nictune.core.host.settings import Setting
from nictune.core.path.words import duration
from nictune.widgets.keyhints import clickable, hint_text, named_key
from nictune.widgets.palette import palette_of
from nictune.widgets.search_line import SearchLine
from nictune.widgets.sections import Sections, Spans

from . import tunable_lines as lines
from . import tunable_words as words
from .base import Pane
from .tunable_editor import Editor
from .tunable_list import Notes, Only, Outline

_NO_MATCH = "No setting matches. The search box also looks up {}, and takes KEY=VALUE with * as a wildcard."
_NONE_MARKED = {
    Only.OFF_DEFAULT: "None of these differs from a default that nictune knows. Many defaults are unknown.",
    Only.CHANGED: "None of these had changed since the console opened, when they were last read.",
}
_ROOMY, _SIDE_BY_SIDE = 116, 180  # columns


class TunablesPane(Pane):
    STAGES = True
    BINDING_GROUP_TITLE = "Among the tunables (enter edits)"
    BINDINGS: ClassVar[list[BindingType]] = [
        named_key("slash", "tunables.search", "search; also takes net.any.sysctl, or KEY=VALUE with *"),
        named_key("v", "tunables.only", "show all, what differs from its default, or what has changed"),
        named_key("b", "tunables.process", "look up a process, to see and bind its CPUs"),
        named_key("backspace,delete", "tunables.unstage", "unstage this setting"),
        Binding("escape", "back", show=False),
        Binding("down", "to_list", show=False),
    ]
    KEYS: ClassVar[Mapping[str, str]] = {
        "=enter": "edit",
        "tunables.only": "filter",
        "apply": "apply",
        "undo": "undo",
        "tunables.search": "search",
        "discard": "discard",
        "tunables.process": "process",
        "refresh": "read all",
        "export": "export",
        "tunables.unstage": "unstage",
    }

    def __init__(self, view: HostView, tab: str) -> None:
        super().__init__(view, tab)
        self._reading, self._asking, self._freshness = Job(self), Job(self), Freshness(view.session)
        self._notes, self._outline, self._only = Notes.of(view, None), Outline(), Only.ALL
        self._widths = lines.column_widths(self._notes, 0)
        self._noted: object = None
        self._listed: object = None
        self._intent = Text()
        self._list = Sections(lambda: lines.titles(self._widths), self._line)
        self._top, self._editor = SearchLine("{tunables.search=/}", "or KEY=VALUE"), Editor(view)
        self._search = self._top.field

    def compose(self) -> ComposeResult:
        yield self._top
        yield Container(self._list, self._editor, id="settings")

    def enter(self) -> None:
        self.action_to_list()
        self._read_all()

    def on_resize(self) -> None:
        self.set_class(self.size.width >= _SIDE_BY_SIDE, "-beside")
        self.call_after_refresh(self.show)

    def show(self, from_the_top: bool = False) -> None:
        view, query = self.view, self._search.value.partition("=")[0].strip()
        if (noted := (view.host, view.staged, view.drift)) != self._noted:
            self._noted, self._notes, self._listed = noted, Notes.of(view, self._notes), None
        on_show = list(dict.fromkeys([*filter(None, [view.nic]), *(port.name for port in view.ports)]))
        listed = self._search.value, self._only, on_show, self._list.room, palette_of(self)
        if listed != self._listed or from_the_top:
            from_the_top |= not self._list.lines
            self._listed, self._widths = listed, lines.column_widths(self._notes, self._list.room)
            found = self._notes.matching(query, self._only)
            self._list.list_keys(
                self._outline.keys(self._notes.catalog, found, on_show, query, self._only), from_the_top
            )
            self._intent = self._what_enter_does(len(found))
            self._explain()
        self._keep_fresh()

    def _line(self, key: str) -> Spans:
        if group := self._outline.groups.get(key):
            return lines.heading_line(group, key in self._outline.open, self._notes)
        return lines.setting_line(self._notes.host.settings[key], self._notes, self._widths)

    @property
    def _setting(self) -> Setting | None:
        return self._notes.host.settings.get(self._list.key or "")

    @on(Sections.Pointed)
    def _explain(self) -> None:
        palette, key = palette_of(self), self._list.key
        if key is None:
            remark = _NONE_MARKED.get(self._only) or _NO_MATCH.format(self.view.session.platform.looks_up)
            self._editor.show(None, self._notes, Text(remark))
        else:
            verb = "folds" if key in self._outline.open else "unfolds"
            self._editor.show(self._setting, self._notes, hint_text(f"{{=enter}} {verb} this group", palette))

    def _read_all(self) -> None:
        async def read() -> None:
            await self._freshness.read_all(self._show_status)
            self.view.changed()

        if not self.view.ticker.stale:
            start(self, read)

    @on(Sections.Scrolled)
    def _keep_fresh(self) -> None:
        async def read() -> None:
            if await self._freshness.read(self._list.in_view, ticker.interval):
                self.view.changed()

        ticker = self.view.ticker
        if not ticker.stale and self._freshness.due(self._list.in_view, ticker.interval):
            self._reading.start_if_idle(read)
        self._show_status()

    @on(events.DescendantFocus)
    @on(events.DescendantBlur)
    def _show_status(self) -> None:
        palette, status = palette_of(self), self._intent
        if not (self._search.value.strip() and self._search.has_focus):
            age, ink = self._age()
            status = words.filters(self._notes, self._only, palette).append(" ")
            status.append(age, palette.ink(ink) + clickable("refresh"))
        self._top.show(status, can_clear=self._list.has_focus)

    def _age(self) -> tuple[str, str]:
        """A filter speaks of every setting, so then the age of the oldest counts."""
        freshness, interval = self._freshness, self.view.ticker.interval
        if not self.view.session.live:
            return "as recorded", "muted"
        if self.view.session.refreshes:
            return "reading all…", "accent"
        if overdue := freshness.overdue(self._list.in_view, interval):
            return f"read {duration(overdue)} ago", "warning"
        every, rest = f"every {freshness.period(interval):g} s", f"{duration(freshness.age_of_all)} ago"
        if self.size.width >= _ROOMY:
            return f"in view: read {every}, the rest {rest:<8}", "muted"
        return f"read {every if self._only is Only.ALL else rest}", "muted"

    def _what_enter_does(self, matches: int) -> Text:
        palette = palette_of(self)
        try:
            does = words.intent(self.view.session.platform, self._notes.host, self._search.value, matches)
        except InputError as error:
            return Text(printable(str(error)), palette.ink("warning"))
        look = palette.ink("foreground") + clickable("", "enter")
        return hint_text("{=enter}", palette).append(printable(f" {does}"), look)

    def on_sections_folded(self, event: Sections.Folded) -> None:
        self._outline.fold(event.key)
        self._listed = None
        self.show()
        group = self._outline.groups.get(event.key)
        if group and not group.keys and group.nic in self._notes.host.container_names:
            self._open_interface(group.nic)

    def _open_interface(self, name: str) -> None:
        async def read() -> None:
            await self.view.session.open_interface(name)
            self.view.changed()

        start(self, read)

    def on_click(self, event: events.Click) -> None:
        if only := event.style.meta.get(words.ONLY):
            self._show_only(Only(only))

    def action_only(self) -> None:
        filters = list(Only)
        self._show_only(filters[(filters.index(self._only) + 1) % len(filters)])

    def _show_only(self, only: Only) -> None:
        self._only = only
        self._searched()
        self.action_to_list()
        if only is not Only.ALL:
            self._read_all()

    def look_for(self, text: str) -> None:
        self._only, self._search.value = Only.ALL, text
        self._searched()
        self.action_to_list()

    def action_search(self) -> None:
        self._search.focus()

    def action_back(self) -> None:
        if self._list.has_focus:
            self._search.value = ""
        self.action_to_list()

    @on(Editor.Closed)
    def action_to_list(self) -> None:
        self._list.focus()
        self._editor.close()

    @on(Input.Changed, "#search")
    def _searched(self) -> None:
        self._outline.unfold_matches()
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
                self.look_for(PROCESSES)
                self.view.changed()

        self._asking.start_if_idle(look_up)

    def action_unstage(self) -> None:
        key = self._list.key or ""
        self.view.stage(self.view.staged.without([key, boot_key(key)]))

    def on_rows_chosen(self) -> None:
        self._explain()  # a double click comes before the news that the cursor has moved
        with attempt():
            self._editor.edit()
