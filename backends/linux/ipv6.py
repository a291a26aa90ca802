"""Changes that make the kernel delete IPv6 state. No undo could bring that back, so they are refused."""

import re
from collections.abc import Collection, Iterator
from ipaddress import IPv6Address
from typing import NamedTuple

from nictune.backends.transports.base import Transport
from nictune.backends.transports.requests import Read
from nictune.core.display.text import listed
from nictune.core.errors import InputError
from nictune.core.host.host import Host
from nictune.core.host.settings import Values

from .tunables.interface import sharing_mtu

MIN_MTU = 1280
_ADDRESSES, _ROUTES, _CONF = "/proc/net/if_inet6", "/proc/net/ipv6_route", "/proc/sys/net/ipv6/conf"
_ADVERTISED = 0x10000 | 0x40000  # RTF_DEFAULT, RTF_ADDRCONF
_BY_KERNEL = 0x100000 | 0x1000000 | 0x80000000  # RTF_ANYCAST, RTF_CACHE, RTF_LOCAL
_ON_EVERY_LINK = ("fe80::/64", "ff00::/8", "::1/128")
_NO_ROUTE = "ffffffff"  # the metric of the entry that stands for none
# What the kernel chooses for each interface, whatever conf/default says.
_DERIVED = ("mtu", "stable_secret", "accept_dad", "use_tempaddr")


class _Route(NamedTuple):
    words: str
    interface: str
    flags: int


async def refuse_losses(transport: Transport, host: Host, values: Values) -> None:
    for key, value in values.items():
        setting = host.settings.get(key)
        if setting is None or value == setting.value:
            continue
        conf = re.fullmatch(r"sysctl/net\.ipv6\.conf\.(.+)\.(disable_ipv6|forwarding)", key)
        name, part = (conf[1].replace("/", "."), conf[2]) if conf and conf[1] != "default" else ("", "")
        lost, remedy = [], "Remove that by hand first, if it may go."
        if setting.kind == "mtu" and int(value) < MIN_MTU:
            names = [setting.subject, *sharing_mtu(host, setting.subject)]
            lost = await _in_use(transport, host, names) or await _own_sysctls(transport, names)
            remedy = f"IPv6 needs an MTU of {MIN_MTU} or more."
        elif part == "disable_ipv6" and name == "all":  # the undo of a 0 writes a 1 to every interface
            lost = await _in_use(transport, host, None)
        elif part == "disable_ipv6" and value != "0":
            lost = await _in_use(transport, host, [name])
        elif part == "forwarding" and value != "0":
            lost = await _advertised_routes(transport)
            remedy = "Apply accept_ra=2 to that interface first, which keeps its routes."
        if lost:
            cause = f"{key}={value} would lose what no undo can bring back: {listed(lost, 3)}."
            raise InputError(cause, remedy)


async def _text(transport: Transport, path: str) -> str:
    return (await transport.ask([Read(path)])).files.get(path, "")


async def _in_use(transport: Transport, host: Host, names: Collection[str] | None) -> list[str]:
    """Routes are read only if no address is found, as a router has many. None means every interface."""
    owned = {nic.name: {a for a in nic.addresses if ":" in a} for nic in host.nics}
    listing = await _text(transport, _ADDRESSES)
    for digits, name in re.findall(r"^([0-9a-f]{32}) .* (\S+)$", listing, re.MULTILINE):
        owned.setdefault(name, set()).add(str(IPv6Address(int(digits, 16))))
    chosen = {name: addresses for name, addresses in owned.items() if names is None or name in names}
    if found := [f"{address} on {name}" for name, own in chosen.items() for address in _configured(own)]:
        return found
    routes = _routes(await _text(transport, _ROUTES))
    return [route.words for route in routes if names is None or route.interface in names]


def _configured(addresses: set[str]) -> list[str]:
    """The kernel itself makes the loopback address, and one link-local address for each interface."""
    local = {address for address in addresses if address.startswith("fe80:")}
    return sorted(addresses - local - {"::1"}) + (sorted(local) if len(local) > 1 else [])


def _routes(text: str) -> Iterator[_Route]:
    """Routes that the kernel would make again by itself are left out."""
    row = r"^([0-9a-f]{32}) ([0-9a-f]{2}) \S+ \S+ \S+ (\S+) \S+ \S+ ([0-9a-f]{8}) +(\S+)$"
    for digits, length, metric, flags, name in re.findall(row, text, re.MULTILINE):
        to = f"{IPv6Address(int(digits, 16))}/{int(length, 16)}"
        if metric != _NO_ROUTE and to not in _ON_EVERY_LINK and not int(flags, 16) & _BY_KERNEL:
            yield _Route(f"the route to {to} on {name}", name, int(flags, 16))


async def _own_sysctls(transport: Transport, names: Collection[str]) -> list[str]:
    """An interface that loses IPv6 starts again from conf/default."""
    files = (await transport.ask([Read(f"{_CONF}/{name}/*") for name in ("default", *names)])).files
    found = []
    for path, value in files.items():
        name, _, part = path.removeprefix(f"{_CONF}/").partition("/")
        if part not in _DERIVED and value != files.get(f"{_CONF}/default/{part}", value):
            found.append(f"IPv6's {part}={value} on {name}")
    return found


async def _advertised_routes(transport: Transport) -> list[str]:
    """Forwarding on any interface purges these from all, but for those that have accept_ra=2."""
    files = (await transport.ask([Read(_ROUTES), Read(f"{_CONF}/*/accept_ra")])).files
    learned = (route for route in _routes(files.get(_ROUTES, "")) if route.flags & _ADVERTISED)
    return [route.words for route in learned if files.get(f"{_CONF}/{route.interface}/accept_ra") != "2"]
