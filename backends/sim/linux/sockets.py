"""What ss prints about the sockets that receive datagrams or wait for connections."""

from collections.abc import Iterator

from msgspec import Struct

from nictune.backends.sim.failure import Words, not_simulated
from nictune.backends.sim.faults import lost_share, room
from nictune.backends.sim.machine import Machine
from nictune.backends.sim.model.meters import Meter

from .irqs import WRAP

_ROW = "{:<6} {:<6} {:<6} {:>18} {:>17}"
_HEADER = _ROW.format("State", "Recv-Q", "Send-Q", "Local Address:Port", "Peer Address:Port") + "Process"


class _Socket(Struct, frozen=True):
    address: str
    program: str
    pid: int
    backlog: int = 0  # of a listener
    waiting: int = 0  # bytes of datagrams, or connections
    drops: int = 0


def ss(machine: Machine, arguments: Words) -> str:
    if len(arguments) != 1 or arguments[0].removesuffix("p") not in ("-uanm", "-tlnm"):
        raise not_simulated("ss", arguments)
    udp, named = arguments[0].startswith("-u"), arguments[0].endswith("p")
    return "\n".join([_HEADER, *(_lines(machine, each, udp, named) for each in _sockets(machine, udp))])


def _sockets(machine: Machine, udp: bool) -> Iterator[_Socket]:
    yield _Socket("127.0.0.1:323", "chronyd", 598) if udp else _Socket("0.0.0.0:22", "sshd", 612, backlog=128)
    application = machine.scenario.application
    for fault in machine.scenario.faults:
        if fault.stage == ("udp-buffer" if udp else "listen"):
            limit = room(fault, machine.state)
            full = limit if udp else limit + 1  # a listen queue takes one more than its limit
            yield _Socket(
                f"0.0.0.0:{fault.port}",
                application.name,
                application.pid,
                backlog=0 if udp else limit,
                waiting=full if lost_share(fault, machine.state) else 0,
                drops=machine.count(Meter.SOCKET_DROPS, fault),
            )


def _lines(machine: Machine, socket: _Socket, udp: bool, named: bool) -> str:
    sysctl = machine.state.sysctl
    if udp:
        held, (receive,), (send,) = socket.waiting, *(sysctl(f"net.core.{way}mem_default") for way in "rw")
    else:
        held, receive, send = 0, *(sysctl(f"net.ipv4.tcp_{way}mem")[1] for way in "rw")
    state = "UNCONN" if udp else "LISTEN"
    row = _ROW.format(state, socket.waiting, socket.backlog, socket.address, "0.0.0.0:*   ")
    users = f' users:(("{socket.program}",pid={socket.pid},fd=3))' if named else ""
    return f"{row}{users}\n\t skmem:(r{held},rb{receive},t0,tb{send},f0,w0,o0,bl0,d{socket.drops % WRAP})"
