"""What a sosreport holds of the packet path, in the form in which a live host would give it."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator

from nictune.backends.linux.path.queries import KERNEL_LOG, LISTENING, LOGGED, QDISCS, UDP, sockets
from nictune.backends.transports.requests import Reply
from nictune.core.errors import InputError

from .tree import Tree

NETWORKING = "/sos_commands/networking"
SOCKET_QUERIES = {sockets(which, named): which for which in (UDP, LISTENING) for named in (False, True)}
# The last is written once, at boot.
_KERNEL_LOGS = ("/sos_commands/kernel/dmesg*", "/sos_commands/general/dmesg*", "/var/log/dmesg")
_MOST_LINES, _LONGEST_LINE = 1000, 2000
_FAMILIES = set("tuwxdSM0")  # the flags with which ss lists only some kinds of socket
_FILES_OF_GROUPS = {
    "netstat": ("TcpExt", "IpExt", "MPTcpExt"),
    "snmp6": ("Ip6", "Icmp6", "Udp6", "UdpLite6"),
    "snmp": ("Ip", "IcmpMsg", "Icmp", "Tcp", "UdpLite", "Udp"),
}


def path_replies(tree: Tree) -> dict[tuple[str, ...], Reply]:
    """A query that the sosreport cannot answer is left out, so that its stage is unchecked."""
    listings = {which: _socket_listing(tree, which) for which in (UDP, LISTENING)}
    texts = {QDISCS: _qdiscs(tree)} | {query: listings[which] for query, which in SOCKET_QUERIES.items()}
    replies = {query.argv: Reply(0, text) for query, text in texts.items() if text}
    if log := next(kernel_logs(tree), ""):
        replies[KERNEL_LOG.argv] = Reply(0, "\n".join(deque(lines_with("|".join(LOGGED), log), _MOST_LINES)))
    return replies


def _text_within_limit(tree: Tree, path: str) -> str:
    try:
        return tree.text(path)
    except InputError:
        return ""


def kernel_logs(tree: Tree) -> Iterator[str]:
    """The fullest comes first. One that holds only dmesg's complaint is passed over."""
    texts = (_text_within_limit(tree, path) for pattern in _KERNEL_LOGS for path in tree.glob(pattern)[:2])
    return (text for text in texts if text and not text.startswith("dmesg: "))


def lines_with(pattern: str, text: str) -> Iterator[str]:
    """The text is scanned once, and never split: a log can have millions of lines."""
    search, end = re.compile(pattern).search, 0
    while found := search(text, end):
        start, end = text.rfind("\n", 0, found.start()) + 1, text.find("\n", found.end())
        end = len(text) if end < 0 else end
        yield text[start : min(end, start + _LONGEST_LINE)]


def _outputs(tree: Tree, command: str, rest: str = "") -> Iterator[tuple[str, set[str], re.Match[str]]]:
    """sos names a file after its command. Each comes with its path, its flags, and the match of `rest`."""
    for name in tree.names(NETWORKING):
        if found := re.fullmatch(rf"{command}(?P<flags>(?:_-[a-zA-Z0-9]+)+){rest}", name):
            yield f"{NETWORKING}/{name}", set(found["flags"]), found


def _qdiscs(tree: Tree) -> str:
    by_device: dict[str, str] = {}
    for path, flags, found in _outputs(tree, "tc", r"_qdisc(?:_show|_list|_ls)?(?:_dev_(?P<dev>\S+))?"):
        if "s" not in flags or "j" in flags or "qdisc " not in (text := tree.text(path)):
            continue
        if not (device := found["dev"]):
            return text
        # Asked about one device, tc does not name it.
        unnamed, name = r"(?m)^(qdisc \S+ \S+) (?!dev )", device.replace("\\", r"\\")
        by_device[device] = re.sub(unnamed, rf"\1 dev {name} ", text)
    return "\n".join(by_device.values())


def _socket_listing(tree: Tree, which: str) -> str:
    """Of the listings that have such sockets, with ports as numbers, the one that tells most is taken."""
    protocol = "u" if which == UDP else "t"
    usable = [
        ("m" in flags, "p" in flags, path)
        for path, flags, _ in _outputs(tree, "ss")
        if "n" in flags and flags & {"a", "l"} and not flags & {"r", "4", "6"}
        if protocol in flags or not flags & _FAMILIES
    ]
    texts = (_text_within_limit(tree, path) for *_, path in sorted(usable, reverse=True))
    return next((text for text in texts if re.search(r"(?m)^(Netid|State)\s", text)), "")


def sockets_asked(which: str, listing: str) -> str:
    """A listing of several protocols is cut down to its header and the rows that the query is about."""
    if not (header := re.search(r"(?m)^Netid\s.*", listing)):
        return listing
    start = "udp" if which == UDP else "tcp +LISTEN"
    return "\n".join([header[0], *re.findall(rf"(?m)^{start} .*(?:\n[ \t].*)*+", listing)])


def add_protocol_counters(tree: Tree) -> None:
    """nstat prints the counters of three files, each under the name of its group and its own."""
    absolute = (tree.text(path) for path, flags, _ in _outputs(tree, "nstat") if "a" in flags)
    groups = "|".join(group for names in _FILES_OF_GROUPS.values() for group in names)
    counts: dict[str, dict[str, str]] = defaultdict(dict)
    for group, name, count in re.findall(
        rf"(?m)^({groups})(\w+) +([0-9]+) ", next(filter(None, absolute), "")
    ):
        counts[group][name] = count
    for file, names in _FILES_OF_GROUPS.items():
        if lines := [line for group in names if group in counts for line in _lines(group, counts[group])]:
            tree.fill(f"/proc/net/{file}", "\n".join(lines))


def _lines(group: str, counts: dict[str, str]) -> list[str]:
    if group in _FILES_OF_GROUPS["snmp6"]:
        return [f"{group + name:<32}\t{count}" for name, count in counts.items()]
    return [f"{group}: {' '.join(counts)}", f"{group}: {' '.join(counts.values())}"]
