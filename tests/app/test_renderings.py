"""The tables of the kinds of saved result."""

from typing import get_args

from nictune.app.files.snapshots import KINDS, Results, Saved
from nictune.app.renderings import EXPERIMENTS, RENDERINGS
from nictune.app.ui.panes.results.pane import DRAWINGS


def test_every_kind_is_stored_rendered_and_drawn():
    assert set(KINDS) == set(RENDERINGS) == set(get_args(Saved))
    assert set(EXPERIMENTS) == set(DRAWINGS) == set(get_args(Results))
