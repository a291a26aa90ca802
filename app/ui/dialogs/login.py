"""A login's questions, asked in dialogs: for another host, a load client or a reconnection."""

import asyncio
from collections.abc import Sequence
from typing import Any, TypeVar

from rich.text import Text
from textual.app import App

from nictune.core.display.text import printable

from .base import Dialog, Form, Question

Answer = TypeVar("Answer")


class DialogPrompter:
    def __init__(self, app: App[Any]) -> None:
        self._app = app

    async def ask(self, title: str, prompt: str, hidden: bool) -> str | None:
        name = "password" if hidden else "answer"
        typed = await self._show(Form(title, prompt, {name: ""}))
        return (typed or {}).get(name) or None

    async def confirm(self, title: str, lines: Sequence[str]) -> bool:
        question = Question(
            title, [Text(printable(line)) for line in lines], {"y": "Trust it", "n": "Cancel"}
        )
        return await self._show(question) == "y"

    async def _show(self, dialog: Dialog[Answer]) -> Answer | None:
        """A login runs in asyncssh's tasks, not in a worker, and the host may stop waiting."""
        answered: asyncio.Future[Answer | None] = asyncio.get_running_loop().create_future()

        def on_answer(answer: Answer | None) -> None:
            if not answered.done():
                answered.set_result(answer)

        self._app.call_later(self._app.push_screen, dialog, on_answer)
        try:
            return await answered
        except asyncio.CancelledError:
            self._app.call_later(dialog.answer, None)
            raise
