"""A real sh in front of a demo host: its files are mirrored in a folder, and its tools are stand-ins."""

import os
import re
import select
import shutil
import subprocess
from pathlib import Path

from nictune.backends.transports.requests import Read, Resolve
from nictune.core.change.command import Run, Write

_TOOLS = ("ethtool", "ip", "sysctl", "systemctl", "pidof", "taskset", "perl")
_STAND_IN = """#!/bin/sh
(IFS='\t'; printf '%s\\n' "${0##*/}\t$*") > "$MIRROR/asked"
read -r status < "$MIRROR/answered"
cat "$MIRROR/output"
exit "$status"
"""
_FILES = (
    "/proc/interrupts",
    "/proc/irq/*/smp_affinity_list",
    "/proc/sys/net/*/*",
    *(f"/sys/class/net/*/{part}" for part in ("mtu", "queues/*/*", "device/*", "device/msi_irqs/*")),
)


class Mirror:
    def __init__(self, transport, folder):
        self._transport, self._folder, self._files = transport, Path(folder), {}
        self.commands = []
        (self._folder / "bin").mkdir()
        for tool in _TOOLS:
            (self._folder / "bin" / tool).write_text(_STAND_IN)
            (self._folder / "bin" / tool).chmod(0o755)
        for name in ("asked", "answered"):
            os.mkfifo(self._folder / name)

    async def run(self, script):
        """The script's exit status, and what it said."""
        folder = self._folder
        (folder / "script").write_text(re.sub(r"/(?:proc|sys)/", rf"{folder}\g<0>", script))
        await self._pull()
        environment = {"PATH": f"{folder}/bin:{os.environ['PATH']}", "MIRROR": str(folder)}
        whole = 'sh "$MIRROR/script" > "$MIRROR/said" 2>&1; echo "exit\t$?" > "$MIRROR/asked"'
        with (
            (folder / "asked").open("r+b", buffering=0) as asked,
            (folder / "answered").open("r+b", buffering=0) as answered,
            subprocess.Popen(["sh", "-c", whole], env=environment),
        ):
            while select.select([asked], [], [], 60)[0]:
                argv = tuple(asked.readline().decode().removesuffix("\n").split("\t"))
                await self._push()
                if argv[0] == "exit":
                    return int(argv[1]), (folder / "said").read_text()
                self.commands.append(Run(argv).line)
                reply = await self._transport.change(Run(argv))
                await self._pull()
                (folder / "output").write_text(reply.output and reply.output + "\n")
                answered.write(b"%d\n" % reply.status)
        raise AssertionError("the script hangs")

    def _at(self, path):
        return self._folder / path.lstrip("/")

    async def _push(self):
        for path, text in self._files.items():
            if (now := self._at(path).read_text().strip()) != text:
                assert (await self._transport.change(Write(path, now))).ok
                self._files[path] = now

    async def _pull(self):
        answers = await self._transport.ask([*map(Read, _FILES), Resolve("/sys/class/net/*/device/driver")])
        files = {path: text.strip() for path, text in answers.files.items()}
        # The link is back at once, as nobody would gain from waiting for it.
        files |= {path.removesuffix("device/driver") + "carrier": "1" for path in answers.links}
        for path in self._files.keys() - files.keys():
            self._at(path).unlink()
        for path, text in files.items():
            if self._files.get(path) != text:
                self._at(path).parent.mkdir(parents=True, exist_ok=True)
                self._at(path).write_text(text + "\n")
        for path, driver in answers.links.items():
            if not self._at(path).is_symlink():
                self._at(driver).mkdir(parents=True, exist_ok=True)
                self._at(path).symlink_to(self._at(driver))
        if files["/proc/interrupts"] != self._files.get("/proc/interrupts"):
            for handler in self._folder.glob("proc/irq/*/*/"):
                shutil.rmtree(handler)
            for irq, action in re.findall(r"^ *([0-9]+):.* (\S+)$", files["/proc/interrupts"], re.MULTILINE):
                self._at(f"/proc/irq/{irq}/{action}").mkdir()
        self._files = files
