from pathlib import Path

import click
import pytest

from nictune.backends.linux.exports import EXPORTS
from nictune.backends.site import Export
from tests.support.demo_host import STOP, pin, stored, whole_state


@pytest.fixture
def untouched(nictune):
    nictune("show demo:server")
    return whole_state()


@pytest.mark.parametrize(
    ("changes", "commands"),
    [
        ("--set eth2/q0/cpus=4", [STOP, pin(48, 4)]),
        ("--set eth2/q0/cpus=any --irqbalance leave", [pin(48, "0-15")]),
        ("--set eth2/q0/cpus=node:eth2", [STOP, pin(48, "4-7,12-15")]),
        ("--set eth2/q0/cpus=node:0", [STOP, pin(48, "0-3,8-11")]),
        ("--set eth2/q*/cpus=0", [STOP, *(pin(irq, 0) for irq in (50, 52, 53, 54, 55))]),
        (
            "--set eth2/q1/cpus=5 --xps-follows",
            [STOP, pin(49, 5), "echo 20 > /sys/class/net/eth2/queues/tx-1/xps_cpus"],
        ),
        (
            "--set eth2/q0/cpus=9 --preset spread --nic eth2",
            [STOP, *map(pin, (48, 49, 50, 51, 52, 54, 55), (9, 5, 6, 7, 12, 14, 15))],
        ),
        (
            "--set eth2/q9/cpus=4 --set eth2/channels/combined=10",
            [STOP, "ethtool -L eth2 combined 10", pin("$(irq_of eth2 q9)", 4)],
        ),
        ("--set sysctl/net.core.somaxconn=99", ["sysctl -w net.core.somaxconn=99"]),
        ("--set process/kvstore/cpus=4", ["taskset -a -p -c 4 2140"]),
        ("--set eth2/ring/rx=512", []),
    ],
)
def test_plan_prints_the_commands_and_runs_none(nictune, untouched, changes, commands):
    assert nictune(f"plan demo:server {changes}").commands == commands
    assert whole_state() == untouched


def test_a_ban_keeps_irqbalance_running(nictune):
    nictune("apply demo:server --set eth2/q0/cpus=4 --irqbalance ban --yes")
    assert stored()["irqbalance"] and stored()["banned_irqs"] == [48]


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ("", "Add --set"),
        ("--set eth2/mtu", "KEY=VALUE"),
        ("--set eth2/ring/rz=1", "Did you mean eth2/ring/"),
        ("--set eth2/q0/cpus=99", "Online CPUs: 0-15"),
        ("--set eth2/q0/cpus=node:7", "The nodes are 0-1"),
        ("--set eth2/q0/cpus=$(reboot)", "is not a CPU list"),
        ("--set eth2/q0/cpus=\x1b[2J", "is not a CPU list"),
        ("--set eth2/\x1b[2J=1", "has no setting"),
        ("--set eth2/mtu=9000 --set eth2/ring/rx=999999", "out of range"),
        ("--set eth2/link/speed=100", "cannot be changed"),
        ("--set sysctl/kernel.panic=1", "not a network sysctl"),
        ("--preset sprad", "Did you mean spread?"),
        ("--preset spread --nic eth9", "eth9"),
        ("--set eth2/mtu=9000 --nic eth2", "--nic goes with --preset"),
        ("--profile missing.yaml", "Cannot read the profile"),
    ],
)
def test_a_bad_change_is_explained_and_nothing_runs(nictune, untouched, changes, said):
    result = nictune(f"apply demo:server --yes {changes}", status=2)
    assert said in result.err and "\x1b" not in result.err and not result.out
    assert whole_state() == untouched


@pytest.mark.parametrize(
    ("flag", "answer", "status", "said"),
    [
        ("", "n\n", 1, "Nothing was changed"),
        ("", "\n", 1, "Nothing was changed"),
        ("", "", 2, "Add --yes"),
        ("--read-only", "y\n", 1, "read-only"),
    ],
)
def test_apply_needs_consent(nictune, untouched, flag, answer, status, said):
    assert said in nictune(f"apply demo:server --preset spread {flag}", stdin=answer, status=status).err
    assert whole_state() == untouched


