"""Attributes that must agree. A bad pair that is saved shows only at the next boot, where no timer helps."""

import re
from collections.abc import Callable, Iterator

from nictune.core.errors import InputError
from nictune.core.host.host import Host, NicKind
from nictune.core.host.keys import boot_key, running_key
from nictune.core.host.settings import Values

from .attributes import attribute_key

_USUAL_MTU = 1500


def _jumbo_pairs(host: Host) -> Iterator[tuple[str, str]]:
    """Each interface's MTU comes with its adapter's switch for jumbo frames. A virtual one needs none."""
    for nic in host.nics:
        for switch in (attribute_key(nic, name) for name in ("jumbo_frames", "use_jumbo_frame")):
            if switch in host.settings:
                yield from ((f"{interface}/attr/mtu", switch) for interface in nic.interfaces)


def _outcome(host: Host, wanted: Values, key: str) -> str:
    return wanted.get(key, host.value(key)) or ""


def _is_jumbo(mtu: str) -> bool:
    return mtu.isdecimal() and int(mtu) > _USUAL_MTU


def defer_mtus(host: Host, wanted: Values) -> Values:
    """A large MTU waits for the next boot if its adapter's jumbo frames do."""
    wanted = dict(wanted)
    for mtu, switch in _jumbo_pairs(host):
        waits = (_outcome(host, wanted, switch), _outcome(host, wanted, boot_key(switch))) == ("no", "yes")
        if waits and _is_jumbo(wanted.get(mtu, "")) and wanted[mtu] != host.value(mtu):
            wanted.setdefault(boot_key(mtu), wanted.pop(mtu))
    return wanted


def check(host: Host, wanted: Values) -> None:
    """A pair is judged only if the plan changes it, and apart for now and for the next boot."""

    def outcome(view: Callable[[str], str], *keys: str) -> list[str]:
        changes = any(_outcome(host, wanted, view(key)) != (host.value(view(key)) or "") for key in keys)
        return [_outcome(host, wanted, view(key)) if changes else "" for key in keys]

    for view in (running_key, boot_key):
        for mtu_key, switch in _jumbo_pairs(host):
            mtu, jumbo = outcome(view, mtu_key, switch)
            if _is_jumbo(mtu) and jumbo == "no":
                cause = f"{mtu_key} {mtu} does not go with {switch} no."
                raise InputError(cause, f"Set {switch} to yes, or keep the MTU at {_USUAL_MTU}.")
        for least in (key for key in host.settings if re.search(r"/attr/min_buf_\w+$", key)):
            most = least.replace("/min_buf_", "/max_buf_")
            low, high = outcome(view, least, most)
            if low.isdecimal() and high.isdecimal() and int(low) > int(high):
                raise InputError(f"{least} {low} is above {most} {high}.", "Change both.")
        for nic in (nic for nic in host.nics if nic.kind is NicKind.BOND):
            mode, hashing = outcome(view, *(attribute_key(nic, name) for name in ("mode", "hash_mode")))
            if mode.startswith("round") and hashing not in ("", "default"):
                cause = f"{nic.name}: mode {mode} does not go with hash_mode {hashing}."
                raise InputError(cause, "Choose another mode, or hash_mode default.")
