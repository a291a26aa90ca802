"""Findings on the screen: the strip under the map, and the parts of the full list."""

from collections.abc import Sequence
from enum import StrEnum

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from nictune.core.display.text import printable
from nictune.core.findings.finding import Finding, Severity

from .keyhints import clickable, hint_text
from .lines import KeptLines
from .palette import Palette, palette_of

# The marks tell the severities apart where there is no colour.
LOOKS = {
    Severity.CRITICAL: ("▲", "error"),
    Severity.WARNING: ("◆", "warning"),
    Severity.NOTE: ("●", "primary"),
    Severity.INFO: ("○", "muted"),
}


def headline(finding: Finding, palette: Palette) -> Text:
    mark, ink = LOOKS[finding.severity]
    return Text.assemble((f"{mark} ", palette.ink(ink, bold=True)), (printable(finding.title), "bold"))


def list_row(finding: Finding, staged: bool, palette: Palette) -> Table:
    mark, ink = LOOKS[finding.severity]
    row = Table.grid(padding=(0, 1), expand=True)
    row.add_column(width=10)
    row.add_column(ratio=1, no_wrap=True, overflow="ellipsis")
    row.add_column(width=6, justify="right")
    state, state_ink = ("staged", "accent") if staged else ("fix" if finding.fix else "", "muted")
    severity = Text(f"{mark} {finding.severity}", palette.ink(ink))
    row.add_row(severity, Text(printable(finding.title)), Text(state, palette.ink(state_ink)))
    return row


def details(finding: Finding, commands: Sequence[Text], palette: Palette) -> Table:
    table = Table.grid(padding=(0, 2), expand=True)
    table.add_column(width=4, justify="right", style=palette.ink("muted"))
    table.add_column(ratio=1)
    table.add_row("Seen", Text(printable(finding.evidence)))
    table.add_row("Why", Text(printable(finding.why)))
    remedy = Text(printable(finding.remedy), palette.ink("success" if finding.fix else "foreground"))
    table.add_row("Fix" if finding.is_fault else "", remedy)
    for number, command in enumerate(commands):
        command.no_wrap, command.overflow = True, "ellipsis"
        table.add_row("" if number else "Runs", command)
    return table


class Staging(StrEnum):
    """How it stands with a finding's fix. The value is what the strip says."""

    OPEN = ""
    DONE = "staged"
    PAST = "at that time"  # the host has moved on, so no fix is offered


class FindingStrip(KeptLines):
    """The strip shows one finding's title and, if the height allows, its evidence and fix."""

    def __init__(self) -> None:
        super().__init__()
        self.finding: Finding | None = None
        self._state: tuple[str, Staging, int, int] = ("", Staging.OPEN, 0, 0)

    def show(self, finding: Finding | None, instead: str, staged: Staging, faults: int, listed: int) -> None:
        """`instead` is what to say without a finding. `listed` counts background information too."""
        if (finding, state := (instead, staged, faults, listed)) != (self.finding, self._state):
            self.finding, self._state = finding, state
            for severity in Severity:
                self.set_class(finding is not None and finding.severity is severity, f"-{severity}")
            self.refresh()

    def render(self) -> RenderableType:
        palette, finding, (instead, staged, faults, listed) = palette_of(self), self.finding, self._state
        keys = [] if staged or not (finding and finding.fix) else ["{fix=f} fix"]
        if listed:
            keys.append("{findings=F} " + (f"all {faults}" if faults > 1 else "why" if faults else "notes"))
        hints = hint_text("".join(f"  {key}" for key in keys), palette)
        right = Text.assemble((staged if finding else "", palette.ink("accent")), hints)
        left = headline(finding, palette) if finding else Text(instead, palette.ink("muted"))
        left.truncate(max(1, self.size.width - right.cell_len - bool(staged)), overflow="ellipsis", pad=True)
        lines = [Text.assemble(left, " " if staged else "", right)]
        if finding:
            lines.append(Text(f"  {printable(finding.evidence)}"))
            lines.append(Text(f"  Fix: {printable(finding.remedy)}", palette.ink("muted")))
        return Text("\n", clickable("findings")).join(lines[: self.size.height])
