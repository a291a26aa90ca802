"""What `tc -s qdisc show` says of each interface."""

import re
from functools import lru_cache

from msgspec import Struct

_HEADING = re.compile(r"(\S++) [0-9a-f]++: ++dev (\S++) (root|parent \S++)(?: refcnt [0-9]++)?(.*)")
_DROPPED = re.compile(r"\(dropped ([0-9]{1,20}),")
_INGRESS = ("ingress", "clsact")
_SHOWN = re.compile(r"\b(?:rate|bandwidth|limit|flow_limit|lat|loss) \S+")


class Qdisc(Struct, frozen=True):
    kind: str
    nic: str
    is_root: bool
    options: str
    dropped: int  # a root's count includes its children's

    @property
    def words(self) -> str:
        return " ".join((self.kind, *_SHOWN.findall(self.options)))


@lru_cache(maxsize=1)  # two entries and the owners read the same text
def parse_qdiscs(text: str) -> tuple[Qdisc, ...]:
    """Some qdiscs, such as mqprio, take several lines for their options."""
    found = ((_HEADING.match(each), _DROPPED.search(each)) for each in f"\n{text}".split("\nqdisc ")[1:])
    return tuple(
        Qdisc(head[1], head[2], head[3] == "root", head[4], int(dropped[1]))
        for head, dropped in found
        if head and dropped
    )


def sending_drops(text: str) -> dict[str, int]:
    return {qdisc.nic: qdisc.dropped for qdisc in parse_qdiscs(text) if qdisc.is_root}


def filter_drops(text: str) -> dict[str, int]:
    return {qdisc.nic: qdisc.dropped for qdisc in parse_qdiscs(text) if qdisc.kind in _INGRESS}


def droppers(text: str) -> dict[str, Qdisc]:
    """Each NIC maps to the qdisc that has dropped most. mq only holds one for each ring."""
    queueing = (q for q in parse_qdiscs(text) if q.dropped and q.kind not in (*_INGRESS, "mq", "mqprio"))
    return {q.nic: q for q in sorted(queueing, key=lambda q: (q.dropped, q.is_root))}
