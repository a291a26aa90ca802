"""Exports for other tools, the writers that rival a change, and adding to an installed export."""

import asyncio
import configparser
import re

import pytest
import yaml

from nictune.app.workflows.change.export import export, suited_format
from nictune.app.workflows.change.proposals import Staged, assign_all, propose
from nictune.app.workflows.host.drift import _cause
from nictune.app.workflows.host.session import Session
from nictune.backends.clock import FastClock
from nictune.backends.connection import Connection, Options
from nictune.core.errors import InputError, NictuneError
from tests.support.linux_text import NET, Canned
from tests.support.scripts import lay_out, pins, run_in, sh

SCRIPT, UUID = "/usr/local/sbin/nictune-tune", "12345678-1234-1234-1234-123456789012"
RING, PIN, BUDGET = "eth0/ring/rx=1024", "eth0/q0/cpus=4", "sysctl/net.core.netdev_budget=600"
LINK = "/usr/lib/systemd/network/99-default.link"


def machine(files=None):
    canned = Canned().port("eth0").port("eth1")
    canned.files |= {f"{NET}/eth0/ifindex": "2", **(files or {})}
    return canned


def with_tuned(profile):
    return machine(
        {
            "/etc/tuned/active_profile": "site",
            "/run/tuned/tuned.pid": "1",
            "/etc/tuned": "",
            "/etc/tuned/site/tuned.conf": "[main]\ninclude = base",
            "/usr/lib/tuned/base/tuned.conf": profile,
        }
    )


def with_link(text):
    udev = f"E:ID_PATH=pci-0000:01:00.0\nE:ID_NET_LINK_FILE={LINK}"
    return machine({"/run/udev/data/n2": udev} | ({LINK: text} if text else {}))


def with_connection(version="1.52.1"):
    canned = machine({"/run/NetworkManager": ""})
    canned.outputs |= {
        ("nmcli", "--version"): f"nmcli tool, version {version}",
        ("nmcli", "-t", "-f", "CON-UUID,STATE,DEVICE", "device"): f"{UUID}:connected:eth0",
        ("nmcli", "-t", "connection", "show", "uuid", UUID): "connection.id:lan\nethtool.ring-rx:512",
    }
    return canned


def with_network():
    files = {
        "/run/systemd/netif/links/2": 'NETWORK_FILE=/etc/a.network\nNETWORK_FILE_DROPINS="/etc/b.conf"',
        "/etc/a.network": "[Link]\nMTUBytes=1400",
        "/etc/b.conf": "[Link]\nMTUBytes=2K",
    }
    return machine(files)


async def staging(canned, *changes):
    platform, host = await canned.survey()
    session = Session(Connection(canned, platform, FastClock(), Options()), host)
    return session, await assign_all(session, Staged(), [change.split("=") for change in changes])


async def exported(canned, kind, *changes, **how):
    return await export(*await staging(canned, *changes), kind, with_applied=False, **how)


@pytest.mark.parametrize(
    ("canned", "change", "said", "suited"),
    [
        (with_tuned("[net]\nring=rx 512"), RING, "tuned's profile site sets eth0/ring/rx to 512", "tuned"),
        (with_tuned("[net]\ndevices=!eth0\nring=rx 512"), RING, "", "tuned"),
        (with_tuned("[sysctl]\nnet.core.netdev_budget=>700"), BUDGET, "netdev_budget to >700", "tuned"),
        (with_tuned("[sysctl]\nnet.core.netdev_budget=>500"), BUDGET, "", "tuned"),
        (with_tuned("[scheduler]\nisolated_cores=${x}"), PIN, "eth0/q0/cpus to a value of its own", "script"),
        (with_tuned("[cpu]"), PIN, "", None),
        (
            with_connection(),
            RING,
            "NetworkManager's connection lan sets eth0/ring/rx to 512",
            "networkmanager",
        ),
        (with_link("[Link]\nRxBufferSize=512"), RING, f"{LINK} sets eth0/ring/rx to 512", "link"),
        (with_link("[Link]\nRxBufferSize=1K"), RING, "", None),
        (with_network(), "eth0/mtu=1400", "systemd-networkd's /etc/a.network sets eth0/mtu to 2048", None),
        (
            machine({"/etc/sysctl.d/a.conf": "-net/core/netdev_* = 1"}),
            BUDGET,
            "a.conf sets sysctl/",
            "sysctl",
        ),
        (machine({"/etc/sysctl.conf": "net.core.netdev_budget=1"}), BUDGET, "change it there too", None),
        (machine({"/etc/sysctl.d/a.conf": "#", "/usr/lib/sysctl.d/a.conf": BUDGET[7:-1]}), BUDGET, "", None),
    ],
)
async def test_a_rival_is_named_in_the_preview_and_its_format_comes_first(canned, change, said, suited):
    session, staged = await staging(canned, change)
    assert await suited_format(session, staged) == suited
    notes = " ".join(propose(session, staged).plan.notes)
    assert said in notes and bool(said) == bool(notes)


async def test_drift_is_put_down_to_the_profile_that_has_that_value():
    session, _ = await staging(with_tuned("[net]\nring=rx 512"))
    await session.read_site()
    causes = [_cause(session, "eth0/ring/rx", "1024", now) for now in ("512", "256")]
    assert causes[0] == "tuned's profile site" != causes[1]


