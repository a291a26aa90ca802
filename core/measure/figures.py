"""The figures of one run. Some can be the goal of a trial or a sweep."""

from collections.abc import Collection, Sequence

from msgspec import Struct

from nictune.core.counters.frame import Frame, of_given
from nictune.core.counters.keys import BACKLOG, HOST, RETRANSMIT
from nictune.core.errors import InputError
from nictune.core.host.host import Host
from nictune.core.path.stages import STAGES

from .load_result import LoadResult
from .load_spec import LoadSpec
from .losses import LOST, STAGE_KEYS, Run
from .own_figures import Figure

Figures = dict[str, float]  # by a measure's key; an unknown one is missing


class Measure(Struct, frozen=True):
    key: str
    name: str
    unit: str
    about: str
    more_is_better: bool = False


GOALS = ("throughput", "pps", "p99", "cpu-per-packet", "drops", LOST)
_OF_THE_HOST = (
    Measure(
        "pps",
        "packets, rx + tx",
        "/s",
        "Packets a second on the loaded ports, received plus sent, by the NIC's counters.",
        more_is_better=True,
    ),
    Measure("rx", "rx packets", "/s", "Packets a second received on the loaded ports."),
    Measure("tx", "tx packets", "/s", "Packets a second sent on the loaded ports."),
    Measure(
        "drops",
        "NIC and backlog drops",
        "/s",
        "Packets a second lost in the NIC's rings or in the kernel's backlog, each counted once.",
    ),
    Measure(
        "backlog-drops", "backlog drops", "/s", "Packets a second lost because a CPU's backlog was full."
    ),
    Measure(
        LOST,
        "lost on the path",
        "/s",
        "Packets a second lost at all stages from wire to socket and back, each counted once.",
    ),
    Measure(
        "retransmits", "host's retransmits", "/s", "TCP segments a second that the host had to send again."
    ),
    Measure("interrupts", "queue interrupts", "/s", "Interrupts a second of the loaded ports' queues."),
    Measure(
        "cpu-per-packet",
        "CPU per packet",
        "µs",
        "The busy time of all CPUs, divided by the packets received and sent.",
    ),
    Measure(
        "hottest-cpu",
        "hottest CPU busy",
        "%",
        "The busiest CPU's work, as a share of the time it was given: a host's first limit.",
    ),
    Measure("cpu", "mean CPU busy", "%", "The share of time at work, as a mean over all CPUs."),
    Measure("softirq", "mean CPU softirq", "%", "The share of time in softirq, as a mean over all CPUs."),
    Measure(
        "steal",
        "mean CPU steal",
        "%",
        "The share of time that the hypervisor took away, as a mean over all CPUs. It is not work.",
    ),
)
_OF_STAGES = [Measure(key, f"lost at {name}", "/s", STAGES[name].about) for name, key in STAGE_KEYS.items()]
_SHARES = {"p50": "Half", "p90": "Nine in ten", "p99": "99 in 100"}
_COMBINED = {"sum": "the sum of the clients'", "worst": "the worst client's", "mean": "the clients' mean"}
# A command's own figure cannot take these names.
RESERVED = frozenset(
    [*(each.key for each in (*_OF_THE_HOST, *_OF_STAGES)), "loss", "client-retransmits", "client"]
)


def _of_command(figure: Figure) -> Measure:
    about = f"What the command printed: {_COMBINED[figure.combine]}. {figure.better.capitalize()} is better."
    return Measure(figure.name, figure.name, figure.unit, about, figure.better == "higher")


def measures(load: LoadSpec | None) -> dict[str, Measure]:
    if load is None or load.passive:
        about = "Bits a second on the loaded ports, received plus sent."
        own = [Measure("throughput", "throughput, rx + tx", "Mbit/s", about, more_is_better=True)]
    elif load.is_command:
        own = list(map(_of_command, load.figures))
    else:
        name = "transactions" if load.transactional else "throughput"
        about = "What the clients achieved while all streams ran: transactions or bits a second."
        own = [Measure("throughput", name, load.unit, about, more_is_better=True)]
        if load.transactional:
            about = "The mean time of a request and its answer: the number of streams over their rate."
            own.append(Measure("round-trip", "mean round trip", "µs", about))
            for key, share in _SHARES.items():
                about = f"{share} of the slowest stream's round trips were quicker than this."
                own.append(Measure(key, f"worst stream's {key}", "µs", about))
        if load.test == "UDP_STREAM":
            about = "The share of the datagrams sent that did not arrive."
            own.append(Measure("loss", "datagrams lost", "%", about))
        if load.test.startswith("TCP"):
            about = "TCP segments a second that the clients had to send again."
            own.append(Measure("client-retransmits", "clients' retransmits", "/s", about))
    return {measure.key: measure for measure in (*own, *_OF_THE_HOST)}


