"""The conversation that ends in a report."""

from collections.abc import Sequence
from typing import Any

from textual.screen import Screen

from ..files.snapshots import Saved
from ..publishing import check_output, publish
from ..reports.masking import Mask
from .choosing import may_write, typed_path
from .dialogs import Form
from .jobs import tell


async def write_report(screen: Screen[Any], subjects: Sequence[Saved], nic: str | None = None) -> None:
    about = f"The name's ending chooses the format: .html{', .csv' if len(subjects) == 1 else ''} or .md."
    form = Form("Write a report", about, {"file": "report.html"}, ("mask names and addresses", False))
    if answer := await screen.app.push_screen_wait(form):
        path, masked = typed_path(answer["file"]), "ticked" in answer
        check_output(path, masked, len(subjects))
        if await may_write(screen, path):
            publish(path, subjects, Mask(subjects) if masked else None, nic)
            tell(screen, f"Saved {path}")
