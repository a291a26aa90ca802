"""The 112-CPU host at rest: from the corpus if that is there, or else generated to the same shape."""

import tarfile

from tests.support.corpus import CORPUS

CAPTURE = CORPUS / "hosts/ice-i40e-tg3-112cpu.tar.xz"
CPUS = 112
_KEPT = ("interrupts", "affinity_list", "thread_siblings_list", "cpulist")
_SYSTEM_ROWS = "NMI LOC SPU PMI IWI RTR RES CAL TLB TRM THR DFR MCE MCP PIN NPI PIW"
_BUSY_SYSTEM_ROWS = ("NMI", "LOC", "PMI", "IWI", "RES", "CAL", "TLB", "MCP")


def captured():
    """The text of each file, by its path below the root."""
    with tarfile.open(CAPTURE) as archive:
        return {
            member.name.partition("/")[2]: archive.extractfile(member).read().decode()
            for member in archive
            if member.isfile() and member.name.endswith(_KEPT)
        }


def generated():
    """Two interleaved nodes, four i40e, four ice and two tg3 ports, and four NVMe disks: 1,880 rows."""
    files, rows = {}, [" " * 12 + "".join(f"CPU{cpu:<8}" for cpu in range(CPUS))]
    for irq, (bus, vector, action) in enumerate(_vectors(), 100):
        rows.append(_row(irq, [0] * CPUS, f" IR-PCI-MSIX-{bus} {vector:4}-edge      {action}"))
        for name in ("smp", "effective"):
            files[f"proc/irq/{irq}/{name}_affinity_list"] = f"{vector % CPUS}\n"
    for label in _SYSTEM_ROWS.split():
        counts = [(36_000_000 + 7919 * cpu) * (label in _BUSY_SYSTEM_ROWS) for cpu in range(CPUS)]
        rows.append(_row(label, counts, f"  {label} interrupts"))
    for cpu in range(CPUS):
        siblings = f"sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list"
        files[siblings] = f"{cpu % 56},{cpu % 56 + 56}\n"
    for node in (0, 1):
        files[f"sys/devices/system/node/node{node}/cpulist"] = ",".join(map(str, range(node, CPUS, 2))) + "\n"
    return files | {"proc/interrupts": "\n".join([*rows, " ERR:          0", " MIS:          0", ""])}


def _row(label, counts, description):
    return f"{label:>4}: " + "".join(f"{count:10} " for count in counts) + description


def _vectors():
    for bus, actions in _devices():
        yield from ((bus, vector, action) for vector, action in enumerate(actions))


def _devices():
    rings = range(CPUS)
    yield from ((f"0000:00:{slot:02x}.0", ["PCIe PME"]) for slot in range(29))
    yield from ((f"0000:b{n + 1}:00.0", [f"nvme{n}q{q}" for q in range(CPUS + 1)]) for n in range(4))
    for n in range(4):
        bus = f"0000:31:00.{n}"
        queues = (f"i40e-eno{12399 + 10 * n}-TxRx-{ring}" for ring in rings)
        yield bus, [f"i40e-{bus}:misc", *queues, f"i40e-{bus}:fdir-TxRx-0"]
    for card, slot in (("4b", 3), ("98", 6)):
        for n in range(2):
            bus = f"0000:{card}:00.{n}"
            queues = (f"ice-ens{slot}f{n}-TxRx-{ring}" for ring in rings)
            rdma = [f"irdma-{bus}-AEQ", *(f"irdma-{bus}-CEQ-{ring}" for ring in rings)]
            yield bus, [f"ice-{bus}:misc", f"ice-{bus}:ll_ts", *queues, *rdma, f"ice-{bus}:ctrl-TxRx-0"]
    for n, nic in enumerate(("eno8303", "eno8403")):
        yield f"0000:04:00.{n}", [f"{nic}-tx-0", *(f"{nic}-rx-{ring}" for ring in range(1, 5))]
