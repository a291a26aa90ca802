"""A load's clients as a table of fields. Among the form's texts they are one line."""

import re
from collections.abc import Iterator

from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal, VerticalGroup
from textual.message import Message
from textual.widgets import Button, Input, Label

from nictune.core.measure.load_spec import MAX_CLIENTS

_CLIENT = re.compile(r"(\S*)(?:\s+[x×*]?\s*([0-9]+)(?!\S))?\s*(.*)", re.DOTALL)


class _Row(Horizontal):
    def __init__(self, text: str) -> None:
        super().__init__(classes="line")
        found = _CLIENT.fullmatch(text.strip())
        assert found
        self.host = Input(found[1], "user@host", compact=True, classes="host")
        self.streams = Input(found[2] or "", "1", restrict=r"[0-9]*", compact=True, classes="streams")
        self.options = Input(found[3], restrict=r"[^,]*", compact=True, classes="options")

    def compose(self) -> ComposeResult:
        yield from (self.host, self.streams, self.options)
        yield _Remove("×", compact=True, classes="remove link")

    def texts(self) -> Iterator[str]:
        """The first field also takes whole lists, such as `client1 x4, client2 x4`."""
        for host in filter(None, map(str.strip, self.host.value.split(","))):
            streams = f"x{self.streams.value}" if self.streams.value and " " not in host else ""
            yield " ".join(filter(None, (host, streams, self.options.value.strip())))


class _Remove(Button, can_focus=False):
    """By keyboard, a client goes when its name is emptied."""


class ClientTable(VerticalGroup):
    class Changed(Message):
        pass

    def __init__(self, text: str, id: str) -> None:
        super().__init__(id=id)
        self._rows = _rows_of(text)
        self._list = VerticalGroup(*self._rows)

    def compose(self) -> ComposeResult:
        with Horizontal(classes="line heading"):
            yield Label("clients", classes="host")
            yield Label("streams", classes="streams")
            yield Label("options", classes="options")
        yield self._list
        yield Horizontal(Button("+ Add a client", id="add", compact=True, classes="link"), classes="line")

    @property
    def value(self) -> str:
        return ", ".join(text for row in self._rows for text in row.texts())

    @value.setter
    def value(self, text: str) -> None:
        if text != self.value:
            self._replace(text)
            self.post_message(self.Changed())

    def _replace(self, text: str) -> None:
        self._rows = _rows_of(text)
        self._list.remove_children()
        self._list.mount_all(self._rows)

    def focus_first(self) -> None:
        self._rows[0].host.focus()

    def tidy(self) -> None:
        """A list that was typed into one field gets a row for each client, and empty rows go."""
        if any(" " in row.host.value or "," in row.host.value for row in self._rows) or (
            len(self._rows) > 1 and not all(row.host.value for row in self._rows)
        ):
            self._replace(self.value)

    @on(Button.Pressed, "#add")
    def _add(self) -> None:
        if len(self._rows) < MAX_CLIENTS:
            row = _Row("")
            row.streams.value = self._rows[-1].streams.value
            self._rows.append(row)
            self._list.mount(row)
            self.call_after_refresh(row.host.focus)

    @on(Button.Pressed, ".remove")
    def _remove(self, event: Button.Pressed) -> None:
        kept = (row for row in self._rows if row is not event.button.parent)
        self._replace(", ".join(text for row in kept for text in row.texts()))
        self.post_message(self.Changed())


def _rows_of(text: str) -> list[_Row]:
    """There is always a row to type in. Clients beyond the limit share one, until the load is refused."""
    parts = [part for part in text.split(",") if part.strip()]
    rows = [_Row(part) for part in parts[:MAX_CLIENTS] or [""]]
    if surplus := parts[MAX_CLIENTS:]:
        rows.append(_Row(""))
        rows[-1].host.value = ",".join(surplus).strip()
    return rows
