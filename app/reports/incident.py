"""The report of one recording. It opens with the problem, its cause, the change and the result."""

from collections.abc import Sequence
from datetime import datetime

from nictune.core.display.text import counted
from nictune.core.findings.finding import Finding, ranked
from nictune.core.history.events import Event, EventKind
from nictune.core.measure.figures import shown_measures
from nictune.core.measure.incident import Incident
from nictune.core.measure.snapshot import Commands, Snapshot
from nictune.core.path.words import duration

from . import remedy
from .comparison import folded_rows
from .course import Course
from .document import Block, Document, Folded, Mark, Prose, Section, Table, Topic
from .losses import path_section
from .numbers import figure
from .pictures import Scene, Side, heat_section, trace_section
from .problem import Problem, cause_words, problem_of
from .sections import (
    CHANGED,
    VALID,
    clients,
    command_blocks,
    findings_section,
    host_facts,
    method,
    note_topic,
    warnings,
)
from .vendor import vendor_section

_OPEN_EVENTS, _MOST_EVENTS = 12, 500
_UNTIMED = "This file does not keep when the settings changed, so the findings go by those at its end."


def incident_report(snapshot: Snapshot, between: remedy.Between) -> Document:
    incident, course = snapshot.incident or Incident(), Course(snapshot)
    changes = remedy.changes_of(course, incident)
    problem = problem_of(course, changes.applied)
    at_the_end = _last_findings(course, incident, changes, problem)
    opening = (
        Topic("Likely cause", list(filter(None, [cause_words(problem)]))),
        Topic("Change", remedy.change_text(course, changes, problem)),
        Topic("Result", remedy.result_text(course, changes, problem, at_the_end)),
        Topic("To take it back", remedy.undo_text(changes, incident)),
        note_topic(incident),
    )
    moment = f"at {course.clock(course.time(problem.span[-1]))}"
    judged = {moment: problem.findings}
    judged |= {"at the end": at_the_end} if problem.span.stop < course.count or incident.findings else {}
    sections = (
        trace_section(course.traces, course.start, course.end, course.zone, _marks(course)),
        findings_section(judged),
        Section("What happened", _event_blocks(course)),
        Section(CHANGED, _change_blocks(snapshot, changes, between)),
        path_section(snapshot.host, course.mean, course.unread),
        heat_section(_scenes(course, problem, moment), snapshot.ports),
        Section(
            "Figures", (*_figure_blocks(course, problem, moment), *clients(Side(snapshot.label, snapshot)))
        ),
        vendor_section(
            snapshot.host, incident, course.counts, problem.burst.subject if problem.burst else ""
        ),
        method(
            snapshot.load_spec, *_design(course), *([VALID] if snapshot.load and not snapshot.invalid else ())
        ),
    )
    facts = (("Host", snapshot.host.name), *host_facts(snapshot), ("Recorded", _period(course)))
    untimed = [_UNTIMED] if remedy.untimed_changes(course) else []
    lead = warnings((*snapshot.invalid, *_gaps(course), *untimed, *snapshot.cautions))
    kind = "Incident" if problem.burst or problem.cause else "Snapshot"
    verdict = "invalid" if snapshot.invalid and snapshot.load else ""  # only a load makes it a measurement
    return Document(
        kind, snapshot.label, facts, problem.words, lead, sections, snapshot.simulated, verdict, opening
    )


def _last_findings(
    course: Course, incident: Incident, changes: remedy.Changes, problem: Problem
) -> Sequence[Finding]:
    """Those of the console know more, such as the processes on a full CPU."""
    if shown := [finding for finding in incident.findings if finding.is_fault]:
        return ranked(shown)
    if problem.span.stop == course.count:
        return problem.findings
    after = range(max(course.at_the_end.start, problem.span.stop), course.count)[-3:]
    return course.findings(after or range(course.count)[-1:], changes.applied)


def _gaps(course: Course) -> list[str]:
    """There is one sentence, or none."""
    if not (gaps := [event for event in course.events if event.kind is EventKind.GAP]):
        return []
    unseen = duration(max(0, course.end - course.start - course.mean.seconds))
    return [f"Nothing is known of {unseen} of this time: the recording has {counted(len(gaps), 'gap')}."]


