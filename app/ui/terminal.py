"""The terminal is given back when a signal ends or stops the console, and taken again after a stop."""

import asyncio
import errno
import math
import os
import select
import signal
import socket
import threading
import time
from codecs import getincrementaldecoder
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any, cast

from textual._xterm_parser import XTermParser
from textual.app import App
from textual.constants import ESCAPE_DELAY
from textual.drivers.linux_driver import LinuxDriver

from nictune.app.workflows.shutdown import on_stop_signals

_STOPS = (signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU)
_LOOK_SECONDS = 0.25  # a shell's `fg` sends no signal to a job that is running
_ENDING_SECONDS = 30  # after a signal, in case a host or the terminal does not answer
_ESCAPE_LOOK_SECONDS, _TYPING_SECONDS = 0.1, 1 + ESCAPE_DELAY
_READ_BYTES = 4096
_WRITING_SECONDS = 0.002  # for which a slow terminal holds the console up
_BY_SIGNAL = 128  # with its number, the exit status that a shell gives for a signal


async def run_until_it_ends(app: App[None]) -> None:
    """Applies and experiments take the signals while they run, so the deadline cuts no change short."""

    def end(number: int) -> None:
        deadline = threading.Timer(_ENDING_SECONDS, os._exit, [_BY_SIGNAL + number])
        deadline.daemon = True
        deadline.start()
        app.exit(return_code=_BY_SIGNAL + number)

    with on_stop_signals(end):
        await app.run_async()


class _Forgiving:
    """Textual's writing thread would die with the terminal, and then every write would block."""

    def __init__(self, file: IO[str], gone: Callable[[], None]) -> None:
        self._file, self._gone, self.drained = file, gone, threading.Event()

    def write(self, text: str) -> None:
        self._try(lambda: self._file.write(text))

    def flush(self) -> None:
        self._try(self._file.flush)
        self.drained.set()

    def _try(self, output: Callable[[], object]) -> None:
        try:
            output()
        except OSError as error:
            if error.errno == errno.EIO:
                self._gone()


class _Ending(threading.Event):
    """It can be waited for along with a file, since it is readable for as long as it is set."""

    def __init__(self) -> None:
        super().__init__()
        self._reading, self._writing = socket.socketpair()
        self._reading.setblocking(False)

    def fileno(self) -> int:
        return self._reading.fileno()

    def set(self) -> None:
        super().set()
        self._writing.send(b"x")

    def clear(self) -> None:
        super().clear()
        with suppress(BlockingIOError):
            self._reading.recv(_READ_BYTES)


class Terminal(LinuxDriver):
    """Textual's own driver takes the terminal twice on a stray SIGCONT, and then leaves it raw for good."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._output = _Forgiving(cast(IO[str], self._file), self._hang_up)
        self._file = cast(Any, self._output)
        self.exit_event: _Ending = _Ending()
        self._taken = self._ended = False
        self._look: asyncio.TimerHandle | None = None

    @property
    def _in_front(self) -> bool:
        with suppress(OSError):  # if it is not the controlling terminal, there is no background
            return os.tcgetpgrp(self.fileno) == os.getpgrp()
        return True

    def run_input_thread(self) -> None:
        """Textual's own wakes ten times a second. Only a key that may be half an escape code needs that."""
        parser, decode = XTermParser(self._debug), getincrementaldecoder("utf-8")("replace").decode
        typed_at = -math.inf
        while not self.exit_event.is_set():
            patience = _ESCAPE_LOOK_SECONDS if time.monotonic() - typed_at < _TYPING_SECONDS else None
            if self.fileno in select.select([self.fileno, self.exit_event], [], [], patience)[0]:
                typed_at = time.monotonic()
                if not (data := os.read(self.fileno, _READ_BYTES)):
                    self._hang_up()
                    return
                for event in parser.feed(text) if (text := decode(data)) else ():
                    self.process_message(event)
            for event in parser.tick():
                self.process_message(event)

    def _hang_up(self) -> None:
        """A terminal may go without a signal."""
        if not (self.exit_event.is_set() or self._ended):
            self.exit_event.set()
            os.kill(os.getpid(), signal.SIGHUP)

    def _listen(self, number: int, act: Callable[[], None]) -> None:
        """A handler may interrupt a write, so it leaves the work to the loop."""
        signal.signal(number, lambda *_: self._loop.call_soon_threadsafe(act))

    def start_application_mode(self) -> None:
        if self._in_front:
            self._taken = True
            super().start_application_mode()  # type: ignore[no-untyped-call]
        else:
            self._look = self._loop.call_later(_LOOK_SECONDS, self._take_afresh)
        self._listen(signal.SIGCONT, self._take_afresh)
        for number in _STOPS:
            self._listen(number, self._stop)

    def _stop(self) -> None:
        self._give_back()
        os.kill(os.getpid(), signal.SIGSTOP)

    def _take_afresh(self) -> None:
        """After SIGSTOP, which cannot be caught, a shell may have changed the terminal under the console."""
        if self._ended:
            return
        self._give_back()
        self.start_application_mode()
        if self._taken:
            self._app.call_later(self._app.refresh, layout=True)

    def _give_back(self) -> None:
        if self._look:
            self._look.cancel()
        if not self._taken:
            return
        if not self._in_front:  # the modes are the shell's by now
            self.attrs_before = None
        handler = signal.signal(signal.SIGTTOU, signal.SIG_IGN)
        super().stop_application_mode()
        super().close()
        signal.signal(signal.SIGTTOU, handler)
        self._taken = False

    def write(self, data: str) -> None:
        if self._taken:
            super().write(data)

    def flush(self) -> None:
        """The writing thread gets its turn now. While the console works on, each write would wait 5 ms."""
        self._output.drained.clear()
        self._output.drained.wait(_WRITING_SECONDS if self._taken else 0)

    def disable_input(self) -> None:
        if self._taken:
            super().disable_input()

    def stop_application_mode(self) -> None:
        self._ended = True
        self._give_back()
        for number in (*_STOPS, signal.SIGCONT):
            signal.signal(number, signal.SIG_DFL)

    def close(self) -> None:
        """All is closed when the terminal is given back."""
