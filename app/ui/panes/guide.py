"""What a tab shows while it is empty: why, and the ways to fill it."""

from collections.abc import Mapping

from rich.console import Group
from rich.table import Table
from rich.text import Text

from nictune.core.display.text import printable
from nictune.widgets.keyhints import hint_text
from nictune.widgets.palette import Palette


def guide(heading: str, ways: Mapping[str, str], palette: Palette) -> Group:
    """Each way is the template of a hint, with a sentence on what it does."""
    table = Table.grid(padding=(1, 3))
    table.add_column(no_wrap=True)
    for template, about in ways.items():
        table.add_row(hint_text(template, palette, "foreground"), Text(about, palette.ink("muted")))
    return Group(Text(printable(heading), "bold"), Text(), table)
