"""Tunables whose every setting has files of its own, so that one can be read without its whole group."""

from abc import abstractmethod

from nictune.backends.transports.requests import Answers
from nictune.backends.tunables.base import Tunable
from nictune.core.host.host import Host


class FileTunable(Tunable):
    @abstractmethod
    def files(self, host: Host, subject: str) -> dict[str, tuple[str, ...]]:
        """Each setting's key maps to its files."""

    @abstractmethod
    def values(self, paths: tuple[str, ...], answers: Answers) -> tuple[str | None, str | None]:
        """The pair holds a setting's value and its effective value."""
