"""What a login asks of the user, and the answers that are kept, in memory only, for the next login."""

import asyncio
from collections.abc import Sequence
from typing import Protocol


class Prompter(Protocol):
    """A terminal or a dialog asks the user. All text in a question may come from a host."""

    async def ask(self, title: str, prompt: str, hidden: bool) -> str | None:
        """None means that the user gave no answer."""

    async def confirm(self, title: str, lines: Sequence[str]) -> bool: ...


class Credentials:
    """A session's host and its load clients share one, so that each secret is typed once."""

    def __init__(self, prompter: Prompter | None = None) -> None:
        self.prompter = prompter
        self.host_keys: dict[str, bytes] = {}  # accepted in this session, whether or not they could be saved
        self._secrets: dict[str, str] = {}
        self._turn = asyncio.Lock()

    @property
    def asking(self) -> bool:
        return self._turn.locked()

    async def secret(self, name: str, title: str, prompt: str) -> str | None:
        """The password or passphrase is kept until `forget`."""
        async with self._turn:
            if name not in self._secrets and self.prompter:
                answer = await self.prompter.ask(title, prompt, hidden=True)
                self._secrets |= {name: answer} if answer else {}
            return self._secrets.get(name)

    def forget(self, name: str) -> None:
        self._secrets.pop(name, None)

    async def answer(self, title: str, prompt: str, hidden: bool) -> str | None:
        """The answer is not kept: it may be a one-time code."""
        async with self._turn:
            return await self.prompter.ask(title, prompt, hidden) if self.prompter else None

    async def confirm(self, title: str, lines: Sequence[str]) -> bool:
        async with self._turn:
            return self.prompter is not None and await self.prompter.confirm(title, lines)
