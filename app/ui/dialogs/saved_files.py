"""The saved snapshots and results, newest first."""

import asyncio
import time
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.widget import Widget
from textual.widgets import Static

from nictune.app.files.snapshots import host_name, kind_name, load, relabel, saved_files
from nictune.app.renderings import RENDERINGS
from nictune.app.ui.actions.save import write_report
from nictune.app.ui.jobs import attempt, start, tell
from nictune.app.ui.panes.results.canvas import verdict_ink
from nictune.core.display.text import printable
from nictune.core.errors import InputError
from nictune.core.measure.snapshot import Snapshot
from nictune.widgets.keyhints import hint
from nictune.widgets.rows import Column, Line, Rows

from .base import Dialog, Form

_COLUMNS = (
    Column("", 1, 1),
    Column("when", 11, 11),
    Column("kind", 8, 8),
    Column("host", 6, 20),
    Column("label", 12, 40),
    Column("result", 12, 26),
)
_NOTHING_SAVED = "{snapshot=s} records · {trial=T} tries · {sweep=S} sweeps · {tune=O} tunes · {=esc} close"
_BATCH_SECONDS = 0.1
Cells = tuple[tuple[str, str], ...]


def _read_some(paths: Iterator[Path]) -> dict[Path, Cells]:
    """Drawing the list after each of many small files would take longer than reading them."""
    until, read = time.monotonic() + _BATCH_SECONDS, {}
    for path in paths:
        read[path] = _cells(path)
        if time.monotonic() > until:
            break
    return read


def _cells(path: Path) -> Cells:
    try:
        about = path.stat()
    except OSError:
        return _summary(path, ())
    return _summary(path, (about.st_ino, about.st_mtime_ns, about.st_size))


@lru_cache(4096)
def _summary(path: Path, version: tuple[int, ...]) -> Cells:
    """A file is read again only when its `version` differs."""
    try:
        saved = load(path)
    except InputError:
        return ("", "muted"), ("", "muted"), ("", "muted"), (path.name, "muted"), ("unreadable", "error")
    when, (summary, verdict) = saved.taken[5:16].replace("T", " "), RENDERINGS[type(saved)].summary(saved)
    names = (kind_name(saved), "primary"), (host_name(saved), "muted"), (saved.label, "foreground")
    return (when, "muted"), *names, (summary, verdict_ink(verdict))


class Browser(Dialog[tuple[Path, ...]]):
    """The answer is one file to open, or two snapshots to compare."""

    KEYS = "{=enter} open · {=space} mark · {=c} compare · {=l} label · {=w} report · {=esc} close"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "mark", priority=True),
        Binding("c", "compare"),
        Binding("l", "label"),
        Binding("w", "report"),
        Binding("q,B", "cancel"),
    ]

    def __init__(self) -> None:
        super().__init__("Saved snapshots and results", wide=True)
        self._listed: dict[Path, Cells] = {}
        self._marked: list[Path] = []

    def body(self) -> Iterable[Widget]:
        yield Rows(_COLUMNS)
        yield Static("Nothing is saved yet.")

    def on_mount(self) -> None:
        """The dialog has its final size before it is first painted, so that it does not jump."""
        paths: list[Path] = []
        with attempt():
            paths += saved_files()[::-1]
        if paths:
            self.query_one(Rows).styles.height = len(paths) + 1
            self.run_worker(self._read(paths))
        else:
            self.show_keys(_NOTHING_SAVED)
            self.query_one(Rows).display = False
            self.query_one(Static).display = True
            self.remove_class("-wide")

    async def _read(self, paths: list[Path]) -> None:
        """Files are read in a thread, as one can be hundreds of megabytes."""
        with attempt():
            unread = iter(paths)
            while len(self._listed) < len(paths):
                self.show_keys(f"reading {len(self._listed) + 1} of {len(paths)} · {{=esc}} close")
                self._listed |= await asyncio.to_thread(_read_some, unread)
                self._draw()
        self.show_keys(self.KEYS)

    def _draw(self) -> None:
        marks = {path: str(number) for number, path in enumerate(self._marked, 1)}
        lines = [Line(str(p), ((marks.get(p, ""), "accent"), *cells)) for p, cells in self._listed.items()]
        self.query_one(Rows).show(lines)

    @property
    def _pointed(self) -> list[Path]:
        return [Path(key)] if (key := self.query_one(Rows).key) else []

    def on_rows_chosen(self, event: Rows.Chosen) -> None:
        self.answer((Path(event.key),))

    def action_mark(self) -> None:
        for path in self._pointed:
            marked = self._marked
            self._marked = (
                [other for other in marked if other != path] if path in marked else [*marked[-1:], path]
            )
        self._draw()

    def action_compare(self) -> None:
        with attempt():
            if len(pair := tuple(dict.fromkeys([*self._marked, *self._pointed]))[:2]) < 2:
                raise InputError("Two files are needed.", "Mark 'before' with space, then point at 'after'.")
            if all(isinstance(load(path), Snapshot) for path in pair):
                self.answer(pair)
            else:
                self._marked = list(pair)
                self._draw()
                tell(hint("Two sweeps are compared in a report: {=w} writes it, with their scaling factors."))

    def action_label(self) -> None:
        async def ask() -> None:
            for path in self._pointed:
                form = Form("Label", str(path), {"label": load(path).label})
                if (answer := await form.ask()) and answer["label"].strip():
                    relabel(path, printable(answer["label"].strip()))
                    self._listed[path] = _cells(path)
                    self._draw()

        start(self, ask)

    def action_report(self) -> None:
        if paths := self._marked or self._pointed:
            start(self, lambda: write_report([load(path) for path in paths]))
