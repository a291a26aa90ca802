"""Commands on the screen: those that are staged, and those that have run."""

from collections.abc import Sequence

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.widgets import Static

from nictune.core.change.plan import GUARD_NOTE, Plan, Status, StepResult
from nictune.core.display.text import counted, printable

from .keyhints import hint
from .palette import Palette, palette_of

STATUS_INK = {
    Status.APPLIED: "success",
    Status.PENDING: "success",
    Status.ADJUSTED: "warning",
    Status.UNCHANGED: "muted",
    Status.REFUSED: "error",
    Status.UNKNOWN: "error",
    Status.NOT_RUN: "muted",
}
_HINT = (
    "Drag a queue onto a CPU, core or node, choose a preset, or edit a tunable.\n"
    "{nic=n} NIC · {map.metric=m} metric · {map.layer=v} layer · {pause=z} pause · "
    "{slower=+}/{faster=-} interval · {figures=E} explains the figures\n"
    "Nothing changes until you apply."
)


def plan_lines(plan: Plan, palette: Palette, in_full: bool = True) -> list[Text]:
    """The commands that may never run are left out unless `in_full`, as they are before a confirmation."""
    width = max((len(line) for line in plan.lines if len(line) <= 56), default=0)
    commands = [
        Text.assemble(
            printable(step.command.line).ljust(width),
            (f"  # {step.comment}", palette.ink("warning" if step.risks else "muted")),
        )
        for step in plan.steps
    ]
    notes = [*plan.notes, *([GUARD_NOTE] if plan.guarded else [])]
    releases = (Text(line, palette.ink("muted")) for line in (plan.release_lines if in_full else ()))
    return [*(Text(f"# {printable(note)}", palette.ink("warning")) for note in notes), *commands, *releases]


def result_lines(results: Sequence[StepResult], palette: Palette) -> list[Text]:
    return [
        Text.assemble(
            (f"{result.status:<10}", palette.ink(STATUS_INK[result.status], bold=True)),
            printable(result.line),
            (f"  # {printable(result.detail)}" if result.detail else "", palette.ink("muted")),
        )
        for result in results
    ]


class Preview(VerticalScroll, can_focus=False):
    def __init__(self) -> None:
        super().__init__()
        self.plan = Plan()
        self._shown: tuple[Plan, str, Palette] | None = None

    def compose(self) -> ComposeResult:
        yield Static()

    def show(self, plan: Plan, problem: str = "") -> None:
        palette = palette_of(self)
        if self._shown == (plan, problem, palette):
            return
        known = set(self.plan.lines)
        self.plan, self._shown = plan, (plan, problem, palette)
        lines = (
            [Text(printable(problem), palette.ink("error"))]
            if problem
            else plan_lines(plan, palette, in_full=False)
        )
        text = Text("\n").join(lines) if lines else Text(hint(_HINT), palette.ink("muted"))
        self.query_one(Static).update(text)
        self.set_class(bool(lines), "-staged")
        count = counted(len(plan.steps), "command")
        keys = hint("{apply=a} applies · {discard=d} discards")
        self.border_title = Text(f"Staged: {count} · {keys}" if lines else "Nothing staged")
        if fresh := [number for number, line in enumerate(plan.lines) if line not in known]:
            notes = len(lines) - len(plan.steps)
            self.call_after_refresh(self._reveal, notes + fresh[min(1, len(fresh) - 1)])

    @property
    def is_in_view(self) -> bool:
        return self.display and self.visible

    def make_room(self, rows: int) -> None:
        """A sheet covers so many of the screen's last rows, and the map must end above them."""

    def _reveal(self, line: int) -> None:
        """Notes and earlier commands may fill the pane, but what was just staged must be in view."""
        self.scroll_to(y=max(0, line + 1 - self.size.height), animate=False)
