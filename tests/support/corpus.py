"""The corpus of published command outputs. It lies beside the checkout, and tests skip without it."""

from pathlib import Path

import pytest

CORPUS = Path(__file__).parents[3] / "shared" / "corpus"
needs_corpus = pytest.mark.skipif(not CORPUS.is_dir(), reason="there is no corpus at ../shared/corpus")


def sample(name):
    return (CORPUS / "linux" / f"{name}.txt").read_text()


def every(folder, expected):
    """Runs a test on each file of a folder, so that a file without expected values fails."""
    names = sorted(path.stem for path in (CORPUS / "linux" / folder).glob("*.txt"))
    cases = [pytest.param(sample(f"{folder}/{name}"), name, expected.get(name), id=name) for name in names]
    return pytest.mark.parametrize(("text", "name", "expected"), cases)
