"""Command lines that nictune suggests to its user."""

from pathlib import Path


def command_for(verb: str, target: str, ssh_config: Path | None) -> list[str]:
    """Without its `-F`, an alias could mean another host."""
    return ["nictune", verb, target, *(["-F", str(ssh_config)] if ssh_config else [])]
