"""The statistics of IP, TCP and UDP."""

import re

from nictune.core.change.command import Run

PROTOCOLS = Run(("netstat", "-s"))

# By protocol and then by name, the words after the count. A count of one has them in the singular.
_LINES = {
    "tcp": {
        "sent": r"packets? sent",
        "retransmitted": r"data packets? \(\d+ bytes?\) retransmitted",
        "accepted": r"connection accepts?",
        "queue-full": r"discarded due to listener's queue full",
        "no-memory": r"packets? dropped due to memory allocation failure",
    },
    "udp": {"delivered": r"delivered", "overflows": r"socket buffer overflows?"},
    "ip": {
        "received": r"total packets? received",
        "overflows": r"ipintrq overflows?",
        "thread-drops": r"packets? dropped by threads",
        "no-buffers": r"output packets? dropped due to no bufs, etc\.",
    },
}


def parse(text: str) -> dict[str, int]:
    """The names read like `udp overflows`."""
    _, *parts = re.split(r"^(\w+):[ \t]*$", text, flags=re.MULTILINE)
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    return {
        f"{protocol} {name}": int(found[1])
        for protocol, lines in _LINES.items()
        for name, words in lines.items()
        if (found := re.search(rf"^[ \t]+(\d+) {words} *$", sections.get(protocol, ""), re.MULTILINE))
    }
