"""Batches through a shell: packed and plain, with GNU's programs and with BusyBox's."""

import asyncio
import os
import shutil
import subprocess

import pytest

from nictune.backends.transports import shell
from nictune.backends.transports.batch import BULKY, Batches
from nictune.backends.transports.files import look
from nictune.backends.transports.requests import Answers, Find, Read, Reply, Resolve
from nictune.core.plan import Run

COMMAND = Run(("sh", "-c", "printf 'out\\n\\377'; echo err >&2; exit 3"))


class Counted:
    """A pipe to a process."""

    def __init__(self, process):
        self._process, self.write, self.received = process, process.stdin.write, 0

    async def read(self):
        data = await self._process.stdout.read(1 << 16)
        self.received += len(data)
        return data

    async def close(self):
        await self._process.communicate(b"exit\n")


@pytest.fixture
async def ask(tmp_path):
    """`ask(programs, requests)` gives the answers of two batches, and the bytes that the second took."""

    async def twice(programs, requests):
        for name, target in programs.items():
            (tmp_path / "bin").mkdir(exist_ok=True)
            (tmp_path / "bin" / name).symlink_to(target)
        process = await asyncio.create_subprocess_exec(
            tmp_path / "bin/sh",
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env={"PATH": str(tmp_path / "bin"), "LC_ALL": "C"},
        )
        pipe, batches, both = Counted(process), Batches(may_pack=True), (Answers(), Answers())
        opened = shell.Shell(pipe)
        for answers in both:
            pipe.received = 0
            await batches.ask(opened, requests, answers)
        await opened.close()
        return *both, pipe.received

    return twice


@pytest.fixture
def requests(tmp_path):
    folder = tmp_path / "it's $(odd)"
    folder.mkdir()
    (folder / "large").write_text(f"9:{'          0' * 100}  eth0\n" * (BULKY // 500))
    (folder / "small").write_bytes(b"a: 1\n\n\xff\n")
    (folder / "link").symlink_to(tmp_path)
    names = ("large", "sm*", "missing", "link")
    return [kind(f"{folder}/{name}") for kind in (Read, Find, Resolve) for name in names]


def gnu(*names):
    return {name: shutil.which(name) for name in names}


def busybox(*names):
    if not shutil.which("busybox"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("busybox is not installed")
    return dict.fromkeys(names, shutil.which("busybox"))


@pytest.mark.parametrize("userland", [gnu, busybox])
async def test_a_bulky_file_comes_packed_from_then_on_and_reads_the_same(ask, requests, userland):
    plain, packed, size = await ask(userland("sh", "grep", "gzip"), [*requests, COMMAND])
    expected = look(requests)
    expected.replies = {COMMAND: Reply(3, "out\n\ufffderr\n")}
    assert plain == packed == expected and len(expected.files) == 2
    assert size < BULKY / 10


@pytest.mark.parametrize("gzip", [{}, {"gzip": shutil.which("true")}, {"gzip": shutil.which("echo")}])
async def test_without_a_gzip_that_works_the_answers_come_plain(ask, requests, gzip):
    first, second, size = await ask(gnu("sh", "grep") | gzip, requests)
    assert first == second == look(requests)
    assert size > BULKY


async def test_a_small_host_starts_no_gzip(ask, requests, tmp_path):
    spy = tmp_path / "spy"
    spy.write_text(f"#!/bin/sh\n: > {tmp_path}/started\n")
    spy.chmod(0o755)
    _, second, _ = await ask(gnu("sh", "grep") | {"gzip": spy}, requests[1:2])
    assert second.files and not (tmp_path / "started").exists()
