"""Commands that must run to their end, whatever becomes of the connection or of us.

A host runs one at a time. Its folder holds `pid` and `boot` from the start, and `status` at the end.
"""

import asyncio
import shlex

from nictune.core.display.text import printable
from nictune.core.errors import HostError

from .requests import AsRoot, Reply

PATIENCE_SECONDS = 900
_FIRST_POLL_SECONDS, _LAST_POLL_SECONDS = 0.02, 1.0
# The folder outlasts a crash, and after that another process can have the pid.
_BOOT = "TZ=UTC0 who -b 2>/dev/null"


class DetachedJobs:
    def __init__(self, as_root: AsRoot, folder: str) -> None:
        self._as_root, self._folder = as_root, shlex.quote(folder)

    async def run(self, script: str) -> Reply:
        await self.wait()
        job = f"{{ {script}\n}} > output 2>&1; echo $? > ending; mv ending status"
        # Signals that are ignored before the fork stay ignored in everything that the job starts.
        started = await self._as_root(f"""(
            mask=$(umask); umask 077; mkdir {self._folder} && cd {self._folder} || exit
            {_BOOT} > boot
            umask "$mask"; trap '' HUP INT QUIT TERM PIPE
            nohup /bin/sh -c {shlex.quote(job)} </dev/null >/dev/null 2>&1 &
            echo $! > pid )""")
        if not started.ok:
            return started
        return await self.wait() or Reply(1, "it ended without leaving an exit status")

    async def wait(self) -> Reply | None:
        """None means that no job left a reply. Giving up leaves the job running."""
        script = f"""(
            cd {self._folder} 2>/dev/null || exit
            [ ! -f status ] && {{ [ ! -s boot ] || [ "$({_BOOT})" = "$(cat boot)" ]; }} &&
                kill -0 "$(cat pid)" 2>/dev/null && {{ echo running; exit; }}
            cat status output 2>/dev/null; cd /; rm -rf {self._folder} )"""
        loop, pause = asyncio.get_running_loop(), _FIRST_POLL_SECONDS
        deadline = loop.time() + PATIENCE_SECONDS
        while (poll := (await self._as_root(script)).output).strip() == "running":
            if loop.time() > deadline:
                cause = f"A command has been running on the host for over {PATIENCE_SECONDS // 60} minutes."
                raise HostError(cause, f"It is left to finish; see {printable(self._folder)} there.")
            await asyncio.sleep(pause)
            pause = min(_LAST_POLL_SECONDS, pause * 1.5)
        status, _, output = poll.partition("\n")
        return Reply(int(status), output) if status.isdecimal() else None
