"""The files and commands of the packet path, at their real sizes, for a big host that loses nothing."""

from tests.bench.shape import CPUS
from tests.support.path_host import GROUPS, SYSCTLS, TABLES

_COLUMNS = {"TcpExt": 130, "Ip6": 90}  # as many as a current kernel has
_DATAGRAMS = 40_000_000  # a second
_MOVING = ("InReceives", "InDelivers", "InDatagrams", "OutDatagrams", "InOctets")
_SENT = (
    " Sent 912345678901 bytes 1764691 pkt (dropped 0, overlimits 0 requeues 7)\n backlog 0b 0p requeues 7\n"
)
_FQ_CODEL = (
    "limit 10240p flows 1024 quantum 1514 target 5ms interval 100ms memory_limit 32Mb ecn drop_batch 64\n"
    f"{_SENT}  maxpacket 1514 drop_overlimit 0 new_flow_count 52 ecn_mark 0\n"
    "  new_flows_len 0 old_flows_len 0\n"
)


def at_rest(ports):
    files = {f"proc/sys/net/{name}": f"{value}\n" for name, value in SYSCTLS.items()}
    for table, heading in TABLES.items():
        row = "00000000 " * len(heading.split())
        files[f"proc/net/stat/{table}"] = "\n".join([heading, *[row] * CPUS, ""])
    return files | {
        "proc/net/sockstat": "TCP: inuse 5 orphan 0 tw 0 alloc 7 mem 9\nUDP: inuse 1 mem 2\n",
        "bin/tc": "#!/bin/sh\nexec cat /sys/qdiscs\n",
        "sys/qdiscs": "".join(_qdiscs(name, port.rings) for name, port in ports.items()),
    }


def _qdiscs(nic, rings):
    children = (f"qdisc fq_codel 0: dev {nic} parent :{ring + 1:x} {_FQ_CODEL}" for ring in range(rings))
    return f"qdisc mq 0: dev {nic} root\n{_SENT}" + "".join(children)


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
