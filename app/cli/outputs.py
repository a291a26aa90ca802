"""What -o may replace: an earlier file of the same kind, and never one that the command reads."""

import os
import stat
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import click

from nictune.app.files import overwrite
from nictune.app.files.disk import check_writable, duplicate, is_special
from nictune.app.files.overwrite import FOREIGN, PROFILE, backup_of, is_worth_keeping, kind_of
from nictune.app.files.recording.open_file import check_not_recording
from nictune.backends.target import DemoTarget, FileTarget, parse_target
from nictune.core.display.text import printable
from nictune.core.errors import InputError, NictuneError

from .masked_output import masked_text


def check_outputs(kinds: Mapping[Path, str]) -> None:
    """It runs before anything is measured. Each path maps to the kind of file that it is to be."""
    inputs, taken = list(_inputs()), dict[str, Path]()
    for path, kind in kinds.items():
        check_writable(path)
        if is_special(path):
            continue
        if (twin := taken.setdefault(os.path.realpath(path), path)) != path:
            raise InputError(f"{twin} and {path} are one file.", "Give it once.")
        check_not_recording(path)
        _check(path, kind, inputs, f"-o {path}")
        if is_worth_keeping(path):
            _check(backup_of(path), kind, inputs, f"Keeping the earlier {path} as {backup_of(path)}")


def _check(path: Path, kind: str, inputs: list[Path], doing: str) -> None:
    for source in inputs:
        with suppress(OSError):
            if path.samefile(source):
                cause = f"{doing} would replace {source}, which this command reads."
                raise InputError(cause, "Choose another name.")
    if (found := kind_of(path)) not in (None, kind):
        what = f"a file that is not a nictune {kind}" if found == FOREIGN else f"a {found} with a {kind}"
        raise InputError(f"{doing} would replace {what}.", "Choose another name, or remove that file first.")


def _inputs() -> Iterator[Path]:
    """Every other path on the command line counts as an input."""
    typed = click.get_current_context().params
    for name, value in typed.items():
        if name not in ("output", "outputs"):
            yield from (v for v in (value if isinstance(value, tuple) else [value]) if isinstance(v, Path))
    match parse_target(typed.get("target")):
        case FileTarget(path):
            yield path
        case DemoTarget(name) if "." in name:  # a scenario's file, perhaps with a seed
            yield from (Path(os.path.expanduser(n)) for n in (name, name.rpartition("@")[0]))  # noqa: PTH111


@contextmanager
def no_stale_profile(outputs: Sequence[Path]) -> Iterator[None]:
    """A script's search may fail before it begins, and the script's next line runs all the same."""
    before = {path: _stamp(path) for path in outputs}
    try:
        yield
    except InputError:
        raise  # bad input touches nothing
    except NictuneError as error:
        for path in (path for path, stamp in before.items() if stamp and stamp == _stamp(path)):
            with suppress(NictuneError):
                check_outputs({path: PROFILE})
                withdraw_profile(path, f"Its search did not begin. {error.cause}")
        raise


def withdraw_profile(path: Path, reason: str) -> None:
    """An earlier profile must no longer pass for this search's."""
    if kind_of(path) == PROFILE:
        keep_aside(path)
        overwrite.write_empty_profile(path, masked_text(printable(reason)))


def _stamp(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        if stat.S_ISREG((found := path.stat()).st_mode):
            return found.st_ino, found.st_mtime_ns
    return None


def keep_aside(path: Path) -> None:
    """It must run just before the file is replaced."""
    if is_worth_keeping(path):
        duplicate(path, backup_of(path))
        with suppress(OSError):  # a terminal that has gone must not cost the new file
            click.echo(printable(f"# The earlier {path} is kept as {backup_of(path)}."), err=True)