def all_measures(load: LoadSpec | None) -> dict[str, Measure]:
    """The loss at each stage follows the total."""
    groups = ([each, *(_OF_STAGES if each.key == LOST else ())] for each in measures(load).values())
    return {measure.key: measure for group in groups for measure in group}


def shown_measures(load: LoadSpec | None, runs: Sequence[Run]) -> dict[str, Measure]:
    """People see a stage only if one of the runs lost packets there, and the total only if one knows it."""
    hidden = {key for key in STAGE_KEYS.values() if not any(run.get(key) for run in runs)}
    hidden |= set() if any(LOST in run for run in runs) else {LOST}
    return {key: measure for key, measure in all_measures(load).items() if key not in hidden}


def goals(load: LoadSpec) -> dict[str, Measure]:
    """The first is the default. Traffic that is not ours is judged by its packets."""
    known, first = measures(load), ["pps"] if load.passive else [figure.name for figure in load.figures]
    return {key: known[key] for key in (*first, *GOALS) if key in known}


def goal_for(load: LoadSpec, key: str | None) -> Measure:
    possible, key = goals(load), key and key.lower()
    if key is not None and key not in possible:
        raise InputError(f"This load does not measure {key}.", f"Choose from: {', '.join(possible)}.")
    return possible[key or next(iter(possible))]


def loaded_ports(host: Host, load: LoadSpec | None) -> tuple[str, ...]:
    """All ports count if the load has no addresses, or they are not the host's."""
    if load and load.ports:
        return load.ports
    addresses = {leg.listen for leg in load.legs()} if load else set()
    owners = [nic for nic in host.nics if addresses.intersection(nic.addresses)]
    if owners and addresses <= {address for nic in owners for address in nic.addresses}:
        return tuple({port.name: None for nic in owners for port in host.ports(nic.name)})
    return tuple(nic.name for nic in host.main_nics)


def figures_of(frame: Frame, ports: Collection[str], load: LoadResult | None = None) -> Figures:
    found = _of_traffic(frame, ports) | _of_cpus(frame) | (_of_load(load) if load else {})
    rows = [row for queue, row in frame.interrupts.items() if queue.partition("/")[0] in ports]
    found["interrupts"] = sum(sum(row.values()) for row in rows) if rows else None
    found["retransmits"] = frame.events.get(RETRANSMIT, {}).get(HOST)
    if (packets := found.get("pps")) and (busy := found.get("cpu")) is not None:
        found["cpu-per-packet"] = busy / 100 * len(frame.cpus) / packets * 1e6
    return {key: value for key, value in found.items() if value is not None}


def _of_traffic(frame: Frame, ports: Collection[str]) -> dict[str, float | None]:
    if (traffic := frame.traffic(ports)) is None:
        return {}
    rx, tx = traffic.rx, traffic.tx
    return {
        "throughput": (rx.bytes + tx.bytes) * 8 / 1e6,
        "pps": rx.packets + tx.packets,
        "rx": rx.packets,
        "tx": tx.packets,
        "drops": None if rx.partial else traffic.drops + frame.backlog_drops_beyond(ports),
    }


def _of_cpus(frame: Frame) -> dict[str, float | None]:
    if not (loads := frame.cpus.values()):
        return {}
    backlog = frame.by_cpu(BACKLOG).values()
    stolen = [load.steal for load in loads if load.steal is not None]
    return {
        "backlog-drops": sum(backlog) if backlog else None,
        "hottest-cpu": max(of_given(load.busy, load.steal) for load in loads),
        "cpu": sum(load.busy for load in loads) / len(loads),
        "softirq": sum(load.softirq for load in loads) / len(loads),
        "steal": sum(stolen) / len(loads) if stolen else None,
    }


def _of_load(load: LoadResult) -> dict[str, float | None]:
    if load.spec.is_command:
        return {"throughput": None, **load.figures}
    tails = {"p50": each.p50, "p90": each.p90, "p99": each.p99} if (each := load.latency) else {}
    rates = {"throughput": load.rate, "round-trip": load.round_trip}
    return {**rates, "loss": load.loss, "client-retransmits": load.retransmits, **tails}
