"""What attributes and kernel tunables share: a running and a next-boot value, and many unknown names."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from nictune.backends.tunables.base import last_part
from nictune.core.display.text import UNKNOWN
from nictune.core.host.host import Host
from nictune.core.host.keys import boot_key, is_boot_key, key_matches, running_key
from nictune.core.host.settings import Change, Fixed, Risk, Setting


def with_boot_value(running: Setting, at_boot: str | None) -> Iterator[Setting]:
    yield running
    risks = tuple(risk for risk in running.risks if risk in (Risk.RESTRICTED, Risk.UNVETTED))
    yield replace(running, key=boot_key(running.key), value=at_boot, risks=risks)


def placeholder(pattern: str, kind: str, subject: str) -> Setting:
    """It stays in a host's settings until its group is next read, which then includes its matches."""
    return Setting(running_key(pattern), None, Fixed("not read yet"), "", kind, subject)


def asked_for(host: Host, kind: str, subject: str, keys: Iterable[str]) -> set[str]:
    patterns = [key for key, s in host.settings.items() if (s.kind, s.subject) == (kind, subject)]
    wildcards = [pattern for pattern in patterns if "*" in pattern]
    return {key for key in keys if key in host.settings or any(key_matches(p, key) for p in wildcards)}


def name_of(key: str) -> str:
    return last_part(running_key(key))


def old_values(changes: Sequence[Change]) -> str:
    """A step's remark mentions a next-boot value only where it differs from the running one."""
    running = {change.key: change.old for change in changes if not is_boot_key(change.key)}
    told = [c for c in changes if c.key in running or running.get(running_key(c.key), "") != c.old]
    named = len({name_of(change.key) for change in told}) > 1
    olds = (
        (f"{name_of(c.key)} " if named else "")
        + (c.old or UNKNOWN)
        + (" for the next boot" if is_boot_key(c.key) else "")
        for c in told
    )
    return "was " + ", ".join(olds)
