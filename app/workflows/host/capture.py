"""Capturing a host, so that it can be opened later and elsewhere."""

from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct

from nictune.app.files.demos import DemoFiles
from nictune.backends.capture.formats import is_capture
from nictune.backends.capture.manifest import Manifest
from nictune.backends.capture.mask import masked
from nictune.backends.capture.recorder import RecordingTransport, ask_extras
from nictune.backends.capture.writer import check_free, write_capture
from nictune.backends.connection import Connection, Options, connect, connect_over
from nictune.backends.counter_table import Depth
from nictune.backends.target import FileTarget, parse_target
from nictune.backends.transports.base import Access
from nictune.core.errors import CannotWrite, ConnectionLost, HostError, InputError
from nictune.core.host.host import Host

from .session import MISREAD, Session

Elevate = Callable[[Session], Awaitable[None]]


class Captured(Struct, frozen=True):
    host: Host | None
    problem: str = ""  # why the host was not understood


async def capture(
    target: str | None, options: Options, output: Path, mask: bool, elevate: Elevate
) -> Captured:
    """A host that nictune cannot make sense of is saved all the same: that is when a capture helps most."""
    parsed = parse_target(target)
    if isinstance(parsed, FileTarget) and not is_capture(parsed.path):
        raise InputError(f"{parsed.path} is neither a host nor a capture.", "Give a host to capture.")
    check_free(output)
    connection = await connect(parsed, options, DemoFiles())
    live = connection.transport
    try:
        recorder, outcome = await _record(connection)
        veiled = outcome.host is None or outcome.host.veiled
        if veiled and live.access is Access.SUDO_UNTRIED and not live.read_only:
            try:
                await (elevate(Session(connection, outcome.host)) if outcome.host else live.elevate())
            except CannotWrite:
                pass  # what an ordinary user sees is worth keeping
            else:
                recorder, outcome = await _record(connection)
        await ask_extras(recorder)
    finally:
        await live.close()
    taken = connection.capture.taken if connection.capture else f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
    about = Manifest(taken=taken, simulated=live.simulated, masked=mask, partial=live.partial, gaps=live.gaps)
    write_capture(output, masked(recorder.heard) if mask else recorder.heard, about)
    return outcome


async def _record(connection: Connection) -> tuple[RecordingTransport, Captured]:
    recorder = RecordingTransport(connection.transport)
    platform = (await connect_over(recorder, connection.clock, connection.options)).platform
    try:
        host = await platform.open_interfaces(await platform.survey())
        connection.options.on_survey(host)
        await platform.sample(host, [nic.name for nic in host.nics], depth=Depth.TOTALS)
    except ConnectionLost:
        raise
    except (HostError, *MISREAD) as error:
        return recorder, Captured(None, str(error))
    return recorder, Captured(host)
