"""The size of a big host's report, and the memory that a long recording's report takes."""

import subprocess
import sys
from pathlib import Path

import pytest

from nictune.app.files.snapshots import load
from tests.support.recordings import write_long

HOUR = 3600
# A child's rusage begins at its parent's peak, so the child reads its own.
_REPORTER = """
import atexit, pathlib
from nictune.app.cli.main import main
atexit.register(lambda: print(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]))
main()
"""


@pytest.mark.parametrize("ending", ["html", "md"])
def test_size_of_a_big_hosts_report(nictune, row, ending):
    def kilobytes(demo):
        nictune(f"snapshot demo:{demo} --seconds 10 -o {demo}.json")
        nictune(f"report {demo}.json -o {demo}.{ending}")
        return Path(f"{demo}.{ending}").stat().st_size / 1000

    big, server = kilobytes("big"), kilobytes("server")
    row(f"Report of demo:big, as .{ending}", big, server, limit=10, against="demo:server's", unit="kB")


def test_memory_of_a_long_recordings_report(nictune, row):
    def megabytes(hours):
        path = write_long(Path(f"{hours}.rec"), snapshot, hours * HOUR)
        words = [sys.executable, "-c", _REPORTER, "report", path, "-o", f"{hours}.html"]
        return (
            int(subprocess.run(words, capture_output=True, text=True, check=True).stdout.split()[-1]) / 1000
        )

    nictune("snapshot demo:server --seconds 10 -o server.json")
    snapshot = load(Path("server.json"))
    row("Memory to report ten hours", megabytes(10), megabytes(1), limit=1.1, against="one hour", unit="MB")
