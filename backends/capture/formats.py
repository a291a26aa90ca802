"""Finding the host in a folder or an archive."""

import os
import re
from pathlib import Path

from nictune.backends.aix.statistics import ONE_SECOND, SINCE_BOOT
from nictune.backends.transports.requests import Reply
from nictune.core.display.text import listed
from nictune.core.errors import InputError

from .archive import is_archive, read_archive
from .manifest import MANIFEST, decode_manifest
from .sos import sos_replies
from .sysfs import fill_gaps
from .transport import CaptureTransport
from .tree import Folder, Tree

_DEEPEST = 3  # folders that may be wrapped around proc/
_MOST_FOLDERS = 200  # to look into: the path may be a whole disk's


def is_capture(path: Path) -> bool:
    return os.path.isdir(path) or is_archive(path)  # noqa: PTH112 (unlike Path.is_dir, it never raises)


def open_capture(path: Path) -> CaptureTransport:
    name, tree = _find_host(path, Folder(path) if path.is_dir() else read_archive(path))
    if not tree.node(MANIFEST):
        replies = sos_replies(tree)
        fill_gaps(tree, replies, name)
        return CaptureTransport(tree, replies, partial=True)
    manifest = decode_manifest(tree.text(MANIFEST))
    replies = {said.argv: Reply(said.status, "\n".join(said.lines)) for said in manifest.commands}
    if SINCE_BOOT.argv in replies:  # beside totals since boot, AIX's CPU load must not be that of one second
        replies[ONE_SECOND.argv] = replies[SINCE_BOOT.argv]
    return CaptureTransport(tree, replies, manifest.taken, manifest.simulated, manifest.partial)


def _find_host(path: Path, top: Folder) -> tuple[str, Tree]:
    """The name is that of the host's folder, or else of the archive."""
    level = [(re.sub(r"\.t(ar(\.\w+)?|[gbx]z2?)$", "", path.resolve().name), top)]
    for _ in range(_DEEPEST + 1):
        trees = [(name, Tree(folder)) for name, folder in level[:_MOST_FOLDERS]]
        hosts = [(name, tree) for name, tree in trees if tree.node(MANIFEST) or tree.node("/proc/interrupts")]
        if len(hosts) == 1:
            return hosts[0]
        if hosts:
            names = listed(sorted(name for name, _ in hosts))
            raise InputError(f"{path} holds several hosts: {names}.", "Give the folder of one.")
        below = (child for _, tree in trees for child in tree.top.children.items())
        level = [(name, node) for name, node in below if isinstance(node, Folder)]
    remedy = "Give a sosreport, a sysinfo archive, or what `nictune capture` wrote."
    raise InputError(f"{path} is no captured host: it holds neither proc/interrupts nor {MANIFEST}.", remedy)
