"""Who or what loses the packets at a stage."""

from msgspec import Struct

from nictune.core.display.text import si


class Owner(Struct, frozen=True, omit_defaults=True):
    """An owner is a socket, another network namespace, a qdisc, or a line of the kernel's log."""

    stage: str
    port: int | None = None
    process: str = ""
    pid: int | None = None
    elsewhere: bool = False  # in another network namespace
    size: int | None = None  # a buffer's bytes, or the connections that may wait
    stays_full: bool = False  # the socket was full at each of several looks
    nic: str = ""
    text: str = ""  # the host's own words
    logged: bool = False  # they are a line of its log

    @property
    def identity(self) -> tuple[object, ...]:
        return self.stage, self.port, self.pid, self.elsewhere, self.nic, self.logged

    @property
    def who(self) -> str:
        return f"{self.process} (pid {self.pid})" if self.process else ""

    @property
    def words(self) -> str:
        """The form is `:8125 statsd (pid 912), 213 kB`."""
        if self.logged:
            return f'"{self.text}"'
        socket = f":{self.port} {self.who}".strip() if self.port else self.who
        where = "in another namespace" if self.elsewhere else ""
        return ", ".join(filter(None, (socket, self._size_words, where, self.text)))

    @property
    def _size_words(self) -> str:
        if self.size is None:
            return ""
        return f"backlog {self.size}" if self.stage == "listen" else octets(self.size)


def octets(count: int) -> str:
    number = si(count)
    return f"{number} B" if number[-1].isdigit() else f"{number[:-1]} {number[-1]}B"
