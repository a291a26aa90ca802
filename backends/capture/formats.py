"""Finding the host in a folder, an archive or a pasted text, and the replies that it keeps."""

import re
from pathlib import Path

from msgspec.structs import replace

from nictune.backends.aix.statistics import ONE_SECOND, SINCE_BOOT
from nictune.backends.linux.inventory import INTERRUPTS
from nictune.backends.linux.nics import LINKS
from nictune.backends.transports.requests import Reply
from nictune.core.display.text import listed
from nictune.core.errors import InputError

from .archive import read_file
from .evidence import NETWORKING, add_protocol_counters, path_replies
from .interrupts import restored
from .manifest import MANIFEST, Manifest, decode_manifest
from .paste import unquoted
from .pcie import add_pcie_links
from .port_counters import holds_counters, of_entstat, of_ethtool
from .sysfs import add_port, fill_gaps
from .transport import CaptureTransport, Replies
from .tree import Folder, Tree, as_text

_DEEPEST = 3  # folders that may be wrapped around proc/
_MOST_FOLDERS = 200  # to look into: the path may be a whole disk's
_SAVED = re.compile(r'\s*(?:\{\s*(?:["}]|$)|nictune-recording )')
_ENDINGS = re.compile(r"(?i)(?<=.)(?:\.(?:tar|txt|log|zip|t?gz|t?xz|t?bz2?))+$")
_CONTAINER = "The capture was taken inside a container. Its parent's NICs and irqbalance are unknown."


def is_capture(path: Path) -> bool:
    """The content decides, whatever the name. A file is one unless it starts as a saved result does."""
    try:
        if not path.is_file():  # reading from a pipe would use it up
            return path.is_dir()
        with path.open("rb") as file:
            return not _SAVED.match(as_text(file.read(512)))
    except OSError:
        return False


def open_capture(path: Path) -> CaptureTransport:
    content = Folder(path) if path.is_dir() else read_file(path)
    name = _ENDINGS.sub("", path.resolve().name)
    if isinstance(content, bytes):
        return _open_paste(path, name, unquoted(as_text(content)))
    name, tree = _find_host(path, name, content)
    gaps = _restore_interrupts(path, tree)
    if not tree.node(MANIFEST):
        return _completed(name, tree, _sos_replies(tree), gaps)
    manifest = decode_manifest(tree.text(MANIFEST))
    replies = {said.argv: Reply(said.status, "\n".join(said.lines)) for said in manifest.commands}
    if SINCE_BOOT.argv in replies:  # beside totals since boot, AIX's CPU load must not be that of one second
        replies[ONE_SECOND.argv] = replies[SINCE_BOOT.argv]
    return CaptureTransport(tree, replies, replace(manifest, gaps=(*manifest.gaps, *gaps)))


def _restore_interrupts(path: Path, tree: Tree) -> list[str]:
    if found := restored(unquoted(tree.text(INTERRUPTS)), path):
        tree.replace(INTERRUPTS, found[0])
        return found[1]
    if tree.node(MANIFEST):
        return []
    fault = "holds no table of interrupts" if tree.text(INTERRUPTS).strip() else "is empty"
    remedy = "Containers hide that file, and tar copies it as empty. Ask for `cat /proc/interrupts`."
    raise InputError(f"proc/interrupts in {path} {fault}.", remedy)


def _open_paste(path: Path, name: str, text: str) -> CaptureTransport:
    tree = Tree()
    if table := restored(text, path):
        tree.add(INTERRUPTS, table[0])
        left_out = ["A port's counters in the same file are left out. Give them a file of their own."]
        return _completed(name, tree, {}, [*table[1], *(left_out if holds_counters(text) else ())])
    if report := of_entstat(text, path):
        system: Replies = {("uname", "-s"): Reply(0, "AIX"), ("uname", "-n"): Reply(0, name)}
        return CaptureTransport(tree, {**system, **report[0]}, Manifest(partial=True, gaps=tuple(report[1])))
    if counters := of_ethtool(text, path):
        add_port(tree, counters[0])
        return _completed(name, tree, *counters[1:])
    if _SAVED.match(text):
        raise InputError(f"{path} is packed, and may hold a snapshot.", "Unpack it first.")
    cause = f"{path} is not a nictune snapshot, an archive, or the text of a command that nictune reads."
    raise InputError(cause, "It reads /proc/interrupts, `ethtool -S` and `entstat -d`.")


def _completed(name: str, tree: Tree, replies: Replies, gaps: list[str]) -> CaptureTransport:
    """Another tool's capture gains what a live host would have answered."""
    in_container = _is_containers(_processes(tree))
    gaps = [*([_CONTAINER] if in_container else []), *gaps, *fill_gaps(tree, replies, name, in_container)]
    add_protocol_counters(tree)
    add_pcie_links(tree)
    return CaptureTransport(tree, {**replies, **path_replies(tree)}, Manifest(partial=True, gaps=tuple(gaps)))


def _find_host(path: Path, name: str, top: Folder) -> tuple[str, Tree]:
    """The name is that of the host's folder, or else of the archive."""
    level = [(name, top)]
    for _ in range(_DEEPEST + 1):
        trees = [(name, Tree(folder)) for name, folder in level[:_MOST_FOLDERS]]
        hosts = [(name, tree) for name, tree in trees if tree.node(MANIFEST) or tree.node(INTERRUPTS)]
        if len(hosts) == 1:
            return hosts[0]
        if hosts:
            names = listed(sorted(name for name, _ in hosts))
            raise InputError(f"{path} holds several hosts: {names}.", "Give the folder of one.")
        below = (child for _, tree in trees for child in tree.top.children.items())
        level = [(name, node) for name, node in below if isinstance(node, Folder)]
    remedy = "Give a sosreport, a sysinfo archive, what `nictune capture` wrote, or one pasted file."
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
    if (processes := _processes(tree)) and not _is_containers(processes):
        pids = re.findall(r"^\S+ +([0-9]+)(?: +\S+){8} +(?:\S*/)?irqbalance(?: |$)", processes, re.MULTILINE)
        replies["pidof", "irqbalance"] = Reply(0 if pids else 1, " ".join(pids))
    return replies


def _processes(tree: Tree) -> str:
    return next(filter(None, map(tree.text, tree.glob("/sos_commands/process/ps_aux*"))), "")


def _is_containers(processes: str) -> bool:
    """A whole listing has ps itself in it. A host's also has the kernel's threads."""
    return " ps aux" in processes and not re.search(r"\[(?:kthreadd|ksoftirqd)", processes)
