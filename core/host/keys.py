"""The keys of settings, such as `eth2/ring/rx`, and the patterns that match them.

Saved files are judged with no platform at hand, so the few keys that have a meaning there are spelt here.
"""

import re
import sys
from functools import lru_cache

BALANCER = "irqbalance"  # the service that moves IRQs about, on a host that has one
PROCESSES = "process/"  # the keys of processes begin so
TRACE = "trace/drops"  # the kernel counts its drops by reason; it is only ever set on a lease
THREAD = "thread"  # the last part of the key for the CPUs of the thread that polls a queue

_BOOT = "@boot"
# Such a sysctl has a slash for each dot in the interface's name.
_PER_INTERFACE = re.compile(r"(sysctl/net\.\w+\.(?:conf|neigh)\.)([^.]+)(\..+)")
# A NIC may be called cpu too, but it has no key of these shapes.
_OF_CPUS = re.compile(r"cpu/([0-9*]{1,5})/(?:governor|wake-latency|idle/[^/]+)")


def boot_key(key: str) -> str:
    """A next-boot value is a setting of its own, so it is saved, undone and compared like any other."""
    return running_key(key) + _BOOT


def running_key(key: str) -> str:
    return key.removesuffix(_BOOT)


def is_boot_key(key: str) -> bool:
    return key.endswith(_BOOT)


def process_key(name_or_pid: str | int) -> str:
    return f"{PROCESSES}{name_or_pid}/cpus"


def rps_key(nic: str, ring: int) -> str:
    """Its CPUs take over the protocols' work for that ring."""
    return f"{nic}/rx{ring}/rps"


def ring_id(nic: str, way: str, ring: int) -> str:
    """Each is one object, which a table finds without comparing its letters."""
    return sys.intern(f"{nic}/{way}{ring}")


def threaded_key(nic: str) -> str:
    """While this is on, the NIC's packets are processed where its threads run, not where its IRQs land."""
    return f"{nic}/napi/threaded"


def names_cpus(key: str) -> bool:
    return re.search(r"/(cpus|rps|xps|thread(-[0-9]+)?)$", key) is not None


def is_for_cpus(pattern: str) -> bool:
    return _OF_CPUS.fullmatch(pattern) is not None


def cpu_named_in(key: str) -> int | None:
    """The key looks like `cpu/4/governor`."""
    found = _OF_CPUS.fullmatch(key)
    return int(found[1]) if found and found[1].isdecimal() else None


def split_key(key: str) -> tuple[str, str, str]:
    """The parts are the text before the NIC's name, that name, and the rest."""
    if found := _PER_INTERFACE.fullmatch(key):
        return found[1], found[2].replace("/", "."), found[3]
    if is_for_cpus(key):
        return "", "", key
    owner, slash, rest = key.partition("/")
    return "", owner, slash + rest


def key_matches(pattern: str, key: str) -> bool:
    """`*` matches within one part of a key."""
    return _key_regex(pattern).fullmatch(key) is not None


@lru_cache(maxsize=256)
def _key_regex(pattern: str) -> re.Pattern[str]:
    return re.compile("[^/]*".join(map(re.escape, re.split(r"\*+", pattern))))
