"""A Linux host made of text: it answers from tables, and can change nothing."""

from nictune.backends.clock import FastClock
from nictune.backends.counter_table import CounterSource
from nictune.backends.linux.balancer import VERSION
from nictune.backends.linux.counter_names import RingNames
from nictune.backends.linux.interrupts import InterruptsParser
from nictune.backends.linux.path.files import parse_protocols
from nictune.backends.linux.path.table import PROTOCOL_NAMES
from nictune.backends.linux.platform import Linux
from nictune.backends.transports.base import Transport
from nictune.backends.transports.requests import Answers, Find, Read, Reply, path_regex
from nictune.core.change.command import Run
from nictune.core.counters.columns import as_column
from nictune.core.counters.keys import HOST, RETRANSMIT

NET = "/sys/class/net"
LIMITS = "Parameters:\nPre-set maximums:\n{0}:\t{2}\nRX Mini:\tn/a\nCurrent hardware settings:\n{0}:\t{1}\n"
FEATURES = """Features:
rx-checksumming: on
tx-checksumming: on
\ttx-checksum-ipv4: off [fixed]
\ttx-checksum-ip-generic: on
generic-segmentation-offload: off [requested on]
generic-receive-offload: on
large-receive-offload: off [fixed]
highdma: on [fixed]
"""


