"""The way of one queue's packets, from the wire to the application. Its stops group the path's stages."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from nictune.core.counters.frame import Frame
from nictune.core.display.text import UNKNOWN, bit_rate, counted, link_speed, listed, percent, si
from nictune.core.findings.observation import Observation
from nictune.core.findings.tenants import Tenant
from nictune.core.findings.words import cpu_words
from nictune.core.host.host import Host, NicKind, Queue
from nictune.core.host.keys import process_key, rps_key

from .report import PathReport, StageReport, total_of
from .stages import CountKind

_MOST_PROGRAMS = 3
_FEW = 0.01  # of the packets


class JourneyGuide(Struct, frozen=True):
    """A platform says what tunes each stop, and what counts the packets that arrive."""

    keys: Mapping[str, tuple[str, ...]]  # by stop; {nic}, {queue} and {index} are filled in
    arrivals: Mapping[str, str]  # the key of each count, by its words


class Stop(Struct, frozen=True):
    name: str
    about: str
    subject: str  # which ring, IRQ or CPU it is
    figure: str
    facts: tuple[str, ...]
    stages: tuple[StageReport, ...]
    keys: tuple[str, ...]
    shares: tuple[tuple[str, float], ...] = ()  # how something is divided, by name
    full: bool = False

    @property
    def lost(self) -> float:
        return sum(total_of(report.of_kind(CountKind.LOSS)) for report in self.stages)


class _Seen(NamedTuple):
    subject: str
    figure: str
    facts: Sequence[str]
    shares: Sequence[tuple[str, float]] = ()
    full: bool = False


class Journey:
    """Beyond the CPU no kernel tells one queue's packets from another's, so those stops are the host's."""

    def __init__(
        self,
        guide: JourneyGuide,
        host: Host,
        frame: Frame,
        queue: Queue,
        tenants: Sequence[Tenant] | None = None,
    ) -> None:
        self._guide, self._host, self._frame, self._queue, self._tenants = guide, host, frame, queue, tenants
        self._seen, self._nic = Observation(host, frame), host.nic(queue.nic)
        self._cpu = self._seen.landing.get(queue.id)

    def stops(self, path: PathReport) -> tuple[Stop, ...]:
        stops = []
        for name, (about, stages, look) in _STOPS.items():
            subject, figure, facts, shares, full = look(self)
            reports = tuple(self._of_this_port(each) for each in path.stages if each.name in stages)
            facts = tuple(filter(None, facts))
            stops.append(
                Stop(name, about, subject, figure, facts, reports, self._keys(name), tuple(shares), full)
            )
        return tuple(stops)

    def levels(self, frame: Frame) -> tuple[float | None, ...]:
        """They are the stops' figures in any frame, for graphs."""
        queue, rates = self._queue, frame.nics.get(self._queue.nic)
        ring = frame.packets.get(queue.rx_ring)
        row, load = frame.interrupts.get(queue.id), None if self._cpu is None else frame.cpus.get(self._cpu)
        arrivals = [sum(frame.events[k].values()) for k in self._guide.arrivals.values() if k in frame.events]
        return (
            rates.rx.packets if rates else None,
            min(1.0, ring / rates.rx.packets) if ring is not None and rates and rates.rx.packets else None,
            ring,
            None if row is None else sum(row.values()),
            load.softirq if load else None,
            sum(arrivals) if arrivals else None,
            sum(max(0.0, cpu.busy - cpu.softirq) for cpu in frame.cpus.values()) / 100
            if frame.cpus
            else None,
        )

    def _level(self, stop: str) -> float | None:
        return self.levels(self._frame)[list(_STOPS).index(stop)]

    def _of_this_port(self, report: StageReport) -> StageReport:
        others = {nic.name for nic in self._host.nics if nic.kind is NicKind.PORT} - {self._nic.name}
        amounts = tuple(each for each in report.amounts if each.nic not in others)
        return replace(report, amounts=amounts, lacking=tuple(set(report.lacking) - others))

    def _keys(self, stop: str) -> tuple[str, ...]:
        """A program's key becomes a setting only when it is looked up."""
        queue = self._queue
        keys = (
            key.format(nic=queue.nic, queue=queue.id, index=queue.index) for key in self._guide.keys[stop]
        )
        programs = self._programs() if stop == "application" else ()
        return *(process_key(each.pid) for each in programs), *(k for k in keys if k in self._host.settings)

    def _programs(self) -> Sequence[Tenant]:
        return (self._tenants or ())[:_MOST_PROGRAMS]

    def _rate(self, count: float | None) -> str:
        return si(count) if count is None or self._frame.since_boot else f"{si(count)}/s"

    def _wire(self) -> _Seen:
        nic, rates = self._nic, self._frame.nics.get(self._nic.name)
        link = (
            "Its link is down."
            if not nic.up
            else f"Its link is {link_speed(nic.speed)}."
            if nic.speed
            else ""
        )
        if rates is None:
            return _Seen(nic.name, UNKNOWN, [f"The packets of {nic.name} are not counted.", link])
        rx, facts = rates.rx, [f"{nic.name} receives {self._seen.amount(rates.rx.packets, 'packets')}."]
        if rx.packets:
            facts[0] += f" They have {rx.bytes / rx.packets:.0f} bytes on average."
        if nic.up and nic.speed and not self._frame.since_boot:
            link = f"That is {bit_rate(rx.bytes)}, or {percent(rx.bytes * 8 / 1e6 / nic.speed)} of its link."
        return _Seen(nic.name, self._rate(rx.packets), [*facts, link])

    def _hash(self) -> _Seen:
        queue, share = self._queue, self._level("hash")
        rings = [each for each in self._nic.queues if each.receives] or [queue]
        counts = {each.name: count for each in rings if (count := self._seen.received(each)) is not None}
        if share is None or not (total := sum(counts.values())):
            why = "No packets arrive." if counts else "The driver does not count the packets of each queue."
            return _Seen(f"→ {queue.name}", UNKNOWN, [why])
        fact = f"Of {counted(len(rings), 'queue')}, {queue.name} gets {percent(share)} of the packets."
        return _Seen(
            f"→ {queue.name}", percent(share), [fact], [(name, n / total) for name, n in counts.items()]
        )

    def _ring(self) -> _Seen:
        queue, packets = self._queue, self._level("ring")
        name = f"rx{queue.index}" if queue.receives else queue.name
        passing = "This ring's packets are not counted."
        if packets is not None:
            passing = f"{self._seen.amount(packets, 'packets')} pass through this ring."
        return _Seen(
            name, self._rate(packets), [passing, f"Loss is counted for all rings of {queue.nic} together."]
        )

    def _irq(self) -> _Seen:
        queue, rate, packets = self._queue, self._level("IRQ"), self._seen.packets(self._queue)
        if rate is None:
            return _Seen(
                "none" if queue.irq is None else str(queue.irq), UNKNOWN, ["No interrupts are counted."]
            )
        each = f", one for every {packets / rate:.1f} packets in or out" if packets and rate else ""
        polled = (
            "A full CPU polls its rings, so it takes few interrupts."
            if self._seen.is_full([self._cpu])
            else ""
        )
        raised = f"{queue.name} raises {self._seen.amount(rate, 'interrupts')}{each}."
        return _Seen(str(queue.irq), self._rate(rate), [raised, polled])

    def _processor(self) -> _Seen:
        host, seen, queue = self._host, self._seen, self._queue
        steered = host.cpus(rps_key(queue.nic, queue.index))
        steering = f"RPS hands the protocols' work on to {cpu_words(steered)}." if steered else ""
        if self._cpu is None or not (cpu := host.topology.find(self._cpu)):
            return _Seen("any", UNKNOWN, [f"{queue.name} is not seen to stay on one CPU.", steering])
        load, softirq = self._frame.cpus.get(cpu.id), self._level("CPU")
        time = (
            f"CPU {cpu.id} spends {load.softirq:.0f}% in {host.packet_time}, and is {load.busy:.0f}% busy."
            if load
            else ""
        )
        nodes = ""
        if len(host.topology.nodes) > 1 and self._nic.node is not None:
            nodes = f"It is on node {cpu.node}, and the card on node {self._nic.node}."
        core = {each.id for each in host.topology.on_core(cpu.core)}
        beside = [f"{q.nic} {q.name}" for q in host.queues if q != queue and seen.landing.get(q.id) in core]
        sharing = f"Its core also serves {listed(beside, 3)}." if beside else ""
        figure = UNKNOWN if softirq is None else f"{softirq:.0f}%"
        facts = [time, f"{nodes} {sharing}".strip(), steering]
        return _Seen(f"CPU {cpu.id}", figure, facts, full=seen.is_full([cpu.id]))

    def _socket(self) -> _Seen:
        events, arrived = self._frame.events, self._level("socket")
        counts = (
            (words, sum(events[key].values())) for words, key in self._guide.arrivals.items() if key in events
        )
        told = [self._seen.amount(count, words) for words, count in counts]
        facts = [
            f"The whole host takes in {listed(told)}." if told else "What reaches the sockets is not counted."
        ]
        if arrived is not None and arrived < _FEW * (self._level("wire") or 0):
            facts.append("That is few. The rest may be forwarded, bridged or merged on the way.")
        return _Seen("all", self._rate(arrived), facts)

    def _application(self) -> _Seen:
        busy, programs = self._level("application"), self._programs()
        facts = list(map(_whereabouts, programs)) or [
            "Which programs run is unknown." if self._tenants is None else "No active program was seen."
        ]
        if busy is None:
            return _Seen("all", UNKNOWN, facts)
        cpus = counted(len(self._frame.cpus), "CPU")
        time = f"All work outside {self._host.packet_time} takes {busy:.1f} of {cpus}."
        return _Seen("all", f"{busy:.1f} CPU", [time, *facts])


