import json
from pathlib import Path

from nictune.app.files.lessons import lessons
from nictune.app.ui.app import Console
from nictune.backends.demos import list_demos

PIN = "--set eth2/q0/cpus=5"
HOST = "demo:coalescing"


def pin(nictune):
    return json.loads(nictune(f"show {HOST} --json").out)["settings"]["eth2/q0/cpus"]


def test_the_list_has_every_demo_and_lesson_within_80_columns(nictune):
    listing = nictune("demo").out
    assert all(f"demo:{name} " in listing for name in list_demos())
    assert all(f"Lesson: {lesson.title}" in listing for lesson in lessons().values())
    assert len(lessons()) == 8 and max(map(len, listing.splitlines())) <= 80


def test_a_lesson_starts_from_a_reset_host_but_only_if_it_can_start(nictune, monkeypatch):
    nictune(f"apply {HOST} --yes {PIN}")
    assert "needs a terminal" in nictune("demo coalescing", status=2).err
    assert pin(nictune) == "5"
    opened = []

    async def run_async(app):
        async with app.run_test() as pilot:
            await pilot.pause()
            opened.append((app.screen.lesson_run.lesson, app.screen.view.host.value("eth2/q0/cpus")))

    monkeypatch.setattr("nictune.app.cli.commands.console._require_terminal", lambda: None)
    monkeypatch.setattr(Console, "run_async", run_async)
    nictune("demo coalescing")
    assert opened == [(lessons()["coalescing"], "1")]


def test_a_scenario_of_ones_own_is_reset_by_its_file(nictune):
    Path("mine.yaml").write_text("like: coalescing")
    nictune(f"apply demo:mine.yaml --yes {PIN}")
    assert (nictune(f"plan demo:mine.yaml {PIN}").commands, pin(nictune)) == ([], "1")
    nictune("demo mine.yaml --reset")
    assert nictune(f"plan demo:mine.yaml {PIN}").commands
    assert "Cannot read the scenario gone.yaml" in nictune("show demo:gone.yaml", status=2).err


def test_whatever_is_printed_or_written_of_a_demo_says_that_it_is_simulated(nictune):
    Path("load.yaml").write_text("tool: none\nseconds: 1\nwarmup: 0")
    measure = f"{HOST} --load load.yaml --yes"
    files = {kind: " ".join(f"-o {kind}.{end}" for end in ("html", "md", "csv", "json")) for kind in "ts"}
    commands = [
        *(f"{command} {HOST} {form}" for command in ("show", "advise") for form in ("", "--json")),
        f"plan {HOST} {PIN}",
        f"apply {HOST} {PIN} --yes",
        *(f"export {HOST} --format {kind}" for kind in ("profile", "script", "systemd")),
        f"undo {HOST} --yes",
        f"snapshot {HOST} --seconds 1 -o a.json",
        *(f"compare a.json a.json {form}" for form in ("-o c.html", "-o c.md", "--json")),
        f"trial {measure} {PIN} --pairs 2 {files['t']}",
        f"sweep {measure} --vary eth2/q0/cpus=1,5 {files['s']}",
        f"capture {HOST} -o captured",
        "show ./captured",
    ]
    said = {command: "".join(nictune(command)[1:]) for command in commands}
    said |= {path.name: path.read_text() for path in Path().glob("?.*")}
    assert len(said) == len(commands) + 11
    assert [what for what, text in said.items() if "simulated" not in text.lower()] == []
    assert not [what for what, text in said.items() if '"simulated":false' in text.replace(" ", "")]
