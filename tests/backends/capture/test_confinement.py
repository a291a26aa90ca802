"""Nothing in a capture leads outside it, and none can cost much to refuse."""

import gzip
import os
import tarfile
import zipfile
from pathlib import PurePosixPath as To

import pytest

from nictune.backends.capture import archive, tree
from nictune.backends.capture.manifest import Manifest
from nictune.backends.capture.writer import write_capture
from nictune.backends.transports.requests import Answers
from nictune.core.errors import InputError
from tests.support.captures import SMALL, as_archive, as_folder, as_zip, opened

RELEASE = "proc/sys/kernel/osrelease"


@pytest.fixture(params=[as_folder, as_archive, as_zip])
def build(request, tmp_path):
    return lambda files: request.param(tmp_path / "capture", SMALL | files)


@pytest.fixture
def outside(tmp_path):
    return as_folder(tmp_path / "outside", {"kernel/osrelease": "leaked"})


async def test_links_within_a_capture_are_followed(build):
    files = {"proc/sys": To("self/sys"), "proc/self": To("/proc/7"), "proc/7/sys/kernel/osrelease": "6.1"}
    assert (await opened(build(files))).host.release == "6.1"


@pytest.mark.parametrize(
    ("link", "target"),
    [
        (RELEASE, "{}/kernel/osrelease"),
        (RELEASE, "../../../../outside/kernel/osrelease"),
        ("proc/sys", "{}"),
        ("proc/sys", "../" * 30 + "{}"),
        ("proc/sys", "sys"),
        ("proc/sys", "/proc/sys/kernel/.."),
    ],
)
async def test_a_link_that_leads_outside_or_nowhere_is_a_missing_file(build, outside, link, target):
    assert (await opened(build({link: To(target.format(outside))}))).host.release == ""


async def test_a_link_to_this_machines_proc_is_no_capture(tmp_path):
    with pytest.raises(InputError, match="is no captured host"):
        await opened(as_folder(tmp_path / "capture", {"proc": To("/proc")}))


async def test_members_are_neither_unpacked_nor_placed_outside(tmp_path, outside):
    files = SMALL | {"../host/" + RELEASE: "climbed", "proc/sys": To(outside), RELEASE: "through a link"}
    path = as_archive(tmp_path / "a.tar", files, mode="w")
    with tarfile.open(path, "a") as more:
        hard = tarfile.TarInfo("host/etc/machine-id")
        hard.type, hard.linkname = tarfile.LNKTYPE, str(outside / "kernel/osrelease")
        more.addfile(hard)
    before = sorted(tmp_path.rglob("*"))
    host = (await opened(path)).host
    assert (host.release, host.machine_id) == ("", "")
    assert sorted(tmp_path.rglob("*")) == before
    assert (outside / "kernel/osrelease").read_text() == "leaked\n"


async def test_a_pipe_in_a_folder_is_not_waited_for(tmp_path):
    top = as_folder(tmp_path / "capture", SMALL | {"proc/sys/kernel/hostname": "db01"})
    os.mkfifo(top / RELEASE)
    assert (await opened(top)).host.release == ""


def test_a_host_cannot_have_its_capture_written_elsewhere(tmp_path, outside):
    links = {"/sys/a": str(outside), "/sys/b": "/../../outside"}
    files = dict.fromkeys(["/sys/a/kernel/osrelease", "/sys/b/x", "/../outside/y"], "overwritten")
    write_capture(tmp_path / "kept", Answers(files, set(), links), Manifest())
    assert [path.read_text() for path in outside.rglob("*") if path.is_file()] == ["leaked\n"]
    assert all(path.resolve().is_relative_to(tmp_path / "kept") for path in (tmp_path / "kept").rglob("*"))


def sparse(path, size, head=b""):
    with path.open("wb") as file:
        file.write(head)
        file.truncate(size)
    return path


def header(name, size, kind=tarfile.REGTYPE):
    member = tarfile.TarInfo(name)
    member.size, member.type = size, kind
    return member.tobuf(tarfile.GNU_FORMAT)


async def test_a_large_file_is_refused_only_if_it_is_needed(tmp_path):
    top = as_folder(tmp_path / "capture", SMALL)
    sparse(top / "proc/kcore", 1 << 33)
    assert (await opened(top)).host.nics
    sparse(top / "proc/interrupts", tree.FILE_BYTES + 1)
    with pytest.raises(InputError, match=r"/proc/interrupts is too large.* 64 MiB"):
        await opened(top)


async def test_a_large_member_is_refused_unread(tmp_path):
    path = sparse(tmp_path / "a.tar", 2 * tree.FILE_BYTES, header("proc/interrupts", tree.FILE_BYTES + 1))
    with pytest.raises(InputError, match=r"proc/interrupts in .* is too large.* 64 MiB"):
        await opened(path)


async def test_no_archive_may_unpack_to_more_than_the_limit(tmp_path):
    path = sparse(
        tmp_path / "a.tar", archive.ARCHIVE_BYTES, header("var/log/messages", archive.UNPACKED_BYTES)
    )
    with pytest.raises(InputError, match=r"too large once unpacked.* 4,096 MiB"):
        await opened(path)


