"""From a route to an authenticated connection, through its jump hosts."""

import asyncio
import fnmatch
import logging
import os
import re
import socket
import struct
from collections.abc import Coroutine, Sequence
from contextlib import AsyncExitStack
from typing import Any, TypeVar

from nictune.backends.transports.credentials import Credentials
from nictune.backends.transports.waiting import APPROVAL_SECONDS, waiting
from nictune.core.display.text import printable
from nictune.core.errors import ConnectionLost, HostError

from .answers import LoginClient
from .hostkeys import KnownKeys, known_keys, vouch_for
from .keys import offered_keys
from .library import CIPHERS, KEY_EXCHANGES, MACS, SIGNATURES, asyncssh
from .proxy import Proxy
from .route import Route

CONNECT_SECONDS = 20
# A dead link is noticed after 2 x (3 + 1) = 8 s, which outlasts the stall of most link resets.
_KEEPALIVE_SECONDS, _KEEPALIVE_MISSES = 2, 3
_FAMILIES = {"inet": socket.AF_INET, "inet6": socket.AF_INET6}

# sshd hangs up at MaxAuthTries. That is a refusal, which reconnecting must not repeat.
_TOO_MANY = re.compile("too many authentication failures", re.IGNORECASE)
_REVOKED = re.compile("key is revoked")
_log = logging.getLogger(__name__)
Result = TypeVar("Result")
Connection = asyncssh.SSHClientConnection


async def connect_to(route: Route, credentials: Credentials, closing: AsyncExitStack) -> list[Connection]:
    """The host's own connection comes last, after those of its jump hosts. `closing` gets them all."""
    jumps = await connect_to(route.via, credentials, closing) if route.via else []
    tunnel = jumps[-1] if jumps else None
    if route.on("batchmode"):
        credentials = Credentials()
    connection = await closing.enter_async_context(await _log_in(route, credentials, tunnel, closing))
    # Without this, a command written during a cut stays in our kernel and runs when the link is back.
    if not tunnel and (sock := connection.get_extra_info("socket")):
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    return [*jumps, connection]


def watch(connections: Sequence[Connection]) -> None:
    """It must wait until sshd has answered about a session: while PAM opens one, sshd is silent."""
    for connection in connections:
        connection.set_keepalive(_KEEPALIVE_SECONDS, _KEEPALIVE_MISSES)


async def _log_in(
    route: Route,
    credentials: Credentials,
    tunnel: Connection | None,
    closing: AsyncExitStack,
    lapsed: bool = False,
) -> Connection:
    _log.debug("logging in to %s port %d as %s", route.hostname, route.port, route.user)
    known = known_keys(route, credentials, lapsed)
    client = LoginClient(route, credentials, known)
    seconds = int(route.get("connecttimeout") or 0) or CONNECT_SECONDS
    proxy = Proxy(route, credentials) if route.get("proxycommand") else None
    of_proxy = await closing.enter_async_context(AsyncExitStack())

    async def attempt() -> Connection:
        async with offered_keys(route, credentials) as keys:
            client.keys = keys
            return await asyncssh.connect(
                route.hostname,
                route.port,
                tunnel=tunnel,
                sock=await proxy.start(of_proxy) if proxy else None,
                config=None,
                client_factory=lambda: client,
                client_keys=keys or None,
                **_options(route, known),
            )

    try:
        return await _with_timeout(attempt(), seconds, client)
    except (OSError, ValueError, asyncssh.Error) as error:
        await of_proxy.aclose()
        if proxy and (refusal := proxy.refusal()):
            raise refusal from None
        unverified = isinstance(error, asyncssh.HostKeyNotVerifiable) and not _REVOKED.search(str(error))
        if not (client.strange_key or (unverified and known.authorities and not lapsed)):
            raise _explain(error, client, seconds, proxy) from None
    if client.strange_key:
        await vouch_for(client.strange_key, route, known, credentials)
    return await _log_in(route, credentials, tunnel, closing, lapsed or not client.strange_key)


async def _with_timeout(job: Coroutine[Any, Any, Result], seconds: int, client: LoginClient) -> Result:
    """`seconds` are for the key exchange. Both limits stand still while the user is being asked."""
    task, left = asyncio.create_task(job), {False: seconds, True: APPROVAL_SECONDS}
    try:
        while not task.done():
            if not left[phase := client.authenticating]:
                raise TimeoutError
            waiting(
                f"{'authenticating at' if phase else 'logging in to'} {client.route.hostname}", left[phase]
            )
            await asyncio.wait([task], timeout=1)
            left[phase] -= not client.credentials.asking
        return task.result()
    finally:
        task.cancel()
        await asyncio.wait([task])  # it must let go of a proxy's socket before that is closed


