"""Text as people send it reads like the clean output, or is refused for its true cause."""

import bz2
import gzip
import lzma
import re
import tarfile
import textwrap
from random import Random

import pytest

from nictune.backends.capture.interrupts import restored
from nictune.backends.linux.interrupts import InterruptsParser
from nictune.core.errors import InputError
from tests.support.captures import as_archive, as_folder, as_zip, opened
from tests.support.corpus import CORPUS, needs_corpus
from tests.support.scale import SCALE

QUEUES = 11


def table(grown=0):
    """It is laid out as the kernel does it. Queue n has fired 100 + n times, on CPU n % 4."""
    lines = [" " * 11 + "".join(f"CPU{cpu:<8}" for cpu in range(4))]
    for n in range(QUEUES):
        counts = "".join(f"{(100 + n + grown) * (cpu == n % 4):10} " for cpu in range(4))
        lines.append(f"{30 + n:3}: {counts} IR-PCI-MSI {524288 + n}-edge      eth2-TxRx-{n}")
    local = "".join(f"{count + grown:10} " for count in (5, 6, 7, 8))
    return "\n".join([*lines, f"LOC: {local}  Local timer interrupts", "ERR:          0", ""])


def prefixed(prefix):
    return lambda text: "".join(prefix + line for line in text.splitlines(keepends=True))


def folded(text, width):
    return re.sub(rf"(.{{{width}}})(?=.)", "\\1\n", text)


def word_wrapped(text, width):
    lines = (textwrap.fill(line, width, break_on_hyphens=False) for line in text.split("\n"))
    return "\n".join(lines)


FORMS = {
    "prompt": lambda text: f"\n[root@db01 ~]# cat it\n{text.rstrip()}\n[root@db01 ~]# ",
    "quoted": prefixed("> "),
    "quoted twice": prefixed("> > "),
    "indented": prefixed("    "),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "double spaced": lambda text: text.replace("\n", "\r\r\n"),
    "in a ticket": lambda text: f"{{code}}\n{text.rstrip()}\n{{code}}\nSeen at 12:30 PM. Any idea?\n\nAnn\n",
    "from a web page": lambda text: text.replace(" ", "\N{NO-BREAK SPACE}"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "bom": lambda text: text.encode("utf-8-sig"),
    "gzip": lambda text: gzip.compress(text.encode(), 1),
    "xz": lambda text: lzma.compress(text.encode(), preset=0),
    "bzip2": lambda text: bz2.compress(text.encode(), 1),
}
TABLE_FORMS = FORMS | {
    "no header": lambda text: text.partition("\n")[2],
    "squeezed": lambda text: re.sub(" +", " ", text),
    "grep -H": prefixed("/proc/interrupts:"),
    "grep -n": lambda text: "\n".join(f"{n}:{line}" for n, line in enumerate(text.rstrip().splitlines(), 1)),
    "coloured": lambda text: re.sub("(eth|Rx)", "\x1b[01;31m\x1b[K\\1\x1b[m\x1b[K", text),
    "twice": lambda text: text + text,
    "after softirqs": lambda text: f"CPU0 CPU1 CPU2\n HI: 1 2 3\n NET_RX: 4 5 6\n$ cat it\n{text}",
}


@pytest.fixture
def read(tmp_path):
    async def read(content, name="pasted"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return await seen(tmp_path / name)

    return read


async def seen(path):
    session = await opened(path)
    totals = await session.monitor.totals()
    return session.host.nics, totals.interrupts, totals.other_interrupts, totals.counters, totals.packets


@pytest.mark.parametrize("form", TABLE_FORMS)
async def test_interrupts_in_any_form(read, form):
    nics, interrupts, others, *_ = await read(TABLE_FORMS[form](table()))
    assert [(nic.name, nic.bus) for nic in nics] == [("eth2", "0000:01:00.0")]
    assert interrupts == {f"eth2/q{n}": {n % 4: 100 + n} for n in range(QUEUES)}
    assert others == {0: 5, 1: 6, 2: 7, 3: 8}


@pytest.mark.parametrize("pack", [as_zip, as_archive])
async def test_a_paste_that_is_alone_in_an_archive(tmp_path, read, pack):
    files = {"irqs.txt": table(), "__MACOSX/._irqs.txt": "Finder's"}
    assert await seen(pack(tmp_path / "a", files)) == await read(table())


async def test_a_folders_files_may_be_quoted_or_have_crlf(tmp_path):
    files = {
        "proc/interrupts": FORMS["quoted"](table()),
        "proc/sys/kernel/hostname": "db01\r",
        "sys/class/net/eth2/operstate": "up\r",
    }
    host = (await opened(as_folder(tmp_path, files))).host
    assert (host.name, host.nic("eth2").up, len(host.queues)) == ("db01", True, QUEUES)


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        (TABLE_FORMS["no header"](table()), "columns are taken for CPUs 0 to 3"),
        (table() + table(grown=5), "Of several readings, the last"),
        (table() + "\nNIC statistics:\n  rx_packets: 5", "counters in the same file are left out"),
        (table().replace("eth2-TxRx", "nvme0q"), "names no NIC"),
    ],
)
async def test_what_is_assumed_or_left_out_is_said(tmp_path, text, warning):
    (tmp_path / "a").write_text(text)
    assert warning in " ".join((await opened(tmp_path / "a")).host.warnings)


