"""The Textual application: the screen of one host at a time, and what goes for every screen.

What the first map does not need is imported when it is first used.
"""

import logging
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, AsyncExitStack, nullcontext
from typing import TYPE_CHECKING, Any, ClassVar

from textual import events
from textual.actions import ActionParseResult
from textual.app import App
from textual.binding import Binding, BindingType
from textual.color import Color
from textual.dom import DOMNode
from textual.filter import LineFilter, Monochrome
from textual.screen import Screen
from textual.theme import Theme
from textual.widget import Widget

from nictune.app.workflows.host.session import Session, open_session
from nictune.backends.connection import Options
from nictune.backends.demos import own_scenario
from nictune.themes import built_in, first_stylesheet, other_stylesheets
from nictune.widgets.filters import AsciiOnly, FewColours, NoColours
from nictune.widgets.keyhints import named_key

from .clicks import HintClicks
from .dialogs.login import DialogPrompter
from .display_options import DisplayOptions
from .jobs import Job, attempt, is_whole
from .keymap import KeyScope, keys_in_force, read_keymap, shown_key
from .panes.base import COMMON_KEYS, Pane
from .panes.map import MapPane
from .panes.tabs import key_owners
from .screens.host import HostScreen
from .terminal import Terminal

if TYPE_CHECKING:
    from nictune.app.workflows.teaching.rehearsal import Rehearsal

    from .screens.teaching import TeachingScreen

_FEW_COLOURS = {"standard": 16, "windows": 16, "256": 256}  # by Rich's name for the terminal's colours
_log = logging.getLogger(__name__)


class _Floor(Screen[None]):
    """Another screen always lies on it, so it needs neither toasts nor tooltips."""

    def _extend_compose(self, widgets: list[Widget]) -> None:
        pass

    def on_screen_resume(self, event: events.ScreenResume) -> None:
        event.refresh_styles = False


