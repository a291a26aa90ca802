"""A card's PCIe link. A sosreport has it in lspci's output and in the kernel's log, but not in sysfs."""

import re
from collections.abc import Iterator
from itertools import chain

from nictune.backends.linux.nics import NET

from .devices import BUS
from .evidence import kernel_logs, lines_with
from .tree import Tree

_LISTINGS = ("/sos_commands/pci/lspci*", "/sos_commands/hardware/lspci*")
_RATE = r"([1-9][0-9]{0,2}(?:\.[0-9])?) ?G[Tb]/s"  # an old lspci says Gb/s, and means GT/s
_LANES = r"x([1-9][0-9]?)\b"
# Each pattern finds one or more of the facts below, under the names of sysfs's files.
_SPEED, _WIDTH = "current_link_speed", "current_link_width"
_MOST_SPEED, _MOST_WIDTH = "max_link_speed", "max_link_width"
_IN_LSPCI = {
    rf"(?:LnkSta:|Link:)\s+Speed {_RATE}[^,]*, Width {_LANES}": (_SPEED, _WIDTH),
    rf"(?:LnkCap:\s+Port #[0-9]+,|Link: Supported) Speed {_RATE}, Width {_LANES}": (_MOST_SPEED, _MOST_WIDTH),
}
_LINK = rf"{_RATE} (?:PCIe )?{_LANES} link"
_IN_LOG = {
    rf"PCIe bandwidth, limited by {_LINK}": (_SPEED, _WIDTH),
    rf"\(capable of \S+ Gb/s with {_LINK}": (_MOST_SPEED, _MOST_WIDTH),
    rf"available PCIe bandwidth \({_LINK}": (_SPEED, _WIDTH),
    rf"PCIe bandwidth \({_LINK}\)": (_MOST_SPEED, _MOST_WIDTH),
    # Before Linux 4.17, each driver had words of its own.
    rf"PCIe link speed is {_RATE}, device supports {_RATE}": (_SPEED, _MOST_SPEED),
    rf"PCIe link width is {_LANES}, device supports {_LANES}": (_WIDTH, _MOST_WIDTH),
    rf"(?:\(Speed:|PCI Express:|PCI-Express: Speed ){_RATE}[,: ]+Width:? {_LANES}": (_SPEED, _WIDTH),
}
_LOGGED = r"PCIe bandwidth|PCIe link|\(Speed:|PCI[ -]Express:"

_Fact = tuple[str, str, str]  # a bus address, a file's name, and its text


def add_pcie_links(tree: Tree) -> None:
    """lspci shows the link as it is now, so it comes before the log, in which the last line counts."""
    folders = filter(None, (tree.real_folder(f"{NET}/{nic}/device") for nic in tree.names(NET)))
    cards = {folder.rpartition("/")[2]: folder for folder in folders}
    logged = ({fact[:2]: fact for fact in _logged(log)}.values() for log in kernel_logs(tree))
    for bus, file, text in chain(_listed(tree), chain.from_iterable(logged)):
        if bus in cards:
            tree.add(f"{cards[bus]}/{file}", f"{text} GT/s" if file.endswith("speed") else text)


def _facts(bus: str, line: str, patterns: dict[str, tuple[str, str]]) -> Iterator[_Fact]:
    for pattern, files in patterns.items():
        if found := re.search(pattern, line):
            yield from ((bus, file, text) for file, text in zip(files, found.groups(), strict=True))


def _listed(tree: Tree) -> Iterator[_Fact]:
    """lspci leaves the domain out if all are 0."""
    for path in chain.from_iterable(map(tree.glob, _LISTINGS)):
        bus = ""
        for line in lines_with(r"(?m)^[0-9a-f]{2,8}:|LnkSta:|LnkCap:|Link:", tree.text(path)):
            if not line[:1].isspace():
                address = line.partition(" ")[0]
                bus = address if re.fullmatch(BUS, address) else f"0000:{address}"
            yield from _facts(bus, line, _IN_LSPCI)


def _logged(log: str) -> Iterator[_Fact]:
    """The first address in a line is the device that speaks."""
    for line in lines_with(_LOGGED, log):
        if bus := re.search(BUS, line):
            yield from _facts(bus[0], line, _IN_LOG)