ROWS = table().splitlines()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (folded(table(), 40), r"12 of the 12 rows .* wrapped"),
        (word_wrapped(table(), 78), r"11 of the 12 rows .* the first at line 2\."),
        (folded("\n".join(ROWS[1:12]), len(ROWS[1])), r"1 of the 11 rows .* line 11\."),  # q10 would be q1
        ("\n".join([*ROWS[:3], ROWS[3][:30]]), r"1 of the 3 rows .* line 4\."),
        ("\n".join([ROWS[1][20:], *ROWS[2:]]), r"1 of the 12 rows .* line 1\."),
        ("\n".join([ROWS[0], ROWS[1] + ROWS[2], *ROWS[3:]]), r"1 of the 11 rows .* line 2\."),
        (" ".join(ROWS), "cannot be read, the first at line 1"),
        ("1:" + " 0" * 8193 + " IO-APIC  timer", "The limit is 8,192 CPUs"),
        (table() + table().replace("eth2", "eth3"), "different hosts or boots"),
        ("CPU0 CPU1\n HI: 1 2\n NET_RX: 3 4", "not a nictune snapshot, an archive, or the text of a command"),
        (gzip.compress(b'{"format": "nictune-snapshot"}'), "may hold a snapshot. Unpack it"),
        (gzip.compress(gzip.compress(b"x")), "holds another archive"),
        (gzip.compress(table().encode())[:-30], "cannot be read as a compressed file.* cut short"),
    ],
    ids=lambda value: "",
)
async def test_what_cannot_be_read_is_refused_with_its_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        await read(text)


async def test_an_empty_copy_names_its_likely_causes(tmp_path):
    with pytest.raises(InputError, match=r"is empty\. Containers hide that file"):
        await opened(as_folder(tmp_path, {"proc/interrupts": ""}))


def check_wrapping(text, widths):
    """It may be refused, but must never give other rows."""

    def rows(text):
        found = InterruptsParser().parse(restored(text, "it")[0])
        return len(found.cpus), [(r.label, r.counts, r.label.isdecimal() and r.action) for r in found.rows]

    for whole in (text, text.partition("\n")[2]):
        clean = rows(text)
        for wrapped in (wrap(whole, width) for width in widths for wrap in (folded, word_wrapped)):
            try:
                assert rows(wrapped) == clean
            except InputError as error:
                assert "wrapped" in error.cause


def test_no_width_of_wrapping_gives_another_result():
    check_wrapping(table(), range(30, 100))


def published_tables():
    for path in sorted((CORPUS / "linux/proc-interrupts").glob("*.txt")):
        yield pytest.param(path, id=path.stem)
    for path in sorted((CORPUS / "hosts").glob("*.tar.xz")) if SCALE > 1 else ():
        yield pytest.param(path, id=path.stem)


def interrupts_in(path):
    if path.suffix == ".txt":
        return path.read_text()
    with tarfile.open(path) as archive:
        member = next(member for member in archive if member.name.endswith("proc/interrupts"))
        return archive.extractfile(member).read().decode()


def some(choices, count, seed):
    return Random(seed).sample(list(choices), min(len(choices), count * SCALE))


@needs_corpus
@pytest.mark.parametrize("path", list(published_tables()))
async def test_published_interrupts_in_any_form(read, path):
    clean = await read(text := interrupts_in(path))
    counts = [
        re.match(r"\s*\S+:((?: *[0-9]+(?!\S))*)", row)[1].split() for row in text.strip().split("\n")[1:]
    ]
    total = sum(sum(map(int, row)) for row in counts if len(row) == text.count("CPU", 0, text.index("\n")))
    assert sum(sum(cells.values()) for cells in (*clean[1].values(), clean[2])) == total
    has_irqs = re.search(r"(?m)^ *[0-9]+:", text)
    for form in some(TABLE_FORMS, 2, path.name):
        if has_irqs or form != "no header":
            assert await read(TABLE_FORMS[form](text)) == clean, form
    if has_irqs and (len(text) < 50_000 or SCALE > 1):
        check_wrapping(text, some(range(40, 200), 2, path.name))


