"""Each state has one owner, and each job one path."""

import ast
from pathlib import Path

APP = Path(__file__).parents[2] / "app"


def files_with(is_wanted):
    trees = {str(path.relative_to(APP)): ast.parse(path.read_text()) for path in APP.rglob("*.py")}
    nodes = ((name, node) for name, tree in trees.items() for node in ast.walk(tree))
    return {name for name, node in nodes if isinstance(node, ast.Attribute) and is_wanted(node)}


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
