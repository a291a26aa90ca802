"""The keys of settings, such as `eth2/ring/rx`, and the patterns that match them."""

import re
from functools import lru_cache

_BOOT = "@boot"


def boot_key(key: str) -> str:
    """A next-boot value is a setting of its own, so it is saved, undone and compared like any other."""
    return running_key(key) + _BOOT


def running_key(key: str) -> str:
    return key.removesuffix(_BOOT)


def is_boot_key(key: str) -> bool:
    return key.endswith(_BOOT)


def key_matches(pattern: str, key: str) -> bool:
    """`*` matches within one part of a key."""
    return _key_regex(pattern).fullmatch(key) is not None


@lru_cache(maxsize=256)
def _key_regex(pattern: str) -> re.Pattern[str]:
    return re.compile("[^/]*".join(map(re.escape, re.split(r"\*+", pattern))))
