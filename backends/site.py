"""How a host keeps its settings over a reboot, and what an export needs to fit in with that."""

from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase

from msgspec import Struct

from nictune.core.change.command import Run
from nictune.core.display.text import printable
from nictune.core.host.host import Host
from nictune.core.host.settings import Values

from .transports.base import Transport
from .transports.requests import Find, Read

_RECORD = "#nictune "
Sections = dict[str, dict[str, str]]  # of a file like tuned.conf


class Writer(Struct, frozen=True):
    """A writer is a program or a file on the host that sets values by itself."""

    name: str
    when: str
    export: str = ""  # the format that takes its place, or else it must be edited


class Claim(Struct, frozen=True):
    writer: Writer
    pattern: str  # of keys, as a shell's glob
    value: str  # empty if it is worked out on the host; >N and <N are bounds, as in tuned
    spared: tuple[str, ...] = ()  # keys that the pattern does not mean

    def overwrites(self, key: str, value: str) -> bool:
        if not fnmatchcase(key, self.pattern) or key in self.spared:
            return False
        if self.value[:1] in ("<", ">") and self.value[1:].isdecimal() and value.isdecimal():
            return (
                int(value) < int(self.value[1:]) if self.value[0] == ">" else int(value) > int(self.value[1:])
            )
        return value != self.value


class LinkFile(Struct, frozen=True):
    """This is what udev applies to a port."""

    device_path: str
    file: str = ""
    text: str | None = ""  # with its drop-ins; None if it cannot be read


class Site(Struct, frozen=True):
    claims: tuple[Claim, ...] = ()
    suited: tuple[str, ...] = ()  # the formats of the tools that are at work here
    versions: dict[str, tuple[int, ...]] = {}  # of those tools, where known
    managers: dict[str, str] = {}  # by NIC
    links: dict[str, LinkFile] = {}  # by NIC
    tuned_folder: str = "/etc/tuned/profiles"
    tuned_profiles: tuple[str, ...] = ()  # those in force, apart from nictune's own
    tuned_sections: Sections = {}  # theirs, merged
    beyond_tuned: tuple[str, ...] = ()  # the ports whose coalescing it cannot set
    services: dict[str, str] = {}  # by the pid of a process that was asked about
    late_writers: tuple[str, ...] = ()  # services that place queues once the network is up

    def rivals(self, values: Values) -> dict[Writer, Values]:
        """Each writer comes with the values that it would put in the place of these."""
        found: dict[Writer, Values] = {}
        for claim in self.claims:
            for key, value in values.items():
                if claim.overwrites(key, value):
                    found.setdefault(claim.writer, {})[key] = claim.value
        return found


class Keeping(Struct, frozen=True):
    """This is what one export is to hold."""

    host: Host
    values: Values
    site: Site = Site()
    record: str = ""  # remarks from which the next export reads the values back


class Export(Struct, frozen=True):
    """An export is a format in which settings can be kept. It must take remarks after `#`."""

    title: str
    about: str
    file_name: str  # as the console suggests it
    render: Callable[[Keeping], str]
    mode: int = 0o666  # before the umask
    installed_as: tuple[str, ...] = ()  # the paths on the host where the next export looks for it
    holds: Callable[[Keeping, str], bool] = lambda keeping, key: True
    per_nic: bool = False  # a file is for one NIC
    runs_script: bool = False  # it is a way to run the boot script
    contains_script: bool = False  # installing it replaces the boot script
    keeps_the_rest: bool = False  # it is recommended for what another format cannot hold


def script_export(render: Callable[[Host, Values], str], installed_as: str) -> Export:
    def with_record(keeping: Keeping) -> str:
        return render(keeping.host, keeping.values) + keeping.record

    about = "POSIX sh that finds its NICs and IRQs when it runs."
    return Export(
        "boot script",
        about,
        "nictune-tune",
        with_record,
        0o777,
        (installed_as,),
        contains_script=True,
        keeps_the_rest=True,
    )


def remarks(*lines: str) -> str:
    """A backslash at the end would make systemd join the next line to the remark."""
    return "".join(f"# {printable(line).rstrip(chr(92))}".rstrip() + "\n" for line in lines)


def as_record(profile: str) -> str:
    lines = (f"{_RECORD}{line}\n" for line in profile.splitlines())
    return "\n" + remarks("The next export adds to these values, which it reads from here:") + "".join(lines)


def record_in(text: str) -> str:
    return "\n".join(line.removeprefix(_RECORD) for line in text.splitlines() if line.startswith(_RECORD))


async def read_files(transport: Transport, patterns: Iterable[str]) -> dict[str, str | None]:
    """Each file that exists is there, in the order of the patterns. None means that even root was no help."""
    patterns = list(dict.fromkeys(patterns))
    if not patterns:
        return {}
    answers = await transport.ask([kind(pattern) for kind in (Find, Read) for pattern in patterns])
    queries = {path: Run(("cat", path), root=True) for path in answers.paths - answers.files.keys()}
    replies = (await transport.ask(list(queries.values()))).replies if queries else {}
    texts = answers.files | {
        path: replies[q].output if replies[q].ok else None for path, q in queries.items()
    }
    return {path: texts[path] for pattern in patterns for path in _named(pattern, sorted(texts))}


def _named(pattern: str, paths: Sequence[str]) -> list[str]:
    return [path for path in paths if path == pattern or ("*" in pattern and fnmatchcase(path, pattern))]
