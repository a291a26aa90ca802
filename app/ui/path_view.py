"""The path of the frame on show, with what has been lost up to it."""

from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from nictune.core.counters.frame import Frame
from nictune.core.display.text import counted, percent, si
from nictune.core.path import words
from nictune.core.path.counts import counted_once
from nictune.core.path.report import PathReport, StageReport, share_of, total_of
from nictune.core.path.stages import CountKind
from nictune.widgets.path import Parts

from .view import HostView

MARKS = {
    CountKind.LOSS: ("▲", "error"),
    CountKind.PRESSURE: ("◆", "warning"),
    CountKind.POLICY: ("●", "primary"),
    CountKind.HARMLESS: ("○", "muted"),
}


class PathView(Struct, frozen=True):
    frame: Frame
    now: PathReport
    so_far: PathReport  # of totals
    seconds: float | None  # that they cover; None since boot
    since: str
    flaps: Mapping[str, float]
    when: str = "now"

    def rate(self, amount: float) -> str:
        return si(amount) if self.frame.since_boot else f"{si(amount)}/s"


def path_view(view: HostView) -> PathView | None:
    if (frame := view.frame) is None:
        return None
    platform, tally = view.session.platform, view.tally
    now = platform.path(view.shown_host, frame)
    if frame.since_boot:
        return PathView(frame, now, now, None, "since boot", {})
    if moment := view.moment:
        seconds = sum(each.seconds for each in moment.frames)
        owners = tuple(owner for each in reversed(moment.frames) for owner in each.owners)
        so_far = platform.path(view.shown_host, replace(frame, events=moment.totals, nics={}, owners=owners))
        return PathView(frame, now, so_far, seconds, f"in {words.duration(seconds)}", moment.flaps, "then")
    owners = tuple(owner for each in tally.owners.values() for owner in each)
    events = counted_once(tally.totals, platform.counter_table)
    so_far = platform.path(view.host, replace(frame, events=events, nics={}, owners=owners))
    return PathView(frame, now, so_far, tally.seconds, "since opening", tally.flaps)


def summary(seen: PathView | None) -> tuple[Parts, str]:
    """The parts name the worst stage, and the text gives all loss so far."""
    if seen is None:
        return (), ""
    total = f"{si(seen.so_far.lost)} lost {seen.since}" if seen.so_far.lost else ""
    worst = seen.now.worst(*words.DROPPED)
    if seen.flaps and not (worst and worst.of_kind(CountKind.LOSS) and seen.now.lost >= 10):
        nic = max(seen.flaps, key=seen.flaps.__getitem__)
        changes = counted(round(seen.flaps[nic]), "time")
        return (("▲ link  ", "error"), (f"{nic} went or came {changes} lately", "foreground")), total
    if worst:
        return _dropping(seen, worst), total
    if earlier := seen.so_far.worst(CountKind.LOSS):
        at = f"no loss {seen.when}; it was at {earlier.name}, {words.where(earlier, earlier.gravest)}"
        return ((f"○ {at}", "muted"),), total
    if not seen.now.checked:
        return (("○ no stage of the path could be checked", "muted"),), total
    return (
        (f"{'○' if seen.now.unread else '✓'} no loss: {words.scope(seen.now, seen.seconds)}", "muted"),
    ), total


def _dropping(seen: PathView, worst: StageReport) -> Parts:
    amounts = worst.of_kind(CountKind.LOSS) or worst.of_kind(CountKind.POLICY)
    (mark, ink), share = MARKS[amounts[0].count.kind], share_of(amounts)
    verb = "loses" if amounts[0].count.kind is CountKind.LOSS else "drops"
    figures = seen.rate(total_of(amounts)) + ("" if share is None else f", {percent(share)}")
    verb = "lost" if seen.frame.since_boot else verb
    return (f"{mark} {worst.name} {verb} {figures}  ", ink), (words.where(worst, amounts), "foreground")