def test_undo_takes_the_last_apply_or_all(nictune, untouched):
    assert "Done: 2 applied." in nictune("apply demo:server --set eth2/q0/cpus=4", stdin="y\n").out
    nictune("apply demo:server --set eth2/mtu=9000 --yes")
    second = whole_state()
    assert "adjusted" in nictune("apply demo:server --set eth2/ring/rx=1020 --yes").out
    assert "read-only" in nictune("undo demo:server --yes --read-only", status=1).err
    assert stored()["ports"]["eth2"]["rx_ring"] == 1024
    nictune("undo demo:server --yes")
    assert whole_state() == second != untouched
    nictune("undo demo:server --all --yes")
    assert whole_state() == untouched
    assert nictune("undo demo:server").out == "Nothing to undo on demo-server.\n"


def test_undo_notices_a_reboot(nictune):
    nictune("apply demo:server --set eth2/mtu=9000 --yes")
    nictune("demo --reset")
    assert "has rebooted" in nictune("undo demo:server --yes").out


@pytest.mark.parametrize(
    ("flag", "mtu", "said"), [("", 4000, "left alone"), ("--force", 1500, "all the same")]
)
def test_undo_leaves_another_s_change_unless_forced(nictune, tmp_path, flag, mtu, said):
    nictune("apply demo:server --set eth2/mtu=9000 --yes")
    state = tmp_path / "xdg-state/nictune/demos/server.json"
    state.write_text(state.read_text().replace('"mtu":9000', '"mtu":4000'))
    out = nictune(f"undo demo:server --yes {flag}", status=0 if flag else 1).out
    assert "eth2/mtu was changed from 9000 to 4000" in out and said in out
    assert stored()["ports"]["eth2"]["mtu"] == mtu


def test_a_reader_that_goes_away_does_not_stop_a_plan(nictune, monkeypatch):
    def echo(text="", **options):
        if text.startswith("applied"):
            raise BrokenPipeError

    monkeypatch.setattr(click, "echo", echo)
    nictune("apply demo:server --set eth2/q0/cpus=4 --yes")
    assert stored()["ports"]["eth2"]["channels"][0]["affinity"] == [4]


def test_a_profile_of_what_was_applied_brings_it_back_after_a_reboot(nictune):
    sets = ["eth2/channels/combined=4", "eth2/offload/gro=off", "process/kvstore/cpus=4"]
    sets.append("sysctl/net.core.somaxconn=99")
    nictune("apply demo:server --yes --preset spread", *(f"--set={each}" for each in sets))
    tuned = whole_state()
    Path("p.yaml").write_text(nictune("export demo:server --format profile").out)
    nictune("demo --reset")
    assert "nothing to export" in nictune("export demo:server --format profile", status=2).err
    nictune("apply demo:server --yes --profile p.yaml")
    assert whole_state() | {"boot_id": ""} == tuned | {"boot_id": ""}


def test_a_profile_finds_a_renamed_nic_by_its_bus_address(nictune):
    Path("p.yaml").write_text("nics: {old0: '0000:81:00.0'}\nsettings: {old0/ring/rx: 1024}")
    assert nictune("plan demo:server --profile p.yaml").commands == ["ethtool -G eth2 rx 1024"]


def test_a_format_needs_only_its_entry_on_its_platform(nictune, monkeypatch):
    monkeypatch.setitem(EXPORTS, "keys", Export("", "", "", lambda keeping: " ".join(keeping.values)))
    assert (
        "[profile|script|systemd|tuned|networkmanager|link|sysctl|ansible|keys]"
        in nictune("export --help").out
    )
    assert nictune("export demo:server --format keys --set eth2/ring/rx=512").out.endswith("\neth2/ring/rx")
    assert "AIX has no keys." in nictune("export demo:aix --format keys --preset spread", status=2).err


def test_the_boot_script_and_its_unit(nictune):
    script = nictune("export demo:server --format script --set eth2/q0/cpus=4").out
    assert script.startswith("#!/bin/sh") and "q0" in script and "/proc/irq/48" not in script
    unit = nictune("export demo:server --format systemd --set eth2/q0/cpus=4").out
    assert "ExecStart=" in unit and "nictune-tune" in unit
