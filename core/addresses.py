"""Network addresses in free text."""

import ipaddress
import re

# What may be one. Match without regard to case, and confirm with `is_address`.
ADDRESS = r"(?:[0-9]{1,3}\.){3}[0-9]{1,3}|[0-9a-f]{0,4}(?::[0-9a-f]{0,4}){2,7}"
_MAC = re.compile(r"[0-9a-f]{2}(?::[0-9a-f]{2}){5}")


def is_address(text: str) -> bool:
    """A time of day has colons too."""
    try:
        return bool(_MAC.fullmatch(text) or ipaddress.ip_address(text).version)
    except ValueError:
        return False
