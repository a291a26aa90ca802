"""Captures that lack part of the CPUs' folders or of the interfaces' links."""

import re
import tarfile
from pathlib import PurePosixPath as To

import pytest

from nictune.core.host.cpulist import format_list
from tests.support.captures import as_folder, interrupts, net_dev, opened
from tests.support.corpus import CORPUS, needs_corpus

CPUS = "sys/devices/system/cpu"
LISTING = "sos_commands/processor/lscpu_-ae"
EIGHT = {"proc/interrupts": " ".join(f"CPU{n}" for n in range(8)) + "\n1:" + " 0" * 8 + " IO-APIC  i8042"}


def siblings(name="thread_siblings_list", **lists):
    return {f"{CPUS}/{cpu}/topology/{name}": text for cpu, text in lists.items()}


def listing(cores, caches="0" * 8):
    rows = (f"{n} {n // 4} 0 {core} {caches[n]}:0 yes" for n, core in enumerate(cores))
    return {LISTING: "\n".join(["CPU NODE SOCKET CORE L1d:L2 ONLINE", *rows, "8 - - - - no"])}


@pytest.mark.parametrize(
    ("files", "cores", "warning"),
    [
        (siblings(cpu0="0,4", cpu5="1,5", cpu2="2,6", cpu7="3,7"), "0,4 1,5 2,6 3,7", ""),
        (siblings("thread_siblings", cpu0="0f\n\0", cpu4="f0\0"), "0-3 4-7", ""),
        (listing("00112233"), "0-1 2-3 4-5 6-7", ""),
        (listing("01201230", caches="01234567"), "0 1 2 3 4 5 6 7", ""),  # ARM numbers each kind from 0
        (siblings(cpu0="0,4", cpu1="1,5"), "0,4 1,5 2,6 3,7", "CPUs 2-3,6-7. They are taken to follow"),
        (siblings(cpu0="0-1", cpu4="4"), "0-1 2 3 4 5 6 7", "CPUs 2-3,5-7. Each is drawn as a core"),
        (siblings(cpu0="0-2"), "0-2 3 4 5 6 7", "CPUs 3-7. Each is drawn as a core"),
        (siblings(cpu0="0-1") | listing("01234567"), "0-1 2-3 4-5 6-7", "taken to follow"),
        ({"sos_commands/processor/lscpu": "Thread(s) per core:  1"}, "0 1 2 3 4 5 6 7", ""),
        ({}, "0 1 2 3 4 5 6 7", "any CPU. Each is drawn as a core"),
    ],
)
async def test_cores(tmp_path, files, cores, warning):
    host = (await opened(as_folder(tmp_path, EIGHT | files))).host
    numbers = sorted({cpu.core for cpu in host.topology.cpus})
    assert " ".join(format_list(cpu.id for cpu in host.topology.on_core(n)) for n in numbers) == cores
    said = " ".join(text for text in host.warnings if "core" in text)
    assert warning in said and bool(said) == bool(warning)


@pytest.mark.parametrize(
    "files",
    [
        listing("00112233"),
        {f"sys/devices/system/node/node{n}/cpumap": f"{15 << 4 * n:x}\n\0" for n in (0, 1)},
    ],
)
async def test_nodes(tmp_path, files):
    host = (await opened(as_folder(tmp_path, EIGHT | files))).host
    assert [cpu.node for cpu in host.topology.cpus] == [0] * 4 + [1] * 4


async def test_speeds_that_differ_but_are_not_all_known(tmp_path):
    files = {f"{CPUS}/cpu0/cpu_capacity": "280", f"{CPUS}/cpu7/cpu_capacity": "1024"}
    assert "differ in speed" in " ".join((await opened(as_folder(tmp_path, EIGHT | files))).host.warnings)


@needs_corpus
@pytest.mark.slow
async def test_a_real_host_of_which_sos_kept_64_cpus(tmp_path):
    kept = sorted(f"cpu{n}" for n in range(112))[:64]
    with tarfile.open(CORPUS / "hosts/ice-i40e-tg3-112cpu.tar.xz") as archive:
        wanted = (m for m in archive if re.search(r"proc/interrupts|thread_siblings_list", m.name))
        files = {m.name.partition("/")[2]: archive.extractfile(m).read().decode().rstrip() for m in wanted}
    cut = {name: text for name, text in files.items() if "proc" in name or name.split("/")[4] in kept}
    topology = (await opened(as_folder(tmp_path, cut))).host.topology
    cores = {",".join(str(each.id) for each in topology.on_core(cpu.core)) for cpu in topology.cpus}
    assert (len(cut), len(cores)) == (65, 56)
    assert cores == {text for name, text in files.items() if "siblings" in name}


CARD = "sys/devices/pci0000:00/0000:01:00.0"


@pytest.mark.parametrize(
    "link", [{}, {"sys/class/net/ens1": "../../devices"}, {"sys/class/net/ens1": To("x")}]
)
async def test_interfaces_count_without_their_links(tmp_path, link):
    files = {
        "proc/interrupts": interrupts("PCI-MSI 524288-edge      eth0-TxRx-0"),
        f"{CARD}/numa_node": "1",
        f"{CARD}/net/ens1/operstate": "down",
    }
    nics = (await opened(as_folder(tmp_path, files | link))).host.nics
    assert [(nic.name, nic.node, nic.up, len(nic.queues)) for nic in nics] == [("ens1", 1, False, 1)]


@pytest.mark.parametrize(
    ("process", "nics", "irqbalance"),
    [("[kthreadd]", ["0000:01:00.0", "eth0"], "stopped"), ("bash", ["eth0"], None)],
)
async def test_a_container_does_not_pass_for_its_parent(tmp_path, process, nics, irqbalance):
    lines = (
        f"root {pid} 0.0 0.0 1 1 ? S Jan01 0:00 {name}" for pid, name in ((2, process), (9, "ps auxwww"))
    )
    files = {
        "proc/interrupts": interrupts("PCI-MSI 524288-edge      mlx5_comp0@pci:0000:01:00.0"),
        "proc/net/dev": net_dev("eth0"),
        "sos_commands/process/ps_auxwww": "\n".join(lines),
    }
    host = (await opened(as_folder(tmp_path, files))).host
    assert ([nic.name for nic in host.nics], host.value("irqbalance")) == (nics, irqbalance)
    assert ("inside a container" in host.warnings[0]) == (irqbalance is None)
