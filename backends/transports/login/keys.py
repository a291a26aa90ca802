"""The keys to offer, in ssh's order: certificates, the agent's keys, then files."""

import asyncio
import copy
import os
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path

from nictune.backends.transports.credentials import Credentials

from .library import asyncssh
from .route import Route

_PASSPHRASE_TRIES = 3
_UNREADABLE = (OSError, ValueError)  # asyncssh's key errors are ValueErrors


@asynccontextmanager
async def offered_keys(route: Route, credentials: Credentials) -> AsyncIterator[list[asyncssh.SSHKeyPair]]:
    """The agent stays open meanwhile, to sign."""
    files = route.files("identityfile")
    async with _agent_keys(route) as held:
        if route.on("identitiesonly"):
            named = {key.public_data for key in map(_public_half, files) if key}
            held = [key for key in held if _plain_data(key) in named]
        from_files = [await _from_file(path, credentials) for path in files]
        in_agent = {key.public_data for key in held}
        keys = [*held, *(key for key in from_files if key and key.public_data not in in_agent)]
        beside = [Path(f"{path}-cert.pub") for path in files]
        yield [*_certified(keys, route.files("certificatefile") or beside), *keys]


@asynccontextmanager
async def _agent_keys(route: Route) -> AsyncIterator[Sequence[asyncssh.SSHKeyPair]]:
    named = route.get("identityagent", "SSH_AUTH_SOCK")
    from_environment = named == "SSH_AUTH_SOCK" or (named.startswith("$") and not named.startswith("${"))
    path = os.environ.get(named.lstrip("$"), "") if from_environment else named and str(route.path(named))
    if not path:
        yield ()
        return
    keys: Sequence[asyncssh.SSHKeyPair] = ()
    with closing(asyncssh.SSHAgentClient(path)) as agent:
        with suppress(*_UNREADABLE, asyncssh.Error):  # a dead agent is no reason not to try the rest
            keys = await agent.get_keys()
        yield keys


def _plain_data(key: asyncssh.SSHKeyPair) -> bytes:
    """The agent may hold the public key as a certificate."""
    with suppress(*_UNREADABLE):
        return asyncssh.public_key.decode_ssh_certificate(key.public_data).key.public_data
    return key.public_data


def _public_half(path: Path) -> asyncssh.SSHKey | None:
    for candidate in (Path(f"{path}.pub"), path):
        with suppress(*_UNREADABLE):
            return asyncssh.read_public_key(candidate)
    return None


async def _from_file(path: Path, credentials: Credentials) -> asyncssh.SSHKeyPair | None:
    """A file that is missing or no private key gives None, as ssh skips it too."""
    try:
        return _pair(asyncssh.read_private_key(path))
    except _UNREADABLE as error:
        if not str(error).startswith("Passphrase"):
            return None
    if public := _public_half(path):
        return _LockedKey(public, path, credentials)
    return await _unlock(path, credentials)


def _pair(key: asyncssh.SSHKey) -> asyncssh.SSHKeyPair:
    return asyncssh.load_keypairs([key])[0]


async def _unlock(path: Path, credentials: Credentials) -> asyncssh.SSHKeyPair | None:
    for _ in range(_PASSPHRASE_TRIES):
        passphrase = await credentials.secret(str(path), "Encrypted key", f"Passphrase for {path}:")
        if passphrase is None:
            break
        with suppress(*_UNREADABLE):
            return _pair(await asyncio.to_thread(asyncssh.read_private_key, path, passphrase))
        credentials.forget(str(path))
    return None


class _LockedKey(asyncssh.SSHKeyPair):
    """Its passphrase is asked for only once a host has said that it would accept the key."""

    def __init__(self, public: asyncssh.SSHKey, path: Path, credentials: Credentials) -> None:
        kind, signatures = public.algorithm, public.sig_algorithms
        super().__init__(kind, kind, signatures, signatures, public.public_data, None)
        self._path, self._credentials = path, credentials

    async def sign_async(self, data: bytes) -> bytes:
        if not (key := await _unlock(self._path, self._credentials)):
            raise ValueError("the key stays locked")  # asyncssh then tries the next
        key.set_sig_algorithm(self.sig_algorithm)
        return key.sign(data)


def _certified(keys: Sequence[asyncssh.SSHKeyPair], files: Sequence[Path]) -> list[asyncssh.SSHKeyPair]:
    certified = []
    for path in files:
        with suppress(*_UNREADABLE):
            certificate = asyncssh.read_certificate(path)
            for key in keys:
                if key.public_data == certificate.key.public_data:
                    certified.append(copy.copy(key))
                    certified[-1].set_certificate(certificate)
    return certified
