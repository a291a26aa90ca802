"""Hand-written YAML, from a file."""

from pathlib import Path

from ...core.yamltext import MAX_BYTES, parse_yaml
from ...core.yamltext import Field as Field
from .disk import read_limited


def read_yaml(path: Path, what: str) -> Field:
    return parse_yaml(read_limited(path, MAX_BYTES, what), str(path), what)


def check_yaml_version(root: Field, newest: int) -> None:
    root.check_version(newest)
