"""The palette, the help and the remapping of keys."""

import json
import re
import sys
from pathlib import Path

import pytest

from nictune.app.files.lessons import lessons
from nictune.app.files.preferences import config_folder, read_preferences
from nictune.app.ui.app import Console, key_scopes
from nictune.app.ui.dialogs.base import Menu, Question
from nictune.app.ui.dialogs.help import Figures, Help
from nictune.app.ui.dialogs.picker import Picker
from nictune.app.ui.dialogs.sweep import SweepDialog
from nictune.app.ui.display_options import DisplayOptions
from nictune.app.ui.keymap import PORTABLE, named_bindings, shown_key, textual_keys, typed_key
from nictune.app.ui.panes.tabs import TABS
from nictune.core.errors import InputError
from nictune.core.measure.figures import measures
from nictune.core.measure.load_spec import LoadSpec
from nictune.widgets.keyhints import KEY
from tests.support.console import console, elapse

CHECKOUT = Path(__file__).parents[3]
SENDABLE = {"tab", *(textual_keys(key)[0] for key in PORTABLE)}


def looks(text):
    config_folder().mkdir(parents=True, exist_ok=True)
    (config_folder() / "settings.yaml").write_text(text)
    return DisplayOptions(read_preferences())


@pytest.mark.parametrize("scope", key_scopes(), ids=lambda scope: scope[-1].__name__)
def test_every_key_has_a_name_is_portable_and_does_one_thing(scope):
    described = [b for owner in scope for b in owner.BINDINGS if b.description]
    assert [b.action for b in described if not b.id] == []
    keys = [key for owner in scope for b in named_bindings(owner) for key in textual_keys(b.key)]
    assert len(keys) == len(set(keys))
    assert set(keys) <= {textual_keys(key)[0] for key in PORTABLE}


def test_every_hint_names_the_default_key_of_a_binding():
    keys = {b.id: b.key for scope in key_scopes() for owner in scope for b in named_bindings(owner)}
    sources = [
        path for name in ("app/**/*.py", "app/**/*.yaml", "widgets/**/*.py") for path in CHECKOUT.glob(name)
    ]
    hints = {found for path in sources for found in KEY.findall(path.read_text())}
    assert len(hints) > 20
    assert {(name, key) for name, key in hints if name and key != shown_key(keys[name])} == set()
    assert {key for name, key in hints if not name and typed_key(key) not in SENDABLE} == set()


@pytest.mark.parametrize("scope", key_scopes(), ids=lambda scope: scope[-1].__name__)
def test_a_tab_names_keys_that_work_on_it(scope):
    known = {binding.id for owner in scope for binding in named_bindings(owner)}
    assert scope[-1].KEYS and {name for name in scope[-1].KEYS if name[0] != "="} <= known


async def test_a_users_key_wins_over_every_default_one():
    """So a key that a later release adds, on whichever tab, cannot take a user's key away."""
    letters = [key for key in PORTABLE if len(key) == 1 or key.startswith("ctrl+") or key[1:].isdigit()]
    async with console(looks=looks(f"keys: {{pause: {json.dumps(letters)}}}")) as ui:
        for tab in TABS:
            await ui.click(ui.where(tab.capitalize()))
            await ui.until(lambda tab=tab: ui.host_screen.pane.id == tab)
            await ui.press("escape")
            active = ui.app.screen.active_bindings
            assert {active[textual_keys(key)[0]].binding.id for key in letters} == {"pause"}
        await ui.press("V")
        assert ui.view.frozen is not None
        await ui.click(ui.where("(no key) help"))
        await ui.dialog(Help)


