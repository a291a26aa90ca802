"""The commands on pasted text, and on zip files."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.backends.capture.test_pasted import ENTSTAT, QUEUES, STATISTICS, table
from tests.support.tools import need


def saved(**texts):
    for name, text in texts.items():
        Path(name).write_text(text)


def counts(*rows):
    lines = (f"{30 + n}: {row}  PCI-MSI {524288 + n}-edge  eth0-TxRx-{n}" for n, row in enumerate(rows))
    return "\n".join(["CPU0 CPU1", *lines])


def test_compare_shows_what_moved(nictune):
    saved(a=counts("900 0", f"0 {2**32 - 10}", "7 0"), b=counts("910 290", "0 90", "7 0"))
    found = json.loads(nictune("compare a b --json").out)
    moved = [(queue["name"], queue["interrupts"], queue["was_on"]) for queue in found["queues"]]
    assert moved == [("q0", {"0": 10, "1": 290}, 0), ("q1", {"1": 100}, 1), ("q2", {}, 0)]
    headline = (
        "2 of 3 queues fired, 400 times in all. CPU 1 took 98%. Mostly on another CPU than before: eth0/q0"
    )
    for name in ("r.md", "r.md", "r.html"):  # a rerun may replace its report
        assert nictune("compare a b -o", name).out.startswith(f"{headline} (0 to 1).")
        assert headline in Path(name).read_text()


def test_compare_names_what_it_leaves_out(nictune):
    saved(a=table(), b=table(grown=5).replace(" 105 ", "   3 ").replace(" 31:", " 99:"))
    found = json.loads(nictune("compare a b --json").out)
    assert [queue["total_interrupts"] for queue in found["queues"]] == [5] * (QUEUES - 2)
    assert found["other_interrupts"] == dict.fromkeys("0123", 5)
    assert [caveat.rpartition(": ")[2] for caveat in found["caveats"][:2]] == ["eth2/q0.", "eth2/q1."]


def test_compare_takes_two_of_a_ports_counters(nictune):
    saved(a=STATISTICS, b=STATISTICS.replace("100", "175"))
    assert json.loads(nictune("compare a b --json").out)["counters"] == {"port": {"rx_out_of_buffer": 75}}


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        (table(grown=5), table(), "Give the earlier one first"),
        (table(), counts("1 2"), "different CPUs"),
        (STATISTICS, ENTSTAT, "no port in common"),
    ],
    ids=["order", "host", "kind"],
)
def test_compare_refuses_what_is_no_pair(nictune, before, after, message):
    saved(a=before, b=after)
    assert message in nictune("compare a b", status=2).err


def test_a_ports_counters_are_shown_and_judged_but_no_cpu_is_made_up(nictune):
    saved(a=STATISTICS, b=STATISTICS.replace("rx_packets", "tx_packets").replace("rx0", "tx0"))
    shown = json.loads(nictune("show a --json").out)
    assert (shown["cpus"], shown["nics"][0]["counters"]["rx_out_of_buffer"]) == ([], 100)
    assert "rx_out_of_buffer" in nictune("show a").out
    assert "100 since boot, 10% of what arrives" in nictune("advise a --fail-on warning", status=3).out
    assert "100 since boot, of an unknown number" in nictune("advise b").out
    assert "CPUs of a are unknown" in nictune("plan a --preset spread", status=2).err


@pytest.mark.parametrize("text", [table().partition("\n")[2], STATISTICS, ENTSTAT], ids=["irq", "-S", "-d"])
def test_a_capture_of_a_paste_still_says_what_is_unknown(nictune, text):
    saved(a=text)
    nictune("capture a -o a.zip")
    assert nictune("advise a.zip --json").out == nictune("advise a --json").out


def test_a_zip_opens_like_a_folder_also_after_unzip(nictune):
    need("unzip")
    nictune("capture demo:server -o db01.zip")
    subprocess.run(["unzip", "-q", "db01.zip"], check=True)
    assert Path("db01/sys/class/net/eth2/device").is_symlink()
    assert nictune("show db01.zip --json").out == nictune("show ./db01 --json").out


@pytest.mark.parametrize(
    ("words", "name", "message"),
    [
        ("capture demo:server", "x.tar.zst", "cannot be written as a .zst file"),
        ("capture demo:server", "x.GZ", "cannot be written as a .GZ file"),
        ("capture demo:server", "x.json", "cannot be written as a .json file"),
        ("capture demo:server", "-", "needs a name"),
        ("capture demo:server", "x" * 300, "too long"),
        ("snapshot demo:server", "r.html", "cannot be written as a .html file"),
        ("snapshot demo:server", "newdir/", "is a folder"),
        ("snapshot demo:server", "-", "needs a name"),
        ("snapshot demo:server", "", "needs a name"),
        ("trial demo:server --preset spread -y", "r.html/", "is a folder"),
    ],
    ids=lambda value: value[:12],
)
def test_an_odd_output_is_refused(nictune, words, name, message):
    assert message in nictune(f"{words} -o", name, status=2).err
    assert not [path for path in Path().iterdir() if not path.name.startswith("xdg-")]
