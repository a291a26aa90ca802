"""One execution of a benchmark on each client."""

import asyncio
import re
import secrets
import shlex

from nictune.backends.clock import Clock
from nictune.backends.transports.base import Transport
from nictune.backends.transports.stream import Stream
from nictune.core.display.text import printable
from nictune.core.errors import HostError
from nictune.core.host.host import Host
from nictune.core.measure.load_result import ClientResult, LoadResult, LoadState, Window
from nictune.core.measure.load_spec import LoadSpec
from nictune.core.measure.own_figures import Found, Unread, read_figure

from . import usage
from .endpoints import Connect, settle
from .wait import first_said, gather_errors, raise_all, until

MOST_OUTPUT = 1 << 20  # bytes, from the end
_READY, _TICK, _ENDED, _OUTPUT, _DONE = (
    "nictune: ready",
    "nictune: tick",
    "nictune: ended ",
    "|",
    "nictune: done",
)
_TIMED_OUT, _NOT_FOUND = "late", "127"
_READY_SECONDS = _SILENT_SECONDS = 30
_TAIL_LINES, _TAIL_CHARACTERS = 4, 300
_TOGETHER = 0.8  # of a window or of a client's time, below which the rest distorts the figures


def script(command: str, variables: dict[str, str]) -> str:
    """The command waits for a line on `go`, so that all clients begin together.

    Its output passes through tail, so it can fill no disk. Ending the relay makes tail give up what it has.
    Its processes carry a mark, by which those that leave the process group are found, as timeout(1) does.
    """
    mark = f"NICTUNE_RUN={secrets.token_hex(8)}"
    hunt = f"kill -s KILL $(grep -lsF {mark} /proc/[0-9]*/environ | cut -d / -f 3)"
    text = "".join(f"{name}={shlex.quote(value)}; " for name, value in variables.items()) + command
    return f"""
        printf '%s\\n' {shlex.quote(hunt)} {shlex.quote(hunt)} > last
        mkfifo go said end || exit
        env --default-signal true 2>/dev/null && plain=--default-signal || plain=
        {{ cat said & echo $! > relay; wait; }} | {{ tail -c {MOST_OUTPUT} > output; : > flushed; }} &
        echo '{_READY}'
        read -r line < go
        {{
            (cd 2>/dev/null; exec env $plain {mark} /bin/sh -c {shlex.quote(text)}) > said 2>&1 &
            echo $! >> pids; wait $!; echo $? > end
        }} 2>/dev/null &
        while [ ! -e over ]; do {usage.SCRIPT}
            echo '{_TICK}'
        done &
        read -r status < end
        echo "{_ENDED}$status"
        n=0
        until [ -e flushed ] || [ $n = 20 ]; do sleep 0.1 2>/dev/null || sleep 1; n=$((n + 1)); done
        [ -e flushed ] || kill $(cat relay)
        : > over; until [ -e flushed ]; do sleep 1; done
        wait $!
        {{ cat output; echo; }} | tr -d '\\000' | sed 's/^/{_OUTPUT}/'
        echo '{_DONE}'"""