async def test_help_opens_on_ten_keys_and_keeps_the_global_ones_apart_from_a_lessons():
    async with console(size=(80, 24), lesson=lessons()["server"]) as ui:
        await ui.press("?")
        await ui.dialog(Help)
        assert len(re.findall(r"│ +\S+  [a-z]", ui.text)) == 10
        assert ui.where("Everywhere")[1] < ui.where("u  undo")[1] < ui.where("In a lesson")[1]
        assert "stage drifted values" not in ui.text
        await ui.pilot.resize_terminal(100, 110)
        await ui.press("tab")
        await ui.sees("R  stage drifted values")
        await ui.press(":")
        await ui.dialog(Picker)


async def test_every_figure_has_its_line():
    async with console(size=(160, 90)) as ui:
        await ui.press("E")
        await ui.dialog(Figures)
        for measure in measures(LoadSpec()).values():
            assert re.search(rf" {re.escape(measure.name)}  \w", ui.text)


async def test_the_palette_runs_what_it_finds():
    async with console() as ui:
        await ui.press(":")
        await ui.dialog(Picker)
        await ui.type("preset")
        await ui.sees("p  stage a placement")
        await ui.press("enter")
        await ui.dialog(Menu)
        await ui.press("enter")
        await ui.until(lambda: ui.previewed)


async def test_a_remapped_key_is_followed_by_the_footer_the_hints_and_the_help():
    async with console(looks=looks("keys: {Preset: F2, pause: [p, ^Z], fix: ',', map.zoom-out: '`'}")) as ui:
        await ui.sees("f2 preset")
        await elapse(ui, 3)
        await ui.sees(", fix")
        await ui.press("p")
        assert ui.view.frozen is not None
        await ui.press("ctrl+z")
        assert ui.view.frozen is None
        await ui.press("f2")
        await ui.dialog(Menu)
        await ui.press("escape", "?")
        await ui.dialog(Help)
        await ui.sees("f2  stage a placement")


async def test_the_results_tab_names_the_remapped_keys(monkeypatch):
    async with console(looks=looks("keys: {trial: F2, sweep: F3, tune: F4, browse: F5}")) as ui:
        await ui.press("8")
        for line in ("f2 trial  ", "f3 sweep  ", "f4 search  ", "f5 browse  "):
            await ui.sees(line)
        ui.stall_at(monkeypatch, "baseline")
        await ui.press("f3")
        await ui.dialog(SweepDialog)
        await ui.press("enter")
        await ui.dialog(Question)
        await ui.press("y")
        await ui.sees("f3 stops and restores")
        await ui.press("f3")
        await ui.sees("w report")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("aply: y", "line 2: 'aply' is not a known key. Did you mean apply"),
        ("apply: ctrl+enter", "line 2: 'ctrl.enter' is not a key that works in every terminal"),
        ("apply: ctrl+b", "in tmux"),
        ("apply: y\n  map.select: y", "would share a key"),
    ],
)
def test_a_bad_remapping(text, said):
    with pytest.raises(InputError, match=said):
        Console(None, looks=looks(f"keys:\n  {text}"))


ECHO = """
from textual.app import App
from textual.widgets import Static

class Echo(App, inherit_bindings=False):
    ENABLE_COMMAND_PALETTE = False
    def compose(self):
        self.keys = []
        yield Static("ready", markup=False)
    def on_key(self, event):
        self.keys.append(event.key)
        self.query_one(Static).update(" ".join(self.keys))

Echo().run()
"""
IN_TMUX = {"backspace": "BSpace", "delete": "DC", "insert": "IC", ";": r"\;"}


def test_every_key_that_may_be_chosen_arrives_through_tmux(terminal):
    terminal.start(sys.executable, "-c", ECHO)
    terminal.wait_for("ready")
    keys = sorted(PORTABLE, key="escape".__eq__)  # it would begin a sequence with whatever follows
    terminal.press(
        "--", *(IN_TMUX.get(key, key.replace("ctrl+", "C-").replace("shift+", "S-")) for key in keys)
    )
    assert " ".join(terminal.wait_for(r"\bescape\b")).split() == [textual_keys(key)[0] for key in keys]
