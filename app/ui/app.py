"""The Textual application."""

from typing import ClassVar

from textual.app import App
from textual.binding import Binding, BindingType

from ...core.lesson import Lesson
from ...themes import load_theme, stylesheet
from ..workflows.session import Session
from .host_screen import HostScreen
from .lesson_screen import LessonScreen


class Console(App[None]):
    TITLE = "nictune"
    CSS = stylesheet()
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "quit", show=False)]

    def __init__(self, session: Session, lesson: Lesson | None = None) -> None:
        super().__init__()
        self._session, self._lesson = session, lesson
        theme = load_theme("dark")
        self.register_theme(theme)
        self.theme = theme.name

    def get_theme_variable_defaults(self) -> dict[str, str]:
        return load_theme("dark").variables

    def on_mount(self) -> None:
        self.push_screen(
            LessonScreen(self._session, self._lesson) if self._lesson else HostScreen(self._session)
        )

    async def action_quit(self) -> None:
        """Every way out goes past the question of keeping changes, and none cuts a running plan short."""
        if isinstance(self.screen, HostScreen):
            self.screen.action_leave()
        else:
            await self.screen.run_action("cancel")
