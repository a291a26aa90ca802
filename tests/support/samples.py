"""A sample of each version of each format."""

from pathlib import Path

SAMPLES = Path(__file__).parents[1] / "app" / "samples"


def contains(whole, part):
    if isinstance(part, dict):
        return all(key in whole and contains(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(contains, whole, part))
    return whole == part
