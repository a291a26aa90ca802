"""Captures made of text, as folders and as archives."""

import io
import stat
import tarfile
import zipfile
from pathlib import PurePosixPath

from nictune.app.workflows.host.session import open_session
from nictune.backends.connection import Options

COUNTS = ("interrupts", "total_interrupts", "rx_packets", "tx_packets", "rx_drops")


def interrupts(*descriptions):
    """Four CPUs. IRQs start at 30, and IRQ n has fired n times on CPU 1."""
    rows = (f"{irq}: 0 {irq} 0 0  {text}" for irq, text in enumerate(descriptions, 30))
    return "\n".join(["CPU0 CPU1 CPU2 CPU3", *rows, "LOC: 1 2 3 4  Local timer interrupts"])


def net_dev(*names):
    return "Inter-|\n face |\n" + "\n".join(f"{name}:" + " 100" * 16 for name in ("lo", *names))


SMALL = {"proc/interrupts": interrupts("PCI-MSI 524288-edge      eth0-TxRx-0")}


def as_folder(top, files):
    """A path as a file's content makes it a link."""
    for name, content in files.items():
        path = top / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(content) if isinstance(content, PurePosixPath) else path.write_text(content + "\n")
    return top


def as_archive(path, files, top="host/", mode="w:gz"):
    with tarfile.open(path, mode) as archive:
        for name, content in files.items():
            member, data = tarfile.TarInfo(top + name), b""
            if isinstance(content, PurePosixPath):
                member.type, member.linkname = tarfile.SYMTYPE, str(content)
            else:
                data = content.encode() + b"\n"
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return path


async def opened(path):
    async with open_session(str(path), Options()) as session:
        return session


def without_counts(shown):
    """`show --json` with, in place of each count, only whether it is known."""
    for nic in shown["nics"]:
        for queue in nic["queues"] + nic["unlabelled_vectors"]:
            queue |= {name: queue[name] is not None for name in COUNTS}
    return shown


def as_zip(path, files, top="host/", method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            member, is_link = zipfile.ZipInfo(top + name), isinstance(content, PurePosixPath)
            member.external_attr = (stat.S_IFLNK if is_link else stat.S_IFREG) << 16
            archive.writestr(member, str(content) if is_link else f"{content}\n", method)
    return path
