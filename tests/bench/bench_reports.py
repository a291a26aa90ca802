"""The size of a report. bench_recording.py measures the memory that a long recording's report takes."""

from pathlib import Path

import pytest


@pytest.mark.parametrize("ending", ["html", "md"])
def test_bytes_of_a_big_hosts_report(nictune, row, ending):
    def kilobytes(demo):
        nictune(f"snapshot demo:{demo} --seconds 10 -o {demo}.json")
        nictune(f"report {demo}.json -o {demo}.{ending}")
        return Path(f"{demo}.{ending}").stat().st_size / 1000

    big, server = kilobytes("big"), kilobytes("server")
    row(f"Report of demo:big, .{ending}", big, server, limit=10, against="demo:server's", unit="kB")