def _options(route: Route, known: KnownKeys) -> dict[str, Any]:
    source = route.get("bindaddress")
    patterns = route.options.get("sendenv", ())
    sent = {name: os.environ[name] for pattern in patterns for name in fnmatch.filter(os.environ, pattern)}
    return {
        "username": route.user,
        "family": _FAMILIES.get(route.get("addressfamily"), socket.AF_UNSPEC),
        "local_addr": (source, 0) if source else None,
        "known_hosts": ([], [], known.revoked),  # given the others, asyncssh would offer only their kinds
        "host_key_alias": route.get("hostkeyalias") or None,
        "server_host_key_algs": known.algorithms(route),
        "x509_trusted_certs": None,
        "kex_algs": _shared(route, "kexalgorithms", KEY_EXCHANGES),
        "encryption_algs": _shared(route, "ciphers", CIPHERS),
        "mac_algs": _shared(route, "macs", MACS),
        "signature_algs": _signatures(route),
        "preferred_auth": route.get("preferredauthentications") or (),
        "public_key_auth": route.on("pubkeyauthentication", default=True),
        "kbdint_auth": route.on("kbdinteractiveauthentication", default=True),
        "password_auth": route.on("passwordauthentication", default=True),
        "gss_auth": route.on("gssapiauthentication"),
        "gss_kex": route.on("gssapikeyexchange"),
        "agent_path": None,  # its keys are among the offered ones
        "env": sent | dict(pair.partition("=")[::2] for pair in route.options.get("setenv", ())),
        "login_timeout": 0,
    }


def _signatures(route: Route) -> Sequence[str]:
    """A certificate goes by its key's name. The option was renamed in OpenSSH 8.5."""
    allowed = route.get("pubkeyacceptedalgorithms") or route.get("pubkeyacceptedkeytypes")
    names = [name.replace("-cert-v01", "") for name in allowed.split(",")]
    spellings = (each for name in names for each in (name, name.removesuffix("@openssh.com")))
    return tuple(dict.fromkeys(name for name in spellings if name in SIGNATURES))


def _shared(route: Route, option: str, supported: Sequence[str]) -> Sequence[str]:
    """Only algorithms that asyncssh has are kept. Its defaults apply only where there is no ssh to ask."""
    if option not in route.options:
        return ()
    if names := [name for name in route.get(option).split(",") if name in supported]:
        return names
    cause = f"nictune has none of the {option} set for {route.target.host}."
    raise HostError(cause, "Allow another as well.")


def _explain(error: Exception, client: LoginClient, seconds: int, proxy: Proxy | None) -> HostError:
    route, target = client.route, client.route.target
    if isinstance(error, asyncssh.HostKeyNotVerifiable):
        cause = f"The host key of {target.host} is refused: it is revoked, or its certificate does not hold."
        return HostError(cause, "Ask the host's owner.")
    if isinstance(error, asyncssh.PermissionDenied):
        client.forget_password()
        if client.wanted_answer and client.credentials.prompter is None:
            cause = f"{target} wants a password, and there is nobody to ask."
            return HostError(cause, "Use a key or an agent.")
        return HostError(f"{target} refused the login of {route.user}.", "Check the user name and the key.")
    if isinstance(error, asyncssh.DisconnectError) and _TOO_MANY.search(error.reason):
        client.forget_password()
        cause = f"{target} refused the login of {route.user}: too many attempts failed."
        return HostError(cause, "Each key offered is one attempt; IdentitiesOnly offers fewer.")
    if isinstance(error, asyncssh.KeyExchangeFailed | ValueError):
        return HostError(f"Cannot log in to {target}: {reason(error)}.", "Compare with `ssh -v`.")
    if isinstance(error, TimeoutError) and client.authenticating:  # each new try may send another push
        cause = f"{target} did not accept the login of {route.user} within {APPROVAL_SECONDS} s."
        return HostError(cause, "It may have been waiting for an approval.")
    why = f"no answer within {seconds} s" if isinstance(error, TimeoutError) else reason(error)
    if proxy:
        said = f". It said: {proxy.last_words}" if proxy.last_words else ""
        return ConnectionLost(f"Cannot reach {target} by its ProxyCommand: {why}{said}.")
    way = f" through {route.via.target}" if route.via else ""
    return ConnectionLost(f"Cannot reach {target}{way}: {why}.")


def reason(error: Exception) -> str:
    if isinstance(error, socket.gaierror):
        return "the name is not known"
    if isinstance(error, OSError) and error.errno:
        return os.strerror(error.errno).lower()
    return printable(str(error)).rstrip(".")
