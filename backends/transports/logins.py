"""The SSH logins to this machine, and whether the people behind them can still be reached."""

import asyncio
import os
import re
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from functools import partial

import psutil

from nictune.core.change.command import Run

from .base import MOST_LOGINS, Login, Transport, parse_login

_SERVERS = ("sshd", "dropbear")
_ANSWER_SECONDS = 2
_DISCARD_PORT = 9

Probe = Callable[[], Awaitable[bool]]


def logins_here() -> tuple[Login, ...]:
    """Our own comes first. sudo and tmux hide it from us, but the shell that sshd started still knows it."""
    found = map(parse_login, (os.environ.get("SSH_CONNECTION", ""), *_of_sessions()))
    return tuple(dict.fromkeys(filter(None, found)))


def _of_sessions() -> Iterator[str]:
    processes = list(psutil.process_iter(["name", "ppid"]))
    servers = {each.pid for each in processes if (each.info["name"] or "").startswith(_SERVERS)}
    for process in processes:
        if process.info["ppid"] in servers:
            with suppress(psutil.Error, OSError):
                yield process.environ().get("SSH_CONNECTION", "")


async def probe_of_logins(transport: Transport) -> Probe:
    """Each login gets the best probe that is answered now: by its peer, or else by its gateway.

    The result waits until every one of those is answered again.
    """

    async def best(login: Login) -> Probe | None:
        route = Run(("ip", "-o", "route", "get", login.peer))
        gateways = re.findall(r"\bvia (\S+) dev (\S+)", (await transport.ask([route])).output(route))
        addresses = [login.peer, *(f"{a}%{nic}" if a.startswith("fe80") else a for a, nic in gateways)]
        probes = [partial(_answers, way, login.address, to) for to in addresses for way in (_connect, _ping)]
        answered = await asyncio.gather(*(probe() for probe in probes))
        return next((probe for probe, works in zip(probes, answered, strict=True) if works), None)

    working = await asyncio.gather(*map(best, transport.logins[:MOST_LOGINS]))

    async def all_answer() -> bool:
        for probe in filter(None, working):
            while not await probe():
                await asyncio.sleep(0.5)
        return True

    return all_answer


async def _answers(way: Callable[[str, str], Awaitable[bool]], source: str, address: str) -> bool:
    """The probe comes from the login's own address, so that its answer takes the same way as the login's."""
    try:
        return await asyncio.wait_for(way(source, address), _ANSWER_SECONDS)
    except OSError:  # no route, no ping, or no answer in time
        return False


async def _connect(source: str, address: str) -> bool:
    """A refusal is an answer too, and takes neither root nor a program."""
    with suppress(ConnectionRefusedError):
        (await asyncio.open_connection(address, _DISCARD_PORT, local_addr=(source, 0)))[1].close()
    return True


async def _ping(source: str, address: str) -> bool:
    quiet = asyncio.subprocess.DEVNULL
    argv = ("ping", "-c", "1", "-w", str(_ANSWER_SECONDS - 1), "-I", source, address)
    process = await asyncio.create_subprocess_exec(*argv, stdin=quiet, stdout=quiet, stderr=quiet)
    return await process.wait() == 0
