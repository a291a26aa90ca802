"""A Linux host of text with every file of the path. A test names the counters that move."""

from collections import Counter
from typing import NamedTuple

from msgspec.structs import replace

from nictune.backends.clock import FastClock
from nictune.backends.counter_table import Depth
from nictune.backends.linux.path import queries
from nictune.backends.linux.platform import Linux
from nictune.core.counters.rates import frame_between
from nictune.core.counters.since_boot import since_boot
from nictune.core.findings.observation import Observation
from nictune.core.path.counts import counted_once
from tests.support.linux_text import Canned

_IP = "InReceives InHdrErrors InAddrErrors InUnknownProtos InDiscards InDelivers"
_REASSEMBLY = "ReasmTimeout ReasmReqds ReasmOKs ReasmFails"
_UDP = "InDatagrams NoPorts InErrors OutDatagrams RcvbufErrors SndbufErrors InCsumErrors MemErrors"
GROUPS = {
    "snmp": {
        "Ip": f"Forwarding {_IP} ForwDatagrams {_REASSEMBLY} FragOKs",
        "Tcp": "ActiveOpens PassiveOpens InSegs OutSegs RetransSegs InCsumErrors OutRsts",
        "Udp": f"{_UDP} IgnoredMulti",
    },
    "netstat": {
        "TcpExt": "PruneCalled RcvPruned ListenOverflows ListenDrops TCPAbortOnMemory TCPBacklogDrop "
        "IPReversePathFilter TCPReqQFullDoCookies TCPReqQFullDrop TCPOFODrop TCPSynRetrans "
        "TCPZeroWindowDrop TCPRcvQDrop TCPWqueueTooBig",
        "IpExt": "InNoRoutes InTruncatedPkts InMcastPkts InOctets",
    },
    "snmp6": {
        "Ip6": f"{_IP} InNoRoutes OutForwDatagrams {_REASSEMBLY} InMcastPkts",
        "Udp6": f"{_UDP} Ignored",
    },
}
TABLES = {
    "nf_conntrack": "entries invalid insert_failed drop early_drop search_restart",
    "arp_cache": "entries allocs unresolved_discards table_fulls",
    "ndisc_cache": "entries allocs unresolved_discards table_fulls",
}
_NET_DEV = "bytes rx errs drop fifo frame - multicast tx_bytes tx tx_errs tx_drop - - - -"
SYSCTLS = {
    "core/rmem_default": 212992,
    "core/rmem_max": 212992,
    "core/netdev_max_backlog": 1000,
    "ipv4/tcp_syncookies": 1,
    "ipv4/tcp_mem": "1000\t2000\t3000",
    "ipv4/udp_mem": "1000\t2000\t3000",
    "ipv4/ipfrag_high_thresh": 4194304,
    "ipv6/ip6frag_high_thresh": 4194304,
    "netfilter/nf_conntrack_count": 0,
    "netfilter/nf_conntrack_max": 65536,
    "netfilter/nf_conntrack_buckets": 16384,
    **{f"ipv{v}/neigh/default/gc_thresh{n}": 128 << n for v in (4, 6) for n in (2, 3)},
}
_CPUS = 2


def counters(text):
    """`Udp.InErrors=5 eth0.drop=2`. After a NIC's name, a colon begins a counter of its driver."""
    found = Counter()
    for name, count in (word.split("=") for word in text.split()):
        found[name] += int(float(count))
    return found


def socket_row(state, waiting, limit, port, process="statsd", buffer=212992, drops=0):
    users = f'users:(("{process}",pid=912,fd=3))'
    return f"{state} {waiting} {limit} 0.0.0.0:{port} 0.0.0.0:* {users}\n\t skmem:(r0,rb{buffer},t0,d{drops})"


class Seen(NamedTuple):
    host: object
    frame: object
    path: object
    findings: dict  # those on the path, by rule

    def counts(self, *kinds):
        """By stage, in the whole frame. Without `kinds`, these are the losses."""
        amounts = ((each.name, each.of_kind(*kinds or ["loss"])) for each in self.path.stages)
        return {name: sum(a.amount for a in found) * self.frame.seconds for name, found in amounts if found}


