"""Writing results to a file, in the format that its name asks for."""

from collections.abc import Callable, Sequence
from pathlib import Path

from nictune.core.display.text import printable
from nictune.core.errors import InputError
from nictune.core.measure.effect import Arm
from nictune.core.search.result import Tuning

from .files.disk import check_writable, write_atomically
from .files.overwrite import PROFILE, REPORT
from .files.profiles import Profile, profile_text
from .files.snapshots import Saved, kind_name, save
from .renderings import RENDERINGS, side_by_side
from .reports.document import Document, reworded
from .reports.html import html_text
from .reports.markdown import markdown_text
from .reports.mask import Mask
from .reports.search import restricted_note
from .reports.spreadsheet import csv_text
from .workflows.change.export import labelled, profile_of

_WRITERS = {".html": html_text, ".htm": html_text, ".md": markdown_text}


def is_profile(path: Path) -> bool:
    return path.suffix.lower() in (".yaml", ".yml")


def search_of(subjects: Sequence[Saved | None]) -> Tuning | None:
    """Only a search, on its own, can be written as a profile."""
    return subjects[0] if len(subjects) == 1 and isinstance(subjects[0], Tuning) else None


def check_output(path: Path, masked: bool, count: int = 1, profile: bool = False) -> None:
    """It runs before anything is measured. `count` is how many saved files the output is made from."""
    suffix = path.suffix.lower()
    known = (*_WRITERS, ".csv", ".json") if count == 1 else _WRITERS
    if suffix not in known and not (profile and is_profile(path)):
        endings = ".html, .md, .csv or .json" if count == 1 else ".html or .md"
        remedy = f"End it in {endings}{', or in .yaml for the profile' if profile else ''}."
        raise InputError(f"The name {path} does not tell a format for this.", remedy)
    if masked and suffix == ".json":
        cause = "A .json file keeps everything, so it cannot be masked."
        raise InputError(cause, "Write .html, .md or .csv.")
    check_writable(path)


def kind_for(path: Path, subject: Saved) -> str:
    if path.suffix.lower() == ".json":
        return kind_name(subject)
    return PROFILE if is_profile(path) else REPORT


def publish(path: Path, subjects: Sequence[Saved], mask: Mask | None = None, nic: str | None = None) -> None:
    tuning = search_of(subjects)
    check_output(path, mask is not None, len(subjects), profile=tuning is not None)
    if tuning and is_profile(path):
        remarks = restricted_note(tuning) if tuning.restricted else ()
        text = labelled(profile_text(winning_profile(tuning)), tuning.simulated, remarks)
        return write_atomically(path, (mask.outright(text) if mask else text).encode())
    suffix = path.suffix.lower()
    if suffix == ".json":
        return save(path, subjects[0])
    shown = list(map(mask.subject, subjects)) if mask else subjects
    if suffix != ".csv":
        return write_document(path, _document(shown, nic), mask)
    text = csv_text(shown[0], RENDERINGS[type(shown[0])].csv_rows(shown[0]), mask or str)
    return write_atomically(path, text.encode())


def write_document(path: Path, document: Document, mask: Mask | None) -> None:
    hide: Callable[[str], str] = mask or str
    text = _WRITERS[path.suffix.lower()](reworded(document, lambda text: hide(printable(text))))
    write_atomically(path, text.encode())


def paths_beside(saved: Path, tuning: Tuning) -> list[Path]:
    """A tuning always leaves its report, and its profile if it has one."""
    return [saved.with_suffix(suffix) for suffix in ((".html", ".yaml") if tuning.settings else (".html",))]


def publish_beside(saved: Path, tuning: Tuning) -> None:
    for path in paths_beside(saved, tuning):
        publish(path, [tuning])


def winning_profile(tuning: Tuning) -> Profile:
    if not (tuning.trial and tuning.settings):
        cause = "This search confirmed no settings, so it has no profile."
        raise InputError(cause, "Write a report instead.")
    return profile_of(tuning.trial.of(Arm.OLD)[0].snapshot.host, tuning.settings)


def _document(subjects: Sequence[Saved], nic: str | None) -> Document:
    if len(subjects) == 1:
        return RENDERINGS[type(subjects[0])].document(subjects[0])
    if pair := side_by_side(subjects, nic):
        return pair.document()
    raise InputError("These files cannot be set side by side.", "Give one file, two snapshots or two sweeps.")
