"""Colour themes as YAML, and the console's stylesheets."""

from importlib.resources import files

import yaml
from textual.theme import Theme


def load_theme(name: str) -> Theme:
    spec = yaml.safe_load((files(__package__) / f"{name}.yaml").read_text(encoding="utf-8"))
    ramps = {ramp: " ".join(stops) for ramp, stops in spec["ramps"].items()}
    return Theme(f"nictune-{name}", dark=spec["dark"], variables=spec["variables"] | ramps, **spec["colours"])


def stylesheet() -> str:
    sheets = sorted((file for file in files(__package__).iterdir() if file.name.endswith(".tcss")), key=str)
    return "\n".join(sheet.read_text(encoding="utf-8") for sheet in sheets)