class PathHost(Canned):
    """It has the port eth0. `lacks` names the columns that its kernel is too old for."""

    def __init__(self, driver="igb", devices=(), sysctls=(), lacks="", qdisc="fq_codel"):
        super().__init__()
        self.port("eth0", driver)
        self.devices, self.lacks, self.qdisc = dict(devices), lacks.split(), qdisc
        for name, kind in self.devices.items():
            self.interface(name, kind)
        self.files |= {f"/sys/class/net/{name}/tx_queue_len": "1000" for name in ("eth0", *self.devices)}
        self.files |= {f"/proc/sys/net/{k}": str(v) for k, v in (SYSCTLS | dict(sysctls)).items()}
        self.counts, self.damage, self.ran = Counter(), {}, []
        self.clock, self.host = FastClock(), None
        self.platform = Linux(self, self.clock)

    def says(self, query, text):
        self.outputs[query.argv] = text
        return self

    def sockets(self, which, *rows):
        for named in (False, True):
            self.says(queries.sockets(which, named), "\n".join(["State Recv-Q Send-Q Local Peer", *rows]))
        return self

    async def ask(self, requests):
        self.ran += [request.argv for request in requests if hasattr(request, "argv")]
        return await super().ask(requests)

    def write(self, at):
        count, files, nics = self.counts, self.files, ("eth0", *self.devices)
        for file, groups in GROUPS.items():
            files[f"/proc/net/{file}"] = "\n".join(self._group(*each) for each in groups.items())
        for table, heading in TABLES.items():
            names = [name for name in heading.split() if name not in self.lacks]
            row = " ".join(f"{count[f'{table}.{name}']:08x}" for name in names)
            files[f"/proc/net/stat/{table}"] = "\n".join([" ".join(names), row, "00000000 " * len(names)])
        rows = (f"{nic}: " + " ".join(str(count[f"{nic}.{c}"]) for c in _NET_DEV.split()) for nic in nics)
        files["/proc/net/dev"] = "\n".join(rows)
        backlogs = (f"00000000 {count[f'cpu{cpu}.backlog']:08x}" + " 00000000" * 9 for cpu in range(_CPUS))
        files["/proc/net/softnet_stat"] = "\n".join(backlogs)
        files["/proc/net/sockstat"] = (
            f"TCP: inuse 5 orphan 0 tw 0 alloc 7 mem {count['tcp.pages']}\nUDP: inuse 1"
        )
        files["/proc/net/netfilter/nfnetlink_queue"] = f"  0  700  1024 2 65535 {count['nfqueue']} 0  9  1"
        files["/proc/stat"] = "\n".join(f"cpu{cpu} 0 0 0 {round(at * 100)} 0 0 0 0" for cpu in range(_CPUS))
        files["/proc/uptime"] = f"{at} 0"
        files["/sys/class/net/eth0/carrier_changes"] = str(count["eth0.changes"])
        named = (f"  {name[5:]}: {value}" for name, value in count.items() if name.startswith("eth0:"))
        self.outputs["ethtool", "-S", "eth0"] = "\n".join(["NIC statistics:", "  rx_bytes: 0", *named])
        qdiscs = [(f"{self.qdisc} 0: dev eth0 root refcnt 2", "qdisc")]
        qdiscs += [("clsact ffff: dev eth0 parent ffff:fff1", "filter")]
        qdiscs += [(f"noqueue 0: dev {name} root", "") for name in self.devices]
        shown = (
            f"qdisc {head}\n Sent 0 bytes 0 pkt (dropped {count[key]}, overlimits 7)" for head, key in qdiscs
        )
        self.says(queries.QDISCS, "\n".join(shown))
        for path, damage in self.damage.items():
            files[path] = damage(files[path])

    def _group(self, group, heading):
        named = {n: self.counts[f"{group}.{n}"] for n in heading.split() if n not in self.lacks}
        if group.endswith("6"):
            return "\n".join(f"{group + name:<32}\t{count}" for name, count in named.items())
        return f"{group}: {' '.join(named)}\n{group}: {' '.join(map(str, named.values()))}"

    async def read(self, at, depth=Depth.THOROUGH, ports=("eth0",)):
        self.write(at)
        self.host = self.host or await self.platform.survey()
        sample = await self.platform.sample(self.host, ports, depth=depth)
        self.host = sample.host
        return sample.counters

    async def watched(self, moves):
        """The counters move by so much in one second."""
        self.counts.update(dict.fromkeys(counters(moves), 0))
        before = await self.read(100)
        self.counts.update(counters(moves))
        return self._seen(frame_between(before, await self.read(101)))

    async def totals(self, totals, days=0):
        self.counts.update(counters(totals))
        return self._seen(since_boot(await self.read(days * 86_400, Depth.TOTALS)))

    def _seen(self, frame):
        frame = replace(frame, events=counted_once(frame.events, self.platform.counter_table, frame.seconds))
        found = {
            each.rule: each for each in self.platform.examine(Observation(self.host, frame)) if each.stage
        }
        return Seen(self.host, frame, self.platform.path(self.host, frame), found)
