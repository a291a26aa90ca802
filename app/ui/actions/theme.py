"""Choosing a theme, and saving the screen as a picture."""

import re
from datetime import datetime
from typing import Any

from textual.app import App

from nictune.app.files.disk import write_atomically
from nictune.app.files.recent import remember_theme
from nictune.app.ui.dialogs.base import Menu
from nictune.app.ui.display_options import DisplayOptions
from nictune.app.ui.jobs import tell

from .save import ask_new_path

_ABOUT = {
    "dark": "hotter is lighter",
    "light": "for paper and projectors: hotter is darker",
    "colour-blind": "nothing depends on telling red from green",
    "monochrome": "shades of grey",
}


async def choose_theme(app: App[Any], looks: DisplayOptions) -> None:
    options = {name: (name, _ABOUT.get(name, "your own")) for name in looks.theme_names}
    if name := await Menu("Theme", options, app.theme.removeprefix("nictune-")).ask():
        theme = looks.theme(name)
        app.register_theme(theme)
        app.theme = theme.name
        remember_theme(name)


def picture_of(app: App[Any], title: str | None = None) -> str:
    """Rich's template fetches a font, and some viewers drop leading spaces. Both are mended."""
    svg = re.sub(
        r"\s*@font-face \{.*?\}", "", app.export_screenshot(title=title, simplify=True), flags=re.DOTALL
    )
    return svg.replace("<svg ", '<svg xml:space="preserve" ', 1)


async def save_picture(app: App[Any]) -> None:
    svg, usual = picture_of(app), f"nictune-{datetime.now():%Y%m%d-%H%M%S}.svg"
    if path := await ask_new_path("Save the screen as a picture", usual):
        write_atomically(path, svg.encode())
        tell(f"Saved {path}")
