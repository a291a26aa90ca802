"""Saving from the console: exports and reports, and the questions about their files."""

import os
from collections.abc import Sequence
from pathlib import Path

from nictune.app.files.disk import check_writable, write_atomically
from nictune.app.files.profiles import read_profile
from nictune.app.files.snapshots import Saved
from nictune.app.publish import check_output, publish
from nictune.app.reports.mask import Mask
from nictune.app.ui.dialogs.base import Form, Menu, Question
from nictune.app.ui.jobs import tell
from nictune.app.ui.view import HostView
from nictune.app.workflows.change.export import PROFILE, export, formats, suited_format
from nictune.app.workflows.change.profiles import stage_profile
from nictune.core.display.text import printable
from nictune.core.errors import InputError


async def write_report(subjects: Sequence[Saved], nic: str | None = None) -> None:
    about = f"The name's ending chooses the format: .html{', .csv' if len(subjects) == 1 else ''} or .md."
    about += f" It is relative to {working_folder()}."
    form = Form("Write a report", about, {"file": "report.html"}, ("mask names and addresses", False))
    if answer := await form.ask():
        path, masked = typed_path(answer["file"]), "ticked" in answer
        check_output(path, masked, len(subjects))
        if await may_write(path):
            publish(path, subjects, Mask(subjects) if masked else None, nic)
            tell(f"Saved {path}")


async def export_or_open(view: HostView) -> None:
    offered, suited = formats(view.session.platform), await suited_format(view.session, view.staged)
    options = {suited: (offered[suited].title, f"Suits this host. {offered[suited].about}")} if suited else {}
    options |= {name: (each.title, each.about) for name, each in offered.items() if name != suited}
    options["open"] = "open a profile", "Stages its values."
    choice = await Menu("Keep what is applied and staged", options).ask()
    if choice == "open":
        if path := await ask_path("Open a profile", PROFILE.file_name):
            view.stage(await stage_profile(view.session, view.staged, read_profile(path)))
    elif choice:
        chosen = offered[choice]
        title = chosen.title[0].upper() + chosen.title[1:]
        done = await export(view.session, view.staged, choice, with_applied=True, nic=view.nic or "")
        if done.notes and await Question(title, done.notes, {"s": "Save", "n": "Cancel"}).ask() != "s":
            return
        if path := await ask_new_path(title, done.file_name):
            write_atomically(path, done.text.encode(), chosen.mode)
            tell(f"Saved {path}")


async def ask_path(title: str, suggestion: str) -> Path | None:
    form = Form(title, f"On this machine, relative to {working_folder()}.", {"file": suggestion})
    answer = await form.ask()
    return typed_path(answer["file"]) if answer else None


def typed_path(text: str) -> Path:
    if not (name := text.strip()) or name != printable(name):
        raise InputError("A file needs a name, without control characters.", "Nothing was read or written.")
    return working_folder() / os.path.expanduser(name)  # noqa: PTH111 (it never raises)


def working_folder() -> Path:
    """The folder in which nictune was started may have been deleted since."""
    try:
        return Path.cwd()
    except OSError:
        return Path.home()


async def ask_new_path(title: str, suggestion: str) -> Path | None:
    path = await ask_path(title, suggestion)
    return path if path and await may_write(path) else None


async def may_write(path: Path) -> bool:
    check_writable(path)
    question = Question("Replace the file?", [f"{path} exists."], {"y": "Replace", "n": "Cancel"})
    return not path.exists() or await question.ask() == "y"
