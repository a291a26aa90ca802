"""Each state has one owner, and each job one path."""

import ast
from functools import cache
from pathlib import Path

APP = Path(__file__).parents[2] / "app"


@cache
def attributes():
    trees = {str(path.relative_to(APP)): ast.parse(path.read_text()) for path in APP.rglob("*.py")}
    return [(name, n) for name, tree in trees.items() for n in ast.walk(tree) if isinstance(n, ast.Attribute)]


def files_with(is_wanted):
    return {name for name, node in attributes() if is_wanted(node)}


def test_only_its_own_methods_change_the_view_the_activity_or_the_ticker():
    def is_assigned(node):
        owner = ast.unparse(node.value)
        return isinstance(node.ctx, ast.Store) and owner.endswith(("view", "activity", "ticker"))

    assert files_with(is_assigned) == set()


def test_counters_are_read_only_through_the_monitor():
    """A capture records the requests of a reading, on a connection that has no session."""

    def calls(name):
        return files_with(lambda node: ast.unparse(node).endswith(name))

    assert calls("platform.sample") == {"workflows/host/session.py", "workflows/host/capture.py"}
    assert calls("session.sample") == {"workflows/host/monitor.py"}
