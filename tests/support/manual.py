"""The manual's pages, and the text that they set as code."""

import re
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)

_CODE = re.compile(r"^```\w*\n(.*?)^```|^    ([^\n]+)|`([^`]+)`", re.MULTILINE | re.DOTALL)


def _text(page):
    return page.read_text(encoding="utf-8").replace("\\\n", " ")


def code_in(page):
    """Each span in backticks and each line of a block is one piece."""
    for fenced, indented, span in _CODE.findall(_text(page)):
        yield from fenced.splitlines() or [indented or span.replace("\n", " ")]


def without_blocks(page):
    return _CODE.sub(lambda found: found[0] if found[3] else "", _text(page))
