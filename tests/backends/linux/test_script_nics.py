"""A script follows a renamed NIC wherever a command names it, and changes no other word."""

import pytest

from nictune.backends.linux.script import boot_script, rescue_script
from nictune.backends.linux.tunables import TUNABLES
from nictune.backends.tunables.base import Tunable
from nictune.core.change.command import Run, Write
from nictune.core.change.plan import Step
from nictune.core.host.settings import Choices, Setting
from tests.backends.linux.test_planner import COMMANDS, bonded
from tests.backends.linux.test_scripts import machine
from tests.support.scripts import run_against

CONF = "/proc/sys/net/ipv4/conf"


class HandMade(Tunable):
    """Each NIC has one setting, which `command` changes from `old` to `new`."""

    kind = "hand-made"

    def __init__(self, command):
        self._command = command

    def subjects(self, host):
        return [nic.name for nic in host.nics]

    def requests(self, host, subject):
        return []

    def settings(self, host, subject, answers):
        return [Setting(f"{subject}/x", "old", Choices(("old", "new")), "", self.kind, subject)]

    def steps(self, host, subject, changes, wanted):
        return [Step(self._command(subject, changes[0].new), tuple(changes), "")]


@pytest.fixture(params=["boot", "rescue"])
def script_for(request, monkeypatch):
    """The script comes with the value that it must set."""

    async def render(nic, command):
        monkeypatch.setitem(TUNABLES, HandMade.kind, HandMade(command))
        platform, host = await machine().port(nic).survey()
        wanted = {f"{nic}/x": "new"}
        if request.param == "boot":
            return boot_script(host, wanted), "new"
        return rescue_script(host, platform.plan(host, wanted)), "old"

    return render


@pytest.mark.parametrize("name", ["eth2", "tc", "replace", "dev", "root", "new", "old"])
async def test_a_command_follows_its_nic_and_keeps_every_other_word(tmp_path, script_for, name):
    script, value = await script_for(
        name, lambda nic, value: Run.for_nic(("tc", "qdisc", "replace", "dev"), nic, ("root", value))
    )
    status, ran, _ = run_against(machine().port("lan7"), script, tmp_path)
    assert (status, ran.split()) == (0, ["tc", "qdisc", "replace", "dev", "lan7", "root", value])


@pytest.mark.parametrize("name", ["eth2", "eth2.5", "net", "conf", "rp_filter"])
async def test_a_file_follows_its_nic_in_any_folder(tmp_path, script_for, name):
    script, value = await script_for(name, lambda nic, value: Write.for_nic(CONF, nic, "rp_filter", value))
    renamed = machine().port("lan7")
    renamed.files |= {f"{CONF}/{each}/rp_filter": "untouched" for each in ("lan7", name)}
    assert run_against(renamed, script, tmp_path)[0] == 0
    written = {file.parent.name: file.read_text() for file in (tmp_path / CONF[1:]).glob("*/rp_filter")}
    assert written == {"lan7": f"{value}\n", name: "untouched"}


async def test_every_tunable_declares_the_nic_in_its_commands():
    platform, host = await bonded().survey()
    names = {nic.name for nic in host.nics}
    steps = (step for key, value, _ in COMMANDS for step in platform.plan(host, {key: value}).steps)
    commands = [step.command for step in steps if isinstance(step.command, Run | Write)]
    assert {command.nic for command in commands} > {None}
    for command in commands:
        assert {command.nic} - {None} == names & set(command.line.replace("/", " ").split()), command
