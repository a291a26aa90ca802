"""A profile is a set of wanted values, with the bus address of each NIC that it names."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from ...core.settings import Values
from ...core.yaml.text import Field
from .yamlfile import read_yaml

VERSION = 1


@dataclass(frozen=True)
class Profile:
    settings: Values
    nics: dict[str, str] = field(default_factory=dict)
    typed: Mapping[str, Field] = field(default_factory=dict, compare=False)  # where each setting stands


def read_profile(path: Path) -> Profile:
    root = read_yaml(path, "profile")
    root.check_version(VERSION)
    fields = root.fields(["version", "nics", "settings"], needed=["settings"])
    settings, nics = (fields[name].fields() if name in fields else {} for name in ("settings", "nics"))
    return Profile(
        {key: f.text() for key, f in settings.items()}, {name: f.text() for name, f in nics.items()}, settings
    )


def profile_text(profile: Profile) -> str:
    settings = {
        key: int(value) if _is_plain_number(value) else value for key, value in profile.settings.items()
    }
    return yaml.safe_dump({"version": VERSION, "nics": profile.nics, "settings": settings}, sort_keys=False)


def _is_plain_number(text: str) -> bool:
    return text.isdecimal() and str(int(text)) == text
