"""Scripts are judged by the values that they leave, and not by what their commands say."""

import shutil

import pytest

from nictune.backends.linux.script import boot_script
from tests.backends.linux.test_planner import COMMANDS, bonded
from tests.backends.linux.test_queue_identity import SHELLS, bnxt
from tests.support.linux_text import NET, Canned
from tests.support.scripts import lay_out, pins, run_against, run_in

pytestmark = pytest.mark.slow


def tuned():
    canned = bonded().irqbalance().process(40, "kv", [40, 41])
    canned.files[f"{NET}/eth0/queues/rx-1/rps_cpus"] = "00000000,000000c0"
    canned.outputs["ethtool", "-c", "eth0"] = "Adaptive RX: off  TX: on\nrx-usecs: 3\nrx-frame-low: 0"
    return canned


async def rescue_for(canned, wanted):
    platform, host = await canned.survey()
    host, _ = await platform.look_up(host, "process/40/cpus")
    return platform.rescue_script(host, platform.plan(host, wanted))


EVERYTHING = {key: value for key, value, _ in COMMANDS} | {"process/40/cpus": "4"}
# Commands that fail and change nothing.
INERT = """
ip() { false; }; sysctl() { false; }; taskset() { false; }; systemctl() { false; }
perl() { echo SLEEP 10 $(sed "s/./IRQ &/" banned); }
ethtool() { case $1 in -[a-z]) cat "shown/$2$1" ;; *) false ;; esac; }
"""


def without_writes(script):
    """The stand-in files would be emptied by the redirection itself."""
    return script.replace('echo "$cpus" > ', ": ").replace("\necho ", "\n: ").replace(" > /sys/", " /sys/")


@pytest.mark.parametrize("shell", SHELLS, ids=str)
async def test_a_rescue_succeeds_on_the_saved_values_though_every_command_fails(tmp_path, shell):
    if not shutil.which(shell[0]):
        pytest.skip(f"{shell[0]} is not installed")
    script = without_writes(await rescue_for(tuned(), EVERYTHING))
    assert run_against(tuned(), INERT + script, tmp_path, shell) == (0, "", "")


@pytest.mark.parametrize(
    ("file", "old", "new", "key"),
    [
        ("shown/eth0-l", "Combined:\t4", "Combined:\t8", "eth0/channels/combined"),
        ("shown/eth0-g", "256", "264", "eth0/ring/rx"),
        ("shown/eth0-c", "rx-usecs: 3", "rx-usecs: 4", "eth0/coalesce/rx-usecs"),
        ("shown/eth0-c", "low: 0", "low: 8", "eth0/coalesce/rx-frames-low"),
        ("shown/eth0-c", "RX: off", "RX: on", "eth0/coalesce/adaptive-rx"),
        ("shown/eth0-c", "TX: on", "TX: off", "eth0/coalesce/adaptive-tx"),
        ("shown/eth0-a", "negotiate:\ton", "negotiate:\toff", "eth0/pause/autoneg"),
        ("shown/eth0-k", "receive-offload: on", "receive-offload: off", "eth0/offload/gro"),
        ("shown/eth0-k", " [requested on]", "", "eth0/offload/gso"),
        ("shown/eth0-x", " 3", " 2", "eth0/rss/spread"),
        ("shown/eth0-n", "IP DA", "IP DA\nL4 bytes 0 & 1", "eth0/rss/udp4"),
        (f"{NET}/eth0/mtu", "1500", "9000", "eth0/mtu"),
        (f"{NET}/eth0/tx_queue_len", "1000", "4000", "eth0/txqueuelen"),
        (f"{NET}/bond0/bonding/xmit_hash_policy", "layer2 0", "layer2+3 2", "bond0/bond/xmit_hash_policy"),
        (f"{NET}/eth0/queues/rx-1/rps_cpus", "c0", "80", "eth0/rx1/rps"),
        (f"{NET}/eth0/queues/rx-1/rps_flow_cnt", "0", "8", "eth0/rx1/rfs"),
        (f"{NET}/eth0/queues/tx-1/xps_cpus", "00", "10", "eth0/tx1/xps"),
        ("proc/sys/net/ipv4/tcp_rmem", "131072", "131073", "sysctl/net.ipv4.tcp_rmem"),
        ("proc/irq/201/smp_affinity_list", "0", "0-1", "eth1/q1/cpus"),
        ("proc/40/task/41/status", "0-7", "4", "process/40/thread-41"),
        ("banned", "\n", "101", "irqbalance/banned"),
    ],
)
async def test_a_rescue_fails_on_any_one_value_that_differs(tmp_path, file, old, new, key):
    canned = tuned()
    script = without_writes(await rescue_for(canned, EVERYTHING))
    lay_out(canned, tmp_path)
    path = tmp_path / file.lstrip("/")
    path.write_text(path.read_text().replace(old, new))
    status, _, said = run_in(tmp_path, INERT + script)
    assert (status, [line.split()[2] for line in said.splitlines()]) == (1, [key])


