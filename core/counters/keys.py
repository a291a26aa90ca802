"""How readings and frames name the counters of a platform's table: by key, and then by subject.

A subject is the whole host, a NIC or a CPU. Only the keys that figures and findings use are named here.
"""

from collections.abc import Mapping
from functools import lru_cache

Counted = Mapping[str, Mapping[str, int]]
Rates = Mapping[str, Mapping[str, float]]

RING, BACKLOG, BUDGET, RETRANSMIT = "ring", "backlog", "budget", "retransmit"
HOST = ""


@lru_cache(maxsize=8192)
def cpu_subject(cpu: int) -> str:
    """A NIC's name holds no slash, so it cannot pass for this."""
    return f"cpu/{cpu}"


def is_cpu(subject: str) -> bool:
    return "/" in subject


def merged(older: Rates, newer: Rates) -> Rates:
    return {key: {**older.get(key, {}), **newer.get(key, {})} for key in (*older, *newer)}
