"""A script that runs for as long as we keep saying so.

Remote processes outlive a closed channel, and netperf's own time limit does not hold on a cut network.
So the script's shell ends its whole process group at end of input, or when our heartbeats stop.
"""

import asyncio
import secrets
from collections.abc import Callable

from .shell import Pipe, decode, encode

LEASE_SECONDS = 10
_HEARTBEAT_SECONDS = 1
_CLOSE_SECONDS = 5


def _leased(script: str, most_seconds: int) -> str:
    # One brace group: the shell must have read all of it before heartbeats share its input.
    return f"""{{
        dir=${{TMPDIR:-/tmp}}/nictune.{secrets.token_hex(8)}
        umask 077; mkdir "$dir" && cd "$dir" || exit
        printf '' > beat; printf '' > pids
        finish() {{
            pids=$(cat pids) last=$(cat last 2>/dev/null); cd /; rm -rf "$dir"
            eval "$last" 2>/dev/null
            kill -s KILL -- -$$ 2>/dev/null || kill -s KILL $pids $$
            exit
        }}
        trap '' HUP PIPE
        (
            seen=none left={most_seconds}
            while [ $left -gt 0 ] && {{ read -r beat < beat; [ "$beat" != "$seen" ]; }}; do
                seen=$beat left=$((left - {LEASE_SECONDS}))
                sleep {LEASE_SECONDS}
            done
            finish
        ) </dev/null >/dev/null 2>&1 &
        ( {script}
        ) </dev/null 2>&1 &
        while read -r line; do
            printf x >> beat
            case $line in ?*) eval "$line" </dev/null >/dev/null 2>&1 & ;; esac
        done
        finish
    }}\n"""


class Stream:
    """The script runs in a private folder, and appends the pid of each job that it starts to `pids`.

    Any lines of sh that it leaves in `last` run when it is ended.
    """

    def __init__(self, pipe: Pipe, script: str, most_seconds: int, listener: Callable[[str], None]) -> None:
        self._pipe, self._listener = pipe, listener
        pipe.write(encode(_leased(script, most_seconds)))
        self._reader = asyncio.create_task(self._read())
        self._heartbeat = asyncio.create_task(self._beat())

    @property
    def ended(self) -> bool:
        return self._reader.done()

    def run(self, line: str) -> None:
        """Run one more line of sh beside the script, in its folder."""
        if not self.ended:
            self._pipe.write(encode(f"{line}\n"))

    async def _read(self) -> None:
        rest = b""
        while data := await self._pipe.read():
            *whole, rest = (rest + data).split(b"\n")
            for line in whole:
                self._listener(decode(line))
        if rest:
            self._listener(decode(rest))

    async def _beat(self) -> None:
        while not self.ended:
            await asyncio.sleep(_HEARTBEAT_SECONDS)
            self._pipe.write(b"\n")

    async def close(self) -> None:
        self._heartbeat.cancel()
        self._pipe.write_eof()
        await asyncio.wait([self._reader], timeout=_CLOSE_SECONDS)
        self._reader.cancel()
        await self._pipe.close()
