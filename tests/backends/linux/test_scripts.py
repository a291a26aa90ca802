"""Boot and rescue scripts find their NICs, refuse the wrong host, and keep names as text."""

import asyncio
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nictune.backends.linux.script import boot_script
from nictune.core.change.command import Run, Write
from tests.backends.linux.test_planner import COMMANDS, bonded
from tests.support.linux_text import Canned
from tests.support.scripts import pins, run_against, sh
from tests.support.values import seeded

pytestmark = pytest.mark.slow

PIECES = ["a", "'", '"', "$(>hit)", "`>hit`", "#", ";", "[b]", "<i>", "&", "$x", "\\", "é"]
names = st.lists(st.sampled_from(PIECES), min_size=1, max_size=4).map("".join)
texts = st.lists(st.sampled_from([*PIECES, " ", "\n", "*"]), max_size=6).map("".join)


def machine(name="db01", identity="a1"):
    canned = Canned()
    canned.files |= {"/proc/sys/kernel/hostname": name, "/etc/machine-id": identity}
    return canned


async def test_scripts_for_every_tunable_are_valid_sh():
    platform, host = await bonded().irqbalance().survey()
    wanted = {key: value for key, value, _ in COMMANDS} | {"eth1/q1/ban": "on"}
    plan = platform.plan(host, wanted)
    for script in (boot_script(host, wanted), platform.rescue_script(host, plan), plan.text()):
        assert "ethtool -L" in script
        assert sh(script, "-n") == (0, "", "")


async def test_a_boot_script_follows_new_names_and_irqs(tmp_path):
    _, host = await machine().port("eth0", "i40e").port("eth1").survey()
    script = boot_script(host, {"eth0/q0/cpus": "4", "eth0/ring/rx": "256", "eth0/link/duplex": "Full"})
    actions = ["i40e-0000:01:00.0:fdir-TxRx-0", "i40e-eth1-TxRx-10", "i40e-eth1-TxRx-0"]
    rebooted = machine().port("eth1", "i40e", actions).port("eth0")
    said = "nictune: eth0 is eth1 here: that is the NIC at 0000:01:00.0\n"
    assert run_against(rebooted, script, tmp_path) == (0, "ethtool\n-G\neth1\nrx\n256\n", said)
    assert pins(tmp_path) == {102: "4"}


TUNED = {"irqbalance": "stopped", "eth0/q0/cpus": "4", "eth0/rx0/rps": "5", "eth0/ring/rx": "512"}
STOP, RING = "systemctl\nstop\nirqbalance\n", "ethtool\n-G\neth0\nrx\n512\n"


async def exported(canned, wanted=TUNED):
    _, host = await canned.irqbalance().survey()
    return boot_script(host, wanted)


@pytest.mark.parametrize(
    ("made_on", "run_on"),
    [
        (("db01", "a1"), ("db02", "b2")),
        (("db01", "a1"), ("db02", "a1")),  # a clone
        (("db01", "a1"), ("db01", "b2")),
        (("db01", ""), ("db01", "")),
        (("db01", "uninitialized"), ("db01", "uninitialized")),
        (("localhost", "a1"), ("localhost", "a1")),
    ],
)
async def test_elsewhere_a_name_and_a_bus_that_disagree_refuse_the_script(tmp_path, made_on, run_on):
    script = await exported(machine(*made_on).port("eth0").port("eth1"))
    status, ran, said = run_against(machine(*run_on).port("eth1").port("eth0"), script, tmp_path)
    assert (status, ran, pins(tmp_path)) == (1, "", {})
    assert (
        "nothing was changed: it is for eth0 at 0000:01:00.0, but here that address belongs to eth1" in said
    )


@pytest.mark.parametrize("shell", [["/bin/sh"], ["busybox", "sh"], ["bash"], ["ksh"]], ids=str)
async def test_an_alike_host_takes_the_script(tmp_path, shell):
    if not shutil.which(shell[0]):
        pytest.skip(f"{shell[0]} is not installed")
    script = await exported(machine().port("eth0"))
    assert run_against(machine("db02", "b2").port("eth0"), script, tmp_path, shell) == (0, STOP + RING, "")
    assert pins(tmp_path) == {100: "4"}


@pytest.mark.parametrize(("driver", "status"), [("igb", 0), ("tg3", 1)])
async def test_the_bus_alone_will_do_for_the_same_kind_of_card(tmp_path, driver, status):
    script = await exported(machine().port("eth0"))
    done = run_against(machine("db02", "b2").port("ens1", driver), script, tmp_path)
    assert done[:2] == (status, "" if status else STOP + RING.replace("eth0", "ens1"))
    assert ("another kind of card" if status else "eth0 is ens1 here") in done[2]