def _whereabouts(program: Tenant) -> str:
    verb = "is bound to" if program.bound else "last ran on"
    return f"{program.name} (pid {program.pid}) {verb} {cpu_words(program.cpus)}."


# By name: what happens there, its stages of the path, and what is seen of it.
_STOPS: dict[str, tuple[str, tuple[str, ...], Callable[[Journey], _Seen]]] = {
    "wire": (
        "The packet arrives. The card checks it, and holds it in a buffer of its own.",
        ("link", "port", "cloud", "hypervisor", "bridge"),
        Journey._wire,
    ),
    "hash": (
        "The card hashes the packet's addresses, and often its ports. A table turns that into a queue, "
        "so all packets of one flow take the same one.",
        (),
        Journey._hash,
    ),
    "ring": (
        "The card writes the packet into the queue's ring, in memory. It waits there for a CPU, and is "
        "lost if the ring is full.",
        ("ring", "buffers"),
        Journey._ring,
    ),
    "IRQ": (
        "The card interrupts a CPU, which the queue's affinity chooses. Coalescing waits a little first, "
        "so that several packets share one interrupt.",
        (),
        Journey._irq,
    ),
    "CPU": (
        "That CPU empties the ring, and takes the packet through the filters, IP, and TCP or UDP. This "
        "work goes before any program's.",
        ("mbuf", "xdp", "backlog", "dispatch", "firewall", "conntrack", "ip", "reassembly", "checksum"),
        Journey._processor,
    ),
    "socket": (
        "The packet waits in its socket until the program reads it. New connections wait in a listen queue.",
        ("no-socket", "listen", "tcp-memory", "udp-buffer"),
        Journey._socket,
    ),
    "application": (
        "The program wakes up and copies the data. That is cheapest on the node that has just handled it.",
        (),
        Journey._application,
    ),
}
