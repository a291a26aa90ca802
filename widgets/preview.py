"""Commands on the screen: those that are staged, those that have run, and what they did."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from rich.cells import cell_len
from rich.text import Text
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from nictune.core.change.plan import GUARD_NOTE, Plan, Status, StepResult
from nictune.core.display.text import counted, printable

from .keyhints import hint_text
from .lines import KeptLines
from .palette import Palette, palette_of

if TYPE_CHECKING:
    from nictune.core.change.effect import Effect

STATUS_INK = {
    Status.APPLIED: "success",
    Status.PENDING: "warning",
    Status.ADJUSTED: "warning",
    Status.UNCHANGED: "muted",
    Status.REFUSED: "error",
    Status.UNKNOWN: "error",
    Status.NOT_RUN: "muted",
}
_HINTS = (  # the fullest first
    "Nothing staged. Drag a queue on the map, or press {preset=p} for a preset. Nothing runs till you apply.",
    "Nothing staged. Drag a queue on the map, or press {preset=p} for a preset.",
    "Nothing staged.",
)
_LEAST_COMMENT = 20  # columns
_ROOMY = 100  # columns
_SHIFT_INK = {True: "success", False: "error", None: "foreground"}


class Outcome(NamedTuple):
    """The last apply or undo, as the line under the map tells it."""

    effect: "Effect"
    caveats: tuple[str, ...]
    keys: str  # a template
    is_news: bool  # nothing has been staged since


def plan_lines(plan: Plan, palette: Palette, in_full: bool = True, room: int = 0) -> list[Text]:
    """The commands that may never run are left out unless `in_full`, as they are before a confirmation.

    A comment is cut short to fit `room`, unless it names a risk. A command never is.
    """
    width = max((len(line) for line in plan.lines if len(line) <= 56), default=0)
    commands = [
        Text.assemble(
            printable(step.command.line).ljust(width),
            (f"  # {step.comment}", palette.ink("warning" if step.risks else "muted")),
        )
        for step in plan.steps
    ]
    for step, command in zip(plan.steps, commands, strict=True):
        if not step.risks and max(width, cell_len(step.command.line)) + _LEAST_COMMENT <= room:
            command.truncate(room, overflow="ellipsis")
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


def outcome_lines(outcome: Outcome, palette: Palette, width: int) -> list[Text]:
    """The first figure outranks the fuller wording, which outranks the other figures."""
    effect, keys = outcome.effect, hint_text(outcome.keys, palette)
    mark = (
        Text("◆ ", palette.ink("warning", True))
        if outcome.caveats
        else Text("✓ ", palette.ink("success", True))
    )
    verb = "Undone: " if effect.is_undo and effect.changed != (effect.verdict,) else ""
    gap = "   " if width >= _ROOMY else "  "
    figures = [
        Text.assemble(
            (f"{gap}{shift.name} {shift.before} → ", palette.ink("muted")),
            (shift.after, palette.ink(_SHIFT_INK[shift.better], bold=True)),
        )
        for shift in effect.shifts or ()
    ]
    figures += [Text(f"{gap}measuring…", palette.ink("muted"))] if effect.shifts is None else []
    room = width - mark.cell_len - keys.cell_len - 2
    wordings = [Text(printable(verb + words)) for words in effect.changed]
    needed = sum(figure.cell_len for figure in figures[:2])
    line = next((words for words in wordings if words.cell_len + needed <= room), wordings[-1])
    line.truncate(
        max(room // 2, room - sum(figure.cell_len for figure in figures[:1]), 1), overflow="ellipsis"
    )
    for figure in figures:
        if line.cell_len + figure.cell_len > room:
            break
        line.append(figure)
    line.truncate(max(1, room), overflow="ellipsis", pad=True)
    caveats = Text(printable(f"  {'; '.join(outcome.caveats)}"), palette.ink("warning", bold=True))
    return [Text.assemble(mark, line, "  ", keys), *([caveats] if outcome.caveats else [])]


class Preview(ScrollView, KeptLines, can_focus=False):
    """It is as high as its lines. The heading stays while the commands scroll under it."""

    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__()
        self.plan = Plan()
        self._shown: tuple[Plan, str, Palette] | None = None
        self._outcome: Outcome | None = None
        self._hints: tuple[str, ...] = _HINTS
        self._commands: list[Text] = []
        self.virtual_size = Size(0, 1)

    @property
    def is_in_view(self) -> bool:
        return self.display and self.visible

    def show(
        self, plan: Plan, problem: str = "", outcome: Outcome | None = None, presets: bool = True
    ) -> None:
        palette, hints = palette_of(self), _HINTS if presets else _HINTS[-1:]
        if (self._shown, self._outcome, self._hints) == ((plan, problem, palette), outcome, hints):
            return
        if self._shown != (plan, problem, palette):
            known = set(self.plan.lines)
            self.plan, self._shown = plan, (plan, problem, palette)
            refusal = [Text(printable(problem), palette.ink("error"))]
            self._commands = refusal if problem else plan_lines(plan, palette, in_full=False)
            if fresh := [number for number, line in enumerate(plan.lines) if line not in known]:
                self.call_after_refresh(self._reveal, len(plan.steps) - fresh[min(1, len(fresh) - 1)] - 1)
        self._outcome, self._hints = outcome, hints
        height = len(self._heading(0)) + len(self._commands)
        resized, self.virtual_size = height != self.virtual_size.height, Size(0, height)
        self.refresh(layout=resized)

    def _reveal(self, lines_after: int) -> None:
        """Notes and earlier commands may fill the pane, but what was just staged must be in view."""
        self.scroll_to(y=max(0, self.virtual_size.height - lines_after - self.size.height), animate=False)

    def _heading(self, width: int) -> list[Text]:
        palette, outcome = palette_of(self), self._outcome
        told = (
            outcome_lines(outcome, palette, width)
            if outcome and (outcome.is_news or not self._commands)
            else []
        )
        if not self._commands:
            hints = (hint_text(template, palette) for template in self._hints)
            return told or [next((text for text in hints if text.cell_len <= width), Text())]
        title = Text(f"Staged: {counted(len(self.plan.steps), 'command')} ", palette.ink("accent", bold=True))
        keys = hint_text(" {apply=a} apply  {discard=d} discard ", palette, "foreground")
        rule = "─" * (width - title.cell_len - keys.cell_len), palette.ink("faint")
        return [*told, Text.assemble(title, rule, keys)]

    def render_line(self, y: int) -> Strip:
        width = self.scrollable_content_region.width
        heading = self._heading(width)
        at = y - len(heading) + self.scroll_offset.y
        lines = heading[y : y + 1] or self._commands[at : at + 1]
        line = Text.assemble(*lines)
        line.truncate(max(1, width), overflow="ellipsis", pad=True)
        return Strip(line.render(self.app.console)).apply_style(self.rich_style)
