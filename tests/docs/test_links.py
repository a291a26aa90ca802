"""Whatever the manual points at exists: a page, a heading or a file of the project."""

import re
from functools import cache

from tests.support.manual import CHECKOUT, code_in, every_page, without_blocks

FOLDERS = ("app", "backends", "core", "themes", "widgets", "tests", "docs", ".ci")


def anchors(page):
    """They are spelled as GitHub spells them."""
    headings = re.findall(r"(?m)^#+ (.+)", without_blocks(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


@every_page
def test_every_link_resolves(page):
    links = re.findall(r"\]\((?!https?://)([^)]+)\)", without_blocks(page))
    assert [link for link in links if not resolves(page, link)] == []


@cache
def project_paths():
    """A folder counts only if it has files, since a renamed one can stay behind with its bytecode."""
    found = (path for folder in FOLDERS for path in (CHECKOUT / folder).rglob("*"))
    files = [path.relative_to(CHECKOUT) for path in found if path.is_file() and path.suffix != ".pyc"]
    return {*files, *(folder for file in files for folder in file.parents)}


def is_of_the_project(word):
    return word.startswith(tuple(f"{folder}/" for folder in FOLDERS)) or word.endswith((".py", ".tcss"))


def exists(word):
    """A path may leave out its first folders, and NAME stands for any name."""
    return any(path.match(word.replace("NAME", "*")) for path in project_paths())


@every_page
def test_every_source_or_test_path_exists(page):
    words = {word for code in code_in(page) for word in re.findall(r"[\w./*-]+", code)}
    assert sorted(word for word in words if is_of_the_project(word) and not exists(word)) == []
