"""irqbalance's socket: which daemons may be spoken to, and what they can be told."""

import re
from collections.abc import Iterable

from nictune.backends.transports.requests import UNRECORDED, Reply
from nictune.core.change.command import Run
from nictune.core.host.host import Host

SOCKET = "irqbalance-socket"  # among a host's tools where it is safe to use
OLDEST = "1.7.0"  # 1.6.0 crashes when it is asked for a ban list that is not empty
MOST_BYTES = 499  # it cuts a longer message short, even in the middle of a number

# The program tells the daemon's version only if the daemon runs from that very file.
ASK_VERSION = (
    'for pid in $(pidof irqbalance); do [ /proc/$pid/exe -ef "$(command -v irqbalance)" ] || exit; done; '
    "irqbalance --version"
)
VERSION = Run(("sh", "-c", ASK_VERSION), root=True)

# Each sends its argument to irqbalance's socket and prints the answer. Hosts seldom have socat or nc.
_PERL = (
    'alarm 20;for(glob"/run/irqbalance/*.sock"){$s=IO::Socket::UNIX->new($_)or next;'
    "print $s @ARGV;print<$s>;exit}exit 1"
)
_PYTHON = (
    "import glob,socket,sys;s=socket.socket(socket.AF_UNIX);s.settimeout(20);"
    'any(not s.connect_ex(p) for p in glob.glob("/run/irqbalance/*.sock")) or sys.exit(1);'
    "s.send(sys.argv[1].encode());print(s.makefile().read())"
)
_CLIENTS = (("perl", "-MIO::Socket::UNIX", "-e", _PERL), ("python3", "-c", _PYTHON))


def version_in(reply: Reply) -> str | None:
    """Most versions exit with 1 after they have answered."""
    found = re.search(r"irqbalance version ([0-9]{1,4}(?:\.[0-9]{1,4})+)", reply.output)
    return found[1] if found else None


def is_old(version: str) -> bool:
    return [*map(int, version.split(".")), 0] < [*map(int, OLDEST.split("."))]


def is_safe(reply: Reply) -> bool:
    """A capture that never asked for the version has no daemon to harm, and may hold its answer."""
    version = version_in(reply)
    return reply == UNRECORDED or (version is not None and not is_old(version))


def client(host: Host) -> tuple[str, ...]:
    """The command takes a message. It is empty where the socket must be left alone."""
    usable = (argv for argv in _CLIENTS if argv[0] in host.tools)
    return next(usable, ()) if SOCKET in host.tools and "irqbalance" in host.tools else ()


def ban_message(irqs: Iterable[str]) -> str:
    """Before 1.9.0, irqbalance reads past the end of the message until it meets a non-number."""
    numbers = " ".join(irqs)
    return f"settings ban irqs {numbers} ." if numbers else "settings ban irqs NONE"


def fits(irqs: Iterable[str]) -> bool:
    return len(ban_message(irqs)) <= MOST_BYTES
