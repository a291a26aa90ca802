"""A demo host keeps its settings between commands, like a real one."""

from pathlib import Path

from ...backends.demos import Scenario
from .disk import file_name_for, state_folder, write_atomically
from .scenarios import read_scenario


class DemoFiles:
    def _path(self, name: str) -> Path:
        return state_folder() / "demos" / f"{file_name_for(name)}.json"

    def load(self, name: str) -> bytes | None:
        try:
            return self._path(name).read_bytes()
        except OSError:
            return None

    def save(self, name: str, state: bytes) -> None:
        write_atomically(self._path(name), state)

    def read_scenario(self, path: Path) -> Scenario:
        return read_scenario(path)

    def reset(self, name: str) -> None:
        self._path(name).unlink(missing_ok=True)
