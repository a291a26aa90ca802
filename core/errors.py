"""The errors a user can meet. Each names its cause and, where there is one, a remedy."""

from collections.abc import Iterable
from difflib import get_close_matches


class NictuneError(Exception):
    """Something failed that the user asked for."""

    exit_status = 1

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(f"{cause} {remedy}".strip())
        self.cause = cause
        self.remedy = remedy


class InputError(NictuneError):
    """A value, key or file from the user is wrong."""

    exit_status = 2


class HostError(NictuneError):
    """The host cannot be reached, or cannot do what was asked."""


class ConnectionLost(HostError):
    """No answer came. A command sent just before may or may not have run."""


class CannotWrite(NictuneError):
    """This session may not change the host."""


class PasswordNeeded(CannotWrite):
    """sudo wants a password, or rejected the one it was given."""

    def __init__(self, cause: str, remedy: str = "", account: str = "") -> None:
        super().__init__(cause, remedy)
        self.account = account  # whose password it wants, if it has said so


def did_you_mean(name: str, known: Iterable[str]) -> str:
    nearest = get_close_matches(name, list(known), n=1)
    return f"Did you mean {nearest[0]}?" if nearest else ""


def check_version(source: object, version: int, newest: int) -> None:
    if version > newest:
        cause = f"{source} has format version {version}, but this nictune reads up to {newest}."
        raise InputError(cause, "Upgrade nictune.")
