"""Hand-written YAML, from a file."""

from pathlib import Path

from nictune.core.yaml.text import MAX_BYTES, Field, parse_yaml

from .disk import read_limited


def read_yaml(path: Path, what: str, may_be_empty: bool = False) -> Field:
    return parse_yaml(read_limited(path, MAX_BYTES, what), str(path), what, may_be_empty)
