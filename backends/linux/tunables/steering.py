"""Steering in software, ring by ring: RPS, RFS and XPS."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from msgspec.structs import replace

from nictune.backends.linux.nics import NET
from nictune.backends.linux.poller import FileTunable
from nictune.backends.transports.requests import Answers, Read
from nictune.backends.tunables.base import Pace, was
from nictune.core.change.command import Write
from nictune.core.change.plan import Step
from nictune.core.host.cpulist import NONE, format_list, format_mask, parse_list, parse_mask
from nictune.core.host.host import Host, Nic, NicKind
from nictune.core.host.settings import Change, Cpus, Integers, Legal, Setting, Values
from nictune.core.search.factors import Kind

_RPS_ABOUT = (
    "CPUs that take over protocol processing from the interrupted one. It rescues a NIC with few queues, "
    "but costs an extra interrupt between CPUs, so leave it off when the IRQs are already spread."
)
_RFS_ABOUT = (
    "Flows of this ring that follow their application's CPU, which warms caches at the cost of a lookup. "
    "Needs net.core.rps_sock_flow_entries too; rounded up to a power of two."
)
_XPS_ABOUT = (
    "CPUs that send through this ring. One ring per CPU avoids lock contention; a lopsided map sends "
    "everything through one ring."
)


@lru_cache(maxsize=4096)
def _as_list(mask: str) -> str:
    return format_list(parse_mask(mask))


@dataclass
class Steering(FileTunable):
    kind: str
    way: str  # rx or tx
    file: str
    legal: Legal
    about: str
    blank: str | None = None
    pace: Pace = Pace.ON_THE_MAP
    searched_as = Kind.PLACEMENT

    def subjects(self, host: Host) -> list[str]:
        return [nic.name for nic in host.nics if nic.kind is NicKind.PORT or not nic.members]

    def _rings(self, nic: Nic) -> dict[str, str]:
        """Each key maps to its file, within the NIC's folder."""
        count = nic.rx_rings if self.way == "rx" else nic.tx_rings
        way = self.way
        return {f"{nic.name}/{way}{n}/{self.kind}": f"queues/{way}-{n}/{self.file}" for n in range(count)}

    def files(self, host: Host, subject: str) -> dict[str, tuple[str, ...]]:
        return {key: (f"{NET}/{subject}/{file}",) for key, file in self._rings(host.nic(subject)).items()}

    def values(self, paths: tuple[str, ...], answers: Answers) -> tuple[str | None, None]:
        text = answers.files.get(paths[0])
        return _as_list(text) if text and isinstance(self.legal, Cpus) else text, None

    def requests(self, host: Host, subject: str) -> list[Read]:
        return [Read(f"{NET}/{subject}/queues/{self.way}-*/{self.file}")]

    def settings(self, host: Host, subject: str, answers: Answers) -> Iterator[Setting]:
        for key, paths in self.files(host, subject).items():
            if value := self.values(paths, answers)[0]:  # a single-queue NIC's xps_cpus cannot be read
                yield Setting(key, value, self.legal, self.about, self.kind, subject)

    def foresee(self, host: Host, nic: Nic) -> Iterator[Setting]:
        if self.way == "rx" or nic.tx_rings > 1:
            for key in self._rings(nic):
                yield Setting(key, None, self.legal, self.about, self.kind, nic.name)

    def steps(self, host: Host, subject: str, changes: Sequence[Change], wanted: Values) -> Iterator[Step]:
        files = self._rings(host.nic(subject))
        for change in changes:
            value = wanted[change.key]
            text = format_mask(parse_list(value)) if isinstance(self.legal, Cpus) else value
            ring, old = change.key.split("/")[1], replace(change, old=change.old and self._words(change.old))
            to = "to " if isinstance(self.legal, Cpus) and value != NONE else ""
            remark = f"{subject} {ring} {self.kind.upper()} {to}{self._words(value)}, {was([old])}"
            yield Step(Write.for_nic(NET, subject, files[change.key], text), (change,), remark, nic=subject)

    def _words(self, value: str) -> str:
        """A bare 0 would read like the mask that switches steering off."""
        if not isinstance(self.legal, Cpus) or value == NONE:
            return value
        return f"CPU {value}" if value.isdecimal() else f"CPUs {value}"


RPS = Steering("rps", "rx", "rps_cpus", Cpus(optional=True), _RPS_ABOUT, blank=NONE)
RFS = Steering("rfs", "rx", "rps_flow_cnt", Integers(0, 2**28), _RFS_ABOUT, blank="0", pace=Pace.ONCE_SET)
XPS = Steering("xps", "tx", "xps_cpus", Cpus(optional=True), _XPS_ABOUT)
