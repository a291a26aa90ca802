"""Names, NAT and sizes, against the answers of real programs. The lab has the same on a real network."""

import pytest
from msgspec.structs import replace

from nictune.backends.load.endpoints import settle
from nictune.backends.transports.base import Login
from nictune.backends.transports.requests import NOT_FOUND, Answers, Read, Reply
from nictune.core.errors import HostError
from nictune.core.host.host import Nic, NicKind
from nictune.core.measure.figures import loaded_ports
from nictune.core.measure.load_spec import Client, LoadSpec
from tests.support.values import host_of

DATA = Nic("eth2", NicKind.PORT, addresses=("192.0.2.2", "2001:db8::2"), interfaces=("en2",))
HOST = host_of(Nic("eth0", NicKind.PORT, addresses=("198.51.100.2",)), DATA, pins={"eth2/mtu": "9000"})
SPEC = LoadSpec("db01.test", (Client("one"),))
NAT = replace(SPEC, address="203.0.113.9")
ROUTE = "ip -o route get "
TO_NAT = {f"{ROUTE}203.0.113.9": "203.0.113.9 via 192.0.2.1 dev eth0 src 192.0.2.11 uid 0 \\    cache"}


class Machine:
    """It knows only the given commands and files."""

    def __init__(self, known=(), logins=()):
        self.known, self.logins, self.remote, self.open = dict(known), logins, True, False

    async def ask(self, requests):
        (request,) = requests
        if isinstance(request, Read):
            return Answers(files=self.known)
        text = self.known.get(" ".join(request.argv))
        return Answers(replies={request: Reply(0, text) if text else Reply(NOT_FOUND, "not found")})

    async def close(self):
        self.open = False


async def settled(spec, client=None, on_host=(), host=HOST):
    async def connect(name):
        assert client, "this load needs no client to be asked"
        client.open = True
        return client

    done = await settle(spec, host, Machine(on_host), connect)
    assert not (client and client.open)
    return done


def ends(spec):
    return [(leg.address, leg.listen) for leg in spec.legs()]


@pytest.mark.parametrize(
    "known",
    [
        {"getent ahosts db01.test": "2001:db8:9::9 STREAM db01.test\n192.0.2.2       STREAM \n192.0.2.2 RAW"},
        {"ping -c 1 -w 1 db01.test": "PING db01.test (192.0.2.2): 56 data bytes\n"},
        {"ping -c 1 -w 1 db01.test": "PING db01.test: (192.0.2.2): 56 data bytes\n"},
    ],
    ids=["getent", "BusyBox", "AIX"],
)
async def test_a_name_is_resolved_by_the_client_and_loads_only_its_port(known):
    spec = await settled(SPEC, Machine(known))
    assert ends(spec) == [("192.0.2.2", "192.0.2.2")] and loaded_ports(HOST, spec) == ("eth2",)
    assert await settled(spec) == spec


async def test_behind_nat_the_server_faces_the_client():
    spec = await settled(NAT, Machine(TO_NAT), {f"{ROUTE}192.0.2.11": "192.0.2.11 dev eth2 src 192.0.2.2"})
    assert ends(spec) == [("203.0.113.9", "192.0.2.2")] and loaded_ports(HOST, spec) == ("eth2",)
    assert await settled(spec) == spec


async def test_behind_nat_on_aix():
    client = Machine(logins=(Login("192.0.2.77", "192.0.2.11"),))
    route = {"route -n get 192.0.2.11": "   route to: 192.0.2.11\n  interface: en2\n"}
    spec = await settled(NAT, client, route, replace(HOST, platform="aix"))
    assert ends(spec) == [("203.0.113.9", "192.0.2.2")]


async def test_listen_is_only_for_clients_behind_nat():
    clients = (Client("one"), Client("two", address="198.51.100.2"), Client("three", address="192.0.2.80"))
    on_loopback = {f"{ROUTE}192.0.2.80": "local 192.0.2.80 dev lo src 192.0.2.80"}
    spec = await settled(replace(NAT, listen="192.0.2.2", clients=clients), on_host=on_loopback)
    assert [listen for _, listen in ends(spec)] == ["192.0.2.2", "198.51.100.2", "192.0.2.80"]


@pytest.mark.parametrize(
    ("spec", "said"),
    [
        (SPEC, "one does not know the name db01.test"),
        (NAT, "203.0.113.9 is not an address of db01, and none is known to face one.*`listen`"),
        (replace(NAT, listen="192.0.2.3"), "and neither is 192.0.2.3"),
        *(
            (replace(NAT, **{field: every}), "is not a single address of db01")
            for field in ("address", "listen")
            for every in ("0.0.0.0", "::", "::ffff:0.0.0.0")
        ),
        (replace(NAT, listen="any"), "any is not a single address"),
        (replace(NAT, address="0"), "0.0.0.0 is not a single address"),
    ],
)
async def test_a_server_never_falls_back_on_all_addresses(spec, said):
    with pytest.raises(HostError, match=said):
        await settled(spec, Machine({"getent ahosts 0": "0.0.0.0 STREAM 0"}))


@pytest.mark.parametrize(
    ("address", "route", "mtu", "size"),
    [
        ("192.0.2.2", "dev eth0", "9000", 8972),
        ("192.0.2.2", "dev eth0", "9216", 8972),
        ("192.0.2.2", "dev eth0", "1500", 1472),
        ("192.0.2.2", "dev eth0 \\    cache expires 9sec mtu 1400", "9000", 1372),
        ("192.0.2.2", "", "", 1472),
        ("2001:db8::2", "dev eth0", "9000", 8952),
        ("127.0.0.1", "dev eth0", "65536", 65507),
    ],
)
async def test_a_datagram_fills_the_smaller_mtu_of_the_two_ends(address, route, mtu, size):
    client = Machine({f"{ROUTE}{address}": route, "/sys/class/net/eth0/mtu": mtu})
    assert (await settled(replace(SPEC, address=address, test="UDP_STREAM"), client)).size == size
