"""Every command that nictune has run on this host, with its result. Newest first."""

from collections.abc import Collection, Iterator, Mapping
from typing import ClassVar

from msgspec.structs import replace
from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.widgets import Static

from nictune.app.ui.jobs import attempt
from nictune.app.ui.view import HostView
from nictune.core.change.plan import Status, StepResult
from nictune.core.change.readback import has_arrived
from nictune.core.change.undo import Entry
from nictune.core.display.text import counted, printable
from nictune.core.host.host import Host
from nictune.core.host.keys import running_key
from nictune.core.host.settings import Risk
from nictune.widgets.preview import STATUS_INK
from nictune.widgets.rows import Column, Line, Rows

from .base import Pane

_COLUMNS = (
    Column("when", 14, 14),
    Column("result", 11, 11),
    Column("command", 20, 70, give=0.1),
    Column("note", 0, 90),
)
_MARKS = {
    Status.APPLIED: "✓",
    Status.PENDING: "○",
    Status.ADJUSTED: "◆",
    Status.REFUSED: "▲",
    Status.UNKNOWN: "▲",
}
_EMPTY = (
    "nictune has changed nothing on this host. Every command that it runs is listed here, with its result."
)


class JournalPane(Pane):
    KEYS: ClassVar[Mapping[str, str]] = {
        "undo": "undo the last",
        "undo_all": "undo all",
        "export": "export",
        "refresh": "read again",
    }

    def __init__(self, view: HostView, tab: str) -> None:
        super().__init__(view, tab)
        self._drawn: object = None

    def compose(self) -> ComposeResult:
        yield Rows(_COLUMNS)
        yield Static(classes="about")

    def show(self) -> None:
        view = self.view
        with attempt():
            now = (as_now(entry, view.host, view.stuck.keys()) for entry in view.session.history())
            entries = sorted(now, key=lambda entry: entry.time)
            if (entries, view.host.boot_id) != self._drawn:
                self._drawn = entries, view.host.boot_id
                lines = [line for entry in reversed(entries) for line in _lines(entry, view.host.boot_id)]
                self.query_one(Rows).show(lines, from_the_top=True)
                self._explain()

    @on(Rows.Pointed)
    def _explain(self) -> None:
        """The table may cut a line short, so the whole of it is shown below."""
        rows = self.query_one(Rows)
        line = next((line for line in rows.lines if line.key == rows.key), None)
        text = "  ".join(text for text, _ in line.cells[2:]) if line else _EMPTY
        self.query_one(".about", Static).update(Text(printable(text)), layout=False)


def as_now(entry: Entry, host: Host, stuck: Collection[str]) -> Entry:
    """A step that was pending when its plan ended is shown with what has been seen since."""
    if all(result.status is not Status.PENDING for result in entry.results):
        return entry
    pins = {queue.cpus_key for queue in host.queues}.difference(stuck)

    def seen(result: StepResult) -> StepResult:
        if result.status is not Status.PENDING:
            return result
        wanted, now = entry.wanted.get(result.key), host.value(running_key(result.key))
        if result.detail != Risk.REBOOT.value:
            arrived = result.key in pins and now == wanted and has_arrived(host, result.key)
            return replace(result, status=Status.APPLIED, detail="the move was seen") if arrived else result
        if entry.boot_id == host.boot_id:
            return replace(result, detail="undone before any reboot") if entry.undone else result
        if now is not None and now == wanted:
            return replace(result, status=Status.APPLIED, detail="in force since the reboot")
        return replace(result, detail=f"the host has rebooted since, and it is {now or 'unknown'} now")

    return replace(entry, results=tuple(map(seen, entry.results)))


def _state(entry: Entry, boot_id: str) -> tuple[str, str]:
    lasted = entry.after_reboot()
    if entry.boot_id != boot_id and not (lasted and lasted.standing):
        return "before the last reboot", "muted"
    if entry.undone:
        return "undone", "muted"
    if entry.remnant:
        return f"in part {entry.remnant}", "error"
    if entry.cut_short:
        return "not finished", "error"
    if not entry.standing:
        return "", "muted"
    waits = entry.results and all(result.detail == Risk.REBOOT.value for result in entry.results)
    return ("saved for the next boot", "warning") if waits else ("in force", "accent")


def _lines(entry: Entry, boot_id: str) -> Iterator[Line]:
    """Only what is in force or went wrong is bright."""
    when, (state, ink) = entry.time[5:19].replace("T", " "), _state(entry, boot_id)
    is_past = ink == "muted"
    facts = (
        state,
        counted(len(entry.results), "command"),
        f"for a {entry.experiment}" if entry.experiment else "",
        f"as {entry.user}" + (f", by {entry.origin}" if entry.origin else ""),
    )
    action = entry.action.upper(), "foreground" if is_past else "primary"
    yield Line(entry.id, ((when, "foreground"), action, (" · ".join(filter(None, facts)), ink)))
    for number, result in enumerate(entry.results, 1):
        branch = "└" if number == len(entry.results) else "├"
        dim = is_past and not result.status.failed
        cells = (
            (branch.rjust(_COLUMNS[0].least), "faint"),
            (
                f"{_MARKS.get(result.status, ' ')} {result.status}",
                "muted" if dim else STATUS_INK[result.status],
            ),
            (result.line, "muted" if dim else "foreground"),
            ("; ".join(filter(None, (result.detail, result.remark))), "muted"),
        )
        yield Line(f"{entry.id}/{number}", cells)
