"""Settling what a load leaves open: what a name stands for, where the servers listen, a datagram's size."""

import ipaddress
import re
from collections.abc import Awaitable, Callable, Iterator
from contextlib import aclosing

from msgspec.structs import replace

from nictune.backends.transports.base import Transport
from nictune.backends.transports.requests import Read
from nictune.core.change.command import Run
from nictune.core.display.addresses import ADDRESS
from nictune.core.errors import HostError
from nictune.core.host.host import Host, Nic
from nictune.core.measure.load_spec import ETHERNET_MTU, Client, LoadSpec

from .wait import gather_errors, raise_all

Address = ipaddress.IPv4Address | ipaddress.IPv6Address
Connect = Callable[[str], Awaitable[Transport]]


def parse(text: str) -> Address | None:
    """The zone is dropped, and an IPv4-mapped address becomes IPv4."""
    try:
        address = ipaddress.ip_address(text.partition("%")[0])
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def owner(host: Host, address: str) -> Nic | None:
    wanted = parse(address)
    return next((nic for nic in host.nics if wanted and wanted in map(parse, nic.addresses)), None)


def host_mtus(spec: LoadSpec, host: Host) -> Iterator[int]:
    """Only interfaces that receive the load count. AIX keeps an MTU with the adapter's interface."""
    for nic in filter(None, (owner(host, leg.listen) for leg in spec.legs())):
        keys = (f"{nic.name}/mtu", *(f"{name}/attr/mtu" for name in nic.interfaces))
        yield from (int(value) for key in keys if (value := host.value(key) or "").isdecimal())


async def settle(spec: LoadSpec, host: Host, transport: Transport, connect: Connect) -> LoadSpec:
    """A client is reached only if it must be asked, so never for a settled load."""
    spec = _with_address(spec, host)
    clients, mtus = list(spec.clients), list[int | None]()

    async def ask(position: int) -> None:
        async with aclosing(_LazyPeer(clients[position].host, connect)) as peer:
            clients[position] = client = await _aim(clients[position], spec, host, transport, peer)
            if spec.fills_packets and not client.size:
                mtus.append(await _mtu_towards(client.address or spec.address, await peer.open()))

    aiming = (position for position, client in enumerate(clients) if client.address or spec.address)
    raise_all(await gather_errors(map(ask, aiming)))
    aimed = replace(spec, clients=tuple(clients), listen=None)
    # A machine that does not tell its MTU may well have no jumbo frames.
    return aimed.sized(mtu or ETHERNET_MTU for mtu in (*mtus, *host_mtus(aimed, host)))


def _with_address(spec: LoadSpec, host: Host) -> LoadSpec:
    """A command that names one address of the host has thereby said which port to measure."""
    words = re.findall(
        r"[0-9]{1,3}(?:\.[0-9]{1,3}){3}|[0-9A-Fa-f]{0,4}(?::[0-9A-Fa-f]{0,4}){2,7}", spec.command
    )
    own = {word for word in words if owner(host, word)}
    return replace(spec, address=own.pop()) if len(own) == 1 and not spec.address else spec


class _LazyPeer:
    def __init__(self, name: str, connect: Connect) -> None:
        self._name, self._connect = name, connect
        self._transport: Transport | None = None

    async def open(self) -> Transport:
        self._transport = self._transport or await self._connect(self._name)
        return self._transport

    async def aclose(self) -> None:
        if self._transport:
            await self._transport.close()


async def _mtu_towards(address: str, peer: Transport) -> int | None:
    route = await _route(peer, address)
    if (of_path := _after("mtu", route)).isdecimal():
        return int(of_path)
    path = f"/sys/class/net/{_after('dev', route)}/mtu"
    return (await peer.ask([Read(path)])).number(path)


async def _aim(client: Client, spec: LoadSpec, host: Host, transport: Transport, peer: _LazyPeer) -> Client:
    """The address becomes numeric. Behind NAT, `listen` becomes the host's own address."""
    given, listen = client.address or spec.address, client.listen or spec.listen
    found = [given] if parse(given) else await _resolve(await peer.open(), client.host, given)
    for text in filter(None, (*found, listen)):
        if (each := parse(text)) is None or each.is_unspecified or each.is_multicast:
            remedy = "Give the one that the clients use, in numbers: a server never listens on all."
            raise HostError(f"{text} is not a single address of {host.name}.", remedy)
    if own := [address for address in found if await _is_own(address, host, transport)]:
        address, listen = own[0], None
    else:
        address = found[0]
        listen = listen or await _reply_address(await peer.open(), address, host, transport)
        if not listen or not await _is_own(listen, host, transport):
            other = f"neither is {listen}" if listen else f"none is known to face {client.host}"
            remedy = "Check the load's address. Behind NAT, give the host's own as `listen`."
            raise HostError(f"{address} is not an address of {host.name}, and {other}.", remedy)
    return replace(client, address=client.address if address == given else address, listen=listen)


async def _resolve(peer: Transport, client: str, name: str) -> list[str]:
    """The client resolves the name. BusyBox and AIX have no getent, but their ping prints the address."""
    listing = await _output(peer, "getent", "ahosts", name)
    words = [line.split()[0] for line in listing.splitlines() if line.strip()]
    if not words:
        ping = Run(("ping", "-c", "1", "-w", "1", name))
        said = (await peer.ask([ping])).replies[ping].output
        words = re.findall(rf"^PING \S+? ?\(({ADDRESS})\)", said, re.IGNORECASE | re.MULTILINE)
    if addresses := list(dict.fromkeys(word for word in words if parse(word))):
        return addresses
    raise HostError(f"{client} does not know the name {name}.", "Give the load's address in numbers.")


async def _is_own(address: str, host: Host, transport: Transport) -> bool:
    """An address on the loopback interface belongs to no NIC."""
    if owner(host, address) or ((parsed := parse(address)) and parsed.is_loopback):
        return True
    return (await _route(transport, address)).startswith("local ")


async def _reply_address(peer: Transport, address: str, host: Host, transport: Transport) -> str | None:
    """The host would answer the client from this address."""
    logged_in_at = peer.logins[0].address if peer.remote and peer.logins else ""
    theirs = _after("src", await _route(peer, address)) or logged_in_at
    if (client := parse(theirs)) is None:
        return None
    if host.platform != "aix":
        source = _after("src", await _route(transport, theirs))
        return source if parse(source) else None
    query = Run(("route", "-n", "get", str(client)), root=True)
    interface = _after("interface:", (await transport.ask([query])).output(query))
    addresses = (each for nic in host.nics if interface in nic.interfaces for each in nic.addresses)
    return next((each for each in addresses if isinstance(parse(each), type(client))), None)


async def _route(transport: Transport, address: str) -> str:
    return await _output(transport, "ip", "-o", "route", "get", address.partition("%")[0])


async def _output(transport: Transport, *argv: str) -> str:
    return (await transport.ask([Run(argv)])).output(Run(argv))


def _after(word: str, text: str) -> str:
    found = re.search(rf"(?:^|\s){word} +(\S+)", text)
    return found[1] if found else ""
