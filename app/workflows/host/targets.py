"""The targets worth offering, for the connect screen and for shell completion."""

from pathlib import Path

from nictune.app.files.recent import read_recent, remember_host
from nictune.backends.demos import MYSTERY, list_demos
from nictune.backends.target import SshTarget, can_tune_this_machine, parse_target
from nictune.backends.transports.login.aliases import ssh_aliases


def known_targets(ssh_config: Path | None) -> dict[str, str]:
    """Each maps to a few words about it. The likeliest come first."""
    found = dict.fromkeys(read_recent().hosts, "recent")
    found |= {alias: "ssh alias" for alias in ssh_aliases(ssh_config) if alias not in found}
    found |= {"local": "this machine"} if can_tune_this_machine() else {}
    found |= {f"demo:{name}": about for name, about in list_demos().items()}
    return found | {f"demo:{MYSTERY}@1": "A host with one hidden fault. Each number gives another."}


def remember_target(target: str | None) -> None:
    if target and isinstance(parse_target(target), SshTarget):
        remember_host(target)
