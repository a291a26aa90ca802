"""Every command that nictune has run on this host, with its result. Newest first."""

from collections.abc import Iterator

from msgspec.structs import replace
from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.widgets import Static

from nictune.app.ui.jobs import attempt
from nictune.app.ui.view import HostView
from nictune.core.change.plan import Status, StepResult
from nictune.core.change.readback import has_arrived
from nictune.core.change.undo import Action, Entry
from nictune.core.display.text import printable
from nictune.widgets.preview import STATUS_INK
from nictune.widgets.rows import Column, Line, Rows

from .base import Pane

_COLUMNS = (
    Column("when", 14, 14),
    Column("result", 9, 9),
    Column("command", 42, 70, give=0.1),
    Column("", 0, 90),
)


class JournalPane(Pane):
    def __init__(self, view: HostView, tab: str) -> None:
        super().__init__(view, tab)
        self._drawn: tuple[Entry, ...] | None = None

    def compose(self) -> ComposeResult:
        yield Rows(_COLUMNS)
        yield Static(classes="about")

    def show(self) -> None:
        session = self.view.session
        with attempt():
            entries = tuple(sorted(map(self._as_now, session.history()), key=lambda entry: entry.time))
            if entries != self._drawn:
                self._drawn = entries
                lines = [line for entry in reversed(entries) for line in _lines(entry, session.host.boot_id)]
                self.query_one(Rows).show(lines, from_the_top=True)
                self._explain()

    def _as_now(self, entry: Entry) -> Entry:
        """A pin that was pending when its apply ended counts as applied once the move is seen."""
        if all(result.status is not Status.PENDING for result in entry.results):
            return entry
        host, pins = (
            self.view.host,
            {queue.cpus_key for queue in self.view.host.queues} - self.view.stuck.keys(),
        )

        def seen(result: StepResult) -> StepResult:
            waited = result.status is Status.PENDING and result.key in pins
            if (
                waited
                and host.value(result.key) == entry.wanted.get(result.key)
                and has_arrived(host, result.key)
            ):
                return replace(result, status=Status.APPLIED, detail="the move was seen")
            return result

        return replace(entry, results=tuple(map(seen, entry.results)))

    @on(Rows.Pointed)
    def _explain(self) -> None:
        """The table may cut a line short, so the whole of it is shown below."""
        rows = self.query_one(Rows)
        line = next((line for line in rows.lines if line.key == rows.key), None)
        text = (
            "  ".join(text for text, _ in line.cells[2:])
            if line
            else "nictune has changed nothing on this host."
        )
        self.query_one(".about", Static).update(Text(printable(text)), layout=False)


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
    return ("in force", "accent") if entry.action is Action.APPLY and entry.standing else ("", "muted")


def _lines(entry: Entry, boot_id: str) -> Iterator[Line]:
    when, (state, ink) = entry.time[5:19].replace("T", " "), _state(entry, boot_id)
    purpose = f"for a {entry.experiment}" if entry.experiment else ""
    summary = ", ".join(filter(None, (f"as {entry.user}", purpose, state)))
    by = f"by {entry.origin}" if entry.origin else ""
    yield Line(entry.id, ((when, "foreground"), (entry.action, "primary"), (summary, ink), (by, "muted")))
    for number, result in enumerate(entry.results):
        remark = "; ".join(filter(None, (result.detail, result.remark)))
        status = result.status, STATUS_INK[result.status]
        yield Line(
            f"{entry.id}/{number}", (("", "muted"), status, (result.line, "foreground"), (remark, "muted"))
        )
