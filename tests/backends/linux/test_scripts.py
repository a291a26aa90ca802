"""A script only ever runs with /proc and /sys moved to a temporary folder and its commands replaced."""

import asyncio
import re
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nictune.core.plan import Run, Write
from tests.backends.linux.canned import Canned
from tests.backends.linux.test_planner import COMMANDS, bonded
from tests.core.builders import seeded

PIECES = ["a", "'", '"', "$(>hit)", "`>hit`", "#", ";", "[b]", "<i>", "&", "$x", "\\", "é"]
names = st.lists(st.sampled_from(PIECES), min_size=1, max_size=4).map("".join)
texts = st.lists(st.sampled_from([*PIECES, " ", "\n", "*"]), max_size=6).map("".join)
STAND_INS = "".join(
    f"{name}() {{ printf '%s\\n' {name} \"$@\"; }}\n"
    for name in ("ethtool", "ip", "sysctl", "systemctl", "service", "perl", "python3", "taskset", "sleep")
)


def sh(script, *options, cwd=None):
    done = subprocess.run(["/bin/sh", *options], input=script.encode(), capture_output=True, cwd=cwd)
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def run_against(canned, script, root):
    for link, target in canned.links.items():
        (root / target[1:]).mkdir(parents=True, exist_ok=True)
        (root / link[1:]).parent.mkdir(parents=True, exist_ok=True)
        (root / link[1:]).symlink_to(root / target[1:])
    for path, text in canned.files.items():
        if text:
            (root / path[1:]).parent.mkdir(parents=True, exist_ok=True)
            (root / path[1:]).write_text(text)
    for irq, action in canned.irqs.items():
        (root / f"proc/irq/{irq}" / action).mkdir(parents=True)
    return sh(STAND_INS + re.sub(r"/(sys|proc)/", r"./\1/", script), cwd=root)


def pins(root):
    found = {int(file.parent.name): file.read_text().strip() for file in root.glob("proc/irq/*/smp_*")}
    return {irq: cpus for irq, cpus in found.items() if cpus != "0"}


async def test_scripts_for_every_tunable_are_valid_sh():
    platform, host = await bonded().irqbalance().survey()
    wanted = {key: value for key, value, _ in COMMANDS} | {"eth1/q1/ban": "on"}
    plan = platform.plan(host, wanted)
    for script in (platform.boot_script(host, wanted), platform.rescue_script(host, plan), plan.text()):
        assert "ethtool -L" in script
        assert sh(script, "-n") == (0, "", "")


async def test_a_boot_script_follows_new_names_and_irqs(tmp_path):
    platform, host = await Canned().port("eth0", "i40e").port("eth1").survey()
    script = platform.boot_script(
        host, {"eth0/q0/cpus": "4", "eth0/ring/rx": "256", "eth0/link/duplex": "Full"}
    )
    actions = ["i40e-0000:01:00.0:fdir-TxRx-0", "i40e-eth1-TxRx-10", "i40e-eth1-TxRx-0"]
    rebooted = Canned().port("eth1", "i40e", actions).port("eth0")
    assert run_against(rebooted, script, tmp_path) == (0, "ethtool\n-G\neth1\nrx\n256\n", "")
    assert pins(tmp_path) == {102: "4"}


async def test_a_missing_queue_fails_the_script_but_not_the_rest(tmp_path):
    platform, host = await Canned().port("eth0").port("eth1").survey()
    script = platform.boot_script(host, {"eth0/q3/cpus": "4", "eth1/q0/cpus": "5"})
    status, _, errors = run_against(Canned().port("eth0", rings=2).port("eth1"), script, tmp_path)
    assert (status, errors, pins(tmp_path)) == (1, "nictune: failed: eth0/q3/cpus\n", {200: "5"})


@pytest.mark.parametrize(
    ("driver", "actions", "queue", "irq"),
    [
        ("novel", ["eth0", "eth0-fp-0"], "v0", 100),
        ("novel", ["eth0"], "v0", 100),
        ("virtio_net", ["virtio3-input.0", "virtio3-output.0"], "tx0", 101),
    ],
)
async def test_a_script_pins_that_vector_alone(tmp_path, driver, actions, queue, irq):
    canned = Canned().port("eth0", driver, actions)
    platform, host = await canned.survey()
    canned.files |= {"/sys/devices/pci/msi_irqs/9": "msi", "/proc/irq/9/smp_affinity_list": "0"}
    canned.irqs[9] = "aerdrv"  # of the bridge above
    assert run_against(canned, platform.boot_script(host, {f"eth0/{queue}/cpus": "4"}), tmp_path)[0] == 0
    assert pins(tmp_path) == {irq: "4"}


async def test_a_rescue_restores_what_channels_reset(tmp_path):
    canned = Canned().port("eth0")
    canned.files["/proc/irq/103/smp_affinity_list"] = "6"
    platform, host = await canned.survey()
    script = platform.rescue_script(host, platform.plan(host, {"eth0/channels/combined": "2"}))
    assert run_against(Canned().port("eth0"), script, tmp_path) == (0, "ethtool\n-L\neth0\ncombined\n4\n", "")
    assert pins(tmp_path) == {103: "6"}


async def test_an_unknown_driver_gets_a_rescue_too():
    platform, host = await Canned().port("eth0", "novel").survey()
    script = platform.rescue_script(host, platform.plan(host, {"eth0/channels/combined": "2"}))
    assert 'ethtool -L "$nic1" combined 4' in script


@seeded(15)
@given(names)
def test_names_stay_text_in_scripts(tmp_path_factory, name):
    root, canned = tmp_path_factory.mktemp("host"), Canned().port(name)
    canned.files["/proc/sys/kernel/hostname"] = f"{name}\n>hit"
    platform, host = asyncio.run(canned.survey())
    wanted = {f"{name}/ring/rx": "512", f"{name}/q1/cpus": "4", f"{name}/rx0/rps": "5"}
    done = run_against(canned, platform.boot_script(host, wanted), root)
    assert done == (0, f"ethtool\n-G\n{name}\nrx\n512\n", "")
    assert (root / "sys/class/net" / name / "queues/rx-0/rps_cpus").read_text() == "20\n"
    assert pins(root) == {101: "4"}
    assert not (root / "hit").exists()


@seeded(25)
@given(texts)
def test_names_stay_text_in_commands(tmp_path_factory, text):
    root = tmp_path_factory.mktemp("text")
    lines = [Run(("printf", "%s", text)).line, Write(f"{root}/f{text}", "2").line]
    assert sh("\n".join(lines), cwd=root) == (0, text, "")
    assert {file.name: file.read_text() for file in Path(root).iterdir()} == {f"f{text}": "2\n"}