def _plain(lines: list[str]) -> str:
    """Colours go, and each redrawing of a progress line becomes a line."""
    return re.sub(r"\r+\n?", "\n", re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", "\n".join(lines)))


def _tail(output: str) -> str:
    lines = [" ".join(line.split()) for line in output[-8 * _TAIL_CHARACTERS :].split("\n") if line.strip()]
    text = printable(" | ".join(lines[-_TAIL_LINES:]))[-_TAIL_CHARACTERS:]
    return f"Its output ends with `{text}`" if text else "It printed nothing"


class _Client:
    def __init__(self, spec: LoadSpec, position: int, clock: Clock) -> None:
        self._spec, self._position, self._clock = spec, position, clock
        self.name, self._streams = spec.clients[position].host, spec.clients[position].streams
        self._usage = usage.ClientUsage(self._streams)
        self._peer: Transport | None = None
        self._stream: Stream | None = None
        self._output: list[str] = []
        self._other: list[str] = []
        self._found: dict[str, Found] = {}
        self._heard, self._status, self._problem = 0.0, "", ""
        self._is_ready = self._is_done = self._is_closed = False
        self.began: float | None = None
        self.ended: float | None = None

    async def reach(self, connect: Connect) -> None:
        self._peer = await connect(self.name)

    async def prepare(self) -> None:
        assert self._peer, "a client is prepared after it was reached"
        text = script(self._spec.command, self._spec.variables(self._position))
        most_seconds = self._spec.time_limit + _READY_SECONDS + _SILENT_SECONDS
        self._stream = stream = await self._peer.stream(text, most_seconds, self._hear)
        await until(lambda: self._is_ready or stream.ended, _READY_SECONDS)
        if not self._is_ready:
            raise HostError(f"{self.name} cannot run a command: {first_said(self._other)}.")

    def go(self) -> None:
        assert self._stream
        self._stream.run("echo > go")
        self.began = self._heard = self._clock.now()

    def _hear(self, line: str) -> None:
        self._heard = now = self._clock.now()
        if line.startswith(_OUTPUT):
            self._output.append(line.removeprefix(_OUTPUT))
        elif line.startswith(usage.PREFIX):
            self._usage.hear(line.removeprefix(usage.PREFIX))
        elif line == _TICK:
            self._usage.conclude(now)
            self._enforce_limit(now)
        elif line.startswith(_ENDED):
            self._status, self.ended = line.removeprefix(_ENDED), now
        elif line == _DONE:
            self._problem, self._is_done = self._judge(_plain(self._output)), True
            self._output = []
        elif line == _READY:
            self._is_ready = True
        elif not self._is_ready:
            self._other.append(line)

    def _enforce_limit(self, now: float) -> None:
        if self._stream and self.is_running and now > (self.began or now) + self._spec.time_limit:
            self._stream.run(f"echo {_TIMED_OUT} > end")

    def _judge(self, output: str) -> str:
        fault = self._fault(output) or self._read(output)
        return f"{fault}. {_tail(output)}" if fault else ""

    def _fault(self, output: str) -> str:
        spec = self._spec
        if self._status == _TIMED_OUT:
            return f"the command was ended at its `timeout` of {spec.time_limit} s"
        if self._status != "0":
            missing = ", as a program is not installed" if self._status == _NOT_FOUND else ""
            return f"the command exited with {printable(self._status)}{missing}"
        failed = spec.failure and re.search(spec.failure, output, re.MULTILINE)
        return f"the command reported `{printable(failed[0].strip())[:_TAIL_CHARACTERS]}`" if failed else ""

    def _read(self, output: str) -> str:
        missed = []
        for figure in self._spec.figures:
            try:
                self._found[figure.name] = read_figure(figure, output)
            except Unread as why:
                missed.append(printable(f"no {figure.name} was read, as {figure.finder} {why}"))
        return "; ".join(missed)

    @property
    def problem(self) -> str:
        stream = None if self.began is None or self._is_done or self._is_closed else self._stream
        if stream and (stream.ended or self._clock.now() > self._heard + _SILENT_SECONDS):
            self._problem, self._is_done = "its connection was lost", True
        return self._problem

    @property
    def is_running(self) -> bool:
        return self.began is not None and self.ended is None and not self._is_done

    @property
    def is_done(self) -> bool:
        return bool(self.problem) or self._is_done

    def _haste(self, window: Window | None) -> str:
        if (
            not (window and self._is_done and self.ended)
            or self.ended - window.start >= _TOGETHER * window.seconds
        ):
            return ""
        soon = f"the command ended after {self.ended - (self.began or 0):.1f} s, too soon to measure the host"
        return f"{soon}. Make it last {self._spec.warmup + 2} s or more"

    def result(self, window: Window | None, caution: str) -> ClientResult:
        figures = {name: found.value for name, found in self._found.items()}
        problem = self.problem or self._haste(window)
        return ClientResult(
            self.name,
            self._streams,
            alive=0 if self._problem or self.began is None else self._streams,
            rate=figures.get("throughput"),
            cpu=self._usage.cpu(window),
            retransmits=self._usage.retransmits(window),
            problem=problem,
            caution=caution,
            figures=figures,
            sources={name: found.source for name, found in self._found.items()},
        )

    async def close(self) -> None:
        self._is_closed = True
        if self._stream:
            await self._stream.close()
        if self._peer:
            await self._peer.close()


class CommandRun:
    """It is RUNNING only while the command runs on every client, so that is the time which is measured."""

    def __init__(
        self, spec: LoadSpec, host: Host, transport: Transport, connect: Connect, clock: Clock
    ) -> None:
        self._spec, self._host, self._transport, self._connect = spec, host, transport, connect
        self._clock, self._is_stopped = clock, False
        self._clients = self._new_clients()

    def _new_clients(self) -> list[_Client]:
        return [_Client(self._spec, position, self._clock) for position in range(len(self._spec.clients))]

    async def check(self) -> None:
        self._spec = await settle(self._spec, self._host, self._transport, self._connect)
        self._clients = self._new_clients()
        raise_all(await gather_errors(client.reach(self._connect) for client in self._clients))

    async def start(self) -> None:
        await self.check()
        raise_all(await gather_errors(client.prepare() for client in self._clients))
        for client in self._clients:
            client.go()

    def result(self, window: Window | None = None, whole_life: bool = True) -> LoadResult:
        clients = tuple(client.result(window, self._caution()) for client in self._clients)
        if any(client.problem for client in clients):
            state = LoadState.FAILED
        elif self._is_stopped:
            state = LoadState.STOPPED
        elif any(client.began is None for client in self._clients):
            state = LoadState.STARTING
        else:
            state = (
                LoadState.RUNNING if all(each.is_running for each in self._clients) else LoadState.FINISHED
            )
        return LoadResult(self._spec, state, clients)

    def _caution(self) -> str:
        times = [each.ended - each.began for each in self._clients if each.ended and each.began]
        if len(times) < len(self._clients) or min(times) >= _TOGETHER * max(times):
            return ""
        together = f"The clients ran together for only {min(times):.1f} s of {max(times):.1f} s."
        return f"{together} The last had the host to itself, which flatters the figures."

    async def finish(self) -> None:
        """One failure spoils the run, so the other clients are not waited for."""

        def is_over() -> bool:
            return all(each.is_done for each in self._clients) or any(each.problem for each in self._clients)

        while not is_over():  # the time limit or a client's silence ends this
            await until(is_over, _SILENT_SECONDS)
        await until(lambda: all(each.is_done or each.is_running for each in self._clients), _SILENT_SECONDS)

    async def stop(self) -> None:
        self._is_stopped |= not all(client.is_done for client in self._clients)
        await asyncio.gather(*(client.close() for client in self._clients))
