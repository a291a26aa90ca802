"""One run of netperf: a server on the host, and streams from each client."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable

from ...core.errors import HostError, NictuneError
from ...core.host import Host
from ...core.load import Client, ClientResult, LoadResult, LoadSpec, LoadState
from ...core.text import printable
from ..transports.base import Stream, Transport
from . import netperf

_START_SECONDS = 60
_PROBE_SECONDS = 20
_GRACE_SECONDS = 300  # hundreds of streams can start minutes apart


class NetperfRun:
    def __init__(
        self, spec: LoadSpec, host: Host, transport: Transport, connect: Callable[[str], Awaitable[Transport]]
    ) -> None:
        self._spec, self._host, self._transport, self._connect = spec, host, transport, connect
        self._most_seconds = spec.seconds + _GRACE_SECONDS
        self._server: Stream | None = None
        self._links: dict[int, Transport] = {}  # by the client's position
        self._streams: dict[int, Stream] = {}
        self._final: LoadResult | None = None

    async def start(self) -> None:
        clients = list(enumerate(self._spec.clients))
        try:
            await _all([self._start_server(), *(self._reach(*client) for client in clients)])
            for phase in (self._probe, self._launch):
                if not self._final:
                    await _all(phase(*client) for client in clients)
        except BaseException as error:
            stopped = self._final is not None
            await self.stop()
            if not (stopped and isinstance(error, NictuneError)):  # stopping cuts the connections
                raise
        if self._final:  # stopped meanwhile: end whatever has started since
            await self.stop()

    async def _start_server(self) -> None:
        # Behind NAT the clients' address for the host is not one of its own.
        own = any(self._spec.address in nic.addresses for nic in self._host.nics)
        script = netperf.server_script(self._spec, self._spec.address if own else None)
        self._server = await self._transport.stream(script, self._most_seconds + _START_SECONDS)
        if await _first_word(self._server, _START_SECONDS) == netperf.MISSING:
            raise HostError(f"netserver is not installed on {self._host.name}.", "Install netperf there.")

    async def _reach(self, position: int, client: Client) -> None:
        self._links[position] = await self._connect(client.host)

    async def _probe(self, position: int, client: Client) -> None:
        probe = await self._links[position].stream(netperf.probe_script(self._spec), _START_SECONDS)
        try:
            word = await _first_word(probe, _PROBE_SECONDS)
        finally:
            await probe.close()
        if word == netperf.MISSING:
            raise HostError(f"netperf is not installed on {client.host}.", "Install it there.")
        if self._server and netperf.FAILED in self._server.lines:
            cause = f"netserver did not start on {self._host.name}: {_said(self._server)}."
            raise HostError(cause, f"If port {self._spec.port} is taken, give the load another port.")
        if word != netperf.READY:
            where = f"{self._spec.address} port {self._spec.port}"
            cause = f"{client.host} cannot reach netserver at {where}: {_said(probe)}."
            raise HostError(cause, "Check the load's address, and any firewall between the two.")

    async def _launch(self, position: int, client: Client) -> None:
        script = netperf.client_script(self._spec, client)
        self._streams[position] = stream = await self._links[position].stream(script, self._most_seconds)
        if await _first_word(stream, _START_SECONDS) != netperf.READY:
            raise HostError(f"{client.host} could not start its streams: {_said(stream)}.")

    def result(self) -> LoadResult:
        if self._final:
            return self._final
        clients = tuple(self._client_result(*client) for client in enumerate(self._spec.clients))
        if any(not client.finished and not client.problem for client in clients):
            return LoadResult(self._spec, LoadState.RUNNING, clients)
        whole = all(client.finished == client.streams for client in clients)
        return LoadResult(self._spec, LoadState.FINISHED if whole else LoadState.FAILED, clients)

    def _client_result(self, position: int, client: Client) -> ClientResult:
        stream = self._streams.get(position)
        if stream and netperf.DONE in stream.lines:
            return netperf.parse_results(self._spec, client, stream.lines)
        problem = "its connection ended before the streams reported" if stream and stream.ended else ""
        return ClientResult(client.host, client.streams, problem=problem)

    async def stop(self) -> None:
        result = self.result()
        state = LoadState.STOPPED if result.state is LoadState.RUNNING else result.state
        self._final = LoadResult(self._spec, state, result.clients)
        await asyncio.gather(*(stream.close() for stream in self._streams.values()))
        if self._server:
            await self._server.close()
        await asyncio.gather(*(link.close() for link in self._links.values()))


async def _all(jobs: Iterable[Awaitable[None]]) -> None:
    """Let every job end, so that one error can name all the clients that failed."""
    causes, remedies = [], []
    for error in filter(None, await asyncio.gather(*jobs, return_exceptions=True)):
        if not isinstance(error, NictuneError):
            raise error
        causes.append(error.cause)
        remedies.append(error.remedy)
    if causes:
        raise HostError(" ".join(dict.fromkeys(causes)), " ".join(dict.fromkeys(filter(None, remedies))))


async def _first_word(stream: Stream, seconds: float) -> str | None:
    """The first of the script's own status lines, if one comes in time."""
    deadline = asyncio.get_running_loop().time() + seconds
    while True:
        word = next((line for line in stream.lines if line.startswith("nictune: ")), None)
        if word or stream.ended or asyncio.get_running_loop().time() > deadline:
            return word
        await asyncio.sleep(0.05)


def _said(stream: Stream) -> str:
    lines = [line.strip() for line in stream.lines if line.strip() and not line.startswith("nictune: ")]
    return printable(lines[0]).rstrip(".?") if lines else "no answer"
