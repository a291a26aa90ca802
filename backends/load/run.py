"""One run of a load tool: servers on the host, and streams from each client."""

import asyncio
from collections.abc import Awaitable, Iterable

from ...core.clock import Clock
from ...core.errors import HostError, NictuneError
from ...core.host import Host
from ...core.load import IPERF3, LoadResult, LoadSpec, LoadState, Window
from ..transports.base import Transport
from .client import START_SECONDS, Connect, LoadClient
from .iperf3 import Iperf3
from .netperf import Netperf
from .server import Servers
from .tool import Tool
from .waiting import until

_REPORT_SECONDS = 20  # without a new report, after which the rest count as lost
_CLIENTS_FIRST_SECONDS = 0.5
_SPARE_SECONDS = 120


class ToolRun:
    def __init__(
        self, spec: LoadSpec, host: Host, transport: Transport, connect: Connect, clock: Clock
    ) -> None:
        tool: Tool = Iperf3(spec) if spec.tool == IPERF3 else Netperf(spec)
        self._spec, self._transport, self._connect, self._clock = spec, transport, connect, clock
        self._most_seconds = START_SECONDS + spec.warmup + spec.seconds + _SPARE_SECONDS
        self._clients = [LoadClient(spec, position, tool, clock) for position in range(len(spec.clients))]
        self._servers = Servers(spec, tool, host, self._hear_server)
        self._ended: LoadState | None = None

    def _hear_server(self, port: int, line: str) -> None:
        for client in self._clients:
            client.tally.hear_server(port, line, self._clock.now())

    async def check(self) -> None:
        starting = self._servers.start(self._transport, self._most_seconds + _SPARE_SECONDS)
        no_server, *unreached = await _troubles([starting, *(c.reach(self._connect) for c in self._clients)])
        unfit = await _troubles(client.probe(with_paths=not no_server) for client in self._clients)
        self._servers.require_running()  # it would be why no client gets through
        _raise([no_server, *unreached, *unfit])

    async def start(self) -> None:
        await self.check()
        _raise(await _troubles(client.launch(self._most_seconds) for client in self._clients))

    def result(self, window: Window | None = None) -> LoadResult:
        clients = tuple(client.result(window) for client in self._clients)
        if any(client.problem for client in clients):
            return LoadResult(self._spec, LoadState.FAILED, clients)
        state = LoadState.RUNNING if all(client.flowing for client in self._clients) else LoadState.STARTING
        return LoadResult(self._spec, self._ended or state, clients)

    async def finish(self) -> None:
        def all_done() -> bool:
            return all(client.done for client in self._clients)

        for client in self._clients:
            client.end()
        await until(all_done, _CLIENTS_FIRST_SECONDS)
        if not all_done():
            self._servers.end()
        reports = -1
        while not all_done() and reports < (
            reports := sum(client.tally.reported() for client in self._clients)
        ):
            await until(all_done, _REPORT_SECONDS)
        for client in self._clients:
            client.conclude()
        self._ended = LoadState.FINISHED

    async def stop(self) -> None:
        self._ended = self._ended or LoadState.STOPPED
        await asyncio.gather(self._servers.close(), *(client.close() for client in self._clients))


async def _troubles(jobs: Iterable[Awaitable[None]]) -> list[NictuneError | None]:
    """Let every job end, so that one error can name all that failed."""
    troubles = []
    for error in await asyncio.gather(*jobs, return_exceptions=True):
        if error and not isinstance(error, NictuneError):
            raise error
        troubles.append(error if isinstance(error, NictuneError) else None)
    return troubles


def _raise(troubles: Iterable[NictuneError | None]) -> None:
    if errors := list(filter(None, troubles)):
        remedies = dict.fromkeys(error.remedy for error in errors if error.remedy)
        raise HostError(" ".join(dict.fromkeys(error.cause for error in errors)), " ".join(remedies))
