"""What was changed around a recording, what came of it, and how to take it back."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime

from msgspec import Struct

from nictune.core.change.undo import Action, Entry
from nictune.core.display.text import counted, listed
from nictune.core.findings.finding import Finding
from nictune.core.host.host import Host
from nictune.core.host.settings import Change, Values
from nictune.core.measure.incident import Incident
from nictune.core.measure.losses import LOST
from nictune.core.measure.snapshot import Commands
from nictune.core.path.words import duration

from .change_words import change_words
from .course import Course, changed_values
from .numbers import figure
from .problem import Problem

Between = Callable[[Host, Host], Commands]  # the commands that lead from one state to another

_TOLD = {LOST: ("Loss on the path", "/s"), "pps": ("packets", "/s"), "hottest-cpu": ("the hottest CPU", "%")}


class Changes(Struct, frozen=True):
    """Each is net: a value that was set and taken back is in none of them."""

    earlier: list[Change]  # by nictune, and in force from the start
    ours: list[Change]  # during the recording
    others: list[Change]  # during the recording, and not in the journal
    later: list[Change]  # by nictune, after the recording
    standing: list[Entry]
    is_journal_whole: bool  # it was read in full, and after the last change

    @property
    def all(self) -> list[Change]:
        return [*self.earlier, *self.ours, *self.others, *self.later]

    @property
    def applied(self) -> Values:
        return {change.key: change.new for change in (*self.earlier, *self.ours) if change.new}


def _left(entry: Entry) -> Values:
    return entry.wanted if entry.after is None else entry.after


def untimed_changes(course: Course) -> list[Change]:
    """A file that keeps only the last settings still lists those that changed on the way."""
    host, listed_changes = course.snapshot.host, () if course.changed else course.snapshot.changed_meanwhile
    free = host.balanced_pins
    return [
        c for c in listed_changes if c.key not in free and c.old is not None and c.new == host.value(c.key)
    ]


def changes_of(course: Course, incident: Incident) -> Changes:
    first, last = course.host(0), course.snapshot.host
    during = {key: Change(key, *values) for key, values in changed_values(first, last).items()}
    during = during or {change.key: change for change in untimed_changes(course)}
    standing = [entry for entry in incident.entries if entry.standing]
    earlier, later = dict[str, Change](), dict[str, Change]()
    for entry in standing:
        for key, new in _left(entry).items():
            if first.value(key) == last.value(key) == new and key not in later and key not in during:
                earlier[key] = Change(key, earlier[key].old if key in earlier else entry.before.get(key), new)
            elif last.value(key) != new and _time(entry.time) >= int(course.end):
                later[key] = Change(key, last.value(key) or entry.before.get(key), new)
    journalled = {pair for entry in incident.entries for pair in _left(entry).items()}
    ours = [change for change in during.values() if (change.key, change.new) in journalled]
    others = [change for change in during.values() if (change.key, change.new) not in journalled]
    last_change = course.time(course.changed[-1]) if course.changed else course.end
    is_whole = not incident.journal_gap and _time(incident.gathered) >= last_change - 1
    return Changes(list(earlier.values()), ours, others, list(later.values()), standing, is_whole)


def _time(text: str) -> float:
    try:
        return datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError, OSError):
        return 0


def change_text(course: Course, changes: Changes, problem: Problem) -> list[str]:
    """Each text is a paragraph."""
    at = "During the recording"
    if course.changed:
        at = f"{'By' if course.steady_from else 'At'} {course.clock(course.time(course.changed[-1]))}"
    who = ", not by nictune" if changes.is_journal_whole else ""
    groups = (
        ("Before the recording", changes.earlier),
        (at, changes.ours),
        (at + who, changes.others),
        ("After the recording", changes.later),
    )
    said = [f"{when}: {change_words(its)}" for when, its in groups if its]
    if course.changed and not (changes.ours or changes.others):
        said.append("Settings were changed during the recording, and then put back.")
    said = said or ["No setting changed during the recording."]
    if problem.cause and not (changes.ours or changes.later):
        said.append(f"Suggested: {problem.cause.remedy}")
    return said


def result_text(
    course: Course, changes: Changes, problem: Problem, at_the_end: Sequence[Finding]
) -> list[str]:
    said = list(_before_and_after(course, problem))
    if not said and (burst := problem.burst):
        last = max(each.end for each in course.bursts if each.stage == burst.stage)
        if course.index(last) == course.count - 1:
            said.append("Packets were still being lost there when the recording ended.")
        else:
            quiet = duration(course.end - last)
            said.append(
                f"The loss there stopped at {course.clock(last)}, {quiet} before the recording ended."
            )
    elif problem.cause and course.at_the_end and problem.span.stop <= course.at_the_end.start:
        lasts = any(finding.id == problem.cause.id for finding in at_the_end)
        said.append(f"At the end, the finding on the cause {'still stood' if lasts else 'had gone'}.")
    if changes.later:
        said.append("The recording does not show what the change after it did.")
    return [" ".join(said)] if said else []


def _before_and_after(course: Course, problem: Problem) -> Iterator[str]:
    before, after = course.before_change, course.at_the_end
    if not (course.changed and before and after):
        return
    old, new = course.figures(before), course.figures(after)
    known = {
        key: told for key, told in _TOLD.items() if old.get(key) or new.get(key) if key in old and key in new
    }
    shifts = [f"{name} from {figure(old[k], u)} to {figure(new[k], u)}" for k, (name, u) in known.items()]
    if shifts:
        text = listed([shifts[0].replace(" from ", " went from ", 1), *shifts[1:]])
        lengths = (duration(course.mean_of(span).seconds) for span in (before, after))
        yield f"{text[0].upper()}{text[1:]}."
        yield "That sets the {} before the last change against the last {}, and is no proof.".format(*lengths)
    if problem.burst and problem.span.start < course.changed.start and not old.get(LOST):
        yield "The loss had stopped before the change, so this does not show that the change cured it."


def undo_text(changes: Changes, incident: Incident) -> list[str]:
    said = []
    if applies := [entry for entry in changes.standing if entry.action is Action.APPLY]:
        command = "nictune undo TARGET --all" if applies[1:] else "nictune undo TARGET"
        which = f"the {counted(len(applies), 'change')} that were" if applies[1:] else "the change that was"
        said.append(f"The command “{command}” takes back {which} in force, and reads the values back.")
        said += ["Without --all, it takes back only the last."] if applies[1:] else []
    said += [entry.left_behind() for entry in changes.standing if entry.unfinished]
    if changes.others or (changes.ours and not applies):
        what = "what it did not change" if applies else "this"
        verb = "does" if changes.is_journal_whole else "may"
        said.append(f"nictune's undo {verb} not cover {what}. The commands are under “What changed”.")
    said += [f"More may be in force. {incident.journal_gap}"] if incident.journal_gap else []
    return [" ".join(said)] if said else []


def commands_of(host: Host, changes: Changes, between: Between) -> Commands:
    """Where a key changed more than once, its first and its last value count."""
    old = {change.key: change.old for change in reversed(changes.all) if change.old is not None}
    new = {change.key: change.new for change in changes.all if change.new is not None}
    return between(host.with_values(old), host.with_values(new)) if old else Commands()
