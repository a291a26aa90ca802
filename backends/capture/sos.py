"""The commands whose output a sosreport keeps, as replies to those that nictune asks."""

import re

from nictune.backends.transports.requests import Reply

from .tree import Tree

LINKS = ("ip", "-d", "-o", "link", "show")
_NETWORKING = "/sos_commands/networking"


def sos_replies(tree: Tree) -> dict[tuple[str, ...], Reply]:
    """sos keeps no exit status. The parsers find nothing in an error message, which comes to the same."""
    replies: dict[tuple[str, ...], Reply] = {}
    for name in tree.names(_NETWORKING):
        if found := re.fullmatch(r"ethtool_(?:(-[acgiklxS])_)?([^-].*)", name):
            replies["ethtool", *filter(None, found.groups())] = Reply(0, tree.text(f"{_NETWORKING}/{name}"))
    if addresses := tree.text(f"{_NETWORKING}/ip_-o_addr"):
        replies["ip", "-o", "addr", "show"] = Reply(0, addresses)
    details = (
        tree.text(f"{_NETWORKING}/{name}") for name in ("ip_-s_-d_link", "ip_-d_link", "ip_-d_address")
    )
    if links := next(filter(None, details), ""):
        replies[LINKS] = Reply(0, re.sub(r"\n(?=\s)", r"\\", links))  # as -o joins the lines
    if processes := next(filter(None, map(tree.text, tree.glob("/sos_commands/process/ps_aux*"))), ""):
        pids = re.findall(r"^\S+ +([0-9]+)(?: +\S+){8} +(?:\S*/)?irqbalance(?: |$)", processes, re.MULTILINE)
        replies["pidof", "irqbalance"] = Reply(0 if pids else 1, " ".join(pids))
    return replies
