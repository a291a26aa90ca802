"""The host's side of a load: a server on each address and port that the clients aim at."""

import shlex
from collections import defaultdict, deque
from collections.abc import Callable

from ...core.errors import HostError
from ...core.host import Host, Nic
from ...core.load import LoadSpec
from ..transports.base import Stream, Transport
from . import scripts
from .tool import Tool
from .waiting import first_said, until

_START_SECONDS = 60


class Servers:
    def __init__(self, spec: LoadSpec, tool: Tool, host: Host, listener: Callable[[int, str], None]) -> None:
        self._spec, self._tool, self._host, self._listener = spec, tool, host, listener
        self._stream: Stream | None = None
        self._words: set[str] = set()
        self._said = defaultdict[int, deque[str]](lambda: deque(maxlen=4))
        self._failed: list[int] = []

    async def start(self, transport: Transport, most_seconds: int) -> None:
        tool, name = self._tool, self._host.name
        script = scripts.servers(tool.server_program, [self._start_line(*each) for each in self._sockets()])
        self._stream = stream = await transport.stream(script, most_seconds)
        stream.divert(self._hear)
        await until(lambda: self._words or stream.ended, _START_SECONDS)
        if scripts.MISSING in self._words:
            raise HostError(
                f"{tool.server_program} is not installed on {name}.", f"Install {tool.package} there."
            )
        if scripts.UNBOUND in self._words:
            raise HostError(
                f"{name} cannot bind a server to a node.", "Install numactl, or leave out `bind`."
            )
        if scripts.READY not in self._words:
            raise HostError(
                f"{name} did not start {tool.server_program}.", "Check that /tmp is writable there."
            )

    def _owner(self, address: str) -> Nic | None:
        return next((nic for nic in self._host.nics if address in nic.addresses), None)

    def _sockets(self) -> list[tuple[int, str | None]]:
        """Behind NAT the clients' address for the host is not one of its own, and the server takes any."""
        aims = dict.fromkeys((leg.port, leg.address) for leg in self._spec.legs())
        open_to_all = {port for port, address in aims if not self._owner(address)}
        return list(dict.fromkeys((port, None if port in open_to_all else address) for port, address in aims))

    def _start_line(self, port: int, address: str | None) -> str:
        argv = self._tool.server(port, address)
        if not self._spec.bind:
            return scripts.labelled(port, shlex.join(argv))
        nic = self._owner(address or "")
        nodes = {each.node for each in self._host.ports(nic.name)} if nic else set()
        if len(nodes) != 1 or (node := nodes.pop()) is None:
            where = nic.name if nic else "the load's address"
            raise HostError(f"The node of {where} is unknown, or not just one.", "Leave out `bind`.")
        finding, command = scripts.bound(self._host, node, argv)
        return finding + scripts.labelled(port, command)

    def _hear(self, line: str) -> None:
        port, text = scripts.unlabelled(line)
        if port is None:
            self._words |= {text} & {scripts.READY, scripts.MISSING, scripts.UNBOUND}
        elif text == scripts.FAILED:
            self._failed.append(port)
        else:
            self._said[port].append(text)
            self._listener(port, text)

    def require_running(self) -> None:
        for port in self._failed:
            program, said = self._tool.server_program, first_said(self._said[port])
            cause = f"{program} did not start on {self._host.name}: {said}."
            raise HostError(cause, f"If port {port} is taken, give the load another port.")

    def end(self) -> None:
        if self._stream and not self._stream.ended:
            self._stream.run(self._tool.end_servers)

    async def close(self) -> None:
        if self._stream:
            await self._stream.close()
