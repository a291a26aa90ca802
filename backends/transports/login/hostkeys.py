"""Host keys: a known one is trusted, an unknown one is asked about, and a changed one is refused."""

import base64
import hmac
import logging
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from nictune.backends.transports.credentials import Credentials
from nictune.core.errors import HostError

from .library import HOST_KEYS, asyncssh
from .route import Route

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class KnownKeys:
    keys: list[asyncssh.SSHKey]
    authorities: list[asyncssh.SSHKey]
    revoked: list[asyncssh.SSHKey]
    of_this_port: bool  # those of port 22 vouch for another port too, but cannot speak against it
    lapsed: bool = False  # the host's certificate does not hold, so only its plain keys count

    def algorithms(self, route: Route) -> list[str]:
        """Those that we can check come first, or a host with several keys would seem to have changed."""
        allowed = route.get("hostkeyalgorithms", ",".join(HOST_KEYS)).split(",")
        known = {name.decode() for key in self.keys for name in key.sig_algorithms}
        certified = self.authorities and not self.lapsed
        usable = [name for name in allowed if name in HOST_KEYS and (certified or "-cert-" not in name)]
        return sorted(usable, key=lambda name: "-cert-" not in name and name not in known)


def known_keys(route: Route, credentials: Credentials, lapsed: bool = False) -> KnownKeys:
    # Revoked keys are kept apart, since asyncssh loses those of a host that has no other entry for its port.
    vouching, revoking = asyncssh.SSHKnownHosts(), asyncssh.SSHKnownHosts()
    for line in _lines(_files(route, "userknownhostsfile") + _files(route, "globalknownhostsfile")):
        with suppress(ValueError):  # ssh skips a damaged line too
            (revoking if line.startswith("@revoked") else vouching).load(line.removeprefix("@revoked"))
    alias = route.get("hostkeyalias")
    name, port = alias or route.hostname, None if alias or route.port == 22 else route.port
    keys, authorities, *_ = vouching.match(name, "", port)
    revoked = [*revoking.match(name, "", port)[0], *revoking.match(name, "", None)[0]]
    accepted = credentials.host_keys.get(_entry_name(route))
    keys = [*keys, *([asyncssh.import_public_key(accepted)] if accepted else [])]
    of_this_port = bool(accepted or vouching.match(_entry_name(route), "", None)[0])
    return KnownKeys(keys, list(authorities), revoked, of_this_port, lapsed)


def _lines(paths: list[Path]) -> Iterator[str]:
    for path in paths:
        with suppress(OSError):
            yield from map(str.strip, path.read_text(errors="replace").splitlines())


async def vouch_for(key: asyncssh.SSHKey, route: Route, known: KnownKeys, credentials: Credentials) -> None:
    """known_hosts lacks the key. Unless it is now trusted, HostError is raised."""
    host, name = route.target.host, _entry_name(route)
    shown = f"The host key of {host} ({key.get_fingerprint()})"
    if known.of_this_port:
        remedy = f"Someone may be in between. If you know why it changed, run: ssh-keygen -R '{name}'"
        raise HostError(f"{shown} has changed: known_hosts holds another.", remedy)
    checking = route.get("stricthostkeychecking", "ask")
    lapse = ["Its certificate does not hold."] if known.lapsed else []
    lines = [
        f"{name} is not in known_hosts. Its {key.get_algorithm()} key has the fingerprint",
        key.get_fingerprint(),
        *lapse,
        "Compare it with one from the host's owner. Trust this key and record it?",
    ]
    accepted = checking in ("accept-new", "no", "false", "off") or (
        checking == "ask" and not route.on("batchmode") and await credentials.confirm(host, lines)
    )
    if not accepted:
        cause = " ".join([f"{shown} is not in known_hosts.", *lapse])
        raise HostError(cause, "Check the fingerprint, and record it with ssh.")
    key.set_comment(None)
    credentials.host_keys[name] = key.export_public_key()
    _record(route, key)


def _record(route: Route, key: asyncssh.SSHKey) -> None:
    name = _hashed(_entry_name(route)) if route.on("hashknownhosts") else _entry_name(route)
    for path in _files(route, "userknownhostsfile")[:1]:
        try:
            path.parent.mkdir(mode=0o700, exist_ok=True)
            unfinished = path.is_file() and path.read_bytes()[-1:] not in (b"", b"\n")
            with path.open("ab") as file:
                file.write((b"\n" if unfinished else b"") + name.encode() + b" " + key.export_public_key())
        except OSError as error:  # as with ssh, the login goes on and the next one asks again
            _log.warning("cannot record the host key in %s: %s", path, error.strerror)


def _entry_name(route: Route) -> str:
    plain = route.hostname if route.port == 22 else f"[{route.hostname}]:{route.port}"
    return route.get("hostkeyalias") or plain


def _hashed(name: str) -> str:
    salt = secrets.token_bytes(20)
    parts = salt, hmac.digest(salt, name.encode(), "sha1")
    return "|1|" + "|".join(base64.b64encode(part).decode() for part in parts)


def _files(route: Route, option: str) -> list[Path]:
    """`ssh -G` joins them with spaces and quotes none, so only a space before a path's start parts two."""
    names = re.split(r" (?=[/~%]|[A-Za-z]:[\\/])", route.get(option))
    names = [part for name in names for part in ([name] if os.path.isabs(name) else name.split())]  # noqa: PTH117
    return [route.path(name) for name in names]
