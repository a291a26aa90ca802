"""settings.yaml and the user's own themes: how the console looks, and which keys it answers to."""

from collections.abc import Mapping
from pathlib import Path

import platformdirs
from msgspec import Struct, field

from nictune.core.yaml.text import Field
from nictune.core.yaml.typed import convert

from .disk import read_yaml

VERSION = 1


class Preferences(Struct, frozen=True):
    """Themes and keys stay as they were typed: only the console knows which there are."""

    theme: Field | None = None
    ascii: bool | None = None  # None leaves it to the locale
    keys: Field | None = None
    theme_files: Mapping[str, Path] = field(default_factory=dict)


def config_folder() -> Path:
    return platformdirs.user_config_path("nictune")


def read_preferences() -> Preferences:
    themes = {path.stem: path for path in _yaml_files(config_folder() / "themes", "*")}
    for path in _yaml_files(config_folder(), "settings"):
        root = read_yaml(path, "settings file", may_be_empty=True)
        root.check_version(VERSION)
        fields = root.fields(["version", "theme", "ascii", "keys"])
        given = {name: value for name, value in fields.items() if not value.empty}
        ascii_only = convert(given["ascii"], bool) if "ascii" in given else None
        return Preferences(given.get("theme"), ascii_only, given.get("keys"), themes)
    return Preferences(theme_files=themes)


def _yaml_files(folder: Path, stem: str) -> list[Path]:
    return [*sorted(folder.glob(f"{stem}.yaml")), *sorted(folder.glob(f"{stem}.yml"))]
