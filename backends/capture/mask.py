"""Hiding names and addresses in a capture.

Unlike a report, it must still parse: a stand-in has the form of what it replaces, and is always the same one.
"""

import ipaddress
import re
from collections import defaultdict

from nictune.backends.linux.path.queries import KERNEL_LOG, LOGGED
from nictune.backends.transports.requests import Answers, Reply
from nictune.core.change.command import Run
from nictune.core.display.addresses import ADDRESS, NAMED_BY_MAC, is_address

MASKED_NAME = "host-1"
_HOSTNAME, _NODE_NAME = "/proc/sys/kernel/hostname", Run(("uname", "-n"))
# Files and commands whose whole text names the machine.
_IDENTITIES = ("/etc/machine-id", "/proc/sys/kernel/random/boot_id", "uname -m")
# A host may well be called `aix` or `ice`. These never hold its name, and must not lose the word.
_NAMELESS = re.compile(
    r"/sys/|/proc/(?!cmdline|[0-9]+/comm)|ethtool |uname -s|ip |tc |(sh -c ')?ls -i /proc/"
    r"|lsdev |vmstat |mpstat |no |schedo "
)
_ADDRESSLESS = re.compile(
    r"/proc/(interrupts|softirqs|stat|irq/|sys/kernel/osrelease|(\w+/)?net/(stat/|snmp|netstat))|oslevel "
)
_SOCKETS = re.compile(r"(nsenter -t [0-9]+ -n )?ss ")
# An old ss puts no brackets around an IPv6 address, so only the last colon tells where the port begins.
_ENDPOINT = re.compile(r"([0-9a-f:.]+)(:(?:[0-9]{1,5}|\*))")
# In ss's output only a process, a path or a cgroup can be named after the host. The rest is syntax.
_FREE_TEXT = re.compile(r'"[^"\n]*"|(?<=[\s:])[/@]\S+')
_TCP_SECRETS = re.compile(r"(?<=md5keys:)\S+")
_LOG_SYNTAX = re.compile(rf"({'|'.join(LOGGED)}|(?:UDP|TCP|nf_conntrack): |on port )")
# MACs, InfiniBand addresses, bridge ids and RSS keys.
_OCTETS = re.compile(r"(?<![\w:-])[0-9a-f]{1,2}([:-])[0-9a-f]{1,2}(?:\1[0-9a-f]{1,2}){4,}(?![\w:-])", re.I)
_IP = re.compile(rf"(?<![a-z0-9])(?:{ADDRESS})(?![a-z0-9])", re.IGNORECASE)
_SERIALS = re.compile(
    r"((?:Serial Number|Manufacture ID|Network Address)\.+|\bU\w{4}\.\w{3}\.|^os_uuid +|^alt_addr +0x"
    r"|^(?:Node|Partition) Name *: |\b(?:switchid|portid) |UUID=)"
    r"((?<=\.)\w+|(?<=: ).*\S|\S+)",
    re.MULTILINE,
)
_LABELS = re.compile(r"(\\ +alias )[^\\\n]*")  # what an administrator wrote about an interface


def masked(heard: Answers) -> Answers:
    mask = _Mask(heard.files.get(_HOSTNAME) or heard.output(_NODE_NAME).strip())
    return Answers(
        {mask.path(path): mask.text(path, text) for path, text in heard.files.items()},
        set(map(mask.path, heard.paths)),
        {mask.path(path): mask.path(target) for path, target in heard.links.items()},
        {
            Run(tuple(map(mask.path, run.argv))): Reply(reply.status, mask.text(run.line, reply.output))
            for run, reply in heard.replies.items()
        },
    )


class _Mask:
    def __init__(self, host: str) -> None:
        spellings = "|".join(map(re.escape, filter(None, (host, host.partition(".")[0])))) or MASKED_NAME
        self._host = re.compile(rf"(?<![\w-])(?:{spellings})(?![\w-])", re.IGNORECASE)
        self._numbers: dict[str, dict[str, int]] = defaultdict(dict)

    def _number(self, kind: str, text: str) -> int:
        numbers = self._numbers[kind]
        return numbers.setdefault(text.lower(), len(numbers) + 1)

    def path(self, text: str) -> str:
        return NAMED_BY_MAC.sub(lambda found: self._serial(found[0]), text)

    def text(self, source: str, text: str) -> str:
        if source in (_HOSTNAME, _NODE_NAME.line):
            return MASKED_NAME
        if source in _IDENTITIES:
            return self._serial(text.strip())
        text = self.path(text)
        if _SOCKETS.match(source):
            return self._sockets(text)
        if not _ADDRESSLESS.match(source):
            text = _LABELS.sub(r"\1masked", text)
            text = _SERIALS.sub(lambda found: found[1] + self._serial(found[2]), text)
            text = self._addresses(text)
        if source == KERNEL_LOG.line:
            parts = _LOG_SYNTAX.split(text)
            parts[::2] = map(self._nameless, parts[::2])
            return "".join(parts)
        return text if _NAMELESS.match(source) else self._nameless(text)

    def _nameless(self, text: str) -> str:
        return self._host.sub(MASKED_NAME, text)

    def _addresses(self, text: str) -> str:
        return _IP.sub(self._ip, _OCTETS.sub(self._octets, text))

    def _sockets(self, text: str) -> str:
        def word(found: re.Match[str]) -> str:
            endpoint = _ENDPOINT.fullmatch(found[0])
            if endpoint and is_address(endpoint[1]):
                return self._addresses(endpoint[1]) + endpoint[2]
            return self._addresses(found[0])

        text = _FREE_TEXT.sub(lambda found: self._nameless(found[0]), _TCP_SECRETS.sub("masked", text))
        return re.sub(r"\S+", word, text)

    def _serial(self, text: str) -> str:
        """The length is kept, since AIX's tables are parsed by column."""
        return text if not text.strip("0") else f"{self._number('serial', text):0{len(text)}x}"

    def _octets(self, found: re.Match[str]) -> str:
        octets = [int(octet, 16) for octet in found[0].split(found[1])]
        if set(octets) in ({0}, {255}):
            return found[0]
        number = self._number("octets", str(octets))
        return (b"\x02" + number.to_bytes(len(octets) - 1)).hex(found[1])  # locally administered

    def _ip(self, found: re.Match[str]) -> str:
        text = found[0]
        if not is_address(text) or _OCTETS.fullmatch(text):
            return text
        address = ipaddress.ip_address(text)
        if address.is_loopback or address.is_unspecified or text.startswith("255."):
            return text
        # The ranges that are set aside for benchmarks and for documentation.
        first = ipaddress.ip_address("198.19.128.0" if address.version == 4 else "2001:db8::")
        return str(first + self._number(f"ip{address.version}", str(address)))
