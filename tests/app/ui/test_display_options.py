"""Themes, pictures, and terminals with less to offer."""

import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from nictune.app.files.preferences import config_folder, read_preferences
from nictune.app.ui.app import Console
from nictune.app.ui.dialogs.base import Form, Menu
from nictune.app.ui.display_options import DisplayOptions
from nictune.core.errors import InputError
from nictune.themes import built_in
from nictune.widgets.palette import palette_of
from tests.support.console import console
from tests.support.terminal import NICTUNE


def write(name, text, encoding="utf-8"):
    (config_folder() / name).parent.mkdir(parents=True, exist_ok=True)
    (config_folder() / name).write_text(text, encoding)


async def test_a_theme_is_chosen_shown_in_a_picture_and_remembered(tmp_path):
    write("themes/sepia.yaml", "based-on: light\r\ncolours: {background: f4ecd8}\r\n", "utf-16")
    async with console(looks=DisplayOptions(read_preferences())) as ui:
        await ui.press("ctrl+t")
        await ui.dialog(Menu)
        await ui.press("end", "enter")
        await ui.until(lambda: ui.app.theme == "nictune-sepia")
        await ui.press("P")
        await ui.dialog(Form)
        await ui.press(*str(tmp_path / "a.svg"), "enter")
        await ui.is_told("Saved")
    picture = (tmp_path / "a.svg").read_text()
    assert "demo-server" in "".join(ElementTree.fromstring(picture).itertext())
    assert "#f4ecd8" in picture and "#0d1117" not in picture and 'url("http' not in picture
    assert DisplayOptions(read_preferences()).first_theme().name == "nictune-sepia"


def test_version_1_of_the_settings_and_of_a_theme():
    samples = Path(__file__).parents[1] / "samples"
    write("settings.yaml", (samples / "settings-v1.yaml").read_text())
    write("themes/sepia.yaml", (samples / "theme-v1.yaml").read_text())
    app = Console(None, looks=DisplayOptions(read_preferences()))
    assert (app.theme, app.keymap) == ("nictune-light", {"preset": "f2", "pause": "z,ctrl+z"})
    assert (app.looks.theme("sepia").background, app.looks.theme("sepia").accent) == ("#f4ecd8", "#006e62")


def test_the_flag_comes_before_the_settings_file():
    write("settings.yaml", "# nothing yet")
    assert DisplayOptions(read_preferences()).first_theme().name == "nictune-dark"
    write("settings.yaml", "Theme: Color-Blind\nascii: on")
    assert DisplayOptions(read_preferences()).first_theme().name == "nictune-colour-blind"
    assert read_preferences().ascii is True
    assert DisplayOptions(read_preferences(), "Light").first_theme().name == "nictune-light"
    write("settings.yaml", "\ntheme: ligth")
    with pytest.raises(InputError, match=r"settings.yaml, line 2: .* Did you mean light"):
        DisplayOptions(read_preferences()).first_theme()


COLOUR_CODES = {
    "true": r"[34]8;2;\d+;\d+;\d+",
    "256": r"[34]8;5;\d+",
    "16": r"(?:[349]|10)[0-7]",
}


def colours_used(sent):
    kinds = "|".join(f"({pattern})(?:;|$)" for pattern in COLOUR_CODES.values()) + r"|\d*;|\d+"
    found = (m for codes in re.findall(r"\x1b\[([\d;]*)m", sent) for m in re.finditer(kinds, codes))
    return {list(COLOUR_CODES)[m.lastindex - 1] for m in found if m.lastindex}


@pytest.mark.parametrize(
    ("environment", "colours", "unicode"),
    [
        ({"COLORTERM": "truecolor"}, {"true"}, True),
        ({"TERM": "tmux-256color"}, {"256"}, True),
        ({"TERM": "xterm", "LC_ALL": "C"}, {"16"}, False),
        ({"COLORTERM": "truecolor", "NO_COLOR": "1"}, set(), True),
    ],
    ids=["true", "256", "16 and ASCII", "NO_COLOR"],
)
def test_a_terminal_is_sent_only_what_it_can_show(terminal, tmp_path, environment, colours, unicode):
    usual = {"COLORTERM": "", "NO_COLOR": ""}
    terminal.start("sh", "-c", f'read go; exec "{NICTUNE}" demo:server', **usual | environment)
    terminal.tmux("pipe-pane", f"cat > {tmp_path}/sent")
    terminal.press("Enter")
    terminal.wait_for(r"\d+k pps")
    for key, then in (("p", "spread"), ("Enter", "smp_affinity"), ("?", "Everywhere"), ("q", "pps")):
        terminal.press(key)
        terminal.wait_for(then)
    terminal.press("q")
    terminal.wait_for("status 0")
    sent = (tmp_path / "sent").read_text()
    assert colours_used(sent) == colours
    assert sent.isascii() != unicode


async def test_a_picture_for_a_user_who_does_not_exist_gives_a_message():
    async with console() as ui:
        await ui.press("P")
        await ui.dialog(Form)
        await ui.press(*"~nemo/a.svg", "enter")
        await ui.is_told("does not exist")


async def test_a_suggested_value_cannot_move_the_cursor():
    async with console() as ui:
        await ui.app.push_screen(Form("Label", "", {"label": "from\x1b[2Ja file"}))
        await ui.sees("from\ufffd[2Ja file")


async def test_what_was_drawn_before_takes_the_colours_of_a_new_theme():
    async with console() as ui:
        await ui.snapshot("one", 1)
        await ui.snapshot("two", 1)
        await ui.press("c", "ctrl+t")
        await ui.dialog(Menu)
        await ui.press("down", "enter")
        for tab in "51":
            await ui.press(tab)
            await ui.until(lambda: built_in("dark").colours["muted"] not in ui.app.export_screenshot(), 20)


async def test_a_tunable_s_risk_takes_the_colour_of_a_new_theme():
    async with console() as ui:
        await ui.press("3", "slash", *"ring/rx", "enter")
        await ui.sees("· resets the link")
        await ui.press("ctrl+t")
        await ui.dialog(Menu)
        await ui.press("down", "enter")

        def ink():
            x, y = ui.where("· resets the link")
            return ui.app.screen.get_style_at(x + 2, y).color

        await ui.until(lambda: ui.app.screen is ui.host_screen)
        await ui.until(lambda: ink() == palette_of(ui.host_screen).ink("warning").color, 20)
        assert ui.app.theme == "nictune-light"


async def test_a_new_theme_does_not_wait_for_the_next_reading():
    async with console() as ui:
        await ui.snapshot("one", 1)
        await ui.snapshot("two", 1)
        await ui.press("c")
        ui.app.workers.cancel_group(ui.host_screen, "feed")
        assert built_in("dark").colours["muted"] in ui.app.export_screenshot()
        await ui.press("ctrl+t")
        await ui.dialog(Menu)
        await ui.press("down", "enter")
        await ui.until(lambda: ui.app.theme == "nictune-light" and ui.app.screen is ui.host_screen)
        await ui.until(lambda: built_in("dark").colours["muted"] not in ui.app.export_screenshot(), 5)


async def test_a_closed_replay_no_longer_listens_for_themes():
    async with console() as ui:
        await ui.snapshot("one", 1)
        await ui.press("B")
        await ui.sees(" pps, 1 s")
        await ui.press("enter")
        await ui.sees("REPLAY one")
        replay, listeners = ui.app.screen, ui.app.theme_changed_signal._subscriptions
        assert replay in listeners
        await ui.press("q")
        await ui.until(lambda: replay not in listeners, 10)
