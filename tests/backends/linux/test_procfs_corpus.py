"""Every file of counters in the corpus. The expected sums were taken with awk and Perl.

A weighted sum counts the first column once, the second twice and so on, so it shows a shifted column.
"""

import tarfile

import pytest

from nictune.backends.linux.interrupts import InterruptsParser
from nictune.backends.linux.procfs import parse_net_dev
from nictune.core.counters.keys import BACKLOG, BUDGET
from nictune.core.counters.rates import frame_between
from nictune.core.counters.reading import Counters
from tests.support.corpus import CORPUS, needs_corpus, sample
from tests.support.linux_text import parse_interrupts, softnet_counts

pytestmark = needs_corpus

# CPUs, rows, the sum and the weighted sum. nictune does not read /proc/softirqs, which has the same form.
TABLES = {
    "proc-interrupts/ena-arm64-8cpu-nospace": (8, 58, 65467063241, 296469206986),
    "proc-interrupts/ena-arm64-ens5-t1": (4, 52, 243279, 602420),
    "proc-interrupts/ena-arm64-ens5-t2": (4, 52, 244370, 605243),
    "proc-interrupts/i40e-1152cpu-excerpt": (1152, 26, 509860707, 286468124117),
    "proc-interrupts/i686-1cpu": (1, 31, 7538223, 7538223),
    "proc-interrupts/s390x-2cpu": (2, 2, 129371, 219850),
    "proc-interrupts/virtio-7nics-2cpu": (2, 55, 577500851, 868740546),
    "proc-interrupts/virtio-el8-24cpu": (24, 42, 37577170503, 481996438616),
    "proc-interrupts/x86-8cpu-pcp": (8, 36, 111777824, 449154804),
    "proc-interrupts/x86-unnamed-irq-8cpu": (8, 35, 47419876, 185059484),
    "proc-interrupts/x86-vmware-jc": (2, 63, 2224485, 3864139),
    "softirqs/i686-1cpu": (1, 10, 18882393, 18882393),
    "softirqs/x86-1152cpu": (1152, 10, 76823945, 41339189102),
    "softirqs/x86-128-possible": (128, 10, 3371758, 5856651),
    "softirqs/x86-2cpu": (2, 10, 158638521, 227347488),
}
HOSTS = {
    "ice-i40e-tg3-112cpu": (112, 1879, 7571676168, 417752313891),
    "ixgbe-i40e-igb-32cpu": (32, 250, 4439185, 72370798),
    "mlx5-80cpu": (80, 772, 72711955767, 2954496523072),
}
# Interfaces, then the sums of packets, bytes and drops: received, and sent.
NET_DEV = {
    "proc-net-dev/x86-4.15": (9, (54954582, 23337154538, 0), (51797510, 8397527012, 46)),
    "proc-net-dev/x86-bigsys": (49, (95085, 14948982, 0), (8, 480, 0)),
    "proc-net-dev/x86-docker": (4, (2603246, 2538396851, 0), (2298962, 2227392487, 0)),
    "proc-net-dev/x86-vmware": (2, (109530, 60613275, 0), (121577, 44269768, 0)),
}
# CPUs, drops, squeezes, and the squeezes weighted by CPU id.
SOFTNET = {
    "softnet_stat/x86-10col-480cpu": (480, 0, 1, 240),
    "softnet_stat/x86-11col-2cpu": (2, 0, 125, 85),
    "softnet_stat/x86-13col-8cpu": (8, 0, 28, 140),
}


def sums(table):
    cells = [cell for row in table.rows for cell in enumerate(row.counts, 1)]
    return len(table.cpus), len(table.rows), sum(n for _, n in cells), sum(column * n for column, n in cells)


def test_no_file_is_left_out():
    names = {*TABLES, *NET_DEV, *SOFTNET}
    folders = {CORPUS / "linux" / name.partition("/")[0] for name in names}
    assert {f"{folder.name}/{path.stem}" for folder in folders for path in folder.iterdir()} == names


@pytest.mark.parametrize("name", TABLES)
def test_tables(name):
    assert sums(InterruptsParser().parse(sample(name))) == TABLES[name]


@pytest.mark.parametrize("name", HOSTS)
def test_hosts(name):
    with tarfile.open(CORPUS / "hosts" / f"{name}.tar.xz") as archive:
        member = next(member for member in archive if member.name.endswith("proc/interrupts"))
        assert sums(parse_interrupts(archive.extractfile(member).read().decode())) == HOSTS[name]


def test_two_real_readings_give_the_difference_of_their_sums():
    parser = InterruptsParser()
    tables = (parser.parse(sample(f"proc-interrupts/ena-arm64-ens5-t{at}")) for at in (1, 2))
    readings = (
        Counters(at, "", table.cpus, {}, {row.label: row.counts for row in table.rows}, {}, {}, {})
        for at, table in enumerate(tables)
    )
    rates = frame_between(*readings).other_interrupts
    assert sum(rates.values()) == 244370 - 243279
    assert sum((cpu + 1) * rate for cpu, rate in rates.items()) == 605243 - 602420


@pytest.mark.parametrize("name", NET_DEV)
def test_net_dev(name):
    nics = parse_net_dev(sample(name)).values()
    ways = ([nic.rx for nic in nics], [nic.tx for nic in nics])
    totals = [
        tuple(sum(getattr(t, part) for t in way) for part in ("packets", "bytes", "drops")) for way in ways
    ]
    assert (len(nics), *totals) == NET_DEV[name]


@pytest.mark.parametrize("name", SOFTNET)
def test_softnet(name):
    drops, squeezes = (
        softnet_counts(key, sample(name), range(SOFTNET[name][0])) for key in (BACKLOG, BUDGET)
    )
    weighted = sum(cpu * count for cpu, count in squeezes.items())
    assert (len(drops), sum(drops.values()), sum(squeezes.values()), weighted) == SOFTNET[name]
