"""How readings and frames name the counts of a platform's table: by key, and then by subject.

A key is STAGE/KIND/NAME, so a saved frame says what its counts mean with no platform at hand. A subject is
the host, a NIC, or a part of the host. A part has a slash in it, which no NIC's name can.
"""

from collections.abc import Mapping
from functools import lru_cache

Counted = Mapping[str, Mapping[str, int]]
Rates = Mapping[str, Mapping[str, float]]

# Only the keys that are used without a platform are named here.
FLAPS = "link/pressure/flaps"
RING = "ring/loss/full"
XDP = "xdp/policy/dropped"
HANDLED = "backlog/basis/handled"  # the packets that each CPU has taken to their protocols
POLLS = "backlog/basis/polls"  # the times that each CPU has begun to poll its queues
BACKLOG = "backlog/loss/full"
BUDGET = "backlog/pressure/budget"
RETRANSMIT = "retransmit/pressure/segments"

HOST = ""
IPV6 = "ip/6"  # where the host counts IPv6 apart from IPv4
ELSEWHERE = "namespace/others"  # the sum over all network namespaces but the one that we are in


@lru_cache(maxsize=8192)
def cpu_subject(cpu: int) -> str:
    return f"cpu/{cpu}"


def nic_of(subject: str) -> str:
    """A part of the host counts as the host."""
    return HOST if "/" in subject else subject


def by_nic(counts: Mapping[str, float]) -> dict[str, float]:
    sums: dict[str, float] = {}
    for subject, count in counts.items():
        nic = nic_of(subject)
        sums[nic] = sums.get(nic, 0) + count
    return sums


def merged(older: Rates, newer: Rates) -> Rates:
    return {**older, **{key: {**older.get(key, {}), **rates} for key, rates in newer.items()}}
