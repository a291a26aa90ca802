"""Network addresses in free text."""

import ipaddress
import re

_DOTTED = r"(?:[0-9]{1,3}\.){3}[0-9]{1,3}"
_GROUP = "[0-9a-f]{0,4}"
# This finds candidates. Match without regard to case, and confirm with `is_address`.
# An IPv6 address can end in a dotted one, as ::ffff:10.1.2.3 does.
ADDRESS = f"{_DOTTED}|(?:{_GROUP}:){{2,6}}{_DOTTED}|{_GROUP}(?::{_GROUP}){{2,7}}"
# The part of an interface's name that is its MAC.
NAMED_BY_MAC = re.compile(r"(?<=enx|wlx|wwx)[0-9a-f]{12}")
_MAC = re.compile(r"[0-9a-f]{2}(?::[0-9a-f]{2}){5}")


def is_address(text: str) -> bool:
    """The syntax is checked in full, because a time of day has colons too."""
    try:
        return bool(_MAC.fullmatch(text) or ipaddress.ip_address(text).version)
    except ValueError:
        return False
