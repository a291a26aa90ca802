"""The parts that several kinds of report have."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from nictune.core.display.text import listed
from nictune.core.findings.finding import Finding, ranked
from nictune.core.measure.figures import measures
from nictune.core.measure.incident import Incident
from nictune.core.measure.load_spec import LoadSpec
from nictune.core.measure.snapshot import Commands, Snapshot

from .document import Block, Card, Code, Folded, Notes, Prose, Section, Table, Topic
from .load import client_rows
from .pictures import Side

CHANGED = "What changed"
VALID = "No run lost a stream, saw a setting drift, or had its link flap or its traffic stall."
_OPEN_FINDINGS, _OPEN_COMMANDS = 3, 20
_SATURATED = " is saturated, so it may be the limit and not the host."


def warnings(items: Iterable[str]) -> tuple[Block, ...]:
    """Cautions that differ only in the client that they name are said once."""
    names: dict[str, list[str]] = {}
    for item in dict.fromkeys(items):
        start, space, name = item.removesuffix(_SATURATED).rpartition(" ")
        if item.endswith(_SATURATED):
            names.setdefault(start + space, []).append(name)
        else:
            names[item] = []
    several = " are saturated, so they may be the limit and not the host."
    said = [
        text + listed(its) + (several if its[1:] else _SATURATED * len(its)) for text, its in names.items()
    ]
    return (Notes(said, warning=True),) if said else ()


def command_blocks(commands: Commands) -> list[Block]:
    if not commands.apply:
        return []
    undo = commands.undo or ("# Not recorded. `nictune undo` restores whatever the journal holds.",)
    note = "These fit the host as it was then. Interrupt numbers can change: for later use, export a script."
    blocks: list[Block] = [Code("Apply", commands.apply), Code("Undo", undo), Prose(note)]
    is_long = len(commands.apply) > _OPEN_COMMANDS
    return [Folded(f"The {len(commands.apply)} commands, and their undo", blocks)] if is_long else blocks


def method(load: LoadSpec | None, *design: str) -> Section:
    return Section("Method and validity", (Notes((*design, *_load_method(load))),))


def _load_method(load: LoadSpec | None) -> Iterator[str]:
    yield "Packets, drops and CPU load come from the host's own counters, over the time that really passed."
    yield "CPU per packet is the busy time of all CPUs over the packets received and sent."
    if load is None or load.passive:
        yield "nictune ran no load of its own, so the traffic may have varied."
        return
    if load.is_command:
        yield f"Load: {load.describe()}. The host's figures cover the time in which all clients ran it."
        yield from (f"{each.name}: {measures(load)[each.name].about}" for each in load.figures)
        return
    yield f"Load: {load.describe()}. The window opens {load.warmup} s after the last stream has begun."
    yield "The clients' rate is the sum of their streams' interim results over that window, aligned in time."
    if load.transactional:
        yield "The mean round trip is the streams over their rate, as each has one request under way."
        yield "A percentile, if any, is the worst stream's, never an average. It covers its warm-up too."


def host_facts(snapshot: Snapshot) -> tuple[tuple[str, str], ...]:
    host, by_driver = snapshot.host, dict[str, list[str]]()
    for nic in (nic for nic in host.nics if nic.name in snapshot.ports):
        by_driver.setdefault(nic.driver or "driver unknown", []).append(nic.name)
    nics = (f"{', '.join(names)} ({driver})" for driver, names in by_driver.items())
    system = f"{host.platform} {host.release}, {len(host.topology.cpus)} CPUs"
    return ("System", system), ("Measured on", ", ".join(nics))


def clients(side: Side) -> tuple[Block, ...]:
    if (load := side.snapshot.load) is None:
        return ()
    heading, *rows = client_rows(load)
    return (Table(((f"{side.name}: client", *heading[1:]), *rows)),)


def note_topic(incident: Incident | None) -> Topic:
    lines = (incident.note if incident else "").splitlines()
    return Topic("Note", [line.strip() for line in lines if line.strip()], by_hand=True)


def findings_section(judged: Mapping[str, Sequence[Finding]]) -> Section:
    """`judged` has the findings of each of one or two times. A finding is shown as it was first seen."""
    first: dict[str, Finding] = {}
    for finding in (finding for findings in judged.values() for finding in findings):
        first.setdefault(finding.id, finding)

    def card(finding: Finding) -> Card:
        seen = [when for when, findings in judged.items() if any(each.id == finding.id for each in findings)]
        gone = [f", not {when}" for when in judged if when not in seen]
        lines = finding.evidence, f"Remedy: {finding.remedy}"
        return Card(finding.severity.value, finding.title, " and ".join(seen) + "".join(gone), lines)

    # What has been cured must not crowd out what is still wrong, or has become so.
    found, last = ranked(first.values()), ranked(list(judged.values())[-1] if judged else ())
    shown = {each.id for each in (*found[:_OPEN_FINDINGS], *last[:_OPEN_FINDINGS])}
    cards, rest = (
        [card(each) for each in found if (each.id in shown) is is_open] for is_open in (True, False)
    )
    folded = [Folded(f"{len(rest)} more findings", rest)] if rest[1:] else rest
    return Section("Findings", [*cards, *folded])
