"""A login's questions, asked in dialogs: for another host, a load client or a reconnection."""

from collections.abc import Sequence
from typing import Any

from textual.app import App


class DialogPrompter:
    """A login runs in asyncssh's tasks, which know nothing of the app."""

    def __init__(self, app: App[Any]) -> None:
        self._app = app

    async def ask(self, title: str, prompt: str, hidden: bool) -> str | None:
        from .base import Form  # the first map must not wait for the dialogs

        name = "password" if hidden else "answer"
        typed = await Form(title, prompt, {name: ""}).ask(self._app)
        return (typed or {}).get(name) or None

    async def confirm(self, title: str, lines: Sequence[str]) -> bool:
        from .base import Question

        return await Question(title, lines, {"y": "Trust it", "n": "Cancel"}).ask(self._app) == "y"
