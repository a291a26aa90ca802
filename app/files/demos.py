"""A demo host keeps its settings between commands, like a real one."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from nictune.core.errors import NictuneError

from .disk import file_name_for, state_folder, write_atomically

if TYPE_CHECKING:
    from nictune.backends.scenarios import Scenario


class DemoFiles:
    def read_scenario(self, path: Path) -> "Scenario":
        from .scenarios import read_scenario  # only a user's own demo needs it

        return read_scenario(path)

    def _path(self, name: str, part: str) -> Path:
        return state_folder() / "demos" / f"{file_name_for(name)}.{part}"

    def load(self, name: str, part: str = "json") -> bytes | None:
        try:
            return self._path(name, part).read_bytes()
        except OSError:
            return None

    def save(self, name: str, state: bytes, part: str = "json") -> None:
        write_atomically(self._path(name, part), state)

    def lock(self, name: str, held: ExitStack, patience: float) -> bool:
        from filelock import FileLock, Timeout  # slow to import, and seldom needed

        path = self._path(name, "lock")
        try:
            held.enter_context(FileLock(path, timeout=patience))
        except Timeout:
            return False
        except OSError as error:
            raise NictuneError(f"Cannot write {path}: {error.strerror}.", "Set XDG_STATE_HOME.") from None
        return True

    def kept(self, prefix: str) -> list[str]:
        return sorted(path.stem for path in (state_folder() / "demos").glob(f"{prefix}*.json"))

    def reset(self, name: str) -> None:
        for part in ("json", "run"):
            self._path(name, part).unlink(missing_ok=True)
