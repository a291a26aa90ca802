"""`watcher.py TARGET SSH_CONFIG [NIC...]` watches a host without a screen.

Each line of input brings one tick, and a line of JSON with its CPU time and what its frame held.
"""

import asyncio
import json
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from nictune.app.workflows.host.drift import find_drift
from nictune.app.workflows.host.monitor import Needs
from nictune.app.workflows.host.session import open_session
from nictune.app.workflows.host.ticker import TICKS_TO_AN_ACCOUNT
from nictune.backends.connection import Options


@contextmanager
def watching(target="local", config="", nics=(), inside=lambda *argv: argv):
    """Gives a function that makes one tick. The first, which has no frame, is over."""
    argv = inside(sys.executable, __file__, target, config, *nics)
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def tick():
            print(file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        tick()
        yield tick


class _Ticks:
    """A clock on which each tick takes a second, so that settings come due as in the console."""

    seconds = 0.0

    def now(self):
        return self.seconds


def _timed_asks(transport):
    """A list to which the CPU time of each batch is added."""
    ask, times = transport.ask, []

    async def timed(requests):
        began = time.process_time()
        answers = await ask(requests)
        times.append(time.process_time() - began)
        return answers

    transport.ask = timed
    return times


async def _serve(target, config, *nics):
    async with open_session(target, Options(Path(config) if config else None)) as session:
        session.clock = clock = _Ticks()
        needs = (lambda: Needs.of(nics)) if nics else None
        watcher, fetching = session.monitor.subscribe(needs), _timed_asks(session.transport)
        while await asyncio.to_thread(sys.stdin.readline):
            clock.seconds += 1
            fetching.clear()
            session.transport.spending.due = clock.seconds % TICKS_TO_AN_ACCOUNT == 0
            began, asked = time.process_time(), time.monotonic()
            frame = await watcher.read()
            find_drift(session)
            said = {"seconds": time.process_time() - began, "fetching": sum(fetching)}
            if frame:
                said["waited"], said["drivers"] = time.monotonic() - asked, sorted(frame.counters)
                said["interfaces"] = hash(frozenset(session.monitor.latest.counters.nics))
                said["busy_queues"] = sum(map(bool, frame.interrupts.values()))
                said["busy_rings"] = sum(map(bool, frame.packets.values()))
            print(json.dumps(said), flush=True)


if __name__ == "__main__":
    asyncio.run(_serve(*sys.argv[1:]))
