"""A Linux host of text whose counters a test moves by hand."""

from nictune.backends.connection import offline
from nictune.core.counters.rates import frame_between
from nictune.core.counters.since_boot import since_boot
from nictune.core.findings.observation import Observation
from tests.support.linux_text import Canned


class Counted:
    def __init__(self, **drivers):
        self.canned, self.ports = Canned(), list(drivers)
        for name, driver in drivers.items():
            self.canned.port(name, driver)
        self.host = self._platform = self.counters = None

    async def read(self, at, statistics=None, backlog=0, stat=None, irqs=0, **ports):
        """The frame since the last reading. A port is its packets received, its drops and its overruns.

        `statistics` are by port, and `irqs` are those of the first queue, on CPU 0.
        """
        files = self.canned.files
        rows = ((name, *ports.get(name, ()), 0, 0, 0) for name in self.ports)
        files["/proc/net/dev"] = "\n".join(
            f"{name}: {100 * packets} {packets} 0 {drops} 0 {overruns}" + " 0" * 10
            for name, packets, drops, overruns, *_ in rows
        )
        files["/proc/uptime"] = f"{at:.2f} 0"
        files["/proc/stat"] = stat or f"cpu0 0 0 0 {round(at * 100)} 0 0 0 0"
        files["/proc/net/softnet_stat"] = f"00000000 {backlog:08x}" + " 00000000" * 11
        header, first, *rest = files["/proc/interrupts"].split("\n")
        label, _, others = first.split(" ", 2)
        files["/proc/interrupts"] = "\n".join([header, f"{label} {irqs} {others}", *rest])
        for name, counts in (statistics or {}).items():
            lines = counts if isinstance(counts, list) else [f"{key}: {n}" for key, n in counts.items()]
            self.canned.outputs["ethtool", "-S", name] = "\n     ".join(["NIC statistics:", *lines])
        if self.host is None:
            self._platform, self.host = await self.canned.survey()
        sample = await self._platform.sample(self.host, list(statistics or ()))
        before, self.counters = self.counters, sample.counters
        return before and frame_between(before, self.counters)

    def totals(self):
        return since_boot(self.counters)

    def findings(self, frame, rule):
        return {
            f.subject: f for f in offline().platform.examine(Observation(self.host, frame)) if f.rule == rule
        }
