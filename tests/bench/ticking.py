"""A 112-CPU host whose counters move: a folder that a private mount namespace shows as /proc and /sys.

The capture is of an idle host and lacks sys/class/net and most of /proc, so those are generated.
drivers.c stands in for the ports' drivers, and a network namespace holds their qdiscs.
Here every queue of every port is busy, each on the CPU that its affinity names.
"""

import random
import re
import shlex
import subprocess
import threading
import time
from array import array
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from tests.bench import healthy_path, shape

CPUS = range(shape.CPUS)
_QUEUE = re.compile(r"MSIX-(\S+) .*  (?:(ice|i40e)-(\w+)-TxRx|(eno\w+)-[rt]x)-[0-9]+$")
_RING_COUNTERS = {"ice": "{}_queue_{}_{}", "i40e": "{}-{}.{}"}
_PORT_COUNTERS, _BUSY_PORT_COUNTERS = 96, 16  # beside those of the rings
_TRAFFIC = "packets bytes errors dropped over_errors length_errors crc_errors frame_errors fifo_errors"
_SOFTIRQS = ("HI", "TIMER", "NET_TX", "NET_RX", "BLOCK", "IRQ_POLL", "TASKLET", "SCHED", "HRTIMER", "RCU")
_ETHTOOL = "#!/bin/sh\necho 'netlink error: Operation not supported' >&2; exit 1\n"
_DRIVERS = Path(__file__).with_name("drivers.c")


@dataclass
class Port:
    driver: str
    bus: str
    irqs: list = field(default_factory=list)
    counters: dict = field(default_factory=dict)  # name: (start, step)

    @property
    def rings(self):
        return len(self.irqs) - (self.driver == "tg3")