async def test_a_rescue_fails_if_irqbalance_does_not_come_back(tmp_path):
    script = await rescue_for(tuned(), {"irqbalance": "stopped"})
    done = run_against(bonded(), "systemctl() { :; }\n" + script, tmp_path)
    assert done == (1, "", "nictune: failed: irqbalance reads stopped, not running\n")


async def test_a_process_that_has_ended_does_not_fail_a_rescue(tmp_path):
    script = await rescue_for(tuned(), {"process/40/cpus": "4"})
    assert run_against(bonded(), INERT + script, tmp_path) == (0, "", "")


async def test_a_rounded_value_fails_a_rescue_which_goes_on(tmp_path):
    script = await rescue_for(tuned(), {"eth0/ring/rx": "512", "eth0/q1/cpus": "4"})
    upset = tuned()
    upset.files["/proc/irq/101/smp_affinity_list"] = "4"
    status, _, said = run_against(upset, "instead=264\n" + script, tmp_path)
    assert (status, said, pins(tmp_path)) == (1, "nictune: failed: eth0/ring/rx reads 264, not 256\n", {})


@pytest.mark.parametrize(("entries", "writes"), [("0 0 1 1 2 2 3 3", False), ("0 1 2 3 0 1 2 3", True)])
async def test_a_drivers_own_even_table_is_written_only_if_it_is_gone(tmp_path, entries, writes):
    def with_table(entries):
        canned = tuned()
        canned.outputs["ethtool", "-x", "eth0"] = f"Table with 4 RX ring(s):\n  0: {entries}\nKey:\n12:34"
        return canned

    script = await rescue_for(with_table("0 0 1 1 2 2 3 3"), {"eth0/rss/spread": "default"})
    assert ("weight" in run_against(with_table(entries), script, tmp_path)[1]) == writes


@pytest.mark.parametrize("make", [lambda: Canned().port("eth0", "novel"), lambda: bnxt("eno12399np0", 4)])
async def test_a_rescue_restores_pins_that_no_name_foretells(tmp_path, make):
    canned = make()
    canned.files |= {"/proc/irq/101/smp_affinity_list": "5", "/proc/irq/103/smp_affinity_list": "6"}
    script = await rescue_for(canned, {f"{(await canned.survey())[1].nics[0].name}/channels/combined": "2"})
    assert run_against(make(), script, tmp_path)[::2] == (0, "")
    assert pins(tmp_path) == {101: "5", 103: "6"}


@pytest.mark.parametrize(
    ("stand_in", "status", "said"),
    [
        ("ethtool_status=1", 0, ""),  # before 4.13, when there is nothing to change
        ("ethtool_status=80", 0, ""),
        ("instead=1024", 0, "nictune: adjusted: eth0/ring/rx reads 1024, not 1000\n"),
        ("instead=256", 1, "nictune: failed: eth0/ring/rx reads 256, not 1000\n"),
        ("instead=1024 ethtool_status=1", 1, "nictune: failed: eth0/ring/rx reads 1024, not 1000\n"),
    ],
)
async def test_a_boot_script_allows_rounding_and_nothing_to_change(tmp_path, stand_in, status, said):
    _, host = await Canned().port("eth0").survey()
    script = f"{stand_in}\n" + boot_script(host, {"eth0/ring/rx": "1000"})
    assert run_against(Canned().port("eth0"), script, tmp_path)[::2] == (status, said)
