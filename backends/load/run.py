"""One run of a load tool: servers on the host, and streams from each client."""

import asyncio

from nictune.backends.clock import Clock
from nictune.backends.transports.base import Transport
from nictune.core.host.host import Host
from nictune.core.measure.load_result import LoadResult, LoadState, Window
from nictune.core.measure.load_spec import IPERF3, LoadSpec

from .client import START_SECONDS, LoadClient
from .endpoints import Connect, settle
from .iperf3 import Iperf3
from .netperf import Netperf
from .server import Servers
from .tool import Tool
from .wait import gather_errors, raise_all, until

_REPORT_SECONDS = 20  # without a new report, after which the rest count as lost
_CLIENTS_FIRST_SECONDS = 0.5
_SPARE_SECONDS = 120


class ToolRun:
    def __init__(
        self, spec: LoadSpec, host: Host, transport: Transport, connect: Connect, clock: Clock
    ) -> None:
        self._host, self._transport, self._connect, self._clock = host, transport, connect, clock
        self._most_seconds = START_SECONDS + spec.warmup + spec.seconds + _SPARE_SECONDS
        self._ended: LoadState | None = None
        self._finishing = False
        self._prepare(spec)

    def _prepare(self, spec: LoadSpec) -> None:
        tool: Tool = Iperf3(spec) if spec.tool == IPERF3 else Netperf(spec)
        self._spec = spec
        self._clients = [LoadClient(spec, n, tool, self._clock) for n in range(len(spec.clients))]
        self._servers = Servers(tool, self._host, self._hear_server)

    def _hear_server(self, port: int | None, line: str) -> None:
        for client in self._clients:
            client.parser.hear_server(port, line, self._clock.now())

    async def check(self) -> None:
        self._prepare(await settle(self._spec, self._host, self._transport, self._connect))
        starting = self._servers.start(self._spec, self._transport, self._most_seconds + _SPARE_SECONDS)
        reaching = (client.reach(self._connect) for client in self._clients)
        no_server, *unreached = await gather_errors([starting, *reaching])
        unfit = await gather_errors(client.probe(with_paths=not no_server) for client in self._clients)
        self._servers.require_running()  # it would be why no client gets through
        raise_all([no_server, *unreached, *unfit])

    async def start(self) -> None:
        await self.check()
        raise_all(await gather_errors(client.launch(self._most_seconds) for client in self._clients))

    def result(self, window: Window | None = None, whole_life: bool = True) -> LoadResult:
        clients = tuple(client.result(window, whole_life) for client in self._clients)
        if any(client.problem for client in clients):
            return LoadResult(self._spec, LoadState.FAILED, clients)
        state = LoadState.RUNNING if all(client.flowing for client in self._clients) else LoadState.STARTING
        ended = self._ended or (LoadState.FINISHED if self._finishing else None)
        return LoadResult(self._spec, ended or state, clients)

    async def finish(self) -> None:
        def all_done() -> bool:
            return all(client.done for client in self._clients)

        self._finishing = True
        for client in self._clients:
            client.end()
        await until(all_done, _CLIENTS_FIRST_SECONDS)
        if not all_done():
            self._servers.end()
        before = -1
        while not all_done() and (reports := sum(c.parser.reported() for c in self._clients)) > before:
            before = reports
            await until(all_done, _REPORT_SECONDS)
        for client in self._clients:
            client.conclude()
        self._ended = LoadState.FINISHED

    async def stop(self) -> None:
        self._ended = self._ended or LoadState.STOPPED
        await asyncio.gather(self._servers.close(), *(client.close() for client in self._clients))