def _period(course: Course) -> str:
    start = datetime.fromtimestamp(course.start, course.zone).isoformat(" ", "seconds")
    return f"{start[:19]} {start[19:]}, for {duration(course.end - course.start)}"


def _design(course: Course) -> list[str]:
    first, last = course.snapshot.frames[0], course.snapshot.frames[-1]
    said = ["One recording. A time is exact only to the frame that shows it."]
    said.append("The likely cause is what nictune's rules find in the frames around the worst moment.")
    if trigger := course.snapshot.trigger:
        said.append(f"The trigger ({trigger.when}) went off at {course.clock(trigger.time)}.")
    if course.host(0).boot_id == course.snapshot.host.boot_id and course.snapshot.host.platform == "linux":
        span = f"{first.at - first.seconds:.0f} to {last.at:.0f}"
        said.append(f"The recording covers the seconds {span} since boot, by which the kernel dates its log.")
    return said


def _marks(course: Course) -> list[Mark]:
    marks = [Mark(trigger.time, "trigger")] if (trigger := course.snapshot.trigger) else []
    return marks + ([Mark(course.time(course.changed.start), "change")] if course.changed else [])


def _event_blocks(course: Course) -> list[Block]:
    """Of many events, the gravest are in the open, and the rest are folded."""

    def table(events: Sequence[Event]) -> Table:
        rows = (
            (course.clock(course.began(e) if e.kind is EventKind.LOSS else e.time), e.kind.value, e.words)
            for e in sorted(events, key=lambda event: event.time)
        )
        return Table([("time", "kind", "what"), *rows], left=3)

    events = sorted(course.events, key=lambda event: (list(EventKind).index(event.kind), -event.lost))
    if len(events) <= _OPEN_EVENTS:
        return [table(events)] if events else []
    kinds = [next(e for e in events if e.kind is kind) for kind in dict.fromkeys(e.kind for e in events)]
    events = list(dict.fromkeys([*kinds, *events]))
    title = f"All {len(events)} events"
    if events[_MOST_EVENTS:]:
        title = f"The gravest {_MOST_EVENTS} of {len(events)} events"
    return [table(events[:_OPEN_EVENTS]), Folded(title, [table(events[:_MOST_EVENTS])])]


def _change_blocks(snapshot: Snapshot, changes: remedy.Changes, between: remedy.Between) -> list[Block]:
    if not changes.all:
        return []
    commands: Commands = remedy.commands_of(snapshot.host, changes, between)
    return [Table([("setting", "from", "to"), *folded_rows(changes.all)], left=3), *command_blocks(commands)]


def _scenes(course: Course, problem: Problem, moment: str) -> list[Scene]:
    """A problem is drawn as it was at its worst, and beside it the host after a later change."""
    if not (problem.burst or problem.cause):
        return [Scene("mean", course.snapshot.host, course.mean)]
    scenes = [Scene(moment, course.host(problem.span[-1]), problem.mean)]
    if course.changed and course.at_the_end and problem.span.start < course.changed.start:
        scenes.append(Scene("after the change", course.snapshot.host, course.mean_of(course.at_the_end)))
    return scenes


def _figure_blocks(course: Course, problem: Problem, moment: str) -> list[Block]:
    snapshot = course.snapshot
    runs = {"mean": snapshot.figures_over(course.mean, snapshot.ports)}
    if (problem.burst or problem.cause) and not snapshot.load:  # a load's figures are of its whole window
        runs[moment] = course.figures(problem.span)
    known = shown_measures(snapshot.load_spec, list(runs.values()))
    rows = [
        (measure.name, *(figure(run.get(key), measure.unit) for run in runs.values()))
        for key, measure in known.items()
        if any(run.get(key) for run in runs.values())
    ]
    zeros = [
        measure.name for key, measure in known.items() if all(run.get(key) == 0 for run in runs.values())
    ]
    blocks: list[Block] = [Table([("", *runs), *rows])] if rows else []
    return [*blocks, Prose(f"Zero: {'; '.join(zeros)}.")] if zeros else blocks
