"""NICTUNE_TEST_SCALE=N makes the tests that draw seeds, steps or examples draw N times as many."""

import os

import pytest

_TEXT = os.environ.get("NICTUNE_TEST_SCALE") or "1"
if not _TEXT.isdecimal() or int(_TEXT) < 1:
    raise pytest.UsageError(f"NICTUNE_TEST_SCALE must be a whole number from 1 up, not {_TEXT!r}.")
SCALE = int(_TEXT)
