"""The three hosts of the corpus, checked against a plain reading of their own files."""

import re
import tarfile

import pytest

from tests.support.captures import opened
from tests.support.corpus import CORPUS, needs_corpus

pytestmark = [needs_corpus, pytest.mark.slow]

HOSTS = {
    "ice-i40e-tg3-112cpu": {
        **dict.fromkeys(["eno8303", "eno8403"], ("tg3", 0, 5)),
        **dict.fromkeys(["eno12399", "eno12409", "eno12419", "eno12429"], ("i40e", 0, 112)),
        **dict.fromkeys(["ens3f0", "ens3f1"], ("ice", 0, 112)),
        **dict.fromkeys(["ens6f0", "ens6f1"], ("ice", 1, 112)),
    },
    "ixgbe-i40e-igb-32cpu": {
        **dict.fromkeys(["eno1", "eno2"], ("ixgbe", 0, 32)),
        **dict.fromkeys(["eno3", "eno4"], ("igb", 0, 8)),
        **dict.fromkeys(["ens7f0", "ens7f1"], ("i40e", 1, 32)),
    },
    "mlx5-80cpu": {f"0000:19:{n // 8:02}.{n % 8}": ("mlx5_core", 0, 63 if n < 2 else 11) for n in range(18)},
}


@pytest.mark.parametrize("name", HOSTS)
async def test_every_nic_with_its_queues_and_their_totals(name):
    path = CORPUS / "hosts" / f"{name}.tar.xz"
    session = await opened(path)
    host, totals = session.host, await session.monitor.totals()
    assert {nic.name: (nic.driver, nic.node, len(nic.queues)) for nic in host.nics} == HOSTS[name]
    assert not [queue for queue in host.queues if re.search("fdir|ctrl|irdma|misc|async", queue.action)]
    cpus = int(re.search(r"(\d+)cpu", name)[1])
    assert (len(host.topology.cpus), host.topology.nodes) == (cpus, (0, 1))
    with tarfile.open(path) as archive:
        wanted = (member for member in archive if member.name.endswith(("/interrupts", "/smp_affinity_list")))
        files = {m.name.partition("/")[2]: archive.extractfile(m).read().decode() for m in wanted}
    rows = {line.split()[0]: line.split() for line in files["proc/interrupts"].splitlines()}
    for queue in host.queues:
        row = rows[f"{queue.irq}:"]
        assert totals.interrupts[queue.id] == {c: int(n) for c, n in enumerate(row[1 : cpus + 1]) if n != "0"}
        assert host.value(queue.cpus_key) == files[f"proc/irq/{queue.irq}/smp_affinity_list"].strip()