async def test_a_ports_own_sysctl_goes_with_the_port(tmp_path):
    def with_sysctls(canned):
        canned.files |= {f"/proc/sys/net/ipv4/conf/{name}/rp_filter": "0" for name in ("eth0", "eth1")}
        return canned

    key = "sysctl/net.ipv4.conf.eth0.rp_filter"
    platform, host = await with_sysctls(machine().port("eth0").port("eth1")).survey()
    script = boot_script((await platform.look_up(host, key))[0], {key: "2"})
    assert run_against(with_sysctls(machine().port("eth1").port("eth0")), script, tmp_path)[0] == 0
    folder = tmp_path / "proc/sys/net/ipv4/conf"
    assert [(folder / name / "rp_filter").read_text() for name in ("eth0", "eth1")] == ["0", "2\n"]


async def test_two_nics_of_a_script_never_become_one(tmp_path):
    script = await exported(machine().port("eth0").port("eth1"), {"eth0/mtu": "9000", "eth1/mtu": "1400"})
    status, ran, said = run_against(machine().port("eth1"), script, tmp_path)
    assert (status, ran) == (1, "") and "would both be eth1" in said


CPU, NODE = "/sys/devices/system/cpu/cpu", "/sys/devices/system/node/node"


@pytest.mark.parametrize(
    ("files", "why"),
    [
        (
            {f"{CPU}4/topology/thread_siblings_list": "0,4"},
            "the core of CPU 4 had CPUs 4 5, but here it has 0 4",
        ),
        ({f"{CPU}5/online": "0"}, "but here it has 4\n"),
        ({f"{NODE}0/cpulist": "0-5", f"{NODE}1/cpulist": "6-7"}, "CPU 4 was on node 1"),
        ({f"{NODE}0/cpulist": "0-7", f"{NODE}1/cpulist": ""}, "CPU 4 was on node 1"),
        ({"/sys/class/net/eth0/device/numa_node": "0"}, "eth0 was on node 1, but here it is on node 0"),
    ],
)
async def test_on_another_topology_cpus_and_irqbalance_are_left_alone(tmp_path, files, why):
    script = await exported(machine().port("eth0"), TUNED | {"eth0/rx1/rps": "none"})
    other = machine().port("eth0")
    other.files |= files
    status, ran, said = run_against(other, script, tmp_path)
    assert (status, ran, pins(tmp_path)) == (1, RING, {})
    assert why in said and len(said.splitlines()) == 1
    steered = (tmp_path / f"sys/class/net/eth0/queues/rx-{ring}/rps_cpus" for ring in (0, 1))
    assert [file.read_text() for file in steered] == ["00", "0\n"]


async def test_irqbalance_is_not_stopped_for_a_nic_that_is_missing(tmp_path):
    script = await exported(machine().port("eth0"), {"irqbalance": "stopped", "eth0/q0/cpus": "4"})
    status, ran, said = run_against(machine(), script, tmp_path)
    assert status == 1 and "systemctl" not in ran and "there is no eth0" in said


async def test_a_rescue_never_refuses(tmp_path):
    canned = Canned().port("eth0").port("eth1")
    canned.files["/proc/irq/100/smp_affinity_list"] = "6"
    platform, host = await canned.survey()
    script = platform.rescue_script(host, platform.plan(host, {"eth0/q0/cpus": "4"}))
    upset = Canned().port("eth1", node=0).port("eth0")
    upset.files[f"{CPU}7/online"] = "0"
    assert run_against(upset, script, tmp_path) == (0, "", "")
    assert pins(tmp_path) == {100: "6"}


async def test_a_missing_queue_fails_the_script_but_not_the_rest(tmp_path):
    _, host = await Canned().port("eth0").port("eth1").survey()
    script = boot_script(host, {"eth0/q3/cpus": "4", "eth1/q0/cpus": "5"})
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
    _, host = await canned.survey()
    canned.files |= {"/sys/devices/pci/msi_irqs/9": "msi", "/proc/irq/9/smp_affinity_list": "0"}
    canned.irqs[9] = "aerdrv"  # of the bridge above
    assert run_against(canned, boot_script(host, {f"eth0/{queue}/cpus": "4"}), tmp_path)[0] == 0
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
    _, host = asyncio.run(canned.survey())
    wanted = {f"{name}/ring/rx": "512", f"{name}/q1/cpus": "4", f"{name}/rx0/rps": "5"}
    done = run_against(canned, boot_script(host, wanted), root)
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