@pytest.mark.parametrize(
    ("kind", "held"),
    [
        ("tuned", {RING, BUDGET, "eth0/rx0/rps=5"}),
        ("networkmanager", {RING}),
        ("link", {RING}),
        ("sysctl", {BUDGET}),
    ],
)
async def test_what_a_format_cannot_hold_is_named(kind, held):
    changes = {RING, PIN, BUDGET, "eth0/rx0/rps=5"}
    done = await exported(machine(), kind, *changes)
    assert {change for change in changes if change not in " ".join(done.notes)} == held
    assert all(f"# {note}\n" in done.text for note in done.notes) and "script and systemd" in done.notes[-1]
    with pytest.raises(InputError, match="can hold none of this"):
        await exported(machine(), kind, PIN)


async def test_an_old_networkmanager_is_given_no_channels():
    changes = RING, "eth0/channels/combined=2"
    assert (
        "ethtool.channels-combined 2" in (await exported(with_connection(), "networkmanager", *changes)).text
    )
    old = await exported(with_connection("1.42.4"), "networkmanager", *changes)
    assert "ethtool.channels" not in old.text and changes[1] in old.text and sh(old.text, "-n")[0] == 0


async def test_a_tuned_profile_keeps_what_the_active_one_gave_the_nic():
    profile = configparser.ConfigParser()
    profile.read_string((await exported(with_tuned("[net]\nring=tx 99\nmtu=1400"), "tuned", RING)).text)
    assert profile["main"]["include"] == "site"
    assert [profile["net_eth0"][name] for name in ("ring", "mtu")] == ["tx 99 rx 1024", "1400"]


async def test_a_link_file_repeats_the_naming_and_is_for_one_nic():
    canned = with_link("[Match]\nOriginalName=*\n[Link]\nNamePolicy=keep path")
    done = await exported(canned, "link", RING, "eth1/mtu=1400", "eth0/coalesce/rx-usecs=50")
    lines = done.text.splitlines()
    assert {"NamePolicy=keep path", "Path=pci-0000:01:00.0", "RxCoalesceSec=50us"} <= set(lines)
    assert "MTUBytes=1400" not in lines and "with --nic eth1" in done.notes[0]
    assert "MTUBytes=1400" in (await exported(canned, "link", RING, "eth1/mtu=1400", nic="eth1")).text
    with pytest.raises(NictuneError, match="could rename the NIC"):
        await exported(with_link(None), "link", RING)


async def test_a_second_export_adds_to_the_installed_one():
    canned = machine({SCRIPT: (await exported(machine(), "script", PIN, "eth0/q3/cpus=5", RING)).text})
    again = await exported(canned, "profile", "eth0/ring/rx=2048", "eth0/channels/combined=2")
    kept = {"eth0/q0/cpus": 4, "eth0/ring/rx": 2048, "eth0/channels/combined": 2, "irqbalance": "stopped"}
    assert yaml.safe_load(again.text)["settings"] == kept and "leaves out eth0/q3/cpus" in again.notes[1]
    assert "q0" not in (await exported(canned, "script", RING, only_new=True)).text
    canned.files[SCRIPT] = re.sub("(?m)^#nictune.*", "", canned.files[SCRIPT])
    for name in ("script", "ansible"):
        with pytest.raises(InputError, match="a new script would replace it"):
            await exported(canned, name, RING)
    assert "does not list its values" in (await exported(canned, "systemd", RING)).notes[0]


async def test_the_unit_waits_for_the_application_and_the_clouds_agent():
    files = {"/proc/70/cgroup": "0::/system.slice/system-db.slice/db@main.service"}
    canned = machine(files | {"/lib/systemd/system/google-guest-agent.service": ""}).process(
        70, "db", {70: "0"}
    )
    text = (await exported(canned, "systemd", PIN, "process/70/cpus=4")).text
    assert "After=network-online.target db@main.service google-guest-agent.service" in text
    assert re.search("WantedBy=.* irqbalance.service db@main.service", text)
    assert "--early" not in (await exported(machine(), "systemd", PIN)).text


@pytest.mark.slow
def test_the_playbooks_script_checks_without_changing_and_stops_an_irqbalance_that_came_back(tmp_path):
    (play,) = yaml.load(asyncio.run(exported(machine(), "ansible", PIN, RING)).text, yaml.BaseLoader)
    script = play["vars"]["nictune_script"]
    lay_out(machine().irqbalance(), tmp_path)
    status, ran, said = run_in(tmp_path, f"set -- --check\n{script}")
    assert (status, ran, pins(tmp_path)) == (3, "", {}) and "irqbalance reads running" in said
    (tmp_path / "run").mkdir(exist_ok=True)
    assert run_in(tmp_path, f"instead=1000\n{script}")[1].startswith("systemctl\nstop\n")
    assert run_in(tmp_path, f"set -- --check\n{script}") == (0, "", "")
    (tmp_path / "proc/irq/100/smp_affinity_list").write_text("0")
    assert run_in(tmp_path, f"set -- --late exit-code\n{script}") == (0, "", "") and pins(tmp_path) == {}
    run_in(tmp_path, f"set -- --late success\n{script}")
    assert pins(tmp_path) == {100: "4"}
