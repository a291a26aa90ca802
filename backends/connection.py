"""Opening a target: the one place that chooses a transport, a platform and a load tool.

Each is imported when it is chosen, so that none slows the start of another.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, cast

from msgspec import Struct, field
from msgspec.structs import replace

from nictune.core.change.command import Run
from nictune.core.errors import CannotWrite, InputError
from nictune.core.host.host import Host
from nictune.core.measure.load_spec import LoadSpec

from .clock import Clock, FastClock, RealClock
from .demos import as_demo
from .linux.counters import recounted
from .linux.platform import Linux
from .load.base import LoadRun
from .platform import Platform
from .target import DemoTarget, FileTarget, LocalTarget, SshTarget, Target, parse_target
from .transports.base import Passive, Transport
from .transports.credentials import Credentials
from .transports.requests import Answers, Request
from .transports.waiting import waiting

if TYPE_CHECKING:
    from nictune.core.measure.snapshot import Snapshot

    from .capture.transport import CaptureTransport
    from .sim.store import DemoStore

_SYSTEM = Run(("uname", "-s"))


class Options(Struct, frozen=True):
    ssh_config: Path | None = None
    read_only: bool = False
    hurry: bool = False  # let a simulated host's time pass as fast as it can be computed
    credentials: Credentials = field(default_factory=Credentials)
    on_survey: Callable[[Host], None] = lambda host: None  # called before anything is reported of a host


class Connection(Struct, frozen=True):
    transport: Transport
    platform: Platform
    clock: Clock
    options: Options

    @property
    def capture(self) -> "CaptureTransport | None":
        return cast("CaptureTransport", self.transport) if self.transport.recorded else None

    async def settled(self, spec: LoadSpec, host: Host) -> LoadSpec:
        """A load's names are resolved and its size is fixed once, so that every run of a plan is alike."""
        from .load.endpoints import host_mtus, settle

        self._refuse_simulated_command(spec)
        if spec.passive or as_demo(self.transport):
            return spec.sized(host_mtus(spec, host))
        self.transport.require_writable()
        return await settle(spec, host, self.transport, self._reach_client)

    def load_run(self, spec: LoadSpec, host: Host) -> LoadRun:
        from .load.endpoints import host_mtus

        self.transport.require_writable()
        self._refuse_simulated_command(spec)
        if demo := as_demo(self.transport):
            return demo.load_run(spec.sized(host_mtus(spec, host)))
        from .load.command import CommandRun
        from .load.run import ToolRun

        kind = CommandRun if spec.is_command else ToolRun
        return kind(spec, host, self.transport, self._reach_client, self.clock)

    def _refuse_simulated_command(self, spec: LoadSpec) -> None:
        if spec.is_command and as_demo(self.transport):
            cause = "A demo's clients are simulated, so they cannot run a command."
            raise InputError(cause, "Use netperf or iperf3 here, or give a real host.")

    async def to_client(self, name: str, demos: "DemoStore") -> "Connection":
        """The load client is opened as a host that can be tuned. A demo's clients are simulated too."""
        if demo := as_demo(self.transport):
            client = await _connected(demo.client(name))
            return Connection(client, Linux(client, self.clock), self.clock, self.options)
        target = parse_target(name)
        if not isinstance(target, LocalTarget | SshTarget):
            raise InputError(f"The client {name} is not a real host.", "Give local or [user@]host[:port].")
        return await connect(target, self.options, demos)

    async def to_twin(self) -> "Connection":
        """A demo has an untouched twin, whose time passes as fast as it can be computed."""
        demo, clock = as_demo(self.transport), FastClock()
        assert demo
        return await connect_over(demo.twin(clock), clock, Options(hurry=True))

    async def _reach_client(self, name: str) -> Transport:
        return await _connected(_real_transport(parse_target(name), self.options))


async def connect(target: Target, options: Options, demos: "DemoStore") -> Connection:
    clock: Clock = FastClock() if options.hurry and isinstance(target, DemoTarget) else RealClock()
    if isinstance(target, DemoTarget):
        from .sim.transport import SimTransport

        transport: Transport = SimTransport(target.name, clock, demos, options.read_only)
    elif isinstance(target, FileTarget):
        from .capture.formats import open_capture

        transport = open_capture(target.path)
    else:
        transport = _real_transport(target, options)
    return await connect_over(transport, clock, options)


async def connect_over(transport: Transport, clock: Clock, options: Options) -> Connection:
    await _connected(transport)
    waiting("reading its NICs and settings")
    try:
        system = (await transport.ask([_SYSTEM])).output(_SYSTEM)
    except BaseException:
        await transport.close()
        raise
    platform = _platform(system, transport, clock)
    transport.adapt(platform.root_folder, platform.has_jobs)
    return Connection(transport, platform, clock, options)


def _platform(system: str, transport: Transport, clock: Clock) -> Platform:
    if system.strip().lower() != "aix":
        return Linux(transport, clock)
    from .aix.platform import Aix

    return Aix(transport, clock)


def export_names() -> list[str]:
    """The names are those that any platform has."""
    from .aix.platform import EXPORTS as AIX
    from .linux.exports import EXPORTS as LINUX

    return list({**LINUX, **AIX})


def offline(platform: str = "linux") -> Connection:
    """A recorded host can be planned for, but not asked or changed."""
    transport, clock = _Offline(read_only=False), RealClock()
    return Connection(transport, _platform(platform, transport, clock), clock, Options())


def with_ring_losses(snapshot: "Snapshot") -> "Snapshot":
    """A recording that an earlier version saved gains what its platform now makes of it."""
    if snapshot.host.platform != "linux":
        return snapshot
    return replace(snapshot, frames=tuple(recounted(snapshot.host, frame) for frame in snapshot.frames))


class _Offline(Passive):
    refusal = "this is a recording"

    def require_writable(self) -> None:
        raise CannotWrite("This is a recording.", "Connect to the host itself to change or load it.")

    async def ask(self, requests: Sequence[Request]) -> Answers:
        return Answers()


def _real_transport(target: Target, options: Options) -> Transport:
    if isinstance(target, LocalTarget):
        from .transports.local import LocalTransport

        return LocalTransport(options.read_only, options.credentials)
    if not isinstance(target, SshTarget):
        raise InputError("A real host is needed here.", "Give local or [user@]host[:port].")
    from .transports.ssh import SshTransport

    return SshTransport(target, options.ssh_config, options.read_only, options.credentials)


async def _connected(transport: Transport) -> Transport:
    try:
        await transport.connect()
    except BaseException:
        await transport.close()
        raise
    return transport
