"""Reading settings one by one. A large host has thousands, too many to read by whole NICs at every tick."""

from abc import abstractmethod
from collections.abc import Iterable

from msgspec.structs import replace

from nictune.backends.transports.requests import Answers, Read
from nictune.backends.tunables.base import Tunable
from nictune.core.host.host import Host, Nic, PollThread


class FileTunable(Tunable):
    """Each of its settings has files of its own, so that one can be read without its whole group."""

    @abstractmethod
    def files(self, host: Host, subject: str) -> dict[str, tuple[str, ...]]:
        """Each setting's key maps to its files."""

    @abstractmethod
    def values(self, paths: tuple[str, ...], answers: Answers) -> tuple[str | None, str | None]:
        """The pair holds a setting's value and its effective value."""


Polled = dict[str, tuple[FileTunable, tuple[str, ...]]]  # by key: its tunable and its files


class Poller:
    def __init__(self, tunables: Iterable[Tunable]) -> None:
        self._tunables = [tunable for tunable in tunables if isinstance(tunable, FileTunable)]
        self._nics: tuple[Nic, ...] = ()
        self._threads: tuple[PollThread, ...] = ()
        self._known: Polled = {}

    def split(self, host: Host, keys: Iterable[str]) -> tuple[Polled, list[str]]:
        """Settings that can be read singly come first, and the keys of the rest second."""
        if host.nics is not self._nics or host.poll_threads is not self._threads:
            self._nics, self._threads = host.nics, host.poll_threads
            self._known = {
                key: (tunable, paths)
                for tunable in self._tunables
                for subject in tunable.subjects(host)
                if subject not in host.container_names  # their groups are small, and seldom read
                for key, paths in tunable.files(host, subject).items()
            }
        keys = list(keys)
        polled = {key: self._known[key] for key in keys if key in self._known and key in host.settings}
        return polled, [key for key in keys if key not in polled]


def requests(polled: Polled) -> list[Read]:
    return [Read(path) for _, paths in polled.values() for path in paths]


def absorb(host: Host, polled: Polled, answers: Answers) -> Host:
    """If nothing changed, the very same host comes back."""
    changed = []
    for key, (tunable, paths) in polled.items():
        setting, (value, effective) = host.settings[key], tunable.values(paths, answers)
        if (value, effective) != (setting.value, setting.effective):
            changed.append(replace(setting, value=value, effective=effective))
    return host.with_settings(changed) if changed else host
