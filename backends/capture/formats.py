"""Finding the host in a folder or an archive, and the replies that it keeps."""

import os
import re
from pathlib import Path

from nictune.backends.aix.statistics import ONE_SECOND, SINCE_BOOT
from nictune.backends.linux.nics import LINKS
from nictune.backends.transports.requests import Reply
from nictune.core.display.text import listed
from nictune.core.errors import InputError

from .archive import is_archive, read_archive
from .evidence import NETWORKING, add_protocol_counters, path_replies
from .manifest import MANIFEST, decode_manifest
from .pcie import add_pcie_links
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
        replies = _sos_replies(tree)
        fill_gaps(tree, replies, name)
        add_protocol_counters(tree)
        add_pcie_links(tree)
        return CaptureTransport(tree, replies | path_replies(tree), partial=True)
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


def _sos_replies(tree: Tree) -> dict[tuple[str, ...], Reply]:
    """sos keeps no exit status. The parsers find nothing in an error message, which comes to the same."""
    replies: dict[tuple[str, ...], Reply] = {}
    for name in tree.names(NETWORKING):
        if found := re.fullmatch(r"ethtool_(?:(-[acgiklxS])_)?([^-].*)", name):
            replies["ethtool", *filter(None, found.groups())] = Reply(0, tree.text(f"{NETWORKING}/{name}"))
    if addresses := tree.text(f"{NETWORKING}/ip_-o_addr"):
        replies["ip", "-o", "addr", "show"] = Reply(0, addresses)
    listings = ("ip_-s_-d_link", "ip_-d_link", "ip_-d_address")
    details = (tree.text(f"{NETWORKING}/{name}") for name in listings)
    if links := next(filter(None, details), ""):
        replies[LINKS.argv] = Reply(0, re.sub(r"\n(?=\s)", r"\\", links))  # as -o joins the lines
    if processes := next(filter(None, map(tree.text, tree.glob("/sos_commands/process/ps_aux*"))), ""):
        pids = re.findall(r"^\S+ +([0-9]+)(?: +\S+){8} +(?:\S*/)?irqbalance(?: |$)", processes, re.MULTILINE)
        replies["pidof", "irqbalance"] = Reply(0 if pids else 1, " ".join(pids))
    return replies
