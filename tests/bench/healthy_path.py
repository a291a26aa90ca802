"""The files and commands of the packet path, at their real sizes, for a big host that loses nothing."""

from tests.bench.shape import CPUS
from tests.support.path_host import GROUPS, SYSCTLS, TABLES

_COLUMNS = {"TcpExt": 130, "Ip6": 90}  # as many as a current kernel has
_DATAGRAMS = 40_000_000  # a second
_MOVING = ("InReceives", "InDelivers", "InDatagrams", "OutDatagrams", "InOctets")


def at_rest():
    files = {f"proc/sys/net/{name}": f"{value}\n" for name, value in SYSCTLS.items()}
    for table, heading in TABLES.items():
        row = "00000000 " * len(heading.split())
        files[f"proc/net/stat/{table}"] = "\n".join([heading, *[row] * CPUS, ""])
    return files | {
        "proc/net/sockstat": "TCP: inuse 5 orphan 0 tw 0 alloc 7 mem 9\nUDP: inuse 1 mem 2\n",
    }


def with_qdiscs(ports):
    """These commands give a network namespace a namesake of each port, with a real qdisc for each ring."""
    rings = {name: f"numtxqueues {port.rings} numrxqueues {port.rings}" for name, port in ports.items()}
    pairs = (
        f"ip link add {name} up {many} type veth peer name peer{n}"
        for n, (name, many) in enumerate(rings.items())
    )
    roots = (f"ip link set peer{n} up; tc qdisc add dev {name} root mq" for n, name in enumerate(ports))
    return "; ".join([*pairs, *roots])


def protocols(seconds):
    return {
        f"proc/net/{file}": "".join(_group(group, heading, seconds) for group, heading in groups.items())
        for file, groups in GROUPS.items()
    }


def _group(group, heading, seconds):
    counts = {name: _DATAGRAMS * seconds if name in _MOVING else 0 for name in heading.split()}
    counts |= {f"Other{n}": n * seconds for n in range(len(counts), _COLUMNS.get(group, 0))}
    if group.endswith("6"):
        return "".join(f"{group + name:<32}\t{count}\n" for name, count in counts.items())
    return f"{group}: {' '.join(counts)}\n{group}: {' '.join(map(str, counts.values()))}\n"