async def test_a_large_archive_is_refused_by_its_size(tmp_path):
    with pytest.raises(InputError, match=r"too large.* 1,024 MiB"):
        await opened(sparse(tmp_path / "a.tar.gz", archive.ARCHIVE_BYTES + 1, b"\x1f\x8b"))


@pytest.mark.parametrize(
    ("block", "message"),
    [
        (header("var/log/messages", 1 << 30), r"too large once unpacked.* 256 MiB"),
        (header("long", 1 << 31, tarfile.GNUTYPE_LONGNAME), r"A header in .* is too large"),
        (header("pax", 1 << 31, tarfile.XHDTYPE), r"A header in .* is too large"),
        (header("a", 0) + header("b", -512), "cannot be read as a tar archive"),
        (header("a", 0) + b"damaged".ljust(512), "a header is damaged"),
        (
            (header("long", 1 << 18, tarfile.GNUTYPE_LONGNAME) + bytes(1 << 18)) * 5,
            "A header in .* too large",
        ),
        (header("proc/interrupts", 9000) + b"CPU0", "cannot be read as a tar archive"),
    ],
    ids=["bomb", "long name", "pax", "negative size", "damaged", "many long names", "cut short"],
)
async def test_a_header_is_judged_before_what_follows_it_is_read(tmp_path, block, message):
    (tmp_path / "a.tgz").write_bytes(gzip.compress(block))
    with pytest.raises(InputError, match=message):
        await opened(tmp_path / "a.tgz")


@pytest.mark.parametrize(
    ("limit", "message"), [("MOST_MEMBERS", "too many members"), ("KEPT_BYTES", "too large")]
)
@pytest.mark.parametrize("pack", [as_archive, as_zip])
async def test_many_small_members_add_up(tmp_path, monkeypatch, limit, message, pack):
    monkeypatch.setattr(archive, limit, 200)
    with pytest.raises(InputError, match=message):
        await opened(pack(tmp_path / "a", SMALL | {f"proc/{n}": "x" for n in range(200)}))


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("file_size", 1 << 30, r"too large once unpacked.* 256 MiB"),
        ("file_size", tree.FILE_BYTES + 1, r"proc/interrupts in .* is too large.* 64 MiB"),
        ("file_size", 5, "cannot be read as a zip archive"),
        ("compress_size", 1 << 20, "overlap"),
        ("flag_bits", 1, "is encrypted"),
        ("compress_type", zipfile.ZIP_BZIP2, "another method than deflate"),
    ],
)
async def test_a_zips_list_is_judged_before_its_members_are_read(tmp_path, field, value, message):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as packed:
        packed.writestr("proc/interrupts", SMALL["proc/interrupts"])
        setattr(packed.getinfo("proc/interrupts"), field, value)
    with pytest.raises(InputError, match=message):
        await opened(tmp_path / "a.zip")


async def test_a_zip_with_the_backslashes_of_windows(tmp_path):
    path = as_zip(tmp_path / "a.zip", {"proc\\interrupts": SMALL["proc/interrupts"], "x": ""}, "db01\\")
    assert (await opened(path)).host.name == "db01"


async def test_a_lone_file_has_the_limit_of_any_other(tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "FILE_BYTES", 1 << 20)
    (tmp_path / "a.gz").write_bytes(gzip.compress(b" " * (1 << 20) + b"x"))
    with pytest.raises(InputError, match=r"too large.* 1 MiB"):
        await opened(tmp_path / "a.gz")


async def test_the_folders_in_long_names_add_up_too(tmp_path, monkeypatch):
    """Each costs memory, and a name of 4 kB can hold two thousand."""
    monkeypatch.setattr(archive, "MOST_MEMBERS", 200)
    deep = {f"proc/{n}/{'d/' * 100}file": "x" for n in range(3)}
    with pytest.raises(InputError, match="too many members"):
        await opened(as_archive(tmp_path / "a.tgz", SMALL | deep))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (gzip.compress(b"no tar" * 200), "is not a nictune snapshot, an archive, or the text"),
        (b"\xfd7zXZ\x00 damaged", "cannot be read as a compressed file"),
        (b"PK\x03\x04", "cannot be read as a zip archive"),
        (b"\x28\xb5\x2f\xfd", "is a zstd file. Unpack it"),
    ],
    ids=["gzip", "xz", "zip", "zstd"],
)
async def test_other_files(tmp_path, data, message):
    (tmp_path / "a").write_bytes(data)
    with pytest.raises(InputError, match=message):
        await opened(tmp_path / "a")


@pytest.mark.parametrize(("mode", "top"), [("w", "./"), ("w:gz", "/"), ("w:xz", "a/b/"), ("w:bz2", "")])
async def test_any_compression_and_any_folder_around_it(tmp_path, mode, top):
    session = await opened(as_archive(tmp_path / "db01.tar.gz", SMALL, top, mode))
    assert (session.host.name, len(session.host.queues)) == ("b" if "b" in top else "db01", 1)


async def test_several_hosts_in_one_archive_are_named(tmp_path):
    files = {f"{host}/proc/interrupts": SMALL["proc/interrupts"] for host in ("n2", "n1")}
    with pytest.raises(InputError, match="several hosts: n1 and n2"):
        await opened(as_archive(tmp_path / "a.tgz", files))