STATISTICS = "NIC statistics:\n     rx_packets: 900\n     rx_out_of_buffer: 100\n     rx0_packets: 900\n"


@pytest.mark.parametrize("form", FORMS)
async def test_ethtool_in_any_form(read, form):
    nics, *_, counters, packets = await read(FORMS[form](STATISTICS))
    assert [(nic.name, nic.driver) for nic in nics] == [("port", "mlx5_core")]
    assert counters == {"port": {"rx_packets": 900, "rx_out_of_buffer": 100, "rx0_packets": 900}}
    assert packets == {"port/rx0": 900}


@pytest.mark.parametrize(
    ("text", "name"), [(f"$ sudo ethtool -S ens1f0\n{STATISTICS}", "a"), (STATISTICS, "ethtool_-S_ens1f0")]
)
async def test_the_port_is_named_by_the_prompt_or_the_file(read, text, name):
    assert [nic.name for nic in (await read(text, name))[0]] == ["ens1f0"]


def report(name, kind, packets):
    sides = [
        ("Packets: 1", f"Packets: {packets}"),
        ("Bytes: 2", "Bytes: 3000000000000"),
        ("", "Bad Packets: 4"),
    ]
    columns = [("Transmit Statistics:", "Receive Statistics:"), *sides]
    lines = [
        f"ETHERNET STATISTICS ({name}) :",
        f"Device Type: {kind}",
        *(f"{tx:46}{rx}" for tx, rx in columns),
    ]
    return "\n".join([*lines, "", "General Statistics:", "No mbuf Errors: 0", ""])


ENTSTAT = report("en3", "10GbE Adapter", 70)


@pytest.mark.parametrize("form", FORMS)
async def test_entstat_in_any_form(read, form):
    nics, *_, counters, _ = await read(FORMS[form](ENTSTAT))
    assert [(nic.name, nic.up) for nic in nics] == [("ent3", True)]
    assert (counters["ent3"]["rx Packets"], counters["ent3"]["rx Bad Packets"]) == (70, 4)


async def test_a_seas_report_keeps_its_family(read):
    kinds = {5: "Shared Ethernet Adapter", 3: "EtherChannel", 0: "10GbE", 1: "10GbE", 4: "Virtual (l-lan)"}
    nics, *_ = await read("".join(report(f"ent{n}", kind, 7) for n, kind in kinds.items()))
    assert [(nic.kind, nic.members) for nic in nics] == [
        *[("port", ())] * 2,
        ("bond", ("ent0", "ent1")),
        ("virtual", ()),
        ("bridge", ("ent3", "ent4")),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (STATISTICS * 2, "several outputs"),
        (STATISTICS.partition("\n")[2] * 2, "several outputs"),
        (STATISTICS.replace("buffer: ", "buffer:\n"), "2 lines among the counters .* wrapped"),
        ("Rx Queue#: 0\npkts rx OOB: 5\nRx Queue#: 1\npkts rx OOB: 6", "lost the indents"),
        (ENTSTAT * 2, "several outputs"),
        (ENTSTAT + report("ent4", "10GbE", 1), "several outputs"),
        (folded(ENTSTAT, 65), "1 line of entstat's report .* at line 6"),
        (word_wrapped(ENTSTAT, 60), "of entstat's report .* wrapped"),
        (
            ENTSTAT + "\tNumber of Packets Received That Were Longer Than 1518\nOctets: 17",
            "1 line .* wrapped",
        ),
        (ENTSTAT + "\tNumber of Packets Received That Were Longer Than 1518: 1\n7", "1 line .* wrapped"),
        (re.sub(" +", " ", ENTSTAT), "lost the spaces"),
    ],
    ids=lambda value: "",
)
async def test_counters_that_cannot_be_read(read, text, message):
    with pytest.raises(InputError, match=message):
        await read(text)


def published_counters():
    paths = [*(CORPUS / "linux/ethtool-S").glob("*.txt"), *(CORPUS / "aix/entstat-d").glob("*.txt")]
    whole = [path for path in sorted(paths) if "block" not in path.name]
    return [pytest.param(path, id=path.stem) for path in some(whole, 6, "counters")]


@needs_corpus
@pytest.mark.parametrize("path", published_counters())
async def test_published_counters_in_any_form(read, path):
    clean = await read(text := path.read_text())
    assert any(clean[3].values())
    if "ethtool" in path.parent.name:
        assert clean[0][0].driver in (path.name.partition("-")[0], None)
    for form in some(FORMS, 1, path.name):
        assert await read(FORMS[form](text)) == clean, form
    for width in some(range(60, 100), 1, path.name):
        for wrap in (folded, word_wrapped):
            try:
                assert (await read(wrap(text, width)))[3:] == clean[3:], (wrap, width)
            except InputError as error:
                assert "wrapped" in error.cause
