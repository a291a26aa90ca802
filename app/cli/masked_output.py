"""--mask on the command line. The streams themselves are masked, so that no message can forget to be."""

import io
import json
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, TextIO, cast

import click
from msgspec import Struct

from nictune.app.files.disk import is_special, read_limited, write_atomically
from nictune.app.workflows.host.session import Session
from nictune.backends.demos import own_load
from nictune.backends.target import DemoTarget, SshTarget, parse_target
from nictune.core.errors import NictuneError
from nictune.core.host.host import Host
from nictune.core.yaml.text import MAX_BYTES

if TYPE_CHECKING:
    from nictune.app.files.snapshots import Saved
    from nictune.app.reports.mask import Mask, Subject


class _State(Struct):
    cleanup: ExitStack
    mask: "Mask | None" = None
    target: str = ""  # as typed, until the host has told its own name
    target_seen: bool = False


_STATE: ContextVar[_State] = ContextVar("mask")


class _MaskedStream(io.TextIOBase):
    """It has no `buffer`, by which click could write past it. Each message arrives in one piece."""

    def __init__(self, stream: TextIO, mask: "Mask") -> None:
        self._stream, self._mask = stream, mask

    def write(self, text: str) -> int:
        self._stream.write(self._masked(text))
        return len(text)

    def _masked(self, text: str) -> str:
        if text.startswith("{"):
            with suppress(ValueError):
                return json.dumps(self._mask.json(json.loads(text)), indent=2) + "\n"
        return self._mask(text)

    def flush(self) -> None:
        self._stream.flush()

    def close(self) -> None:
        """The real stream outlives this one."""

    def isatty(self) -> bool:
        return self._stream.isatty()


@contextmanager
def masked_streams() -> Iterator[None]:
    """It wraps the whole program, its last error included. Nothing is hidden without --mask."""
    with ExitStack() as cleanup:
        cleanup.callback(_STATE.reset, _STATE.set(_State(cleanup)))
        yield


def mask_at_exit(path: Path, command_line: str) -> None:
    """A log holds names before they are known, so it is masked last."""

    @_STATE.get().cleanup.callback
    def mask_file() -> None:
        if mask := current_mask():
            mask.learn_typed(command_line)
            with suppress(OSError, NictuneError):
                write_atomically(path, mask(path.read_text(errors="replace")).encode())


def start_masking(context: click.Context, option: click.Parameter, wanted: bool) -> bool:
    if wanted and not context.resilient_parsing:
        from nictune.app.reports.mask import Mask  # slow to import, and seldom wanted

        state = _STATE.get()
        state.mask = Mask()
        for redirect, stream in ((redirect_stdout, sys.stdout), (redirect_stderr, sys.stderr)):
            if stream:
                state.cleanup.enter_context(redirect(cast(TextIO, _MaskedStream(stream, state.mask))))
    return wanted


def current_mask() -> "Mask | None":
    state = _STATE.get(None)
    return state.mask if state else None


def masked_text(text: str) -> str:
    """Text needs this if it bypasses the streams, or reaches them in pieces."""
    return mask(text) if (mask := current_mask()) else text


def masked_subject(subject: "Subject") -> "Subject":
    return mask.subject(subject) if (mask := current_mask()) else subject


def learn(subject: "Saved") -> None:
    if mask := current_mask():
        mask.learn(subject)
        _learn_typed(mask)


def _learn_typed(mask: "Mask") -> None:
    for name, value in click.get_current_context().params.items():
        for each in value if isinstance(value, tuple) else [value]:
            if isinstance(each, Path) or (each and name in ("label", "target")):
                mask.learn_typed(str(each))


async def learn_names(target: str | None, ssh_config: Path | None) -> None:
    """It must run before connecting, since that may fail and name the host."""
    if mask := current_mask():
        _learn_typed(mask)
        if target and isinstance(parse_target(target), SshTarget):
            _STATE.get().target = target
            await _hide_route(mask, "host", target, ssh_config)


async def learn_clients(load_file: Path, target: str | None, ssh_config: Path | None) -> Path:
    """This uses up a pipe, so the command must read the load from the path that is returned."""
    if not (mask := current_mask()):
        return load_file
    from nictune.app.files.loads import read_load

    if is_special(load_file):
        copy = Path(_STATE.get().cleanup.enter_context(tempfile.TemporaryDirectory()), load_file.name)
        copy.write_bytes(read_limited(load_file, MAX_BYTES, "load file"))
        load_file = copy
    mask.learn_load(load := read_load(load_file))
    for client in () if isinstance(parse_target(target), DemoTarget) else load.clients:
        await _hide_route(mask, "client", client.host, ssh_config)
    return load_file


async def _hide_route(mask: "Mask", kind: str, name: str, ssh_config: Path | None) -> None:
    """An alias also stands for a host's real name, a user and perhaps jump hosts."""
    from nictune.backends.transports.login.route import Route, resolve

    mask.hide_target(kind, name)
    with suppress(NictuneError):
        target = parse_target(name)
        route: Route | None = await resolve(target, ssh_config) if isinstance(target, SshTarget) else None
        while route:
            mask.hide(kind, route.target.host, route.hostname, route.get("hostkeyalias"))
            mask.hide("user", route.user)
            kind, route = "host", route.via


def learn_host(host: Host) -> None:
    """The first is the target, and the others are its clients."""
    if mask := current_mask():
        state = _STATE.get()
        mask.hide("client" if state.target_seen else "host", state.target, host.name)
        state.target, state.target_seen = "", True


def learn_captured(host: Host) -> None:
    if mask := current_mask():
        mask.hide("host", host.name)


def learn_target(session: Session) -> None:
    """A recording has no connection to tell of it, and a demo brings clients of its own."""
    if mask := current_mask():
        learn_host(session.host)
        if load := own_load(session.transport):
            mask.learn_load(load)
