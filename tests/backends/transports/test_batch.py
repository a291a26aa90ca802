"""Batches through a shell: packed and plain, with GNU's programs and with BusyBox's."""

import asyncio
import os
import shutil
import subprocess

import pytest

from nictune.backends.transports import shell
from nictune.backends.transports.batch import BULKY, Batches
from nictune.backends.transports.local import look
from nictune.backends.transports.reader import BATCHES_BEFORE_START
from nictune.backends.transports.requests import Answers, Find, Read, Reply, Resolve
from nictune.core.change.command import Run
from tests.support.tools import need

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
        self._process.stdin.close()
        await self._process.communicate()


class Host:
    """Shells that find only the given programs."""

    def __init__(self, folder):
        self.bin, self.pipes, self.shell = folder / "bin", [], None
        self.batches = Batches(self.open_shell)
        self.bin.mkdir()

    async def open_shell(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        environment = {"PATH": str(self.bin), "LC_ALL": "C"}
        self.pipes.append(
            Counted(await asyncio.create_subprocess_exec(self.bin / "sh", env=environment, **pipes))
        )
        return shell.Shell(self.pipes[-1])

    def install(self, programs):
        for name, target in programs.items():
            (self.bin / name).symlink_to(target)

    async def ask(self, requests):
        self.shell, answers = self.shell or await self.open_shell(), Answers()
        self.pipes[0].received = 0
        await self.batches.ask(self.shell, requests, answers)
        return answers


@pytest.fixture
async def host(tmp_path):
    host = Host(tmp_path)
    yield host
    await host.batches.close()
    if host.shell:
        await host.shell.close()


@pytest.fixture
def ask(host):
    """`ask(programs, requests)` gives the answers of two batches, and the bytes that the second took."""

    async def twice(programs, requests):
        host.install(programs)
        return await host.ask(requests), await host.ask(requests), host.pipes[0].received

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
    return need(*names)


def busybox(*names):
    return dict.fromkeys(names, need("busybox")["busybox"])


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


async def test_more_files_than_one_command_can_take_are_all_read(host, tmp_path):
    folder = tmp_path.joinpath(*[250 * "d"] * 12)
    folder.mkdir(parents=True)
    count = os.sysconf("SC_ARG_MAX") // len(str(folder)) + 1
    for number in range(count):
        (folder / str(number)).write_text(f"{number}\n")
    host.install(gnu("sh", "grep", "xargs"))
    answers = await host.ask([Read(f"{folder}/*")])
    assert answers.files == {f"{folder}/{number}": str(number) for number in range(count)}


async def test_a_small_host_starts_no_gzip(ask, requests, tmp_path):
    spy = tmp_path / "spy"
    spy.write_text(f"#!/bin/sh\n: > {tmp_path}/started\n")
    spy.chmod(0o755)
    _, second, _ = await ask(gnu("sh", "grep") | {"gzip": spy}, requests[1:2])
    assert second.files and not (tmp_path / "started").exists()


@pytest.fixture
def plain_files(tmp_path):
    texts = {
        "it's a=b": b"a: 1\n\n%s\\n\xff\n",
        "bare": b"7",
        "blank": b"\n",
        "empty": b"",
        "long": b"9 " * 9000,
    }
    for name, data in texts.items():
        (tmp_path / name).write_bytes(data)
    return [Read(f"{tmp_path}/{name}") for name in (*texts, "missing")]


async def watched(host, programs, requests):
    host.install(programs)
    for _ in range(BATCHES_BEFORE_START):
        assert await host.ask(requests) == look(requests)
    assert len(host.pipes) == 1


async def test_a_watched_host_starts_no_process_to_read_files(host, plain_files, tmp_path):
    await watched(host, gnu("sh", "grep", "perl"), plain_files)
    (host.bin / "grep").unlink()
    for count in range(3):
        (tmp_path / "bare").write_text(str(count))
        answers = await host.ask([*plain_files, COMMAND])
        assert (answers.files, answers.replies[COMMAND].status) == (look(plain_files).files, 3)
    assert len(host.pipes) == 2


@pytest.mark.parametrize("perl", [{}, {"perl": shutil.which("true")}])
async def test_without_a_perl_that_works_grep_goes_on(host, plain_files, perl):
    await watched(host, busybox("sh", "grep") | perl, plain_files)
    for _ in range(10):
        assert await host.ask(plain_files) == look(plain_files)
    assert len(host.pipes) == 2


async def test_a_file_that_refuses_to_be_read_costs_no_other(host, plain_files, tmp_path):
    await watched(host, gnu("sh", "grep", "perl"), plain_files)
    refusing = [Read("/proc/self/mem"), Read(str(tmp_path)), *plain_files]
    assert await host.ask(refusing) == await host.ask(plain_files) == look(plain_files)


async def test_batches_at_once_or_cancelled_never_get_each_others_answers(host, plain_files):
    await watched(host, gnu("sh", "grep", "perl"), plain_files)
    each = await asyncio.gather(*(host.ask([request]) for request in plain_files))
    assert each == [look([request]) for request in plain_files]
    dropped = asyncio.ensure_future(host.ask(plain_files[:1]))
    await asyncio.sleep(0)
    dropped.cancel()
    assert await host.ask(plain_files[1:2]) == look(plain_files[1:2])
    await asyncio.wait([dropped])
    assert await host.ask(plain_files[1:2]) == look(plain_files[1:2])
