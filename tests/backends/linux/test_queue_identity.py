"""A queue is the same vector live and in a script, however the kernel names it."""

import asyncio
import shutil
from pathlib import PurePosixPath as To

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nictune.backends.linux.script import boot_script
from tests.backends.linux.test_drivers import BUS, DEVICES, SAMPLES, two_ports
from tests.support.captures import as_folder, interrupts, net_dev, opened
from tests.support.linux_text import Canned
from tests.support.scripts import lay_out, pins, run_against, run_in
from tests.support.values import seeded

pytestmark = pytest.mark.slow

SHELLS = [["/bin/sh"], ["busybox", "sh"], ["bash"], ["ksh"]]


def bnxt(name, rings, longest=17, split=False):
    """The names of `bnxt_setup_msix`, and a vector of the RDMA driver."""
    ways = ["rx"] * rings + ["tx"] * rings if split else ["TxRx"] * rings
    names = [f"{name}-{way}-{number}"[:longest] for number, way in enumerate(ways)]
    return Canned().port(name, "bnxt_en", [*names, "bnxt_qplib_nq-0"], rings)


def mlx5(first, rings=4):
    names = [f"mlx5_comp{first + ring}@pci:{BUS}" for ring in range(rings)]
    return Canned().port("eth0", "mlx5_core", [f"mlx5_async0@pci:{BUS}", *names], rings)


async def irqs(canned):
    return {queue.name: queue.irq for queue in (await canned.survey())[1].queues}


@pytest.mark.parametrize("length", range(4, 16))
@pytest.mark.parametrize("rings", [1, 9, 16])
async def test_bnxt_rings_are_known_whatever_is_left_of_their_names(length, rings):
    name = "enp65s0f0np0abc"[:length]
    assert await irqs(bnxt(name, rings)) == {f"q{ring}": 100 + ring for ring in range(rings)}
    apart = {
        f"{way}{n}": first + n for way, first in (("rx", 100), ("tx", 100 + rings)) for n in range(rings)
    }
    assert await irqs(bnxt(name, rings, split=True)) == apart


@pytest.mark.parametrize("first", [0, 1])
async def test_the_lowest_mlx5_vector_is_ring_0(first):
    assert await irqs(mlx5(first)) == {f"q{ring}": 101 + ring for ring in range(4)}


@pytest.mark.parametrize("shell", SHELLS, ids=str)
@pytest.mark.parametrize(
    ("one", "other", "first"),
    [
        (bnxt("eno12399np0", 4), bnxt("eno12399np0", 4, longest=99), 100),
        (bnxt("ens10f0np0", 16), bnxt("ens10f0np0", 16, longest=99), 100),
        (mlx5(0), mlx5(1), 101),
    ],
)
async def test_a_script_from_either_kernel_is_right_on_both(tmp_path, one, other, first, shell):
    if not shutil.which(shell[0]):
        pytest.skip(f"{shell[0]} is not installed")
    for turn, (made_on, run_on) in enumerate([(one, other), (other, one)]):
        _, host = await made_on.survey()
        wanted = {f"{host.nics[0].name}/q{ring}/cpus": str(4 + ring) for ring in range(4)}
        root = tmp_path / str(turn)
        assert run_against(run_on, boot_script(host, wanted), root, shell) == (0, "", "")
        assert pins(root) == {first + ring: str(4 + ring) for ring in range(4)}


@pytest.mark.parametrize(
    ("driver", "name"), [("bnxt_en", "eth0-TxRx-{}"), ("mlx5_core", "mlx5_comp{}@pci:x")]
)
async def test_whole_names_prevail_over_the_order_of_the_irqs(tmp_path, driver, name):
    canned = Canned().port("eth0", driver, [name.format(ring) for ring in (2, 0, 1)], 3)
    assert await irqs(canned) == {"q0": 101, "q1": 102, "q2": 100}
    await each_pin_finds_its_vector_alone(canned, tmp_path)


async def test_cut_names_go_by_number_and_not_by_spelling(tmp_path):
    canned = bnxt("eno12399np0", 2)
    for table in (canned.files, canned.irqs):
        for key in [key for key in table if "/100" in str(key) or key == 100]:
            table[99 if key == 100 else key.replace("/100", "/99")] = table.pop(key)
    canned.files["/proc/interrupts"] = canned.files["/proc/interrupts"].replace("\n100:", "\n99:")
    assert await irqs(canned) == {"q0": 99, "q1": 101}
    await each_pin_finds_its_vector_alone(canned, tmp_path)


async def test_pins_can_be_staged_along_with_channels_on_cut_names(tmp_path):
    _, host = await bnxt("eno12399np0", 4).survey()
    wanted = {"eno12399np0/channels/combined": "6", "eno12399np0/q5/cpus": "7"}
    assert run_against(bnxt("eno12399np0", 6), boot_script(host, wanted), tmp_path)[0] == 0
    assert pins(tmp_path) == {105: "7"}


