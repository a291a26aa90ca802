"""The host's side of a load: a server on each address and port that the clients aim at."""

from collections import defaultdict, deque
from collections.abc import Callable

from nictune.backends.transports.base import Transport
from nictune.backends.transports.stream import Stream
from nictune.core.errors import HostError
from nictune.core.host.host import Host
from nictune.core.measure.load_spec import LoadSpec

from . import scripts
from .endpoints import owner, parse
from .tool import Tool
from .wait import first_said, until

_START_SECONDS = 60
# Each word with which the script gives up has a cause and a remedy.
_REFUSALS = {
    scripts.MISSING: ("{program} is not installed on {host}.", "Install {package} there."),
    scripts.UNBOUND: ("{host} cannot bind a server to a node.", "Install numactl, or leave out `bind`."),
    scripts.STILL_ROOT: (
        "{program} must not run as root, and {host} has no way to start it as nobody.",
        "Install setpriv or Perl there, or log in as another user.",
    ),
    scripts.FORBIDDEN: (
        "{program} must not run as root, and the user nobody may not run it on {host}.",
        "Install it where every user can, such as in /usr/local/bin.",
    ),
}


class Servers:
    def __init__(self, tool: Tool, host: Host, listener: Callable[[int | None, str], None]) -> None:
        self._tool, self._host, self._listener = tool, host, listener
        self._stream: Stream | None = None
        self._words: set[str] = set()
        self._said = defaultdict[int, deque[str]](lambda: deque(maxlen=4))
        self._failed: list[int] = []

    async def start(self, spec: LoadSpec, transport: Transport, most_seconds: int) -> None:
        program, host = self._tool.server_program, self._host.name
        sockets = dict.fromkeys((leg.port, leg.listen) for leg in spec.legs())
        starts = [self._start_line(*each, spec.bind) for each in sockets]
        script = scripts.servers(program, [self._tool.server_version, *starts])
        self._stream = stream = await transport.stream(script, most_seconds, self._hear)
        await until(lambda: self._words or stream.ended, _START_SECONDS)
        for word, (cause, remedy) in _REFUSALS.items():
            if word in self._words:
                names = {"program": program, "host": host, "package": self._tool.package}
                raise HostError(cause.format_map(names), remedy.format_map(names))
        if scripts.READY not in self._words:
            raise HostError(f"{host} did not start {program}.", "Check that /tmp is writable there.")

    def _start_line(self, port: int, address: str, bind: bool) -> str:
        nic, parsed = owner(self._host, address), parse(address)
        if nic and parsed and parsed.version == 6 and parsed.is_link_local:
            address = f"{parsed}%{(*nic.interfaces, nic.name)[0]}"  # the load names the client's interface
        start = scripts.labelled(port, scripts.unprivileged(self._tool.server(port, address)))
        if not bind:
            return start
        nodes = {each.node for each in self._host.ports(nic.name)} if nic else set()
        if len(nodes) != 1 or (node := nodes.pop()) is None:
            where = nic.name if nic else "the load's address"
            raise HostError(f"The node of {where} is unknown, or not just one.", "Leave out `bind`.")
        return scripts.binding(self._host, node) + start

    def _hear(self, line: str) -> None:
        port, text = scripts.unlabelled(line)
        if port is None:
            self._words |= {text} & {scripts.READY, *_REFUSALS}
            self._listener(None, text)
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
        if self._stream:
            self._stream.run(self._tool.end_servers)

    async def close(self) -> None:
        if self._stream:
            await self._stream.close()
