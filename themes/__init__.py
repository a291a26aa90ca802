"""Colour themes as YAML, and the console's stylesheet."""

from importlib.resources import files

import yaml
from textual.theme import Theme


def load_theme(name: str) -> Theme:
    spec = yaml.safe_load((files(__package__) / f"{name}.yaml").read_text(encoding="utf-8"))
    ramps = {ramp: " ".join(stops) for ramp, stops in spec["ramps"].items()}
    return Theme(f"nictune-{name}", dark=spec["dark"], variables=spec["variables"] | ramps, **spec["colours"])


def stylesheet() -> str:
    return (files(__package__) / "console.tcss").read_text(encoding="utf-8")
