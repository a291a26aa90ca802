"""One client's side of a load."""

from nictune.backends.clock import Clock
from nictune.backends.transports.base import Transport
from nictune.backends.transports.stream import Stream
from nictune.core.display.text import printable
from nictune.core.errors import HostError
from nictune.core.measure.load_result import ClientResult, Window
from nictune.core.measure.load_spec import LoadSpec

from . import scripts, usage
from .endpoints import Connect
from .tool import Tool
from .wait import first_said, until

START_SECONDS = 300  # hundreds of streams can start minutes apart
_PROBE_SECONDS = 20  # for each path
_SILENT_SECONDS = 30


class LoadClient:
    def __init__(self, spec: LoadSpec, position: int, tool: Tool, clock: Clock) -> None:
        self._name, self._tool, self._clock = spec.clients[position].host, tool, clock
        self._legs = [leg for leg in spec.legs() if leg.client == position]
        self._streams = spec.streams_of(position)
        self.parser, self._usage = tool.parser(self._legs), usage.ClientUsage(self._streams)
        self._peer: Transport | None = None
        self._stream: Stream | None = None
        self._launched = self._heard = 0.0
        self._running = self._streams  # until they are told to end
        self._processes: int | None = None
        self._noted = self._ending = self._closed = False
        self._problem = ""

    async def reach(self, connect: Connect) -> None:
        self._peer = await connect(self._name)

    async def probe(self, with_paths: bool) -> None:
        """Without a server to aim at, only the program is looked for."""
        if self._peer is None:
            return
        tool, paths = self._tool, list({(leg.address, leg.port): leg for leg in self._legs}.values())
        commands = map(tool.probe, paths if with_paths else ())
        script = scripts.probe(tool.client_program, commands, tool.client_version)
        seconds, lines = _PROBE_SECONDS * len(paths), list[str]()
        probe = await self._peer.stream(script, 2 * seconds, lines.append)
        try:
            await until(lambda: probe.ended or any(line.startswith("nictune: ") for line in lines), seconds)
        finally:
            await probe.close()
        if scripts.MISSING in lines:
            raise HostError(f"{tool.client_program} is not installed on {self._name}.", "Install it there.")
        for line in lines:
            self.parser.hear_probe(line)
        if lacking := self.parser.lacking:
            raise HostError(f"{self._name} needs {lacking}.", "Install it there, or choose another test.")
        self._usage = usage.ClientUsage(self.parser.threads)
        if scripts.READY not in lines:
            tried = max((n for n in range(len(paths)) if f"path {n}" in lines), default=0)
            start = lines.index(f"path {tried}") + 1 if f"path {tried}" in lines else 0
            where = f"{tool.server_program} at {paths[tried].address} port {paths[tried].port}"
            remedy = "Check the load's address, and any firewall between the two."
            raise HostError(f"{self._name} cannot reach {where}: {first_said(lines[start:])}.", remedy)

    async def launch(self, most_seconds: int) -> None:
        assert self._peer, "a client is launched after it was reached"
        script = scripts.client(self._tool.launch(leg, most_seconds) for leg in self._legs)
        self._stream = await self._peer.stream(script, most_seconds, self._hear)
        self._launched = self._heard = self._clock.now()

    def _hear(self, line: str) -> None:
        self._heard = now = self._clock.now()
        if line.startswith(usage.PREFIX):
            self._usage.hear(line.removeprefix(usage.PREFIX))
        elif (count := line.removeprefix(f"{scripts.ALIVE} ")) != line and count.isdecimal():
            self._usage.conclude(now)
            self._processes = int(count)
            if not self._ending:
                self._running = self.parser.running(self._processes)
        else:
            self._noted |= line == scripts.READY
            self.parser.hear_client(line, now)

    @property
    def flowing(self) -> bool:
        """A stream can speak before the script has noted its pid, and until then it cannot be ended."""
        return self._noted and self.parser.flowing(self._clock.now()) >= self._streams

    @property
    def problem(self) -> str:
        """The first problem stays."""
        if not self._problem and self._stream and not self._closed:
            self._problem = self._find_problem()
        return self._problem

    @property
    def _is_cut_off(self) -> bool:
        return not self._stream or self._stream.ended or self._clock.now() > self._heard + _SILENT_SECONDS

    def _find_problem(self) -> str:
        now = self._clock.now()
        if self._is_cut_off:
            self._running = 0
            return "its connection was lost"
        if self._running < self._streams:
            return self._lost(self._running)
        if now > self._launched + START_SECONDS and not self.flowing:
            return f"only {self.parser.flowing(now)} of {self._streams} streams began in {START_SECONDS} s"
        return ""

    def _lost(self, left: int) -> str:
        why = printable(self.parser.complaint).rstrip(".")
        return f"{self._streams - left} of {self._streams} streams were lost{f' ({why})' if why else ''}"

    def end(self) -> None:
        self._ending = True
        self.parser.end(self._clock.now())
        if self._stream:
            self._stream.run(self._tool.end_clients)

    @property
    def done(self) -> bool:
        """A client that has lost some streams is still waited for, as its reports tell how many are left."""
        return self.parser.reported() >= self._running or self._processes == 0 or self._is_cut_off

    def conclude(self) -> None:
        earlier = self.problem
        self._running = min(self._streams, self.parser.reported())
        self._problem = earlier or (self._lost(self._running) if self._running < self._streams else "")

    def result(self, window: Window | None, whole_life: bool) -> ClientResult:
        reading, problem = self.parser.reading(window, whole_life), self.problem
        return ClientResult(
            self._name,
            self._streams,
            alive=min(self._running, self.parser.flowing(self._clock.now())),
            rate=None if reading.rate is None or problem else round(reading.rate, 3),
            latency=reading.latency,
            loss=reading.loss,
            retransmits=self._usage.retransmits(window),
            cpu=self._usage.cpu(window),
            problem=problem,
            caution=reading.caution,
        )

    async def close(self) -> None:
        self._closed = True
        if self._stream:
            await self._stream.close()
        if self._peer:
            await self._peer.close()