async def test_a_profiles_key_from_when_cut_names_had_no_ring_still_finds_its_vector():
    platform, host = await bnxt("eno12399np0", 4).survey()
    assert (await platform.look_up(host, "eno12399np0/v2/cpus"))[1] == ["eno12399np0/q2/cpus"]


async def each_pin_finds_its_vector_alone(canned, root):
    _, host = await canned.survey()
    lay_out(canned, root)
    for queue in host.queues:
        assert run_in(root, boot_script(host, {queue.cpus_key: "4"})) == (0, "", "")
        assert pins(root) == {queue.irq: "4"}, queue
        (root / f"proc/irq/{queue.irq}/smp_affinity_list").write_text("0")


@pytest.mark.parametrize("driver", [name for name in SAMPLES if name not in DEVICES])
async def test_a_script_finds_each_queue_of_each_driver(tmp_path, driver):
    canned = Canned().port("eth0", driver, list(SAMPLES[driver].vectors), 1 if driver == "r8169" else 2)
    await each_pin_finds_its_vector_alone(canned, tmp_path)


@pytest.mark.parametrize(
    ("driver", "actions"),
    [
        ("mlx4_core", ["mlx4-async@pci:x", *(f"mlx4-{n}@{BUS}" for n in (1, 2, 3, 4))]),
        ("mlx4_core", ["mlx4-async@pci:x", "old5-0", "old5-1", "old6-0", "old6-1"]),
        ("cxgb4", ["eth0", "eth0-FWeventq", "eth0-Rx0", "eth1-Rx0", "eth1-Rx1"]),
    ],
)
async def test_a_script_keeps_to_its_port_of_a_shared_function(tmp_path, driver, actions):
    await each_pin_finds_its_vector_alone(two_ports(driver, actions), tmp_path)


NAMES = [
    "{nic}-TxRx-{n}",
    "{nic}-rx-{n}",
    "{nic}-tx-{n}",
    "{nic}-{n}",
    "{nic}-a",
    "{nic}-b-a",
    "same",
    "{nic} {n}",
]


@seeded(40)
@given(
    st.sampled_from(["novel", "igb", "bnxt_en", "tg3", "sfc", "enic"]),
    st.sampled_from(["eth0", "ens10f0np0", "eno12399np0", "enp65s0f0np0"]),
    st.lists(st.sampled_from(NAMES), min_size=1, max_size=3),
    st.integers(1, 4),
    st.sampled_from([15, 17, 99]),
)
def test_no_script_ever_pins_more_than_the_vector_meant(tmp_path_factory, driver, nic, names, rings, longest):
    """Where names cannot tell, it may fail instead."""
    actions = [name.format(nic=nic, n=n)[:longest] for name in names for n in range(rings)]
    canned, root = Canned().port(nic, driver, actions, rings), tmp_path_factory.mktemp("host")
    _, host = asyncio.run(canned.survey())
    lay_out(canned, root)
    for queue in host.queues[:: max(1, len(host.queues) // 3)]:
        status = run_in(root, boot_script(host, {queue.cpus_key: "4"}))[0]
        meant = {other.irq for other in host.queues if other.serves(queue)}
        assert pins(root).keys() <= meant
        assert (queue.irq in pins(root)) == (status == 0)
        for irq in pins(root):
            (root / f"proc/irq/{irq}/smp_affinity_list").write_text("0")


async def test_namesakes_of_an_unknown_driver_go_by_their_order(tmp_path):
    await each_pin_finds_its_vector_alone(Canned().port("eth0", "novel", ["same"] * 3), tmp_path)


@pytest.mark.parametrize(("driver", "key"), [("igb", "eth0/q1/cpus"), ("novel", "eth0/v1/cpus")])
async def test_a_name_that_turns_out_to_be_several_vectors_pins_none(tmp_path, driver, key):
    _, host = await Canned().port("eth0", driver).survey()
    other = Canned().port("eth0", driver, ["eth0-TxRx-1"] * 2)
    assert run_against(other, boot_script(host, {key: "4"}), tmp_path)[0] == 1
    assert pins(tmp_path) == {}


async def test_a_captured_virtio_nic_is_known_behind_its_pci_function(tmp_path):
    function = "sys/devices/pci0000:00/0000:00:03.0"
    names = enumerate(["config", "input.0", "output.0"], 49152)
    files = {
        "proc/interrupts": interrupts(
            *(f"PCI-MSI {entry}-edge      virtio0-{name}" for entry, name in names)
        ),
        "proc/net/dev": net_dev("ens3"),
        "sys/bus/pci/devices/0000:00:03.0": To(f"../../../../{function}"),
        f"{function}/driver": To("../../../bus/pci/drivers/virtio-pci"),
        "sos_commands/networking/ethtool_-i_ens3": "driver: virtio_net\nbus-info: 0000:00:03.0",
    }
    nic = (await opened(as_folder(tmp_path, files))).host.nic("ens3")
    assert (nic.driver, {queue.name: queue.irq for queue in nic.queues}) == (
        "virtio_net",
        {"rx0": 31, "tx0": 32},
    )