class Canned(Transport):
    """Eight CPUs on two nodes, with siblings side by side."""

    def __init__(self):
        super().__init__(read_only=True)
        self.links, self.irqs = {}, {}
        self.outputs = {VERSION.argv: "irqbalance version 1.9.2"}
        self.files = {
            "/proc/sys/kernel/hostname": "db01",
            "/proc/uptime": "100.50 700.00",
            "/proc/net/dev": "Inter-|\n face |\n    lo:" + " 0" * 16,
            "/proc/interrupts": " ".join(f"CPU{cpu}" for cpu in range(8)),
            "/proc/sys/net/core/netdev_budget": "300",
            "/proc/sys/net/core/somaxconn": "4096",
            "/proc/sys/net/ipv4/tcp_fin_timeout": "60",
            "/proc/sys/net/ipv4/tcp_rmem": "4096\t131072\t6291456",
            "/sys/devices/system/node/node0/cpulist": "0-3",
            "/sys/devices/system/node/node1/cpulist": "4-7",
            "/sys/devices/system/cpu/nohz_full": "(null)",
            "/run/systemd/system": "",
        }
        self.files |= {f"/usr/bin/{tool}": "" for tool in ("ethtool", "irqbalance", "perl", "taskset")}
        for cpu in range(8):
            siblings = f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list"
            self.files[siblings] = f"{cpu & ~1}-{cpu | 1}"

    def interface(self, name, devtype="", members=()):
        root = f"{NET}/{name}"
        self.files["/proc/net/dev"] += f"\n{name}:" + " 0" * 16
        self.files |= {f"{root}/uevent": f"DEVTYPE={devtype}", f"{root}/operstate": "up"}
        self.files |= {f"{root}/mtu": "1500", f"{root}/carrier": "1", f"{root}/tx_queue_len": "1000"}
        self.files |= {f"{root}/lower_{member}": "" for member in members}
        if devtype == "bond":
            self.files[f"{root}/bonding/mode"] = "802.3ad 4"
            self.files[f"{root}/bonding/xmit_hash_policy"] = "layer2 0"
        return self

    def port(self, name, driver="igb", actions=None, rings=4, node=1):
        """The first port's IRQs start at 100, the second's at 200."""
        number = len(self.links) // 2 + 1
        root, pci, virtio = f"{NET}/{name}", f"/sys/devices/pci/0000:0{number}:00.0", driver == "virtio_net"
        self.interface(name)
        self.links[f"{root}/device"] = f"{pci}/virtio3" if virtio else pci
        self.links[f"{root}/device/driver"] = f"/sys/bus/drivers/{driver}"
        device = f"{root}/device/.." if virtio else f"{root}/device"
        self.files |= {f"{device}/numa_node": str(node), f"{root}/speed": "-1" if virtio else "10000"}
        actions = actions or [*(f"{name}-TxRx-{ring}" for ring in range(rings)), name]
        for irq, action in enumerate(actions, 100 * number):
            self.irqs[irq] = action
            self.files["/proc/interrupts"] += f"\n{irq}:{f' {irq}' * 8}  PCI-MSI 1-edge      {action}"
            self.files |= {f"{device}/msi_irqs/{irq}": "msix", f"/proc/irq/{irq}/smp_affinity_list": "0"}
        for ring in range(rings):
            self.files |= {f"{root}/queues/{way}-{ring}": "" for way in ("rx", "tx")}
            self.files[f"{root}/queues/rx-{ring}/rps_cpus"] = "00"
            self.files[f"{root}/queues/rx-{ring}/rps_flow_cnt"] = "0"
            self.files[f"{root}/queues/tx-{ring}/xps_cpus"] = "00"
        shown = {
            "-l": LIMITS.format("Combined", rings, 8),
            "-g": LIMITS.format("RX", 256, 4096),
            "-k": FEATURES,
            "-c": "Adaptive RX: off  TX: n/a\nrx-usecs: 3\nrx-frame-low: 0\ntx-usecs: n/a",
            "-a": "Autonegotiate:\ton\nRX:\t\ton\nTX:\t\toff",
        }
        self.outputs |= {("ethtool", flag, name): text for flag, text in shown.items()}
        self.outputs["ethtool", name] = "\tSpeed: 10000Mb/s\n\tDuplex: Full"
        self.outputs["ethtool", "-n", name, "rx-flow-hash", "udp4"] = "IP SA\nIP DA"
        return self.rss(name, rings, rings)

    def rss(self, name, rings, used):
        table = "".join(f" {slot % used}" for slot in range(16))
        self.outputs["ethtool", "-x", name] = f"Table with {rings} RX ring(s):\n    0: {table}"
        return self

    def irqbalance(self, banned=()):
        self.outputs["pidof", "irqbalance"] = "700"
        self.outputs["setup"] = "SLEEP 10 " + "".join(f"IRQ {irq} LOAD 0 " for irq in banned) + "BANNED 0"
        return self

    def process(self, pid, name, threads):
        for tid in threads:
            self.files[f"/proc/{pid}/task/{tid}/stat"] = f"{tid} ({name}) S" + " 3" * 45
            self.files[f"/proc/{pid}/task/{tid}/status"] = "Cpus_allowed_list:\t0-7"
        return self

    async def survey(self):
        platform = Linux(self, FastClock())
        return platform, await platform.survey()

    async def ask(self, requests):
        answers = Answers()
        for request in requests:
            if isinstance(request, Run):
                text = self.outputs.get(request.argv, self.outputs.get(request.argv[-1]))
                answers.replies[request] = Reply(int(text is None), text or "")
                continue
            matches = path_regex(request.pattern).fullmatch
            if isinstance(request, Read):
                paths = filter(matches, self.files) if "*" in request.pattern else [request.pattern]
                answers.files |= {path: self.files[path] for path in paths if self.files.get(path)}
            elif isinstance(request, Find):
                answers.paths.update(filter(matches, self.files))
            else:
                answers.links |= {path: target for path, target in self.links.items() if matches(path)}
        return answers

    async def _change(self, command):
        raise AssertionError(command)

    async def connect(self):
        pass

    async def close(self):
        pass


def parse_interrupts(text):
    """A new parser has nothing to compare with, so it splits every line."""
    return InterruptsParser().parse(text)


def counted(key, files, cpus=(), protocols=None):
    """The table's entry finds these counts in the files, by subject."""
    (entry,) = (entry for entry in Linux.counter_table if entry.key == key)
    return entry.parse(CounterSource(None, Answers(files), tuple(cpus), {}, protocols or {}))


def softnet_counts(key, text, cpus):
    counts = counted(key, {"/proc/net/softnet_stat": text}, cpus)
    return {int(subject.removeprefix("cpu/")): count for subject, count in counts.items()}


def parse_retransmits(snmp):
    return counted(RETRANSMIT, {}, protocols={HOST: parse_protocols(snmp, PROTOCOL_NAMES)}).get(HOST)


def by_ring(driver, counters):
    column = as_column(counters)
    return RingNames(driver, column.places).sorted_out(column)
