"""The problem in a recording, and its likely cause. Both come from its worst moment, not from a mean."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from nictune.backends.connection import offline
from nictune.core.counters.frame import Frame
from nictune.core.display.text import counted, listed, percent
from nictune.core.findings.finding import Finding, Severity, ranked
from nictune.core.history.events import Event, EventKind
from nictune.core.host.settings import Values
from nictune.core.path.owners import Owner
from nictune.core.path.report import share_of, total_of
from nictune.core.path.stages import STAGES, CountKind
from nictune.core.path.words import duration, scope

from .course import Course
from .numbers import figure

_FOR_CPUS = ("", "ring", "backlog")  # the stages at which a full CPU loses packets
_OWNER_FRAMES = 5  # a socket can be named some frames after it began to drop
_NEAR_TRIGGER = 2  # seconds


class Problem(Struct, frozen=True):
    words: str
    span: range  # the frames that show it
    mean: Frame  # of those
    findings: Sequence[Finding]
    burst: Event | None = None
    cause: Finding | None = None


def problem_of(course: Course, applied: Values) -> Problem:
    if burst := _main_burst(course):
        span = course.around(burst.time + burst.peak, burst)
    elif trigger := course.snapshot.trigger:
        span = course.around(trigger.time)
    else:
        span = _worst_span(course, applied)
    mean = course.mean_of(span)
    if burst:
        mean = replace(mean, owners=tuple(dict.fromkeys((*mean.owners, *_owners(course, burst, span)))))
    findings = ranked(course.findings(span, applied, mean))
    cause = _cause(findings, burst)
    words = _loss_words(course, burst, mean.owners) if burst else _other_words(course, cause, findings)
    return Problem(words, span, mean, findings, burst, cause)


def _main_burst(course: Course) -> Event | None:
    """What set off a trigger comes before any greater loss."""
    bursts = course.bursts
    if trigger := course.snapshot.trigger:
        near = [b for b in bursts if b.time - _NEAR_TRIGGER <= trigger.time <= b.end + _NEAR_TRIGGER]
        bursts = [each for each in near if each.stage == trigger.when] or near
    return max(bursts, key=lambda each: each.lost, default=None)


def _worst_span(course: Course, applied: Values) -> range:
    """A moment is taken only if it is graver than the time before a change, or than the end."""

    def gravity(span: range) -> int:
        return min(
            (finding.severity.rank for finding in course.findings(span, applied)), default=len(Severity)
        )

    flaps = (event.time for event in course.events if event.kind is EventKind.LINK)
    moments = [*filter(None, [next(flaps, None)]), *(course.traces.hottest or ())[:1]]
    spans = [course.before_change, course.at_the_end, *map(course.around, moments)]
    return min(filter(None, spans), key=gravity, default=range(course.count)[-1:])


def _owners(course: Course, burst: Event, span: range) -> list[Owner]:
    frames = course.snapshot.frames
    for index in range(span.start, min(course.count, span.stop + _OWNER_FRAMES)):
        if found := [o for o in frames[index].owners if o.stage == burst.stage and not o.logged]:
            return found
    return []


def _cause(findings: Sequence[Finding], burst: Event | None) -> Finding | None:
    """A finding on another port, or on interrupts where they play no part, does not explain a loss."""
    grave = [each for each in findings if each.severity.rank <= Severity.WARNING.rank]
    if burst is None:
        return next(iter(grave), None)
    near = [each for each in findings if not burst.subject or each.subject in ("", burst.subject)]
    of_cpus = [each for each in near if each in grave and each.cpus] if burst.stage in _FOR_CPUS else []
    return next(iter([*of_cpus, *(each for each in near if each.stage and each.stage == burst.stage)]), None)


def _loss_words(course: Course, burst: Event, named: tuple[Owner, ...]) -> str:
    peak = replace(course.series[course.index(burst.time + burst.peak)], owners=named)
    host, began = course.snapshot.host, course.began(burst)
    report = offline(host.platform).platform.path(host, peak).at(burst.stage) if burst.stage else None
    lost = [each for each in report.of_kind(CountKind.LOSS) if each.nic == burst.subject] if report else []
    where = f"at the {burst.stage} stage" if burst.stage else "by the NIC"
    where += f" of {burst.subject}" if burst.subject else ""
    owners = (
        [o.words for o in report.owners if not o.logged and o.nic in ("", burst.subject)] if report else []
    )
    count = f"{burst.lost:,.0f} packets were" if round(burst.lost) != 1 else "1 packet was"
    when = f"from {course.clock(began)} to {course.clock(burst.end)} ({duration(max(1, burst.end - began))})"
    if course.index(burst.time) == 0 and course.index(burst.end) == course.count - 1:
        when += ", which is the whole recording"
    said = [f"{count} lost {where}, {when}."]
    if owners and report and any(owner.port for owner in report.owners):
        said.append(f"The socket{'s were' if owners[1:] else ' was'} {'; '.join(owners[:3])}.")
    elif owners:
        said.append(f"Where: {'; '.join(owners[:3])}.")
    if lost:
        share = "" if (part := share_of(lost)) is None else f", or {percent(part)} of what reached the stage"
        said.append(f"At its worst that was {figure(total_of(lost), '/s')}{share}.")
    return " ".join((*said, *_other_bursts(course, burst)))


def _other_bursts(course: Course, burst: Event) -> list[str]:
    if not (others := [each for each in course.bursts if each is not burst]):
        return []
    places = listed(list(dict.fromkeys(each.stage or each.subject for each in others)), 3)
    lost = sum(each.lost for each in others)
    return [f"Another {lost:,.0f} were lost at {places}, in {counted(len(others), 'more burst')}."]


def _other_words(course: Course, cause: Finding | None, findings: Sequence[Finding]) -> str:
    host = course.snapshot.host
    path = offline(host.platform).platform.path(host, course.mean)
    flaps = [event for event in course.events if event.kind is EventKind.LINK]
    said = [f"{cause.title}."] if cause else [f"Of note: {each.title}." for each in findings[:1]]
    if flaps:
        links = listed(list(dict.fromkeys(event.subject for event in flaps)), 3)
        said.append(f"The link of {links} first changed at {course.clock(flaps[0].time)}.")
    if trigger := course.snapshot.trigger:
        said.insert(0, f"The trigger went off at {course.clock(trigger.time)}: {trigger.words.rstrip('.')}.")
    if others := course.bursts:
        lost = sum(each.lost for each in others)
        return " ".join((*said, f"Nothing was lost at the trigger, but {lost:,.0f} packets at other times."))
    if not path.checked:
        return " ".join(
            (*said, "Whether packets were lost is unknown: no stage of the path could be checked.")
        )
    said.append(f"No loss was counted ({scope(path, course.mean.seconds)}).")
    if meant := path.worst(CountKind.POLICY):
        dropped = total_of(meant.of_kind(CountKind.POLICY)) * course.mean.seconds
        said.append(f"A policy dropped {dropped:,.0f} on purpose, at the {meant.name} stage.")
    return " ".join(said)


def cause_words(problem: Problem) -> str:
    cause, burst = problem.cause, problem.burst
    if cause and burst:
        return f"{cause.title}. {cause.why}"
    if cause:
        return f"{cause.evidence} {cause.why}"
    about = f" {STAGES[burst.stage].about}" if burst and burst.stage in STAGES else ""
    return f"It is not known: no rule of nictune's explains this loss.{about}" if burst else ""
