"""The import rules cannot see what a string knows about a platform, so the strings are scanned."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parent.parent
FOLDERS = ("core", "app/workflows", "widgets")
WORDS = re.compile(
    r"\b(linux|aix|irqbalance|systemd|sysctl|ethtool|chdev|entstat|bindintcpu|schedo|rx-usecs)\b"
    r"|/(rps|rfs|xps|coalesce|channels|ring|rss|offload|pause|attr|proc|sys)\b|\bprocess/",
    re.IGNORECASE,
)
ALLOWED = {
    # Saved files are judged by their keys, with no platform at hand.
    ("core/host/keys.py", "irqbalance"),
    ("core/host/keys.py", "process/"),
    ("core/host/keys.py", "/rps"),
    ("core/host/keys.py", r"(sysctl/net\.\w+\.(?:conf|neigh)\.)([^.]+)(\..+)"),
    # A saved search does not say which keys belong to its factors `queues` and `ring`.
    ("core/search/result.py", "/channels/"),
    ("core/search/result.py", "/ring/"),
    # This is only an example.
    ("core/measure/sweep.py", "For example: eth2/coalesce/rx-usecs=1,10,50"),
}


def platform_words(path):
    tree = ast.parse((ROOT / path).read_text())
    docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    constants = (node for node in ast.walk(tree) if isinstance(node, ast.Constant) and node not in docstrings)
    return [node.value for node in constants if isinstance(node.value, str) and WORDS.search(node.value)]


def test_no_string_outside_the_backends_knows_a_platform():
    paths = (path.relative_to(ROOT) for folder in FOLDERS for path in (ROOT / folder).rglob("*.py"))
    assert {(str(path), text) for path in paths for text in platform_words(path)} == ALLOWED
