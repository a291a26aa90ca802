"""What was heard from a host, as a capture on disk."""

import io
import posixpath
import secrets
import shutil
import stat
import tarfile
import time
import zipfile
from contextlib import suppress
from pathlib import Path

from msgspec import json
from msgspec.structs import replace

from nictune.backends.target import FILE_ENDINGS
from nictune.backends.transports.requests import Answers
from nictune.core.display.text import listed, printable
from nictune.core.errors import InputError, NictuneError

from .manifest import MANIFEST, Manifest, Transcript
from .mask import MASKED_NAME
from .tree import File, Folder, Symlink, Tree

_ZIP = ".zip"
_COMPRESSIONS = {".tar": "", ".tar.gz": "gz", ".tar.xz": "xz", ".tar.bz2": "bz2"}
_ENDINGS = (*_COMPRESSIONS, _ZIP)
_COMPRESSIONS |= {".tgz": "gz", ".txz": "xz", ".tbz": "bz2", ".tbz2": "bz2"}
_FILE_ENDINGS = (*FILE_ENDINGS, ".rec", ".md", ".htm", ".rar", ".lz4", ".lzma", ".tzst", ".z")


def check_free(path: Path) -> None:
    """A capture never replaces anything."""
    if not _suffix(path) and path.name.lower().endswith(_FILE_ENDINGS):
        remedy = f"End the name in {listed(_ENDINGS, last='or')}, or give that of a folder."
        raise InputError(f"A capture cannot be written as a {path.suffix} file.", remedy)
    try:
        with suppress(FileNotFoundError, NotADirectoryError):
            path.lstat()
            if _suffix(path) or not path.is_dir() or any(path.iterdir()):
                raise InputError(f"{path} exists already.", "Give a new name, or an empty folder.")
        if not path.absolute().parent.is_dir():
            raise InputError(f"The folder {path.parent} does not exist.", "Make it, or choose another path.")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.", "Choose another path.") from None


def _suffix(path: Path) -> str:
    return next((suffix for suffix in (*_COMPRESSIONS, _ZIP) if path.name.lower().endswith(suffix)), "")


def write_capture(path: Path, heard: Answers, about: Manifest) -> None:
    """The name chooses between a folder and an archive. A failure leaves nothing behind."""
    check_free(path)
    tree, existed = _as_tree(heard, about), path.is_dir()
    draft = (path if existed else path.absolute().parent) / f".nictune-{secrets.token_hex(6)}.tmp"
    try:
        if suffix := _suffix(path):
            # People name an archive after its host, and the folder in it outlives a renaming.
            top = MASKED_NAME if about.masked else path.name[: -len(suffix)].lstrip(".") or "capture"
            if suffix == _ZIP:
                _write_zip(draft, tree, top)
            else:
                _write_tar(draft, tree, top, _COMPRESSIONS[suffix])
        else:
            _write_folder(draft, tree)
        if existed:  # it may be someone's working directory, so it stays
            for entry in list(draft.iterdir()):
                entry.rename(path / entry.name)
        else:
            draft.rename(path)
    except OSError as error:
        raise NictuneError(f"Cannot write {path}: {error.strerror}.", "Nothing was saved.") from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        with suppress(OSError):
            draft.unlink()


def _as_tree(heard: Answers, about: Manifest) -> Tree:
    tree = Tree()
    said = (Transcript(run.argv, r.status, tuple(r.output.split("\n"))) for run, r in heard.replies.items())
    manifest = json.encode(replace(about, commands=tuple(said)))
    tree.add(f"/{MANIFEST}", File(json.format(manifest, indent=1) + b"\n"))
    for path in sorted(heard.links, key=len):  # a link before those that are reached through it
        target = tree.real_folder(heard.links[path], create=True)
        parent = tree.real_folder(posixpath.dirname(path), create=True)
        if target and parent:  # from one real folder to another, so that no link leads outside
            tree.add(path, Symlink(posixpath.relpath(target, parent)))
    for path, text in heard.files.items():
        tree.add(path, text)
    for path in sorted(heard.paths, reverse=True):
        tree.add(path, File(b""))  # all that is known is that it exists
    return tree


def _write_folder(top: Path, tree: Tree) -> None:
    top.mkdir()
    for name, node in tree.walk():
        path = top / name.lstrip("/")
        if isinstance(node, Folder):
            path.mkdir()
        elif isinstance(node, Symlink):
            path.symlink_to(node.target)
        else:
            with path.open("xb") as file:
                file.write(node.read(name))


def _write_zip(path: Path, tree: Tree, top: str) -> None:
    """A link is a member that holds its target, as Info-ZIP has it."""
    with zipfile.ZipFile(path, "x") as archive:
        for name, node in tree.walk():
            if isinstance(node, Folder):
                name, mode, data = f"{name}/", stat.S_IFDIR | 0o755, b""
            elif isinstance(node, Symlink):
                mode, data = stat.S_IFLNK | 0o777, node.target.encode()
            else:
                mode, data = stat.S_IFREG | 0o644, node.read(name)
            member = zipfile.ZipInfo(printable(top) + name, time.localtime()[:6])
            member.external_attr = mode << 16
            archive.writestr(member, data, zipfile.ZIP_DEFLATED if isinstance(node, File) else None)


def _write_tar(path: Path, tree: Tree, top: str, compression: str) -> None:
    with tarfile.open(path, f"x:{compression}") as archive:  # type: ignore[call-overload]
        for name, node in tree.walk():
            member, data = tarfile.TarInfo(top + name), node.read(name) if isinstance(node, File) else b""
            member.size, member.mtime = len(data), int(time.time())
            if isinstance(node, Folder):
                member.type, member.mode = tarfile.DIRTYPE, 0o755
            elif isinstance(node, Symlink):
                member.type, member.linkname = tarfile.SYMTYPE, node.target
            archive.addfile(member, io.BytesIO(data))