class Console(App[None]):
    TITLE = "nictune"
    CSS = first_stylesheet()
    ENABLE_COMMAND_PALETTE = False  # Textual's own has no place for keys
    BINDING_GROUP_TITLE = "The console"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+c", "quit", show=False),
        named_key("colon,ctrl+p", "palette", "search all commands"),
        named_key("question_mark,f1", "help", "list the keys"),
        named_key("E", "figures", "explain every figure"),
        named_key("C", "connect", "connect to another host, or a demo"),
        named_key("ctrl+t", "theme", "choose a theme", "choose_theme"),
        named_key("P", "picture", "save the screen as an SVG picture"),
    ]

    def __init__(
        self,
        session: Session | None,
        lesson: "Rehearsal | None" = None,
        looks: DisplayOptions | None = None,
        options: Options | None = None,
    ) -> None:
        """Without a session, it begins with the connect screen."""
        self.looks = looks or DisplayOptions()
        self._variables: tuple[Theme, dict[str, str]] | None = None
        self._styled_with: dict[str, str] | None = None  # until our own theme is set
        self._has_every_style = False
        super().__init__(driver_class=Terminal)
        self._session, self._lesson, self._options = session, lesson, options or Options()
        self._sessions = AsyncExitStack()  # of the host that the connect screen opened
        self._dialog_job, self._hint_clicks = Job(self), HintClicks(self)
        self.keymap: dict[str, str] = {}
        if keys := self.looks.preferences.keys:
            self.keymap = read_keymap(keys, key_scopes())
        self.remapped_keys = {name: shown_key(keys) for name, keys in self.keymap.items()}
        theme = self.looks.first_theme()
        self.register_theme(theme)
        self.theme = theme.name
        self._styled_with = self._shades()
        self.stylesheet.set_variables(self._styled_with)

    def get_default_screen(self) -> Screen[None]:
        return _Floor()

    def _register(self, parent: DOMNode, *widgets: Widget, **options: Any) -> list[Widget]:
        """Textual styles new widgets here. Most rules are for tabs and dialogs, and are slow to parse."""
        if not self._has_every_style and (self._is_mounted or any(map(_leaves_the_map, widgets))):
            self._has_every_style = True
            self.stylesheet.add_source(other_stylesheets())
        return super()._register(parent, *widgets, **options)

    def batch_update(self) -> AbstractContextManager[None]:  # type: ignore[override]
        """Textual would start in one batch, and so draw the first map only to throw it away."""
        return super().batch_update() if self._is_mounted else nullcontext()

    def get_css_variables(self) -> dict[str, str]:
        """Textual first asks for those of its own theme, which is never shown."""
        return {} if self._styled_with is None else self._shades()

    def _shades(self) -> dict[str, str]:
        """Textual would work them out again for each caller."""
        if not self._variables or self._variables[0] is not self.current_theme:
            self._variables = self.current_theme, super().get_css_variables()
        return self._variables[1]

    def refresh_css(self, animate: bool = True) -> None:
        """Setting the first theme would have the stylesheets parsed twice."""
        if (variables := self.get_css_variables()) != self._styled_with:
            self._styled_with = variables
            super().refresh_css(animate)

    @property
    def _colour_count(self) -> int:
        """Zero means that every colour can be shown."""
        return _FEW_COLOURS.get(self.console.color_system or "", 0) if self.looks.on_terminal else 0

    def get_theme_variable_defaults(self) -> dict[str, str]:
        return built_in("dark").theme("dark").variables | {"terminal-colours": str(self._colour_count)}

    def get_line_filters(self) -> Sequence[LineFilter]:
        # Textual's answer to NO_COLOR is shades of grey, which are colours all the same.
        filters = [each for each in super().get_line_filters() if not isinstance(each, Monochrome)]
        if self.looks.no_colour:
            filters.append(NoColours(Color.parse(self.current_theme.background or "black")))
        elif self._colour_count:
            filters.append(FewColours(self._colour_count))
        return [*filters, AsciiOnly()] if self.looks.ascii else filters

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste | events.MouseDown):
            for screen in self.screen_stack:
                if isinstance(screen, HostScreen):
                    screen.view.keep_nic()
        if not (self._misses(event) or await self._hint_clicks.take(event)):
            await super().on_event(event)

    def _misses(self, event: events.Event) -> bool:
        """A widget that has been removed, such as a toast, keeps its place until the next layout."""
        if not isinstance(event, events.MouseDown | events.MouseMove) or not self.screen_stack:
            return False
        return any(not widget.is_attached for widget, _ in self.screen.get_widgets_at(*event.screen_offset))

    async def run_action(
        self,
        action: "str | ActionParseResult",
        default_namespace: DOMNode | None = None,
        namespaces: Mapping[str, DOMNode] | None = None,
    ) -> bool:
        """A key can outrun its widget, and reach one that is not yet put together or is being taken apart."""
        if isinstance(widget := default_namespace, Widget):
            if not is_whole(widget):
                return False
            if action in ("page_up", "page_down") and not widget.scrollable_content_region:
                return False  # without any room, Textual's lists have no pages and raise
        return await super().run_action(action, default_namespace, namespaces)

    def on_mount(self) -> None:
        self.set_keymap(self.keymap)
        self._options.credentials.prompter = DialogPrompter(self)
        if self._session:
            self.push_screen(_screen_for(self._session, self._lesson))
        else:
            self.action_connect()

    async def on_unmount(self) -> None:
        await self._sessions.aclose()

    def action_palette(self) -> None:
        from .dialogs.command_palette import run_palette

        self._dialog_job.start_if_idle(lambda: run_palette(self))

    def action_help(self) -> None:
        from .dialogs.help import Help

        if isinstance(screen := self.screen, HostScreen):
            usable, pane = keys_in_force(screen), screen.pane
            here: KeyScope = (*pane.KEYED_PARTS, type(pane), type(screen), Console)
            of_lesson = [name for name in usable if name.startswith(("lesson.", "exercise."))]
            first = dict.fromkeys([*of_lesson, *pane.KEYS, *COMMON_KEYS, *usable])
            elsewhere = (owner for tab in key_owners() for owner in tab)
            self.push_screen(Help([*here, *elsewhere], [name for name in first if name in usable]))

    def action_figures(self) -> None:
        from .dialogs.help import Figures

        self.push_screen(Figures())

    def action_choose_theme(self) -> None:
        from .actions.theme import choose_theme

        self._dialog_job.start_if_idle(lambda: choose_theme(self, self.looks))

    def action_picture(self) -> None:
        from .actions.theme import save_picture

        self._dialog_job.start_if_idle(lambda: save_picture(self))

    def action_connect(self) -> None:
        self._dialog_job.start_if_idle(self._connect)

    async def _connect(self) -> None:
        """The host on show is left only once the next one has answered."""
        from .dialogs.connect import LESSON, Connect

        async with AsyncExitStack() as opened:
            reached: list[Session] = []

            async def reach(target: str) -> None:
                reached.append(await opened.enter_async_context(open_session(target, self._options)))

            answer = await Connect(self._options, reach).ask() or ""
            if reached:
                await self._turn_to(reached[0], opened, afresh=answer.startswith(LESSON))
            if not self._session:
                self.exit()

    def on_teaching_screen_sequel_chosen(self, event: "TeachingScreen.SequelChosen") -> None:
        async def go_on() -> None:
            async with AsyncExitStack() as opened:
                session = await opened.enter_async_context(open_session(f"demo:{event.demo}", self._options))
                await self._turn_to(session, opened, afresh=True)

        self._dialog_job.start_if_idle(go_on)

    async def _turn_to(self, session: Session, opened: AsyncExitStack, afresh: bool) -> None:
        """With `afresh`, a demo's lesson or exercise begins."""
        if not await self._leave_hosts():
            return
        self._session, self._sessions, lesson = session, opened.pop_all(), None
        if afresh:
            from nictune.app.workflows.teaching.course import begin

            with attempt():
                lesson = await begin(session)
        await self.push_screen(_screen_for(session, lesson))

    async def _leave_hosts(self) -> bool:
        while isinstance(screen := self.screen, HostScreen):
            if not await screen.wind_up():
                return False
            await self.pop_screen()
        await self._sessions.aclose()
        if self._session:
            await self._session.transport.close()
        return True

    async def action_quit(self) -> None:
        """Every way out goes past the question of keeping changes, and none cuts a running plan short."""
        if isinstance(self.screen, HostScreen):
            self.screen.action_leave()
        else:
            await self.screen.run_action("cancel")

    def _fatal_error(self) -> None:
        """Textual's own report prints local variables, and one of them may be a password."""
        from rich.traceback import Traceback

        _log.exception("the console failed")
        self.panic(Traceback(width=None))


def _leaves_the_map(widget: Widget) -> bool:
    return isinstance(widget, Screen | Pane) and type(widget) not in (_Floor, HostScreen, MapPane)


def _screen_for(session: Session, lesson: "Rehearsal | None") -> HostScreen:
    if lesson:
        from .screens.lesson import LessonScreen

        return LessonScreen(session, lesson)
    if (scenario := own_scenario(session.transport)) and scenario.exercise:
        from .screens.exercise import ExerciseScreen

        return ExerciseScreen(session, scenario.exercise)
    return HostScreen(session)


def key_scopes() -> list[KeyScope]:
    from .screens.exercise import ExerciseScreen
    from .screens.lesson import LessonScreen

    return [(Console, screen, *tab) for screen in (LessonScreen, ExerciseScreen) for tab in key_owners()]
