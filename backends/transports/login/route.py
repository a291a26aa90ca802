"""How to reach a host, as `ssh -G` works it out. asyncssh's own reader rejects valid configurations."""

import asyncio
import getpass
import os
import re
import shutil
import socket
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from nictune.backends.target import SshTarget
from nictune.backends.transports.waiting import waiting
from nictune.core.display.text import printable
from nictune.core.errors import InputError

MOST_JUMPS = 8
_RESOLVE_SECONDS = 20  # `Match exec` may run anything
_JUMP = re.compile(r"(?:ssh://)?(?:(?P<user>.+)@)?(?:\[(?P<ipv6>.+)\]|(?P<name>[^:]+))(?::(?P<port>\d+))?")


@dataclass(frozen=True)
class Route:
    """Options go by their lower-case names in ssh_config(5)."""

    target: SshTarget
    options: Mapping[str, Sequence[str]]
    via: "Route | None" = None

    def get(self, name: str, default: str = "") -> str:
        value = self.options.get(name, [default])[0]
        return "" if value == "none" else value

    def on(self, name: str, default: bool = False) -> bool:
        return self.get(name, "yes" if default else "no") not in ("no", "false")

    @property
    def hostname(self) -> str:
        return self.get("hostname", self.target.host)

    @property
    def port(self) -> int:
        return int(self.get("port", str(self.target.port or 22)))

    @property
    def user(self) -> str:
        return self.get("user") or self.target.user or getpass.getuser()

    @property
    def login(self) -> str:
        return f"{self.user}@{self.target.host}"

    @property
    def proxied(self) -> bool:
        """A jump host's ProxyCommand counts too."""
        return self.via.proxied if self.via else bool(self.get("proxycommand"))

    def files(self, name: str) -> list[Path]:
        """The option is repeated for each file."""
        return [self.path(value) for value in self.options.get(name, ()) if value != "none"]

    def path(self, text: str) -> Path:
        text = re.sub(r"\$\{(\w+)\}", lambda found: os.environ.get(found[1], ""), text)
        return Path(os.path.expanduser(self.expand(text)))  # noqa: PTH111 (Path's raises on an unknown user)

    def expand(self, text: str) -> str:
        """`ssh -G` leaves the % tokens in place."""
        local = socket.gethostname()
        tokens = {
            "%": "%",
            "C": self.get("controlpath"),
            "d": str(Path.home()),
            "h": self.hostname,
            "i": str(getattr(os, "getuid", str)()),
            "j": self.via.target.host if self.via else "",
            "k": self.get("hostkeyalias", self.target.host),
            "L": local.partition(".")[0],
            "l": local,
            "n": self.target.host,
            "p": str(self.port),
            "r": self.user,
            "u": getpass.getuser(),
        }
        return re.sub("%(.)", lambda found: tokens.get(found[1], found[0]), text)


async def resolve(target: SshTarget, config: Path | None, jumps: str = "", depth: int = 0) -> Route:
    if depth > MOST_JUMPS:
        cause = f"The way to {target.host} takes more than {MOST_JUMPS} jumps."
        raise InputError(cause, "Check that ProxyJump does not apply to the jump host itself.")
    route = Route(target, await _options(target, config, jumps))
    if not (chain := route.expand(route.get("proxyjump"))):
        return route
    earlier, _, last = chain.rpartition(",")
    if not (found := _JUMP.fullmatch(last)):
        raise _unusable(target, f"{last!r} is not a jump host")
    jump = SshTarget(found["ipv6"] or found["name"], found["user"], int(found["port"] or 0) or None)
    return Route(target, route.options, await resolve(jump, config, earlier, depth + 1))


async def _options(target: SshTarget, config: Path | None, jumps: str) -> Mapping[str, Sequence[str]]:
    if not (ssh := shutil.which("ssh")):
        if config:
            raise InputError("-F needs OpenSSH's client to read that file.", "Install ssh.")
        keys = [f"~/.ssh/id_{kind}" for kind in ("rsa", "ecdsa", "ed25519")]
        return {"identityfile": keys, "userknownhostsfile": ["~/.ssh/known_hosts"]}
    # What goes into %C depends on ssh's version. It expands the token in a ControlPath, which we never use.
    given = {"-F": config, "-l": target.user, "-p": target.port, "-J": jumps, "-o": "ControlPath=%C"}
    flags = [word for flag, value in given.items() if value for word in (flag, str(value))]
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        ssh, "-G", "-T", *flags, "--", target.host, stdin=asyncio.subprocess.DEVNULL, stdout=pipe, stderr=pipe
    )
    waiting("reading your ssh configuration", _RESOLVE_SECONDS)
    try:
        printed, said = await asyncio.wait_for(process.communicate(), _RESOLVE_SECONDS)
    except TimeoutError:
        process.kill()
        raise _unusable(target, f"`ssh -G` did not end within {_RESOLVE_SECONDS} s") from None
    if process.returncode:
        raise _unusable(target, os.fsdecode(said).strip().partition("\n")[0].strip().rstrip("."))
    options: dict[str, list[str]] = {}
    for line in os.fsdecode(printed).splitlines():
        name, _, value = line.partition(" ")
        options.setdefault(name.lower(), []).append(value)
    return options


def _unusable(target: SshTarget, reason: str) -> InputError:
    cause = f"The ssh settings for {target.host} cannot be used: {printable(reason)}."
    return InputError(cause, "Mend that file, or name another configuration with -F.")
