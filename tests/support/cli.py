"""The command line, run in the test's own process."""

import io
from typing import NamedTuple

import pytest

from nictune.app.cli.main import main


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def commands(self):
        return [line.partition("  #")[0].rstrip() for line in self.out.splitlines() if line[:1] != "#"]


@pytest.fixture
def nictune(monkeypatch, capsys, tmp_path):
    """Runs the program in the test's folder. An exception that escapes it fails the test."""
    monkeypatch.chdir(tmp_path)

    def run(words, *more, stdin="", status=0):
        monkeypatch.setattr("sys.argv", ["nictune", *words.split(), *map(str, more)])
        monkeypatch.setattr("sys.stdin", io.StringIO(stdin))
        with pytest.raises(SystemExit) as ended:
            main()
        result = Result(ended.value.code or 0, *capsys.readouterr())
        assert result.status == status, result
        return result

    return run
