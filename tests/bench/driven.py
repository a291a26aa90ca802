"""The real console on a demo, ticking as fast as it paints: `driven.py TARGET KEYS REPORT TICK...`.

At each TICK it notes its memory and its CPU time, less the simulator's.
"""

import asyncio
import json
import sys
import time
from pathlib import Path

import psutil

from nictune.app.ui.app import Console
from nictune.app.workflows.host.session import open_session
from nictune.app.workflows.host.ticker import Ticker
from nictune.backends.connection import Options

DONE = "all ticks are done"


class Driver:
    def __init__(self, app, session, keys, marks):
        self._app, self._session, self._keys, self._marks = app, session, keys, marks
        self._ticks, self._simulating, self.notes = 0, 0.0, []
        self._ask, session.transport.ask = session.transport.ask, self._timed_ask

    async def _timed_ask(self, requests):
        started = time.process_time()
        answers = await self._ask(requests)
        self._simulating += time.process_time() - started
        return answers

    async def before_tick(self):
        """A simulated second passes."""
        await self._session.clock.sleep(1)
        self._ticks += 1
        for key in self._keys if self._ticks == 3 else ():
            self._app.simulate_key(key)
        if self._ticks in self._marks:
            cpu = time.process_time() - self._simulating
            self.notes.append({"seconds": cpu, "bytes": psutil.Process().memory_info().rss})
        if self._ticks == self._marks[-1]:
            self._app.exit()


async def main(target, keys, report, *marks):
    imported = psutil.Process().memory_info().rss
    async with open_session(target, Options(hurry=True)) as session:
        app = Console(session)
        driver = Driver(app, session, keys.split(), [int(mark) for mark in marks])

        async def painted():
            done = asyncio.Event()
            await asyncio.sleep(0)
            app.screen.call_after_refresh(done.set)
            await done.wait()

        async def rest(ticker, subscription, pause):
            await painted()
            await driver.before_tick()

        Ticker._rest = rest
        await app.run_async()
    Path(report).write_text(json.dumps({"imported": imported, "notes": driver.notes}))
    print(DONE)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
