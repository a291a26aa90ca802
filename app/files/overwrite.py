"""What an existing file is, which decides whether a result may take its place."""

import os
import re
from contextlib import suppress
from pathlib import Path

import yaml

from nictune.core.errors import InputError
from nictune.core.host.keys import BALANCER

from .disk import is_special, read_yaml, write_atomically
from .profiles import NO_SETTINGS
from .recording.records import MAGIC

REPORT, PROFILE, FOREIGN = "report", "profile", "foreign"

_SAMPLE = 1 << 16  # bytes, at either end
_SAVED = re.compile(r'\s*\{\s*"format"\s*:\s*"nictune-([a-z]+)"')
# How each kind of report begins and ends, in every release. Notes that were added to one make it foreign.
_REPORTS = [
    (re.compile(head, re.IGNORECASE), re.compile(tail))
    for head, tail in (
        (r"\s*<!doctype html>", r"<footer>Made by nictune\.[^<]*</footer>\s*</body>\s*</html>\s*\Z"),
        (r"# [a-z]+: ", r"\n## Method and validity\s*(\n- .*)+\s*\Z"),
        (r".*,label,host,simulated\b", ""),
    )
]


def kind_of(path: Path) -> str | None:
    """The content decides. None means that nothing would be lost: no file, an empty one, a device, a pipe."""
    try:
        if is_special(path) or not path.exists() or not (size := path.stat().st_size):
            return None
        with path.open("rb") as file:
            head = file.read(_SAMPLE).decode("utf-8-sig", "replace")
            file.seek(max(0, size - _SAMPLE))
            tail = file.read(_SAMPLE).decode("utf-8", "replace")
    except OSError as error:
        cause = f"Cannot tell what {path} holds: {error.strerror}."
        raise InputError(cause, "Choose another name.") from None
    if head.startswith(MAGIC.decode()):
        return "snapshot"
    if saved := _SAVED.match(head):
        return saved[1]
    if any(beginning.match(head) and ending.search(tail) for beginning, ending in _REPORTS):
        return REPORT
    return PROFILE if _profile_keys(path) else FOREIGN


def _profile_keys(path: Path) -> set[str]:
    """A file that is no profile has none."""
    with suppress(InputError):
        fields = {name.lower(): field for name, field in read_yaml(path, PROFILE).fields().items()}
        # Another program's file may have `settings` too, but not with keys like these.
        keys = fields["settings"].fields() if "settings" in fields else {}
        ours = keys and all("/" in key or key.lower() == BALANCER for key in keys)
        if ours or ("settings" in fields and NO_SETTINGS in fields):
            return set(fields)
    return set()


def backup_of(path: Path) -> Path:
    real = Path(os.path.realpath(path)) if path.is_symlink() else path
    return real.with_name(f"{real.name}.bak")


def is_worth_keeping(path: Path) -> bool:
    """A report can be made again. A measurement cannot, and a profile may have been edited."""
    kind = kind_of(path)
    return NO_SETTINGS not in _profile_keys(path) if kind == PROFILE else kind not in (None, REPORT)


def write_empty_profile(path: Path, reason: str) -> None:
    """It takes the place of an older search's, which would else be applied as if it were this one's."""
    document = {"version": 1, NO_SETTINGS: reason, "settings": {}}
    write_atomically(path, yaml.safe_dump(document, sort_keys=False).encode())