class TickingHost:
    def __init__(self, root):
        self.root, self.ticks, self.ports = Path(root), 0, {}
        self._uptime = 86400
        self.is_captured = shape.CAPTURE.exists()
        self._random = random.Random(112)
        files = shape.captured() if self.is_captured else shape.generated()
        self._interrupts = bytearray(files["proc/interrupts"].encode())
        self._cells = list(self._busy_cells(files))
        for path, text in (files | self._identity() | healthy_path.at_rest()).items():
            self._write(path, text)
        for program in (self.root / "bin").iterdir():
            program.chmod(0o755)
        (self.root / "proc/self").symlink_to(self.root / "real-proc/self")
        (self.root / "proc/1").symlink_to(self.root / "real-proc/1")
        (self.root / "real-proc").mkdir()
        for name, port in self.ports.items():
            self._add_port(name, port)
        self.drivers = self.root / "drivers.so"
        subprocess.run(["cc", "-O", "-shared", "-fPIC", "-o", self.drivers, _DRIVERS], check=True)
        self._network = subprocess.Popen(
            [
                "unshare",
                "--net",
                "sh",
                "-ec",
                f"{healthy_path.with_qdiscs(self.ports)}; echo ready; read end",
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self._network.stdout.readline() == b"ready\n"
        self.tick()

    def close(self):
        self._network.communicate()

    @property
    def interrupts_size(self):
        return len(self._interrupts)

    def command(self, *argv):
        """A command line that runs `argv` on this host, in the very process that it starts."""
        root = shlex.quote(str(self.root))
        mounts = (("/proc", "real-proc"), ("bin", "/usr/local/sbin"), ("sys", "/sys"), ("proc", "/proc"))
        script = "".join(f"mount -n --rbind {source} {place}; " for source, place in mounts)
        script = f'set -e; cd {root}; {script}cd "$OLDPWD"; PATH=/usr/local/sbin:$PATH exec "$@"'
        enter = ["nsenter", "-t", str(self._network.pid), "-n", "env", f"LD_PRELOAD={self.drivers}"]
        return [*enter, "unshare", "--mount", "sh", "-c", script, "sh", *map(str, argv)]

    @contextmanager
    def running(self, seconds=0.5):
        """Tick in the background. Whoever reads less often than that finds every busy counter changed.

        The host's clock keeps to the real one, since the findings are judged by it.
        """
        stop, self._ticked = threading.Event(), time.monotonic()

        def keep_ticking():
            while not stop.wait(seconds):
                self.tick(time.monotonic() - self._ticked)

        thread = threading.Thread(target=keep_ticking)
        thread.start()
        try:
            yield self
        finally:
            stop.set()
            thread.join()

    def tick(self, seconds=1):
        self.ticks, self._uptime, self._ticked = self.ticks + 1, self._uptime + seconds, time.monotonic()
        for end, start, step in self._cells:
            self._interrupts[end - 10 : end] = b"%10d" % (self._count(start, step) % 2**32)
        files = {"proc/interrupts": self._interrupts.decode(), **self._cpu_files(), **self._port_files()}
        files |= healthy_path.protocols(self.ticks)
        for path, text in (files | {"proc/uptime": f"{self._uptime:.2f} 0.00\n"}).items():
            self._write(f"{path}.new", text)
            (self.root / f"{path}.new").replace(self.root / path)

    def _count(self, start, step):
        """Steps vary by up to a tenth, so that no two frames are alike."""
        return start + step * self.ticks + self._random.randrange(step // 10 + 1)

    def _busy_cells(self, files):
        """Where each moving count ends in /proc/interrupts, with its start and its step."""
        at = 0
        for line in files["proc/interrupts"].split("\n"):
            label, cells = line.partition(":")[0].strip(), list(re.finditer(r" ([0-9]+)(?= )", line))
            cells = cells[: shape.CPUS]
            if queue := _QUEUE.search(line):
                port = self.ports.setdefault(queue[3] or queue[4], Port(queue[2] or "tg3", queue[1]))
                port.irqs.append(label)
                cpu = int(re.match("[0-9]+", files[f"proc/irq/{label}/effective_affinity_list"])[0])
                yield at + cells[cpu].end(), self._random.randrange(10**9), self._random.randrange(500, 90000)
            elif label in ("LOC", "RES", "CAL", "TLB", "IWI"):
                yield from ((at + c.end(), int(c[1]), self._random.randrange(50, 1000)) for c in cells)
            at += len(line) + 1

    def _identity(self):
        layout = "\n".join(f"{cpu},{cpu % 56},{cpu % 2},{cpu % 2},,0,0,0,0" for cpu in CPUS)
        return {
            "bin/lscpu": f"#!/bin/sh\necho '{layout}'\n",  # for network-top
            "bin/ethtool": _ETHTOOL,
            "proc/sys/kernel/hostname": "bench-112\n",
            "proc/sys/kernel/osrelease": "5.14.0\n",
            "proc/sys/kernel/random/boot_id": "bench\n",
        }

    def _add_port(self, name, port):
        nic, device = f"sys/class/net/{name}", f"sys/devices/pci/{port.bus}"
        files = {f"{nic}/{n}": text for n, text in (("operstate", "up"), ("speed", 25000), ("mtu", 1500))}
        files |= {f"{nic}/carrier_changes": 2, f"{nic}/tx_queue_len": 1000}
        files[f"{device}/numa_node"] = int(port.bus > "0000:80")
        owned = re.findall(rf"^ *([0-9]+):.*MSIX-{port.bus} ", self._interrupts.decode(), re.MULTILINE)
        files |= {f"{device}/msi_irqs/{irq}": "msix" for irq in owned}
        for ring in range(port.rings):
            files[f"{nic}/queues/rx-{ring}/rps_cpus"] = _mask(0)
            files[f"{nic}/queues/rx-{ring}/rps_flow_cnt"] = 0
            files[f"{nic}/queues/tx-{ring}/xps_cpus"] = _mask(1 << ring)
        files |= {f"{nic}/statistics/{way}_{what}": 0 for way in ("rx", "tx") for what in _TRAFFIC.split()}
        files[f"{nic}/statistics/rx_missed_errors"] = 0
        for path, text in files.items():
            self._write(path, f"{text}\n")
        (self.root / f"sys/bus/pci/drivers/{port.driver}").mkdir(parents=True, exist_ok=True)
        (self.root / nic / "device").symlink_to(f"../../../devices/pci/{port.bus}")
        (self.root / device / "driver").symlink_to(f"../../../bus/pci/drivers/{port.driver}")
        port.counters = dict(self._driver_counters(port))
        self._write(f"{nic}/counter-names", "".join(label.ljust(32, "\0") for label in port.counters))

    def _driver_counters(self, port):
        for n in range(_PORT_COUNTERS):
            busy = n < _BUSY_PORT_COUNTERS
            yield f"rx_port_counter_{n}.nic", (busy * self._random.randrange(10**12), busy * 10**6)
        for way in ("tx", "rx") if port.driver in _RING_COUNTERS else ():
            for ring in range(port.rings):
                start, step = self._random.randrange(10**10), self._random.randrange(1000, 200_000)
                for what, size in (("packets", 1), ("bytes", 517)):
                    yield _RING_COUNTERS[port.driver].format(way, ring, what), (start * size, step * size)

    def _port_files(self):
        files, lines = {}, ["Inter-|   Receive", " face |bytes    packets"]
        for name, port in self.ports.items():
            counts = array("Q", (self._count(*pace) for pace in port.counters.values()))
            files[f"sys/class/net/{name}/counter-values"] = counts.tobytes()
            packets = self._count(10**11, 40_000 * port.rings)
            lines.append(f"{name:>6}:" + f" {517 * packets} {packets}    0    0    0     0     0     0" * 2)
        return files | {"proc/net/dev": "\n".join([*lines, ""])}

    def _cpu_files(self):
        def times(cpu):
            user, softirq = self._count(10**6 + 977 * cpu, 20), self._count(10**5 + 389 * cpu, 10 + cpu // 2)
            idle = self._count(10**7 + 7919 * cpu, 60 - cpu // 2)
            return f"{user} 12 {user // 3} {idle} 40 90 {softirq} 0 0 0"

        def softnet(cpu):
            numbers = (self._count(10**8 + 104729 * cpu, 400_000) % 2**32, *[0] * 11, cpu)
            return " ".join(f"{number:08x}" for number in numbers)

        def softirq(name):
            return f"{name:>12}:" + "".join(f" {self._count(10**6 + cpu, 900):10}" for cpu in CPUS)

        totals = (self._interrupts[end - 10 : end].decode().strip() for end, _, _ in self._cells)
        intr = " ".join(
            ["intr 0", *list(totals)[: sum(len(p.irqs) for p in self.ports.values())], *"0" * 1400]
        )
        lines = {
            "proc/stat": [f"cpu  {times(0)}", *(f"cpu{cpu} {times(cpu)}" for cpu in CPUS), intr, "btime 1"],
            "proc/net/softnet_stat": map(softnet, CPUS),
            "proc/softirqs": [" " * 20 + "".join(f"CPU{cpu:<8}" for cpu in CPUS), *map(softirq, _SOFTIRQS)],
        }
        return {path: "\n".join([*rows, ""]) for path, rows in lines.items()}

    def _write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_bytes(text if isinstance(text, bytes) else text.encode())


def _mask(bits):
    return ",".join(f"{bits >> shift & 0xFFFFFFFF:08x}" for shift in (96, 64, 32, 0))[4:]
