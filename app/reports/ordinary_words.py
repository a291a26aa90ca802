"""Telling a name from a word of nictune's own, for a host that is called `cpu` or `1`."""

import ast
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

_SOURCES = [Path(__file__).parents[2] / package for package in ("app", "core", "backends")]
_REACH = 80  # characters, on either side

_START = r"(?:^|\n|[.:;#] )"
_VERB = r" (?:is|has|was|keeps|cannot|wants|refused|takes|lost|did|heard)\b"
_END = rf"$|\n|[.,:;?'`)]+(?:\s|$)|{_VERB}| (?:and|on|through|for|since|by|as) | +[(#]"
_LEADS = (
    r"\b(?:[Oo]n|reach|through|changing|log in to|way to|(?:login|key) of|(?:settings|set|password) for"
    r"|[Hh]osts?:(?: \S+ and)?|(?:clients are|has):(?: \S+,)*) "
)
# Where sentences and commands put a name: what stands before it, and what after.
_PLACES = [
    (re.compile(rf"(?:{before})\Z"), re.compile(after))
    for before, after in (
        (_LEADS, _END),
        (_START, rf"{_VERB}|: (?!client$|\w+/s$)"),  # but not the title of a table or a heatmap
        (r"\bnictune [a-z]+ |`ssh (?:-\w \S+ )*|-R '\[?", r"$|[\s`'\]]"),
        (r"^# |\n# ", r"$|\n| \("),
        (r"^|\n", r"  +\d+ of \d"),  # a client's row
        (r"/", r"-[0-9a-f]{12}\."),  # its journal
        ("", r" x\d|:(?:[\w.:-]+/|irqbalance)"),  # its streams, or a key of its own
    )
]


@cache
def is_ordinary(name: str) -> bool:
    """Numbers are ordinary, as are words that nictune may print. A list of those would fall behind."""
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", name):
        return True
    word = re.compile(rf"(?<![a-z0-9]){re.escape(name)}(?![a-z0-9])", re.IGNORECASE)
    return name.isalpha() and any(map(word.search, _texts_near(name.lower())))


def _texts_near(word: str) -> Iterator[str]:
    """Only modules that contain the word are parsed, and their docstrings are skipped."""
    for path in (path for folder in _SOURCES for path in folder.rglob("*.py")):
        if word in (source := path.read_text(encoding="utf-8")).lower():
            nodes = list(ast.walk(ast.parse(source)))
            docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
            constants = (node for node in nodes if isinstance(node, ast.Constant) and node not in docstrings)
            yield from (node.value for node in constants if isinstance(node.value, str))


def stands_as_name(word: re.Match[str]) -> bool:
    text, (start, end) = word.string, word.span()
    before, after = text[max(0, start - _REACH) : start], text[end : end + _REACH]
    return any(following.match(after) and leading.search(before) for leading, following in _PLACES)
