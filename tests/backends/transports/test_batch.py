"""Batches through a shell: packed and plain, with GNU's programs and with BusyBox's."""

import asyncio
import os
import random
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from nictune.backends.linux.shortcuts.processes import Inodes
from nictune.backends.transports import reader, shell
from nictune.backends.transports.batch import BULKY, Batches
from nictune.backends.transports.local import look
from nictune.backends.transports.reader import Reader
from nictune.backends.transports.requests import Answers, Find, Read, Reply, Resolve
from nictune.core.change.command import Run
from tests.support.tools import need

COMMAND = Run(("sh", "-c", "printf 'out\\n\\377'; echo err >&2; exit 3"))
TICK = Run(("true",))  # it has a shortcut, which makes a batch worth the reader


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
        self.batches = Batches(Reader(self.open_shell), may_pack=True)
        self.batches.shortcut_for = {TICK: Inodes([])}.get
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
        for pipe in self.pipes:
            pipe.received = 0
        await self.batches.ask(self.shell, requests, answers)
        return answers


@pytest.fixture
async def host(tmp_path):
    host = Host(tmp_path)
    yield host
    await host.batches.prober.close()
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
    assert await host.ask(requests) == look(requests) and len(host.pipes) == 1
    assert (await host.ask([*requests, TICK])).files == look(requests).files and len(host.pipes) == 2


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
        assert (await host.ask([*plain_files, TICK])).files == look(plain_files).files
    assert len(host.pipes) == 2 and not host.batches.is_direct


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


async def test_the_reader_matches_patterns_as_the_shell_does(host, plain_files, tmp_path):
    await watched(host, gnu("sh", "grep", "perl"), plain_files)
    for path in ("a*b/q/rx-0", "a*b/q/tx-0", "axb/q/rx-1", ".hidden/q/rx-2", "(a+/q/rx-3", "axb/r.x"):
        (tmp_path / "net" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "net" / path).write_text(f"{path}\n")
    (tmp_path / "net/dangling").symlink_to("nowhere")
    (host.bin / "grep").unlink()
    for pattern in ("*", "*/q/rx-*", "a*b/*/*", "(a+/*/*0", "*/r.*", "*/q/../r.x", "none/*", "axb/r.x"):
        requests = [kind(f"{tmp_path}/net/{pattern}") for kind in (Read, Find)]
        assert await host.ask(requests) == look(requests)
    assert len(look([Read(f"{tmp_path}/net/*/q/rx-*")]).files) == 3


def _rows(chance, count):
    return [f"{chance.randrange(10**6)}:{'          0' * 9} {chance.randrange(99)}\n" for _ in range(count)]


def _changed(chance, rows):
    rows, at = list(rows), chance.randrange(len(rows) + 1)
    match chance.randrange(6):
        case 0:
            rows[at:at] = _rows(chance, chance.randrange(1, 30))
        case 1:
            del rows[at : at + chance.randrange(1, 40)]
        case 2:
            rows = [row.replace("  0", f"{chance.randrange(999):3}", chance.randrange(3)) for row in rows]
        case 3:
            chance.shuffle(rows)
        case 4:
            rows[at:at] = chance.choices(["\n", "\0\0", "0", "no newline", *rows[:1]], k=3)
    return rows


@pytest.mark.parametrize("seed", range(4))
async def test_a_file_reads_true_however_it_changes(host, plain_files, tmp_path, seed, monkeypatch):
    monkeypatch.setattr(reader, "_FORGET_AFTER", 3)
    await watched(host, gnu("sh", "grep", "perl"), plain_files)
    (host.bin / "grep").unlink()
    chance = random.Random(seed)
    texts = {tmp_path / name: _rows(chance, 20) for name in "abc"}
    for _ in range(150):
        for path, rows in texts.items():
            texts[path] = _changed(chance, rows)
            path.write_text("".join(texts[path]))
        requests = [Read(str(path)) for path in chance.sample(sorted(texts), chance.randint(1, 2))]
        assert await host.ask(requests) == look(requests)


async def test_rows_that_have_not_changed_cost_no_bytes(host, plain_files, tmp_path):
    await watched(host, gnu("sh", "grep", "perl"), plain_files)
    rows, path = [f"{irq:4}:{'          0' * 200}  eth0-{irq}\n" for irq in range(500)], tmp_path / "table"

    async def cost():
        path.write_text("".join(rows))
        assert await host.ask([Read(str(path))]) == look([Read(str(path))])
        return sum(pipe.received for pipe in host.pipes)

    assert await cost() < len("".join(rows)) / 50
    assert await cost() < 50
    rows[7] = rows[7].replace("   0", "1234", 1)
    assert await cost() < 100
    del rows[100]
    assert await cost() < 100


async def test_a_reader_that_is_killed_costs_no_answer(host, plain_files):
    await watched(host, gnu("sh", "grep", "perl"), plain_files)
    assert host.batches.is_direct
    os.kill(host.batches.prober.pid, signal.SIGKILL)
    answers = await host.ask([*plain_files, TICK])
    assert answers.files == look(plain_files).files and answers.replies[TICK].ok
    assert not host.batches.is_direct


@pytest.mark.parametrize("size", [1, 4095, 4096, 4097, 8192, 8193, 1 << 19, (1 << 21) + 1])
def test_a_local_file_of_any_size_is_read_whole(size, tmp_path):
    texts = {str(tmp_path / name): f"{name * (size - 1)}." for name in "ab"}
    for path, text in texts.items():
        Path(path).write_text(text)
    assert look(map(Read, texts)).files == texts
